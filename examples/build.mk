# SPDX-License-Identifier: MIT
ifdef CONFIG_EXAMPLES
examples-y += $(if $(CONFIG_ARCH_CORTEX_M),cortex_m,ring_only)
examples-$(CONFIG_RECORDER) += minimal event_loop
examples-$(CONFIG_IO_URING) += headers_only
examples-$(CONFIG_READER) += read_file
examples-$(and $(CONFIG_MACHINE),$(CONFIG_LIVE_HANDLERS),$(CONFIG_EVENTS)) += hot_functions
examples-$(and $(CONFIG_UNWINDER),$(CONFIG_STACK_DUMPS)) += whole_stacks
examples-$(and $(CONFIG_PROFILER),$(CONFIG_TIMER),$(CONFIG_UNWINDER),$(CONFIG_STACK_DUMPS)) += timer_sampling
examples-$(CONFIG_PROFILE) += flame_graph
examples-$(CONFIG_COUNTERS) += count_region
examples-$(CONFIG_EMITTER) += app_records
examples-$(CONFIG_FLIGHT) += watchdog
examples-$(and $(CONFIG_PROFILER),$(CONFIG_FLIGHT),$(CONFIG_EMITTER)) += flight_recorder
examples-$(and $(CONFIG_PROFILER),$(CONFIG_FLIGHT),$(CONFIG_EMITTER),$(CONFIG_SWITCH_EVENTS)) += \
	missed_deadline
examples-$(and $(CONFIG_BPF_RING),$(CONFIG_EMITTER)) += bpf_timeline
endif
