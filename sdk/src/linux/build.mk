# SPDX-License-Identifier: MIT
linux-y :=
linux-$(CONFIG_RECORDER) += attach.c build_id.c cpus.c denial.c drain.c emit.c options.c \
			    output_file.c plan.c plan_attrs.c recorder.c refusal.c sampler.c \
			    sampler_open.c sieve.c snapshot.c start.c stop.c storage.c
linux-$(CONFIG_RECORDER) += kernel_map.c proc_maps.c
linux-$(CONFIG_EMITTER) += own_records.c own_ring.c
linux-$(CONFIG_SERIES) += rotation.c series.c series_names.c
linux-$(CONFIG_FLIGHT) += flight.c flight_dump.c history.c
linux-$(or $(CONFIG_RECORDER),$(and $(CONFIG_READER),$(CONFIG_WRITER))) += plain_sink.c
linux-$(and $(CONFIG_RECORDER),$(CONFIG_UNWINDER)) += unwinding.c
linux-$(CONFIG_IO_URING) += uring_sink.c
linux-$(CONFIG_ATTACH) += hotplug.c
linux-$(CONFIG_EVENTS) += core_pmus.c silence.c
linux-$(CONFIG_COMMAND) += command.c
linux-$(CONFIG_EVENTS) += event_cut.c event_syntax.c event_terms.c pmu.c
linux-$(CONFIG_TRACEPOINTS) += tracepoint.c
linux-$(or $(CONFIG_TRACEPOINTS),$(CONFIG_EMITTER)) += tracing.c
linux-$(CONFIG_COUNTERS) += counter_open.c counter_tasks.c counters.c event_list.c
linux-$(CONFIG_DOCTOR) += doctor.c doctor_pmu.c doctor_sampling.c doctor_trial.c doctor_verdict.c
linux-$(and $(CONFIG_DOCTOR),$(CONFIG_IO_URING)) += doctor_uring.c
linux-$(CONFIG_BPF_RING) += bpf_ring.c
linux-$(CONFIG_AUX_RING) += aux_ring.c
lib-y += $(addprefix sdk/src/linux/,$(linux-y))
libs-$(CONFIG_IO_URING) += -luring
libs-$(or $(CONFIG_IO_URING),$(CONFIG_FLIGHT)) += -lpthread
