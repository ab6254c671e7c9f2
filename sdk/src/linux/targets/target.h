/* SPDX-License-Identifier: MIT */
/* Whom to sample or count, and the threads that this stands for. */
#ifndef PERFRING_LINUX_TARGETS_TARGET_H
#define PERFRING_LINUX_TARGETS_TARGET_H

#include <perfring/config.h>
#include <perfring/diagnosis.h>

#include "base/arena.h"
#include "base/procfs.h"

/* As a thread: whatever runs on the CPU. */
#define PERFRING_ANY_THREAD (-1)

enum perfring_target_kind {
	PERFRING_TARGET_SELF,
	PERFRING_TARGET_COMMAND,
	PERFRING_TARGET_TASKS, /* running processes and threads */
	PERFRING_TARGET_CPUS,  /* all that runs; it has no ids */
};

struct perfring_target {
	enum perfring_target_kind kind;
	const int *ids; /* of processes, and then of single threads */
	uint32_t pid_count, id_count;
};

static inline bool perfring_targets_cpus(const struct perfring_target *target)
{
	return PERFRING_CONFIG_ATTACH && target->kind == PERFRING_TARGET_CPUS;
}

static inline bool perfring_targets_tasks(const struct perfring_target *target)
{
	return PERFRING_CONFIG_ATTACH && target->kind == PERFRING_TARGET_TASKS;
}

/* Copies the ids. Returns 0, -EINVAL with the diagnosis, or -ENOMEM without one. */
int perfring_target_tasks(struct perfring_target *target, const int *pids, uint32_t pid_count,
			  const int *tids, uint32_t tid_count, struct perfring_arena *arena,
			  struct perfring_diagnosis *diagnosis);

/* For running tasks: returns -ESRCH, with the diagnosis, if any of them has no living thread. */
int perfring_target_check(const struct perfring_target *target,
			  struct perfring_diagnosis *diagnosis);
bool perfring_target_has_ended(const struct perfring_target *target);

/* Whether the process has one of the target's tasks, or descends from one that has. */
bool perfring_target_covers(const struct perfring_target *target, uint32_t pid);

#define PERFRING_WALKS_ALL (PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_FLIGHT)

/* Goes through a target's threads, process by process. */
struct perfring_thread_walk {
	struct perfring_target left;
	int pid;	  /* of the last thread */
	bool is_unlisted; /* /proc does not have that process, which was asked for by its id */
	struct perfring_scan processes, threads;
	uint64_t buffers[1 + PERFRING_WALKS_ALL][64];
};

/* Only the first perfring_walk_next() reads /proc. */
void perfring_walk_begin(struct perfring_thread_walk *walk, const struct perfring_target *target);
/* Returns 0 at the end. A process that /proc does not list counts as one thread. */
int perfring_walk_next(struct perfring_thread_walk *walk);
void perfring_walk_end(struct perfring_thread_walk *walk);

/* Threads in the order in which they were found. */
struct perfring_threads {
	int *ids;
	uint32_t count, capacity;
	int left_out[2]; /* never listed; or 0 */
	int highest;
	uint32_t last_found;
};

/* Returns the thread's place, or -1. */
int perfring_threads_find(struct perfring_threads *threads, int thread);

/* Appends the target's threads that are new. Returns 0 or -ENOMEM. */
int perfring_threads_list(struct perfring_threads *threads, const struct perfring_target *target);

#endif
