/* SPDX-License-Identifier: MIT */
/* A CPU's events end when it goes offline, so one that comes online gets new ones. */
#include <unistd.h>

#include "linux/counters/state.h"

/* A living event's clock moves between any two reads. One that was evicted gives none. */
static bool is_counted(const struct perfring_counting *state, uint32_t cpu)
{
	for (size_t i = 0; i < state->slot_count; i++) {
		const struct perfring_counter_slot *slot = &state->slots[i];
		struct perfring_count before, after;

		if (slot->cpu == (int)cpu && slot->fd >= 0)
			return read(slot->fd, &before, sizeof(before)) <= 0 ||
			       read(slot->fd, &after, sizeof(after)) <= 0 ||
			       after.time_enabled != before.time_enabled;
	}
	return false;
}

static void move_back(struct perfring_count *count, const struct perfring_count *by)
{
	count->value -= by->value;
	count->time_enabled -= by->time_enabled;
	count->time_running -= by->time_running;
}

/* The next event counts from zero, so the slot's past comes to lie before that. */
static void retire(struct perfring_counter_slot *slot)
{
	struct perfring_count final = slot->last;

	(void)!read(slot->fd, &final, sizeof(final));
	move_back(&slot->first, &final);
	move_back(&slot->last, &final);
	close(slot->fd);
	slot->fd = -1;
}

void perfring_counters_follow_cpus(struct perfring_counters *counters)
{
	struct perfring_counting *state = counters->state;
	struct perfring_cpus online;

	if (!state || !perfring_targets_cpus(&state->target))
		return;
	perfring_cpus_online(&online);
	for (uint32_t cpu = 0; cpu < online.end; cpu++) {
		if (!perfring_cpus_has(&online, cpu) ||
		    (state->has_cpu_list && !perfring_cpus_has(&state->cpus, cpu)) ||
		    is_counted(state, cpu))
			continue;
		for (size_t i = 0; i < state->slot_count; i++)
			if (state->slots[i].cpu == (int)cpu && state->slots[i].fd >= 0)
				retire(&state->slots[i]);
		/* If it has gone again, the next call tries once more. */
		perfring_counting_open_cpu(counters, cpu);
	}
}
