/* SPDX-License-Identifier: MIT */
/* The first reading: what the recording has, whose switches it has, and where it has lost some. */
#include "profile/schedule/state.h"

/* In a pid namespace, a tracepoint's fields have other ids than its sample. */
struct alias {
	uint64_t kernel_tid;
	uint32_t tid;
};

static bool has_state(struct perfring_schedule *schedule)
{
	if (!schedule->state)
		schedule->state = calloc(1, sizeof(*schedule->state));
	return schedule->state;
}

static struct alias *alias_of(struct perfring_schedule *schedule, uint64_t kernel_tid)
{
	return PERFRING_INDEX_GET(&schedule->state->aliases, kernel_tid, struct alias);
}

/*
 * A tracepoint does not say whether it watched whole CPUs. It did if it saw the idle task leave,
 * and it is as good if each task that came was seen to leave.
 */
static int survey_switch(struct perfring_schedule *schedule, const struct perfring_meaning *meaning,
			 const struct perfring_sample *sample)
{
	const uint64_t cpu = sample->cpu,
		       last = perfring_meaning_number(meaning, PERFRING_FIELD_TID, 1);
	struct successor {
		uint64_t cpu, tid; /* plus one */
	} *successor = PERFRING_INDEX_GET(&schedule->state->successors, cpu, struct successor);

	if (!successor)
		return -ENOMEM;
	if (!last)
		schedule->sees |= PERFRING_SEES_ALL_TASKS;
	schedule->state->has_switch_tracepoints |= successor->tid != 0;
	schedule->state->has_unseen_turns |= successor->tid && successor->tid != last + 1;
	successor->tid = perfring_meaning_number(meaning, PERFRING_FIELD_NEXT_TASK, 0) + 1;
	return 0;
}

static int survey_sample(struct perfring_schedule *schedule, const struct perfring_event *event,
			 const struct perfring_sample *sample)
{
	static const uint32_t shows[PERFRING_MEANS_COUNTER + 1] = {
		[PERFRING_MEANS_SAMPLE] = PERFRING_SEES_SAMPLES,
		[PERFRING_MEANS_MAJOR_FAULT] = PERFRING_SEES_MAJOR_FAULTS,
		[PERFRING_MEANS_SWITCH] = PERFRING_SEES_SWITCHES,
		[PERFRING_MEANS_WAKEUP] = PERFRING_SEES_WAKEUPS,
		[PERFRING_MEANS_INTERRUPT_EXIT] = PERFRING_SEES_INTERRUPTS,
		[PERFRING_MEANS_BEGIN] = PERFRING_SEES_SPANS,
	};
	struct perfring_meaning meaning;

	if (perfring_sample_meaning(schedule, event, sample, &meaning))
		return -ENOMEM;
	schedule->sees |= shows[meaning.kind];
	if (meaning.kind == PERFRING_MEANS_INTERRUPT_EXIT)
		schedule->state->has_interrupt_exits[meaning.is_soft] = true;
	if (meaning.kind == PERFRING_MEANS_INTERRUPT_ENTRY &&
	    !schedule->state->has_interrupt_exits[meaning.is_soft])
		schedule->state->first_whole_interrupt[meaning.is_soft] = sample->time;
	if (meaning.kind == PERFRING_MEANS_SAMPLE)
		schedule->state->sampled_type = event->attr.type;
	if (sample->callchain.count + sample->stack.size &&
	    (meaning.kind == PERFRING_MEANS_SWITCH || meaning.kind == PERFRING_MEANS_WAIT_STACK))
		schedule->sees |= PERFRING_SEES_WAIT_STACKS;
	if (meaning.kernel_tid != PERFRING_NONE && sample->tid && sample->tid != PERFRING_NONE) {
		struct alias *alias = alias_of(schedule, meaning.kernel_tid);

		if (!alias)
			return -ENOMEM;
		alias->tid = sample->tid;
		schedule->state->is_in_namespace |= meaning.kernel_tid != sample->tid;
	}
	if (meaning.kind == PERFRING_MEANS_SWITCH && survey_switch(schedule, &meaning, sample))
		return -ENOMEM;
	return meaning.kind == PERFRING_MEANS_SWITCH || meaning.kind == PERFRING_MEANS_SAMPLE
		       ? perfring_task_follow(schedule, sample->pid, sample->tid)
		       : 0;
}

int perfring_schedule_survey(struct perfring_schedule *schedule,
			     const struct perfring_record *record,
			     const struct perfring_sample *sample)
{
	const bool is_switch = perfring_is_switch(record);

	if (!has_state(schedule) || !perfring_gaps_add(&schedule->state->gaps, record, sample))
		return -ENOMEM;
	schedule->end = schedule->state->gaps.newest;
	if (!perfring_is_timed(sample) || (!is_switch && record->type != PERFRING_RECORD_SAMPLE))
		return 0;
	if (!schedule->start || sample->time < schedule->start)
		schedule->start = sample->time;
	if (!is_switch)
		return survey_sample(schedule, record->event, sample);
	schedule->state->has_switch_records = true;
	schedule->sees |= PERFRING_SEES_SWITCHES;
	if (record->type == PERFRING_RECORD_SWITCH_CPU_WIDE)
		schedule->sees |= PERFRING_SEES_ALL_TASKS;
	return perfring_task_follow(schedule, sample->pid, sample->tid);
}

bool perfring_schedule_end_survey(struct perfring_schedule *schedule)
{
	const struct perfring_recording *recording = schedule->recording;

	if (!has_state(schedule) || !perfring_profile_start(schedule->profile))
		return false;
	if (schedule->state->is_surveyed)
		return true;
	if (!perfring_gaps_finish(&schedule->state->gaps))
		return false;
	if (schedule->state->has_switch_tracepoints && !schedule->state->has_unseen_turns)
		schedule->sees |= PERFRING_SEES_ALL_TASKS;
	if (schedule->state->gaps.count)
		schedule->sees |= PERFRING_SEES_LOSS;
	for (uint32_t i = 0; recording && i < recording->event_count; i++)
		if (perfring_event_meaning(&recording->events[i]) == PERFRING_MEANS_MAJOR_FAULT)
			schedule->sees |= PERFRING_SEES_MAJOR_FAULTS;
	return schedule->state->is_surveyed = true;
}

int perfring_schedule_translate_tid(struct perfring_schedule *schedule, uint32_t *tid)
{
	const struct alias *alias;

	if (!*tid || !schedule->state->is_in_namespace)
		return 0;
	alias = alias_of(schedule, *tid);
	if (!alias)
		return -ENOMEM;
	*tid = alias->tid ? alias->tid : PERFRING_NONE;
	return 0;
}
