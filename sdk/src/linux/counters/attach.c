/* SPDX-License-Identifier: MIT */
/* Opens the counters on each thread of the target. */
#include "base/diagnose.h"
#include "linux/counters/state.h"

/*
 * A thread that starts during the open may or may not have inherited the events. Opening them on it
 * could count it twice, so the open starts over.
 */
#define TRIES_MAX 8

static void place_slots(struct perfring_counting *state, struct perfring_arena arena)
{
	state->slot_capacity = arena.left / sizeof(*state->slots);
	state->slots = perfring_arena_take(&arena, state->slot_capacity, sizeof(*state->slots));
}

static int attach_tasks(struct perfring_counters *counters, struct perfring_arena arena,
			bool last_try)
{
	struct perfring_counting *state = counters->state;
	struct perfring_threads threads = {
		.ids = (void *)arena.next,
		.capacity = (uint32_t)(arena.left / sizeof(struct perfring_counter_slot)),
	};
	int error = perfring_target_check(&state->target, &counters->diagnosis);

	if (!error)
		error = perfring_threads_list(&threads, &state->target);
	if (error)
		return error;
	perfring_arena_take(&arena, threads.count, sizeof(*threads.ids));
	place_slots(state, arena);
	for (uint32_t i = 0; i < threads.count; i++) {
		error = perfring_counting_open_thread(counters, threads.ids[i], last_try);
		if (error && error != -ESRCH)
			return error;
	}
	/* The list is full, so any new thread fails this. */
	threads.capacity = threads.count;
	counters->threads_raced = perfring_threads_list(&threads, &state->target);
	return counters->threads_raced && !last_try ? -EAGAIN : 0;
}

int perfring_counting_attach(struct perfring_counters *counters, struct perfring_arena arena)
{
	struct perfring_counting *state = counters->state;
	int error, thread = 0;

	for (int tries = 1; perfring_targets_tasks(&state->target); tries++) {
		error = attach_tasks(counters, arena, tries == TRIES_MAX);
		if (error != -EAGAIN || tries == TRIES_MAX)
			return error;
		perfring_counting_close_slots(state, true);
	}
	if (state->target.kind != PERFRING_TARGET_SELF)
		thread = perfring_targets_cpus(&state->target) ? PERFRING_ANY_THREAD
							       : state->command.pid;
	place_slots(state, arena);
	error = perfring_counting_open_thread(counters, thread, true);
	return error == -ESRCH
		       ? perfring_fail(&counters->diagnosis, error, "the command was killed")
		       : error;
}
