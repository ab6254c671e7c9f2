/* SPDX-License-Identifier: MIT */
/* Opens the events on the target. A change to an attr starts it over, so that all agree. */
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "base/procfs.h"
#include "linux/session.h"

/*
 * Once a thread has our events, so have all that it starts. Only a relay of short-lived threads can
 * outrun this many scans.
 */
#define SCANS_MAX 8

/* For a thread that was half made when its creator got our events to show up in /proc. */
#define FORK_SETTLE_MS 2

/*
 * Between the opens of a leader and a member, the thread can end (ENODEV), or start another that
 * the kernel hands the leader to (EINVAL).
 */
#define GROUP_RETRIES_MAX 32

/* A positive result, beside 0 and the negative errnos. */
#define START_OVER 1

#define for_each_attr(attr, list)                           \
	for (struct perfring_event *event = (list)->events; \
	     event < (list)->events + perfring_count_of(list) && ((attr) = &event->attr); event++)

/* As perf does, so that whoever reads the file sees what it lacks. The parser left room for it. */
static void add_user_modifier(struct perfring_event *event)
{
	char *name = (char *)event->name;

	if (PERFRING_CONFIG_EVENTS && name != perfring_default_event)
		stpcpy(name + strlen(name), strpbrk(name, ":/") ? "u" : ":u");
	else
		event->name = "cpu-clock:u";
}

static bool exclude_kernel(struct perfring_session *session)
{
	struct perfring_attr *attr;
	bool changed = false;

	/* An event with modifiers of its own asks for just what it names. */
	for_each_attr(attr, &session->sampler.list) {
		if (!attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv) {
			attr->exclude_kernel = true;
			attr->exclude_callchain_kernel = true;
			/* Branches are of every mode that is not excluded, and these are
			 * privileged. */
			attr->exclude_hv = PERFRING_CONFIG_EVENTS && attr->branch_sample_type;
			add_user_modifier(event);
			changed = true;
		}
	}
	if (changed)
		session->summary->notes |= PERFRING_NOTE_KERNEL_EXCLUDED;
	return changed;
}

static bool lower_frequency(struct perfring_session *session, struct perfring_attr *attr)
{
	const long limit = attr->freq ? perfring_sysctl("perf_event_max_sample_rate", 0) : 0;

	if (limit <= 0 || attr->sample_freq <= (uint64_t)limit)
		return false;
	attr->sample_freq = (uint64_t)limit;
	session->summary->notes |= PERFRING_NOTE_FREQUENCY_LOWERED;
	return true;
}

static bool lower_precision(struct perfring_event_list *list, struct perfring_event *event)
{
	if (!(list->most_precise >> (event - list->events) % 64 & 1) || !event->attr.precise_ip)
		return false;
	event->attr.precise_ip = (event->attr.precise_ip - 1U) & 3;
	return true;
}

/* An older kernel says only EINVAL, so give up the newest feature that is still asked for. */
static bool drop_newest_feature(struct perfring_session *session)
{
	const struct perfring_attr refused = session->sampler.refused->attr;
	struct perfring_event_list *list = &session->sampler.list;
	struct perfring_attr *attr;

	if (refused.inherit && refused.sample_type & PERFRING_SAMPLE_READ) { /* Linux 6.12 */
		for_each_attr(attr, list)
			attr->inherit = attr->inherit_thread = false;
		session->summary->notes |= PERFRING_NOTE_NEW_TASKS_EXCLUDED;
	} else if (refused.read_format & PERFRING_FORMAT_LOST) { /* 6.0 */
		for_each_attr(attr, list)
			attr->read_format &= ~PERFRING_FORMAT_LOST;
	} else if (refused.inherit_thread) { /* 5.13 */
		for_each_attr(attr, list)
			attr->inherit_thread = false;
		session->drops_children = true;
	} else if (perfring_drop_pmu_type(&session->sampler.refused->attr)) { /* 5.13 */
		return true;
	} else if (refused.build_id) { /* 5.12 */
		session->sampler.refused->attr.build_id = false;
	} else if (PERFRING_CONFIG_FLIGHT && session->sampler.overwrites) { /* 4.7 */
		session->sampler.overwrites = false;
	} else if (PERFRING_CONFIG_OLD_KERNELS && refused.mmap2) { /* 3.16 */
		session->sampler.refused->attr.mmap2 = false;
		session->sampler.refused->attr.comm_exec = false;
	} else if (PERFRING_CONFIG_OLD_KERNELS && !session->sampler.lacks_cloexec) { /* 3.14 */
		session->sampler.lacks_cloexec = true;
	} else {
		return false;
	}
	return true;
}

/* Maps and names give way first, down to a quarter of the samples' room. */
static bool shrink_rings(struct perfring_session *session)
{
	struct perfring_sampler *sampler = &session->sampler;
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	const bool at_least = sampler->ring_size <= page_size ||
			      sampler->ring_size / 2 < perfring_ring_size_min(sampler);

	perfring_sampler_close(sampler, true);
	if (sampler->sideband_size > page_size &&
	    (at_least || sampler->sideband_size >= sampler->ring_size / 2))
		sampler->sideband_size /= 2;
	else if (at_least)
		return false;
	else
		sampler->ring_size /= 2;
	session->summary->notes |= PERFRING_NOTE_RING_SHRUNK;
	return true;
}

static bool has_tracepoint(const struct perfring_event_list *list)
{
	for (uint32_t i = 0; PERFRING_CONFIG_TRACEPOINTS && i < list->count; i++)
		if (perfring_is_tracepoint(&list->events[i].attr) &&
		    !list->events[i].attr.exclude_kernel)
			return true;
	return false;
}

static bool ask_for_less(struct perfring_session *session, int error)
{
	struct perfring_sampler *sampler = &session->sampler;

	if (sampler->ring_refused)
		return (error == -EPERM || error == -ENOMEM || error == -EAGAIN) &&
		       shrink_rings(session);
	if (!sampler->refused)
		return false;
	/* A tracepoint fires in the kernel: without that, it would open and stay silent. */
	if (error == -EACCES || error == -EPERM)
		return !has_tracepoint(&sampler->list) && exclude_kernel(session);
	if (PERFRING_CONFIG_EVENTS && sampler->member_refused &&
	    (error == -EINVAL || error == -ENODEV) && session->group_retries++ < GROUP_RETRIES_MAX)
		return true;
	if (error == -EINVAL && lower_frequency(session, &sampler->refused->attr))
		return true;
	if (error == -ENOENT && perfring_drop_pmu_type(&sampler->refused->attr))
		return true;
	if (PERFRING_CONFIG_EVENTS && lower_precision(&sampler->list, sampler->refused))
		return true;
	return error == -EINVAL && drop_newest_feature(session);
}

/* Returns 0, START_OVER, -ESRCH for a thread that has ended, or an error with its diagnosis. */
static int attach_thread(struct perfring_session *session, int thread)
{
	const int error = perfring_sampler_add_thread(&session->sampler, thread);

	if (!error || error == -ESRCH)
		return error;
	return ask_for_less(session, error) ? START_OVER
					    : perfring_explain_refusal(session, thread, error);
}

/* For a thread that is younger than our events, and so may have inherited them. */
static int attach_late_thread(struct perfring_session *session, int thread)
{
	struct perfring_attr *attr = &session->sampler.list.events[0].attr;
	const uint32_t known = session->sampler.thread_count;
	const int result = attach_thread(session, thread);

	/* Even if it has ended by now, a thread that it started may have both sets. */
	if ((result && result != -ESRCH) || session->sampler.thread_count == known ||
	    session->drops_twins)
		return result;
	memset(&session->twins, 0, sizeof(session->twins));
	session->drops_twins = true;

	/* Telling twins apart needs ids in the samples. Most recordings are smaller without. */
	if (attr->sample_type & PERFRING_SAMPLE_IDENTIFIER)
		return result;
	attr->sample_type |= PERFRING_SAMPLE_IDENTIFIER;
	return START_OVER;
}

/* Returns -ESRCH if no thread of the process is left. */
static int attach_listed_threads(struct perfring_session *session, int pid, bool late)
{
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path("/proc/%d/task", pid),
				   session->sampler.scratch, PERFRING_RECORD_MAX);
	int outcome = -ESRCH, thread;

	while ((thread = perfring_scan_id(&scan))) {
		int result = -ESRCH;

		/* The sink's thread and its workers do our work, not the program's. */
		if (thread != session->uring.thread_id)
			result = late ? attach_late_thread(session, thread)
				      : attach_thread(session, thread);
		if (result != -ESRCH)
			outcome = result;
		if (result != -ESRCH && result)
			break;
		/* Only the first read of the folder came before our events. */
		late = late || scan.start == scan.end;
	}
	perfring_scan_close(&scan);
	/* With no /proc, or a process that hides there, one thread is all that we know of. */
	if (scan.fd < 0)
		return attach_thread(session,
				     pid == session->owner ? (int)syscall(SYS_gettid) : pid);
	return outcome;
}

static int attach_process(struct perfring_session *session, int pid)
{
	const struct perfring_sampler *sampler = &session->sampler;
	int result = attach_listed_threads(session, pid, false);

	if (pid == session->owner && sampler->thread_count == 1)
		return result;
	for (int scans = 1; !result && scans < SCANS_MAX; scans++) {
		const uint32_t known = sampler->thread_count;

		poll(NULL, 0, FORK_SETTLE_MS);
		result = attach_listed_threads(session, pid, true);
		if (result == -ESRCH || (!result && sampler->thread_count == known))
			return 0;
	}
	return result;
}

static int attach_tasks(struct perfring_session *session,
			const struct perfring_recorder_options *options)
{
	for (uint32_t i = 0; i < options->pid_count + options->tid_count; i++) {
		const bool process = i < options->pid_count;
		const int id = process ? options->pids[i] : options->tids[i - options->pid_count];
		const int result =
			process ? attach_process(session, id) : attach_thread(session, id);

		if (result == -ESRCH)
			return perfring_fail(session->diagnosis, result,
					     "no such %s: %d is gone, or never ran",
					     process ? "process" : "thread", id);
		if (result)
			return result;
	}
	return 0;
}

static int attach_target(struct perfring_session *session,
			 const struct perfring_recorder_options *options)
{
	if (PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_TASKS)
		return attach_tasks(session, options);
	if (PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_CPUS)
		return attach_thread(session, PERFRING_ANY_THREAD);
	if (PERFRING_CONFIG_COMMAND && session->target == PERFRING_TARGET_COMMAND)
		return attach_thread(session, session->command.pid);
	return attach_process(session, session->owner);
}

int perfring_attach(struct perfring_session *session,
		    const struct perfring_recorder_options *options)
{
	struct perfring_sampler *sampler = &session->sampler;
	const struct perfring_event *first = sampler->list.events;
	int result;

	while ((result = attach_target(session, options)) == START_OVER)
		perfring_sampler_close(sampler, true);
	if (result)
		return perfring_fail_errno(session->diagnosis, result, "cannot open the events");

	for (uint32_t i = 0; PERFRING_CONFIG_EVENTS && i < sampler->list.count; i++)
		if (!first[i].id_count ||
		    perfring_descriptors_of(sampler, &first[i])->ring >= sampler->cpu_count)
			return perfring_fail(session->diagnosis, -ENODEV,
					     "none of the chosen CPUs has the event %s",
					     first[i].name);
	if (sampler->skipped_cpu)
		session->summary->notes |= PERFRING_NOTE_CPU_MISSED;
	session->summary->ring_size = sampler->ring_size;
	session->summary->frequency = first->attr.freq ? (uint32_t)first->attr.sample_freq : 0;
	return 0;
}
