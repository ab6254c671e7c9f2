/* SPDX-License-Identifier: MIT */
/* Finds the threads to count, and tells when they have ended. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/diagnose.h"
#include "base/procfs.h"
#include "linux/counting.h"

/*
 * A thread that starts during the open may or may not have inherited the events. Opening them on it
 * could count it twice, so the open starts over.
 */
#define TRIES_MAX 8

/* The threads that one of the ids stands for. */
struct threads {
	struct perfring_scan scan;
	int lone; /* a tid; or a pid, where /proc does not list its threads */
	uint64_t buffer[128];
};

static void open_threads(struct threads *threads, const struct perfring_counting *state,
			 uint32_t index)
{
	const int id = state->ids[index];
	const int fd = index < state->pid_count ? perfring_open_path("/proc/%d/task", id) : -ENOENT;

	threads->scan = perfring_scan_open(fd, threads->buffer, sizeof(threads->buffer));
	threads->lone = fd < 0 ? id : 0;
}

static int next_thread(struct threads *threads)
{
	const int lone = threads->lone;

	threads->lone = 0;
	return lone ? lone : perfring_scan_id(&threads->scan);
}

/* An id for which this returns true has passed it with one of its threads. */
static bool any_thread(const struct perfring_counting *state, uint32_t index,
		       bool (*test)(const struct perfring_counting *state, int thread))
{
	struct threads threads;
	int thread;

	open_threads(&threads, state, index);
	while ((thread = next_thread(&threads)) && !test(state, thread))
		;
	perfring_scan_close(&threads.scan);
	return thread;
}

static bool any_thread_at_all(const struct perfring_counting *state,
			      bool (*test)(const struct perfring_counting *state, int thread))
{
	for (uint32_t i = 0; i < state->id_count; i++)
		if (any_thread(state, i, test))
			return true;
	return false;
}

static int compare_ids(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static bool is_new(const struct perfring_counting *state, int thread)
{
	return !bsearch(&thread, state->threads, state->thread_count, sizeof(thread), compare_ids);
}

static bool is_alive(const struct perfring_counting *state, int thread)
{
	char text[128];
	const char *name_end;

	(void)state;
	perfring_read_all(perfring_open_path("/proc/%d/task/%d/stat", thread, thread), text,
			  sizeof(text));
	name_end = strrchr(text, ')');
	if (!name_end)
		return !kill(thread, 0) || errno != ESRCH;
	return strncmp(name_end, ") Z", 3) != 0 && strncmp(name_end, ") X", 3) != 0;
}

bool perfring_counting_tasks_ended(const struct perfring_counting *state)
{
	return !any_thread_at_all(state, is_alive);
}

/* /proc lists threads by age, so the place is nearly always the end. */
static void insert_thread(struct perfring_counting *state, int thread)
{
	size_t place = state->thread_count++;

	for (; place && state->threads[place - 1] > thread; place--)
		state->threads[place] = state->threads[place - 1];
	state->threads[place] = thread;
}

static int list_threads(struct perfring_counters *counters, struct perfring_arena *arena)
{
	struct perfring_counting *state = counters->state;
	const size_t capacity = arena->left / sizeof(*state->threads);

	state->threads = (void *)arena->next;
	state->thread_count = 0;
	for (uint32_t i = 0; i < state->id_count; i++) {
		struct threads threads;
		int thread;

		if (!any_thread(state, i, is_alive))
			return perfring_fail(&counters->diagnosis, -ESRCH,
					     "no such %s: %d is gone, or never ran",
					     i < state->pid_count ? "process" : "thread",
					     state->ids[i]);
		open_threads(&threads, state, i);
		while ((thread = next_thread(&threads)) && state->thread_count < capacity)
			if (is_new(state, thread))
				insert_thread(state, thread);
		perfring_scan_close(&threads.scan);
		if (thread)
			return -ENOMEM;
	}
	return perfring_arena_take(arena, state->thread_count, sizeof(int)) ? 0 : -ENOMEM;
}

static void place_slots(struct perfring_counting *state, struct perfring_arena arena)
{
	state->slot_capacity = arena.left / sizeof(*state->slots);
	state->slots = perfring_arena_take(&arena, state->slot_capacity, sizeof(*state->slots));
}

static int attach_tasks(struct perfring_counters *counters, struct perfring_arena arena,
			bool last_try)
{
	struct perfring_counting *state = counters->state;
	int error = list_threads(counters, &arena);

	if (error)
		return error;
	place_slots(state, arena);
	for (size_t i = 0; i < state->thread_count; i++) {
		error = perfring_counting_open_thread(counters, state->threads[i], last_try);
		if (error && error != -ESRCH)
			return error;
	}
	counters->threads_raced = any_thread_at_all(state, is_new);
	return counters->threads_raced && !last_try ? -EAGAIN : 0;
}

int perfring_counting_attach(struct perfring_counters *counters, struct perfring_arena arena)
{
	struct perfring_counting *state = counters->state;
	int error, thread = 0;

	if (PERFRING_CONFIG_ATTACH && state->target == PERFRING_COUNTED_TASKS) {
		for (int tries = 1;; tries++) {
			error = attach_tasks(counters, arena, tries == TRIES_MAX);
			if (error != -EAGAIN || tries == TRIES_MAX)
				return error;
			perfring_counting_close_slots(state, true);
		}
	}
	if (state->target != PERFRING_COUNTED_SELF)
		thread = state->target == PERFRING_COUNTED_CPUS ? -1 : state->command.pid;
	place_slots(state, arena);
	error = perfring_counting_open_thread(counters, thread, true);
	return error == -ESRCH
		       ? perfring_fail(&counters->diagnosis, error, "the command was killed")
		       : error;
}
