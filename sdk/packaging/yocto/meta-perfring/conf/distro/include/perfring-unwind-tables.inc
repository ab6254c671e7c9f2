# SPDX-License-Identifier: MIT
# Compiles the target's C and C++ with unwind tables. In a distro's configuration or local.conf:
#
#   require conf/distro/include/perfring-unwind-tables.inc
#
# To leave a recipe out: PERFRING_UNWIND_CFLAGS:pn-NAME = ""

# Both flags, since a build that saves space may have switched either off earlier in the line.
PERFRING_UNWIND_CFLAGS ?= "-funwind-tables -fasynchronous-unwind-tables"

# Not TARGET_CC_ARCH, which also reaches code with no C library: on Arm the tables refer to libgcc.
TARGET_CFLAGS:append:class-target = " ${PERFRING_UNWIND_CFLAGS}"
