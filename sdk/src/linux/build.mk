# SPDX-License-Identifier: MIT
linux-y :=
linux-$(CONFIG_RECORDER) += cpus.c procfs.c
linux-$(CONFIG_EVENTS) += event_names.c event_syntax.c pmu.c
lib-y += $(wildcard $(addprefix sdk/src/linux/,$(linux-y)))
