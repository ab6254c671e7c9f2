/* SPDX-License-Identifier: MIT */
/* Gives the items their stacks, adds the schedule's, and sorts them all into tracks. */
#include "export/firefox/state.h"

static bool reaches_into_window(const struct perfring_firefox *firefox, uint64_t start,
				uint64_t end)
{
	return end >= firefox->from_ns && (!firefox->to_ns || start <= firefox->to_ns);
}

static int take_entries(struct perfring_firefox *firefox)
{
	struct perfring_firefox_state *state = firefox->state;
	struct perfring_export *selection = &state->selection;

	selection->profile = &state->profile;
	selection->wanted = perfring_firefox_event_wanted(firefox);
	if (selection->wanted && perfring_export_select(selection))
		return -ENOMEM;
	firefox->name = selection->name;
	for (uint32_t i = 0; i < state->profile.entry_count; i++) {
		const struct perfring_profile_entry *entry = &state->profile.entries[i];
		const bool is_selected = perfring_export_includes(selection, entry->event);
		struct perfring_item *item;

		if (!entry->samples && !is_selected)
			continue;
		/* Nothing says when the unsampled time was. */
		item = entry->samples ? &state->items[entry->cpu]
				      : perfring_firefox_append(state, PERFRING_ITEM_SAMPLE,
								PERFRING_TRACK_UNSAMPLED,
								PERFRING_UNSAMPLED, state->start);
		if (!item)
			return -ENOMEM;
		item->stack = entry->stack;
		if (item->kind == PERFRING_ITEM_RECORD) {
			state->has_records[item->record.event] = true;
			if (!(entry->event->attr.sample_type & PERFRING_SAMPLE_IP))
				item->stack = PERFRING_NONE;
		} else if (is_selected) {
			item->period = entry->period;
			firefox->samples += entry->samples;
		} else {
			item->kind = PERFRING_ITEM_DROPPED;
			firefox->other_samples++;
		}
	}
	return 0;
}

/* Adds a marker to a timeline's track, if it is wanted. `model` has all but the track. */
static int add_marker(struct perfring_firefox *firefox, uint32_t timeline, uint32_t cpu,
		      struct perfring_item model)
{
	const struct perfring_thread *thread = &firefox->state->schedule.timelines[timeline].thread;
	struct perfring_item *item;

	if (!reaches_into_window(firefox, model.start, model.end) ||
	    (firefox->wants && !firefox->wants(thread, cpu, firefox->context)))
		return 0;
	model.track = PERFRING_TRACK(thread->pid, thread->tid);
	item = perfring_firefox_append(firefox->state, model.kind, model.track, thread->name, 0);
	if (!item)
		return -ENOMEM;
	model.order = item->order;
	*item = model;
	return 0;
}

static int add_states(struct perfring_firefox *firefox, uint32_t number)
{
	const struct perfring_schedule *schedule = &firefox->state->schedule;
	const struct perfring_timeline *timeline = &schedule->timelines[number];
	const bool is_followed = schedule->state->tasks[number]->is_followed;

	for (uint32_t i = 0; i < timeline->slice_count; i++) {
		const struct perfring_slice *slice = &timeline->slices[i];

		/* Skip an unfollowed task's unknown time, and all but interrupts when idle. */
		if (timeline->thread.tid ? slice->state == PERFRING_STATE_UNKNOWN && !is_followed
					 : slice->state != PERFRING_STATE_INTERRUPTED)
			continue;
		if (add_marker(firefox, number, slice->cpu,
			       (struct perfring_item){ .kind = PERFRING_ITEM_STATE,
						       .start = slice->start,
						       .end = slice->end,
						       .stack = slice->stack,
						       .slice = slice }))
			return -ENOMEM;
	}
	return 0;
}

static int add_schedule(struct perfring_firefox *firefox)
{
	const struct perfring_schedule *schedule = &firefox->state->schedule;

	for (uint32_t i = 0;
	     schedule->sees & PERFRING_SEES_SWITCHES && i < schedule->timeline_count; i++)
		if (add_states(firefox, i))
			return -ENOMEM;
	/* Backwards, so that of two that begin at once, the outer comes first. */
	for (uint32_t i = schedule->span_count; i--;) {
		const struct perfring_timed_span *span = &schedule->spans[i];

		if (add_marker(firefox, span->timeline, PERFRING_NONE,
			       (struct perfring_item){ .kind = PERFRING_ITEM_SPAN,
						       .start = span->start,
						       .end = span->end,
						       .stack = PERFRING_NONE,
						       .span = span }))
			return -ENOMEM;
	}
	for (uint32_t i = 0; i < schedule->counter_value_count; i++) {
		const struct perfring_counter_value *value = &schedule->counter_values[i];

		if (add_marker(firefox, value->timeline, PERFRING_NONE,
			       (struct perfring_item){ .kind = PERFRING_ITEM_COUNTER,
						       .start = value->time,
						       .end = value->time,
						       .stack = PERFRING_NONE,
						       .counter = value }))
			return -ENOMEM;
	}
	return 0;
}

static int add_losses(struct perfring_firefox *firefox)
{
	struct perfring_firefox_state *state = firefox->state;
	const struct perfring_gaps *gaps = &state->schedule.state->gaps;

	firefox->lost = perfring_tally_lost(&gaps->tally);
	for (const struct perfring_gap *gap = gaps->list; gap && gap < gaps->list + gaps->count;
	     gap++) {
		const uint64_t start =
			gap->start > state->schedule.start ? gap->start : state->schedule.start;
		struct perfring_item *item;

		if (gap->end < start || !reaches_into_window(firefox, start, gap->end))
			continue;
		item = perfring_firefox_append(state, PERFRING_ITEM_LOSS, PERFRING_TRACK_LOST,
					       "[lost records]", start);
		if (!item)
			return -ENOMEM;
		item->end = gap->end;
	}
	return 0;
}

static int compare(uint64_t one, uint64_t other)
{
	return (one > other) - (one < other);
}

/* The dropped come last. Each track has its samples, and then its markers. */
static int by_track_and_time(const void *one, const void *other)
{
	const struct perfring_item *a = one, *b = other;
	int order = compare(a->kind == PERFRING_ITEM_DROPPED, b->kind == PERFRING_ITEM_DROPPED);

	order = order ? order : compare(a->track, b->track);
	order = order ? order
		      : compare(a->kind != PERFRING_ITEM_SAMPLE, b->kind != PERFRING_ITEM_SAMPLE);
	order = order ? order : compare(a->start, b->start);
	return order ? order : compare(a->order, b->order);
}

static int make_tracks(struct perfring_firefox *firefox)
{
	struct perfring_firefox_state *state = firefox->state;
	struct perfring_track *track = NULL;

	if (state->item_count)
		qsort(state->items, state->item_count, sizeof(*state->items), by_track_and_time);
	while (state->item_count &&
	       state->items[state->item_count - 1].kind == PERFRING_ITEM_DROPPED)
		state->item_count--;
	for (uint32_t i = 0; i < state->item_count; i++) {
		const struct perfring_item *item = &state->items[i];

		if (!track || track->id != item->track) {
			const char *name = perfring_firefox_track_name(state, item->track);

			track = name ? PERFRING_APPEND(state->tracks, state->track_count) : NULL;
			if (!track)
				return -ENOMEM;
			*track = (struct perfring_track){ item->track, name, i, i, i };
		}
		track->end++;
		track->first_marker += item->kind == PERFRING_ITEM_SAMPLE;
		firefox->markers += item->kind != PERFRING_ITEM_SAMPLE;
	}
	return 0;
}

/* Turns marks into numbers, and the others into PERFRING_NONE. Returns how many there were. */
static uint32_t number_marked(uint32_t *marks, uint32_t count)
{
	uint32_t used = 0;

	for (uint32_t i = 0; i < count; i++)
		marks[i] = marks[i] ? used++ : PERFRING_NONE;
	return used;
}

static int number_stacks(struct perfring_firefox_state *state)
{
	const struct perfring_profile *profile = &state->profile;

	state->stack_numbers = calloc((size_t)profile->stack_count + 1, sizeof(uint32_t));
	state->frame_numbers = calloc((size_t)profile->frame_count + 1, sizeof(uint32_t));
	if (!state->stack_numbers || !state->frame_numbers)
		return -ENOMEM;
	for (uint32_t i = 0; i < state->item_count; i++)
		for (uint32_t stack = state->items[i].stack;
		     stack != PERFRING_NO_CALLER && !state->stack_numbers[stack];
		     stack = profile->stacks[stack].caller)
			state->stack_numbers[stack] =
				state->frame_numbers[profile->stacks[stack].frame] = true;
	state->stack_count = number_marked(state->stack_numbers, profile->stack_count);
	state->frame_count = number_marked(state->frame_numbers, profile->frame_count);
	return 0;
}

static void find_range(struct perfring_firefox *firefox)
{
	struct perfring_firefox_state *state = firefox->state;
	const struct perfring_schedule *schedule = &state->schedule;

	state->start = schedule->start > firefox->from_ns ? schedule->start : firefox->from_ns;
	state->end =
		firefox->to_ns && firefox->to_ns < schedule->end ? firefox->to_ns : schedule->end;
	/* The viewer leaves out what lies at the very end. */
	state->end = (state->end > state->start ? state->end : state->start) + 1000;
}

int perfring_firefox_finish(struct perfring_firefox *firefox)
{
	struct perfring_firefox_state *state = perfring_firefox_state_of(firefox);

	if (!state || perfring_schedule_finish(&state->schedule) ||
	    perfring_profile_finish(&state->profile))
		return -ENOMEM;
	firefox->broken_spans = state->schedule.broken_spans;
	find_range(firefox);
	state->has_records = calloc((size_t)firefox->recording->event_count + 1, sizeof(bool));
	if (!state->has_records || take_entries(firefox) || add_schedule(firefox) ||
	    add_losses(firefox) || make_tracks(firefox))
		return -ENOMEM;
	return number_stacks(state);
}
