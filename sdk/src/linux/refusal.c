/* SPDX-License-Identifier: MIT */
/* The causes behind the errnos of perf_event_open() and its rings, and what a recording lacks. */
#include <time.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "linux/denial.h"
#include "linux/session.h"
#include "linux/tracepoint.h"

int perfring_explain_fd_limit(struct perfring_diagnosis *diagnosis)
{
	return perfring_fail(
		diagnosis, -EMFILE,
		"too few file descriptors: a thread takes one an event and CPU, and one more a CPU, "
		"and RLIMIT_NOFILE (ulimit -n) is %ld",
		sysconf(_SC_OPEN_MAX));
}

int perfring_explain_memory(struct perfring_diagnosis *diagnosis)
{
	return perfring_fail(
		diagnosis, -ENOMEM,
		"the recorder's memory is too small for these CPUs, threads and events: "
		"see PERFRING_RECORDER_MEMORY()");
}

int perfring_explain_output(const struct perfring_session *session, int error)
{
	return perfring_fail_errno(session->diagnosis, error, "cannot write the recording");
}

static const char *missing_ability(const struct perfring_attr *attr, int error)
{
	if (error != -ENOENT && error != -ENODEV && error != -EOPNOTSUPP && error != -EINVAL)
		return NULL;
	if (attr->branch_sample_type & PERFRING_BRANCH_COUNTERS &&
	    attr->type == PERFRING_TYPE_SOFTWARE)
		return "branch counters need hardware events, on Linux 6.8 and a CPU that counts "
		       "them between branches";
	if (attr->branch_sample_type && attr->type == PERFRING_TYPE_SOFTWARE)
		return "branch stacks need a hardware event, on a CPU that records branches";
	if (error == -ENOENT || error == -ENODEV)
		return "this machine's PMU does not have it, or has no driver; cpu-clock always works";
	if (error == -EINVAL && attr->use_clockid && attr->clockid != CLOCK_MONOTONIC &&
	    attr->clockid != CLOCK_MONOTONIC_RAW && perfring_is_hardware(attr))
		return "a PMU's interrupt can read only the clocks monotonic and monotonic_raw";
	if (attr->branch_sample_type & PERFRING_BRANCH_COUNTERS)
		return "this CPU or kernel does not count events between branches: that takes "
		       "Linux 6.8, and a PMU with caps/branch_counter_nr";
	if (attr->branch_sample_type)
		return "this CPU or kernel does not record such branch stacks";
	if (attr->precise_ip)
		return "its PMU is not that precise";
	if (error == -EOPNOTSUPP)
		return "its PMU can count it, but not sample it like this";
	return NULL;
}

int perfring_explain_refusal(const struct perfring_session *session, int thread, int error)
{
	const struct perfring_event *event = session->sampler.refused;
	struct perfring_diagnosis *diagnosis = session->diagnosis;
	const char *cause;

	if (error == -EMFILE)
		return perfring_explain_fd_limit(diagnosis);
	if (error == -ENOBUFS)
		return perfring_explain_memory(diagnosis);
	if (session->sampler.ring_refused && error == -EPERM)
		return perfring_fail(diagnosis, error,
				     "no locked memory is left for the rings: raise "
				     "kernel.perf_event_mlock_kb or ulimit -l");
	if (!event)
		return perfring_fail_errno(diagnosis, error, "cannot set up a ring");
	if (PERFRING_CONFIG_ATTACH && session->sampler.cgroup_fd >= 0 && error == -EBADF)
		return perfring_fail(diagnosis, error,
				     "that folder is no cgroup of the perf_event controller");
	if (PERFRING_CONFIG_TRACEPOINTS &&
	    perfring_tracepoint_explain(&session->sampler.list, event, error, diagnosis))
		return error == PERFRING_BAD_FILTER ? -EINVAL : error;
	if (!PERFRING_CONFIG_ATTACH || (thread > 0 && session->target != PERFRING_TARGET_TASKS))
		thread = 0;
	if (perfring_explain_denial(diagnosis, event, thread, error))
		return error;

	cause = PERFRING_CONFIG_EVENTS ? missing_ability(&event->attr, error) : NULL;
	if (cause)
		return perfring_fail(diagnosis, error, "cannot sample %s: %s", event->name, cause);
	return perfring_fail_errno(diagnosis, error, "the kernel refuses to sample %s like this",
				   event->name);
}

const char *perfring_note_text(enum perfring_note note)
{
	switch (note) {
	case PERFRING_NOTE_KERNEL_EXCLUDED:
		return "kernel time is missing, as only user mode is permitted; "
		       "kernel.perf_event_paranoid=1 or CAP_PERFMON includes it";
	case PERFRING_NOTE_KERNEL_ADDRESSES_HIDDEN:
		return "kernel functions will have no names, as /proc/kallsyms gives no addresses; "
		       "kernel.kptr_restrict=0 or CAP_SYSLOG shows them";
	case PERFRING_NOTE_MAPS_UNREADABLE:
		return "some running processes will have no names, as their maps in /proc cannot be read";
	case PERFRING_NOTE_RING_SHRUNK:
		return "the rings were shrunk to fit the locked-memory limit; "
		       "kernel.perf_event_mlock_kb or ulimit -l raises it";
	case PERFRING_NOTE_FREQUENCY_LOWERED:
		return "the frequency was lowered to kernel.perf_event_max_sample_rate";
	case PERFRING_NOTE_IO_URING_REFUSED:
		return "io_uring was refused, so the output was written with plain writes";
	case PERFRING_NOTE_LAST_LOSS_UNCOUNTED:
		return "a ring was full at the end; with :S, or before Linux 6.0, its last drops may be uncounted";
	case PERFRING_NOTE_NEW_TASKS_EXCLUDED:
		return "new threads and children are missing: before Linux 6.12, :S does not follow them";
	case PERFRING_NOTE_EVENT_SILENT:
		return PERFRING_CONFIG_EVENTS
			       ? "it ran there and never fired, so that time is missing; check the "
				 "interrupts of the device tree's pmu node"
			       : "";
	case PERFRING_NOTE_CPU_RETURNED:
		return PERFRING_CONFIG_ATTACH
			       ? "a CPU came online; its first moments, up to a flush interval, are missing"
			       : "";
	case PERFRING_NOTE_CPU_MISSED:
		return "the kernel refused events on a CPU that was offline; its time may be missing";
	case PERFRING_NOTE_MAX_SIZE_REACHED:
		return "the output reached its largest size, which ended the recording";
	case PERFRING_NOTE_NAMES_LOST:
		return PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_COMMAND
			       ? "the ring of maps and names was full, so short processes may have no "
				 "names; it grows with the ring of samples"
			       : "";
	case PERFRING_NOTE_EMITTER_DAMAGED:
		return PERFRING_CONFIG_EMITTER
			       ? "the emitter's ring had records that were damaged, never committed or of no listed layout: they count as lost"
			       : "";
	case PERFRING_NOTE_WINDOW_CUT:
		return PERFRING_CONFIG_FLIGHT
			       ? "a dump held less than its window, as a ring or the history was too small"
			       : "";
	case PERFRING_NOTE_NAMES_DROPPED:
		return PERFRING_CONFIG_SERIES
			       ? "some processes will have no names, as the series' memory was full; "
				 "see PERFRING_SERIES_MEMORY()"
			       : "";
	default:
		return "";
	}
}
