include $(sort $(wildcard $(BR2_EXTERNAL_PERFRING_PATH)/package/*/*.mk))

# Not in the toolchain wrapper, which also compiles kernels and boot loaders:
# on Arm, the tables refer to routines that those may lack.
ifeq ($(BR2_PACKAGE_PERFRING_UNWIND_TABLES),y)
PERFRING_UNWIND_CFLAGS = -funwind-tables -fasynchronous-unwind-tables
TARGET_CFLAGS += $(PERFRING_UNWIND_CFLAGS)
# BusyBox turns both off after CFLAGS, and liburing is built without CFLAGS.
BUSYBOX_MAKE_OPTS += EXTRA_CFLAGS="$(PERFRING_UNWIND_CFLAGS)"
LIBURING_MAKE_OPTS += LIBURING_CFLAGS="$(PERFRING_UNWIND_CFLAGS)"
# Of the C libraries, only musl is built with TARGET_CFLAGS.
GLIBC_EXTRA_CFLAGS += $(PERFRING_UNWIND_CFLAGS)
UCLIBC_EXTRA_CFLAGS += $(PERFRING_UNWIND_CFLAGS)
endif
