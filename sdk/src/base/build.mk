# SPDX-License-Identifier: MIT
lib-$(CONFIG_WRITER) += $(addprefix sdk/src/base/,arena.c diagnose.c)
