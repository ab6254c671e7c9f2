/* SPDX-License-Identifier: MIT */
#include "linux/targets/target.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diagnose.h"

int perfring_target_tasks(struct perfring_target *target, const int *pids, uint32_t pid_count,
			  const int *tids, uint32_t tid_count, struct perfring_arena *arena,
			  struct perfring_diagnosis *diagnosis)
{
	int *ids = perfring_arena_take(arena, (size_t)pid_count + tid_count, sizeof(*ids));

	if (!ids)
		return -ENOMEM;
	*target = (struct perfring_target){ PERFRING_TARGET_TASKS, ids, pid_count,
					    pid_count + tid_count };
	for (uint32_t i = 0; i < target->id_count; i++) {
		const int *given = i < pid_count ? pids : tids;

		ids[i] = given ? given[i < pid_count ? i : i - pid_count] : 0;
		if (ids[i] <= 0)
			return perfring_reject(diagnosis, "process and thread ids are positive");
	}
	return 0;
}

static int process_of(int thread)
{
	char status[256];
	const char *field;

	perfring_read_all(perfring_open_path("/proc/%d/status", thread), status, sizeof(status));
	field = strstr(status, "\nTgid:");
	return field ? (int)strtoull(field + strlen("\nTgid:"), NULL, 10) : thread;
}

void perfring_walk_begin(struct perfring_thread_walk *walk, const struct perfring_target *target)
{
	walk->left = *target;
	walk->pid = 0;
	walk->is_unlisted = false;
	walk->threads = walk->processes = perfring_scan_open(-EBADF, NULL, 0);
}

/* Returns 0 at the end. */
static int next_id(struct perfring_thread_walk *walk, bool *is_process)
{
	struct perfring_target *left = &walk->left;

	if (PERFRING_WALKS_ALL && left->kind == PERFRING_TARGET_CPUS) {
		if (!walk->processes.buffer)
			walk->processes = perfring_scan_open(perfring_open_path("/proc"),
							     walk->buffers[PERFRING_WALKS_ALL],
							     sizeof(*walk->buffers));
		*is_process = true;
		return perfring_scan_id(&walk->processes);
	}
	if (!left->id_count)
		return 0;
	*is_process = left->pid_count;
	left->pid_count -= *is_process;
	left->id_count--;
	return *left->ids++;
}

int perfring_walk_next(struct perfring_thread_walk *walk)
{
	bool is_process;
	int id;

	while (!(id = perfring_scan_id(&walk->threads)) && (id = next_id(walk, &is_process))) {
		walk->pid = (PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_EMITTER) &&
					    walk->left.kind == PERFRING_TARGET_TASKS
				    ? process_of(id)
				    : id;
		if (!is_process)
			break;
		perfring_scan_close(&walk->threads);
		walk->threads = perfring_scan_open(perfring_open_path("/proc/%d/task", id),
						   walk->buffers[0], sizeof(*walk->buffers));
		walk->is_unlisted = walk->threads.fd < 0 && !perfring_targets_cpus(&walk->left);
		if (walk->threads.fd < 0)
			return walk->left.kind == PERFRING_TARGET_SELF ? (int)syscall(SYS_gettid)
								       : id;
	}
	return id;
}

void perfring_walk_end(struct perfring_thread_walk *walk)
{
	perfring_scan_close(&walk->threads);
	if (PERFRING_WALKS_ALL)
		perfring_scan_close(&walk->processes);
}

static bool is_alive(int thread)
{
	char text[128];
	const char *name_end;

	perfring_read_all(perfring_open_path("/proc/%d/task/%d/stat", thread, thread), text,
			  sizeof(text));
	name_end = strrchr(text, ')');
	if (!name_end)
		return !kill(thread, 0) || errno != ESRCH;
	return strncmp(name_end, ") Z", 3) != 0 && strncmp(name_end, ") X", 3) != 0;
}

bool perfring_target_has_ended(const struct perfring_target *target)
{
	struct perfring_thread_walk walk;
	int thread;

	perfring_walk_begin(&walk, target);
	while ((thread = perfring_walk_next(&walk)) && !is_alive(thread))
		;
	perfring_walk_end(&walk);
	return !thread;
}

int perfring_target_check(const struct perfring_target *target,
			  struct perfring_diagnosis *diagnosis)
{
	for (uint32_t i = 0; i < target->id_count; i++) {
		const bool is_process = i < target->pid_count;
		const struct perfring_target one = { target->kind, &target->ids[i], is_process, 1 };

		if (perfring_target_has_ended(&one))
			return perfring_fail(diagnosis, -ESRCH,
					     "no such %s: %d is gone, or never ran",
					     is_process ? "process" : "thread", target->ids[i]);
	}
	return 0;
}

bool perfring_target_covers(const struct perfring_target *target, uint32_t pid)
{
	for (; pid && target->id_count; pid = perfring_parent_of(pid)) {
		for (uint32_t i = 0; i < target->id_count; i++) {
			const int fd = perfring_open_path("/proc/%u/task/%d", pid, target->ids[i]);

			perfring_close(fd);
			if (fd >= 0)
				return true;
		}
	}
	return perfring_targets_cpus(target);
}

/* /proc lists threads by age each time, so the next one is nearly always new or next in line. */
int perfring_threads_find(struct perfring_threads *threads, int thread)
{
	for (uint32_t i = 0; thread <= threads->highest && i < threads->count; i++) {
		const uint32_t place = (threads->last_found + i) % threads->count;

		if (threads->ids[place] == thread)
			return (int)(threads->last_found = place);
	}
	return -1;
}

int perfring_threads_list(struct perfring_threads *threads, const struct perfring_target *target)
{
	struct perfring_thread_walk walk;
	int thread;

	perfring_walk_begin(&walk, target);
	while ((thread = perfring_walk_next(&walk))) {
		if (thread == threads->left_out[0] || thread == threads->left_out[1] ||
		    perfring_threads_find(threads, thread) >= 0)
			continue;
		if (threads->count == threads->capacity)
			break;
		threads->ids[threads->count++] = thread;
		if (thread > threads->highest)
			threads->highest = thread;
	}
	perfring_walk_end(&walk);
	return thread ? -ENOMEM : 0;
}
