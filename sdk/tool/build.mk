# SPDX-License-Identifier: MIT
# A verb is NAME.c, and NAME_*.c if it has more.
verbs-y :=
verbs-$(CONFIG_RECORDER) += record
verbs-$(CONFIG_DOCTOR) += doctor
verbs-$(CONFIG_READER) += info
verbs-$(and $(CONFIG_READER),$(CONFIG_PIPE_FORM)) += convert
verbs-$(CONFIG_MACHINE) += script top
verbs-$(CONFIG_PROFILE) += report
verbs-$(CONFIG_COUNTERS) += stat list

shared-y := arguments.c main.c messages.c
shared-$(CONFIG_RECORDER) += signals.c
shared-$(CONFIG_READER) += input.c text.c
shared-$(or $(CONFIG_COUNTERS),$(CONFIG_DOCTOR)) += text.c
shared-$(CONFIG_MACHINE) += stacks.c symbols.c
shared-$(CONFIG_PROFILE) += events.c off_cpu.c

left-out-y :=
left-out-$(if $(CONFIG_PROFILE),,y) += convert_profile.c
left-out-$(if $(CONFIG_PPROF),,y) += convert_pprof.c
left-out-$(if $(CONFIG_TRACEEVENT),,y) += script_traceevent.c
tool-libs-$(CONFIG_TRACEEVENT) += -ltraceevent
tool-libs-$(and $(CONFIG_TOOL),$(CONFIG_PPROF)) += -lz

tool-y += $(filter-out $(addprefix sdk/tool/,$(left-out-y)), \
	$(wildcard $(addprefix sdk/tool/,$(sort $(shared-y)) $(verbs-y:=.c) $(verbs-y:=_*.c))))
