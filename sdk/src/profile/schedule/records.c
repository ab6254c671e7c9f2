/* SPDX-License-Identifier: MIT */
/*
 * Turns records into the changes of threads.c. A task that leaves its CPU gives, of those that are
 * recorded: sched:sched_switch, a context-switch sample, and a switch record, in that order.
 */
#include <stdio.h>

#include "profile/schedule/state.h"

/* In prev_state: any of these bits says that it blocks, and the second that it is dead. */
#define STATE_BLOCKS 0xff
#define STATE_DEAD 0x30

/* Within this time, the records of a task that leaves its CPU are of one switch. */
#define ONE_SWITCH_NS 1000000

static const char *const soft_interrupt_names[] = {
	"HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
	"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU",
};

/* One sample, and the task that ran. */
struct sighting {
	struct perfring_schedule *schedule;
	const struct perfring_record *record;
	const struct perfring_sample *sample;
	struct perfring_meaning meaning;
	struct perfring_when when;
	struct perfring_task *task;
};

static struct perfring_when when_of(const struct perfring_sample *sample)
{
	return (struct perfring_when){ sample->time, sample->fields & PERFRING_SAMPLE_CPU
							     ? sample->cpu
							     : PERFRING_NONE };
}

static struct perfring_timeline *timeline_of(const struct sighting *seen,
					     const struct perfring_task *task)
{
	return &seen->schedule->timelines[task->timeline];
}

static void learn_name(const struct sighting *seen)
{
	const struct perfring_sample *sample = seen->sample;
	struct perfring_thread *thread = &timeline_of(seen, seen->task)->thread;
	const struct perfring_thread *known;

	if (!sample->tid)
		return;
	known = perfring_machine_thread(sample->machine, sample->pid, sample->tid);
	thread->pid = sample->pid;
	if (known->name[0] != ':' || thread->name[0] == ':')
		memcpy(thread->name, known->name, sizeof(thread->name));
}

/* The task that three fields of a tracepoint describe, from the one at `first` on. */
static int task_in_fields(const struct sighting *seen, int first, struct perfring_task **task)
{
	const struct perfring_meaning *meaning = &seen->meaning;
	uint32_t tid = (uint32_t)perfring_meaning_number(meaning, first, PERFRING_NONE);
	struct perfring_thread *thread;

	if (perfring_schedule_translate_tid(seen->schedule, &tid) ||
	    perfring_task_find(seen->schedule, tid, seen->when.cpu, task))
		return -ENOMEM;
	if (!*task || !tid)
		return 0;
	(*task)->now.priority = (int16_t)perfring_meaning_number(
		meaning, first + PERFRING_FIELD_PRIORITY, (uint64_t)PERFRING_NO_PRIORITY);
	thread = &timeline_of(seen, *task)->thread;
	if (thread->name[0] == ':')
		perfring_meaning_text(meaning, first + PERFRING_FIELD_COMM, thread->name,
				      sizeof(thread->name));
	return 0;
}

static int add_wait_stack(const struct sighting *seen)
{
	struct perfring_task *task = seen->task;
	uint32_t stack;

	if (!task || !seen->sample->callchain.count || !seen->sample->tid)
		return 0;
	if (perfring_task_stack(seen->schedule, task, seen->record, seen->sample, &stack))
		return -ENOMEM;
	if (!seen->schedule->state->has_switch_records && perfring_is_off_cpu(task->now.state) &&
	    seen->when.time - task->now.start < ONE_SWITCH_NS) {
		task->now.stack = stack;
	} else {
		task->stack = stack;
		task->stack_time = seen->when.time;
	}
	return 0;
}

static int add_switch_tracepoint(const struct sighting *seen)
{
	struct perfring_schedule *schedule = seen->schedule;
	const uint64_t state =
		perfring_meaning_number(&seen->meaning, PERFRING_FIELD_PREV_STATE, 1);
	struct perfring_task *last, *next;

	if (add_wait_stack(seen) || task_in_fields(seen, PERFRING_FIELD_TID, &last) ||
	    task_in_fields(seen, PERFRING_FIELD_NEXT_TASK, &next))
		return -ENOMEM;
	if (schedule->state->has_switch_records) {
		/* Before Linux 4.17, and at times since, a switch record does not tell. */
		if (last)
			last->preempted_time = state & STATE_BLOCKS ? 0 : seen->when.time;
		return 0;
	}
	/* Two events may sample one switch. */
	if (last && next && perfring_is_off_cpu(last->now.state) &&
	    perfring_is_on_cpu(&next->now) && last->now.start == next->now.start)
		return 0;
	if (last && (state & STATE_DEAD ? perfring_task_ends(schedule, last, seen->when.time, true)
					: perfring_task_leaves(schedule, last, seen->when,
							       !(state & STATE_BLOCKS))))
		return -ENOMEM;
	if (next && schedule->sees & PERFRING_SEES_ALL_TASKS)
		next->is_followed = true;
	return next ? perfring_task_enters(schedule, next, seen->when) : 0;
}

static int add_switch_record(const struct sighting *seen)
{
	struct perfring_task *task = seen->task;
	bool is_preempted = seen->record->misc & PERFRING_MISC_SWITCH_OUT_PREEMPT;

	if (!(seen->record->misc & PERFRING_MISC_SWITCH_OUT))
		return perfring_task_enters(seen->schedule, task, seen->when);
	is_preempted |=
		task->preempted_time && seen->when.time - task->preempted_time < ONE_SWITCH_NS;
	task->preempted_time = 0;
	return perfring_task_leaves(seen->schedule, task, seen->when, is_preempted);
}

static int find_interrupt(struct perfring_schedule *schedule, const char *name, uint32_t number,
			  bool is_soft, uint32_t *found)
{
	struct perfring_index *index = &schedule->state->interrupts;
	const char *copy = perfring_profile_intern(schedule->profile->state, name);
	const struct key {
		uint64_t name;
		uint32_t number, is_soft;
	} key = { (uintptr_t)copy, number, is_soft };
	const struct key *known = copy ? PERFRING_INDEX_GET(index, key, struct key) : NULL;
	struct perfring_interrupt *interrupt;

	if (!known)
		return -ENOMEM;
	*found = (uint32_t)(known - (const struct key *)index->items);
	if (*found < schedule->interrupt_count)
		return 0;
	interrupt = PERFRING_APPEND(schedule->interrupts, schedule->interrupt_count);
	if (!interrupt)
		return -ENOMEM;
	*interrupt =
		(struct perfring_interrupt){ .name = copy, .number = number, .is_soft = is_soft };
	return 0;
}

static int add_interrupt(const struct sighting *seen)
{
	const struct perfring_schedule_state *state = seen->schedule->state;
	const struct perfring_meaning *meaning = &seen->meaning;
	const uint32_t number =
		(uint32_t)perfring_meaning_number(meaning, PERFRING_FIELD_NUMBER, PERFRING_NONE);
	char text[PERFRING_MEANING_TEXT_MAX];
	const char *name = perfring_meaning_text(meaning, PERFRING_FIELD_NAME, text, sizeof(text));
	uint32_t interrupt;

	if (!state->has_interrupt_exits[meaning->is_soft] ||
	    seen->when.time < state->first_whole_interrupt[meaning->is_soft])
		return 0;
	if (meaning->is_soft && number < PERFRING_ARRAY_SIZE(soft_interrupt_names))
		name = soft_interrupt_names[number];
	/* x86's system vectors have tracepoints of their own, such as local_timer_entry. */
	if (sscanf(seen->record->event->name, "irq_vectors:%100s", text) == 1 &&
	    strstr(text, "_entry")) {
		*strstr(text, "_entry") = '\0';
		name = text;
	}
	if (find_interrupt(seen->schedule, name, number, meaning->is_soft, &interrupt))
		return -ENOMEM;
	return perfring_task_enters_interrupt(seen->schedule, seen->task, seen->when, interrupt);
}

/* An interrupt that wakes a task has nothing to do with the one that it interrupted. */
static int find_waker(const struct sighting *seen, struct perfring_waker *waker)
{
	struct perfring_schedule *schedule = seen->schedule;
	const struct perfring_meaning *meaning = &seen->meaning;
	struct perfring_task *task = seen->task;

	*waker = (struct perfring_waker){ PERFRING_NONE, PERFRING_NONE, PERFRING_NONE };
	if (task && task->now.state == PERFRING_STATE_INTERRUPTED &&
	    !(meaning->is_in_interrupt && schedule->interrupts[task->now.interrupt].is_soft)) {
		waker->interrupt = task->now.interrupt;
		return 0;
	}
	if (meaning->is_in_interrupt || meaning->is_in_soft_interrupt)
		return find_interrupt(schedule, "", PERFRING_NONE, !meaning->is_in_interrupt,
				      &waker->interrupt);
	if (!task || !seen->sample->tid)
		return 0;
	waker->timeline = task->timeline;
	if (schedule->on_slice || !seen->sample->callchain.count)
		return 0;
	if (perfring_task_stack(schedule, task, seen->record, seen->sample, &waker->stack))
		return -ENOMEM;
	/* Frames that come later reach only the waker's own timeline. */
	if (task->cookie)
		waker->stack = PERFRING_NONE;
	return 0;
}

static int add_wakeup(const struct sighting *seen)
{
	const struct perfring_when when = {
		seen->when.time,
		(uint32_t)perfring_meaning_number(&seen->meaning, PERFRING_FIELD_CPU,
						  PERFRING_NONE),
	};
	struct perfring_waker waker;
	struct perfring_task *task;

	if (task_in_fields(seen, PERFRING_FIELD_TID, &task))
		return -ENOMEM;
	if (!task)
		return 0;
	if (seen->meaning.kind == PERFRING_MEANS_MIGRATION)
		return perfring_task_migrates(seen->schedule, task, when);
	if (find_waker(seen, &waker))
		return -ENOMEM;
	return perfring_task_is_woken(seen->schedule, task, when, waker);
}

static int add_moment(const struct sighting *seen)
{
	const struct perfring_event *event = seen->record->event;
	struct perfring_timeline *timeline = timeline_of(seen, seen->task);
	const bool is_sample = seen->meaning.kind == PERFRING_MEANS_SAMPLE;
	struct perfring_moment *moment;
	uint32_t stack;

	if (is_sample && event->attr.type != seen->schedule->state->sampled_type)
		return 0;
	if (perfring_task_stack(seen->schedule, seen->task, seen->record, seen->sample, &stack))
		return -ENOMEM;
	moment = is_sample ? PERFRING_APPEND(timeline->samples, timeline->sample_count)
			   : PERFRING_APPEND(timeline->major_faults, timeline->major_fault_count);
	if (!moment)
		return -ENOMEM;
	*moment = (struct perfring_moment){ seen->when.time, stack };
	return 0;
}

static int add_own_record(const struct sighting *seen)
{
	struct perfring_schedule *schedule = seen->schedule;
	const struct perfring_meaning *meaning = &seen->meaning;
	const int64_t number = (int64_t)perfring_meaning_number(meaning, PERFRING_FIELD_NUMBER, 0);
	char text[PERFRING_MEANING_TEXT_MAX];
	const char *name = perfring_profile_intern(
		schedule->profile->state,
		perfring_meaning_text(meaning, PERFRING_FIELD_NAME, text, sizeof(text)));
	struct perfring_counter_value *value;

	if (!name)
		return -ENOMEM;
	if (meaning->kind == PERFRING_MEANS_END)
		return perfring_task_ends_span(schedule, seen->task, name, seen->when.time);
	if (meaning->kind == PERFRING_MEANS_BEGIN)
		return perfring_task_begins_span(
			schedule, seen->task,
			&(struct perfring_timed_span){
				.name = name,
				.start = seen->when.time,
				.deadline_ns = perfring_meaning_number(meaning,
								       PERFRING_FIELD_DEADLINE, 0),
				.argument = number,
			});
	value = PERFRING_APPEND(schedule->counter_values, schedule->counter_value_count);
	if (!value)
		return -ENOMEM;
	*value = (struct perfring_counter_value){ name, seen->when.time, number,
						  seen->task->timeline };
	return 0;
}

static int add_sample(struct sighting *seen)
{
	struct perfring_schedule *schedule = seen->schedule;
	const enum perfring_meaning_kind kind = seen->meaning.kind;

	if (kind == PERFRING_MEANS_SWITCH)
		return add_switch_tracepoint(seen);
	if (kind == PERFRING_MEANS_WAIT_STACK)
		return add_wait_stack(seen);
	if (seen->task && perfring_task_is_seen(schedule, seen->task, seen->when))
		return -ENOMEM;
	if (kind == PERFRING_MEANS_WAKEUP || kind == PERFRING_MEANS_MIGRATION)
		return add_wakeup(seen);
	if (!seen->task)
		return 0;
	if (kind == PERFRING_MEANS_INTERRUPT_ENTRY)
		return add_interrupt(seen);
	if (kind == PERFRING_MEANS_INTERRUPT_EXIT)
		return perfring_task_leaves_interrupt(schedule, seen->task, seen->when,
						      seen->meaning.is_soft);
	if (schedule->on_slice)
		return 0;
	return kind == PERFRING_MEANS_SAMPLE || kind == PERFRING_MEANS_MAJOR_FAULT
		       ? add_moment(seen)
		       : add_own_record(seen);
}

static int add_exit(struct perfring_schedule *schedule, const struct perfring_record_task *exit)
{
	struct perfring_task *task;

	if (perfring_task_find(schedule, exit->tid, PERFRING_NONE, &task))
		return -ENOMEM;
	return task ? perfring_task_ends(schedule, task, exit->time, true) : 0;
}

int perfring_schedule_add(struct perfring_schedule *schedule, const struct perfring_record *record,
			  const struct perfring_sample *sample)
{
	struct sighting seen;
	int error;

	if (!perfring_schedule_end_survey(schedule))
		return -ENOMEM;
	if (record->type == PERFRING_RECORD_EXIT)
		return add_exit(schedule, record->task);
	/* An exec gives the process's id to the thread that called it. */
	if (record->type == PERFRING_RECORD_FORK)
		return perfring_task_reuse_id(schedule, record->task->pid, record->task->tid);
	if (record->type == PERFRING_RECORD_COMM && record->misc & PERFRING_MISC_COMM_EXEC)
		return perfring_task_reuse_id(schedule, record->comm->pid, record->comm->tid);
	if (!perfring_is_timed(sample))
		return 0;

	seen.schedule = schedule;
	seen.record = record;
	seen.sample = sample;
	seen.when = when_of(sample);
	if (record->type == PERFRING_RECORD_SAMPLE) {
		if (perfring_sample_meaning(schedule, record->event, sample, &seen.meaning))
			return -ENOMEM;
		if (seen.meaning.kind == PERFRING_MEANS_NOTHING)
			return 0;
	} else if (!perfring_is_switch(record) &&
		   record->type != PERFRING_RECORD_CALLCHAIN_DEFERRED) {
		return 0;
	}
	if (perfring_task_find(schedule, sample->tid, seen.when.cpu, &seen.task))
		return -ENOMEM;
	if (record->type == PERFRING_RECORD_SAMPLE)
		error = add_sample(&seen);
	else if (!seen.task)
		return 0;
	else if (perfring_is_switch(record))
		error = add_switch_record(&seen);
	else
		error = perfring_task_complete_stacks(schedule, seen.task, record, sample);
	/* Only now, so that on_slice has seen the name from the start of the slice that ended. */
	if (seen.task)
		learn_name(&seen);
	return error;
}

int perfring_schedule_finish(struct perfring_schedule *schedule)
{
	if (!perfring_schedule_end_survey(schedule))
		return -ENOMEM;
	for (uint32_t i = 0; i < schedule->timeline_count; i++) {
		struct perfring_task *task = schedule->state->tasks[i];

		if (task->life != PERFRING_TASK_EXITED &&
		    perfring_task_ends(schedule, task, schedule->end, false))
			return -ENOMEM;
	}
	return 0;
}
