# SPDX-License-Identifier: MIT
linux-y :=
linux-$(CONFIG_RECORDER) += cpus.c plain_sink.c procfs.c
linux-$(CONFIG_IO_URING) += uring_sink.c
linux-$(CONFIG_EVENTS) += event_names.c event_syntax.c pmu.c
lib-y += $(wildcard $(addprefix sdk/src/linux/,$(linux-y)))
libs-$(CONFIG_IO_URING) += -luring -lpthread
