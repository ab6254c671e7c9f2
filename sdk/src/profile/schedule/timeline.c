/* SPDX-License-Identifier: MIT */
/* The lists of a schedule, and ways to look into them. */
#include "profile/schedule/state.h"

void *perfring_append(void *list_pointer, uint32_t *count, size_t item_size)
{
	char *list;

	memcpy(&list, list_pointer, sizeof(list));
	list = *count < PERFRING_NONE - 1 ? perfring_with_room(list, *count, item_size) : NULL;
	if (!list)
		return NULL;
	memcpy(list_pointer, &list, sizeof(list));
	return memset(list + (*count)++ * item_size, 0, item_size);
}

int perfring_task_flush(struct perfring_schedule *schedule, struct perfring_task *task)
{
	struct perfring_timeline *timeline = &schedule->timelines[task->timeline];

	if (!schedule->on_slice || task->cookie)
		return 0;
	for (uint32_t i = 0; i < timeline->slice_count; i++)
		if (schedule->on_slice(task->timeline, &timeline->slices[i], schedule->context))
			return -ENOMEM;
	timeline->slice_count = 0;
	return 0;
}

void perfring_schedule_free(struct perfring_schedule *schedule)
{
	struct perfring_schedule_state *state = schedule->state;

	for (uint32_t i = 0; i < schedule->timeline_count; i++) {
		free(schedule->timelines[i].slices);
		free(schedule->timelines[i].samples);
		free(schedule->timelines[i].major_faults);
		free(state->tasks[i]->spans);
		free(state->tasks[i]);
	}
	free(schedule->timelines);
	free(schedule->interrupts);
	free(schedule->spans);
	free(schedule->counter_values);
	if (state) {
		perfring_gaps_free(&state->gaps);
		perfring_trace_formats_free(&state->formats);
		perfring_index_free(&state->meanings);
		perfring_index_free(&state->aliases);
		perfring_index_free(&state->successors);
		perfring_index_free(&state->ids);
		perfring_index_free(&state->cpus);
		perfring_index_free(&state->interrupts);
		free(state->tasks);
		free(state);
	}
	*schedule = (struct perfring_schedule){ 0 };
}

uint32_t perfring_timeline_find(const struct perfring_timeline *timeline, uint64_t time)
{
	uint32_t first = 0;

	for (uint32_t end = timeline->slice_count; first < end;) {
		const uint32_t middle = first + (end - first) / 2;

		if (timeline->slices[middle].end <= time)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

uint32_t perfring_find_moment(const struct perfring_moment *moments, uint32_t count, uint64_t time)
{
	uint32_t first = 0;

	while (first < count) {
		const uint32_t middle = first + (count - first) / 2;

		if (moments[middle].time < time)
			first = middle + 1;
		else
			count = middle;
	}
	return first;
}

void perfring_timeline_split(const struct perfring_timeline *timeline, uint64_t start, uint64_t end,
			     uint64_t ns[PERFRING_STATE_COUNT])
{
	uint64_t uncovered = end - start;

	for (uint32_t i = perfring_timeline_find(timeline, start);
	     i < timeline->slice_count && timeline->slices[i].start < end; i++) {
		const struct perfring_slice *slice = &timeline->slices[i];
		const uint64_t part = (slice->end < end ? slice->end : end) -
				      (slice->start > start ? slice->start : start);

		ns[slice->state] += part;
		uncovered -= part;
	}
	ns[PERFRING_STATE_UNKNOWN] += uncovered;
}

const char *perfring_state_name(enum perfring_state state)
{
	static const char *const names[PERFRING_STATE_COUNT] = { "running", "runnable", "blocked",
								 "interrupts", "unknown" };

	return names[state];
}
