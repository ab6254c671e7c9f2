/* SPDX-License-Identifier: MIT */
/* Spans nest on their thread, and an end closes the innermost. */
#include "profile/schedule/state.h"

/* Deeper ones are those of a program that never ends them. */
#define SPAN_DEPTH_MAX 256

int perfring_task_begins_span(struct perfring_schedule *schedule, struct perfring_task *task,
			      const struct perfring_timed_span *span)
{
	struct perfring_timed_span *open;

	if (task->span_depth == SPAN_DEPTH_MAX) {
		memmove(task->spans, task->spans + 1, --task->span_depth * sizeof(*span));
		schedule->broken_spans++;
	}
	open = PERFRING_APPEND(task->spans, task->span_depth);
	if (!open)
		return -ENOMEM;
	*open = *span;
	return 0;
}

/* If the program's own records were lost meanwhile, this end may be that of a later run. */
static int close_span(struct perfring_schedule *schedule, struct perfring_task *task, uint64_t time,
		      bool is_unfinished)
{
	const struct perfring_gaps *gaps = &schedule->state->gaps;
	const struct perfring_timed_span *open = &task->spans[--task->span_depth];
	struct perfring_timed_span *span;

	if (time < open->start ||
	    (gaps->has_loss_of_any_ring && perfring_gaps_whole_until(gaps, open->start) < time)) {
		schedule->broken_spans++;
		return 0;
	}
	span = PERFRING_APPEND(schedule->spans, schedule->span_count);
	if (!span)
		return -ENOMEM;
	*span = *open;
	span->end = time;
	span->timeline = task->timeline;
	span->depth = task->span_depth;
	span->is_unfinished = is_unfinished;
	return 0;
}

int perfring_task_ends_span(struct perfring_schedule *schedule, struct perfring_task *task,
			    const char *name, uint64_t time)
{
	uint32_t depth = task->span_depth;

	while (depth && *name && task->spans[depth - 1].name != name)
		depth--;
	if (!depth) {
		schedule->broken_spans++;
		return 0;
	}
	schedule->broken_spans += task->span_depth - depth;
	task->span_depth = depth;
	return close_span(schedule, task, time, false);
}

int perfring_task_abandons_spans(struct perfring_schedule *schedule, struct perfring_task *task,
				 uint64_t time)
{
	while (task->span_depth)
		if (close_span(schedule, task, time, true))
			return -ENOMEM;
	return 0;
}
