/* SPDX-License-Identifier: MIT */
#include "linux/rings/refusal.h"

#include <time.h>

#include "base/diagnose.h"
#include "linux/events/denial.h"
#include "linux/events/tracepoint.h"
#include "linux/targets/descriptors.h"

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

int perfring_explain_named_event(const struct perfring_sampler *sampler, int thread, int error)
{
	const struct perfring_event *event = sampler->refused;
	struct perfring_diagnosis *diagnosis = sampler->diagnosis;
	const char *cause = missing_ability(&event->attr, error);

	if ((PERFRING_CONFIG_TRACEPOINTS &&
	     perfring_tracepoint_explain(&sampler->list, event, error, diagnosis)) ||
	    perfring_explain_denial(diagnosis, event, thread, error))
		return error;
	return cause ? perfring_fail(diagnosis, error, "cannot sample %s: %s", event->name, cause)
		     : 0;
}

int perfring_explain_refusal(const struct perfring_sampler *sampler, int thread, int error)
{
	const struct perfring_event *event = sampler->refused;
	struct perfring_diagnosis *diagnosis = sampler->diagnosis;
	enum perfring_denial denial;

	if (error == -EMFILE)
		return perfring_explain_fd_limit(diagnosis);
	if (sampler->ring_refused && error == -EPERM)
		return perfring_fail(diagnosis, error,
				     "no locked memory is left for the rings: raise "
				     "kernel.perf_event_mlock_kb or ulimit -l");
	if (!event)
		return perfring_fail_errno(diagnosis, error, "cannot set up a ring");
	if (PERFRING_CONFIG_ATTACH && sampler->cgroup_fd >= 0 && error == -EBADF)
		return perfring_fail(diagnosis, error,
				     "that folder is no cgroup of the perf_event controller");
	if (!PERFRING_CONFIG_ATTACH || (thread > 0 && !perfring_targets_tasks(&sampler->target)))
		thread = 0;
	if (PERFRING_CONFIG_EVENTS && sampler->explain && sampler->explain(sampler, thread, error))
		return error == PERFRING_BAD_FILTER ? -EINVAL : error;
	if (!PERFRING_CONFIG_EXPLAIN_REFUSALS)
		return perfring_fail_errno(
			diagnosis, error, "perf_event_open refuses %s%s", event->name,
			error == -EACCES ? " (see kernel.perf_event_paranoid)" : "");
	denial = perfring_explain_denial(diagnosis, event, thread, error);
	if (PERFRING_CONFIG_TIMER && denial && denial != PERFRING_DENIAL_UNTOLD && !thread)
		perfring_suggest_timer(diagnosis);
	if (denial)
		return error;
	return perfring_fail_errno(diagnosis, error, "the kernel refuses to sample %s like this",
				   event->name);
}
