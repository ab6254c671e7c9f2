/* SPDX-License-Identifier: MIT */
/* A task that leaves its CPU gives a context-switch sample, if any, and then a switch record. */
#include <perfring/off_cpu.h>

#include "base/compat.h"
#include "profile/gaps.h"
#include "profile/state.h"

#define ABSENCE_EVENT(text)                                                            \
	{                                                                              \
		.attr.sample_type = PERFRING_SAMPLE_CPU, .name = (text), .unit = "ms", \
		.scale = 1e-6                                                          \
	}

static const struct perfring_event events[PERFRING_ABSENCE_COUNT] = {
	ABSENCE_EVENT("waiting"),
	ABSENCE_EVENT("preempted"),
};
static const char *const labels[PERFRING_ABSENCE_COUNT] = { "[waiting]", "[preempted]" };

struct task {
	uint64_t tid;
	enum {
		UNSEEN,
		RUNNING,
		ABSENT,
		EXITED
	} phase;
	enum perfring_absence kind;
	uint64_t since;
	uint32_t thread; /* its number plus one; 0 until it is wanted */
	bool wanted;
	struct perfring_profile_entry entry;

	/* The stack with which it leaves. */
	uint32_t *frames, depth;
	uint64_t sample_time, ip, cookie;
};

struct perfring_off_cpu_state {
	struct perfring_gaps gaps;
	bool is_surveyed;
	struct perfring_index tasks;
	struct perfring_off_cpu_thread *threads;
};

bool perfring_event_samples_switches(const struct perfring_event *event)
{
	if (event->attr.type == PERFRING_TYPE_TRACEPOINT)
		return event->name && strstr(event->name, "sched:sched_switch") == event->name;
	return event->attr.type == PERFRING_TYPE_SOFTWARE &&
	       event->attr.config == PERFRING_SW_CONTEXT_SWITCHES;
}

static bool has_state(struct perfring_off_cpu *off_cpu)
{
	if (!off_cpu->state)
		off_cpu->state = calloc(1, sizeof(*off_cpu->state));
	return off_cpu->state;
}

static bool is_usable_switch(const struct perfring_record *record,
			     const struct perfring_sample *trailer)
{
	return perfring_is_switch(record) && trailer->fields & PERFRING_SAMPLE_TID &&
	       trailer->fields & PERFRING_SAMPLE_TIME;
}

int perfring_off_cpu_survey(struct perfring_off_cpu *off_cpu, const struct perfring_record *record,
			    const struct perfring_sample *sample)
{
	off_cpu->switches += is_usable_switch(record, sample);
	return has_state(off_cpu) && perfring_gaps_add(&off_cpu->state->gaps, record, sample)
		       ? 0
		       : -ENOMEM;
}

static bool end_survey(struct perfring_off_cpu *off_cpu)
{
	if (!has_state(off_cpu) || !perfring_profile_start(off_cpu->profile))
		return false;
	if (!off_cpu->state->is_surveyed)
		off_cpu->state->is_surveyed = perfring_gaps_finish(&off_cpu->state->gaps);
	return off_cpu->state->is_surveyed;
}

static int count_in_profile(struct perfring_profile *profile, const struct task *task, uint64_t ns)
{
	const struct perfring_sample origin = { .tid = (uint32_t)task->tid, .ip = task->ip };
	struct perfring_profile_entry entry = task->entry;
	uint32_t *chain = profile->state->chain;

	entry.period = ns;
	if (perfring_profile_label(profile, labels[task->kind], &chain[0]))
		return -ENOMEM;
	if (task->depth)
		memcpy(chain + 1, task->frames, task->depth * sizeof(*chain));
	return task->depth && task->cookie
		       ? perfring_profile_defer(profile, entry, task->depth + 1, &origin,
						task->cookie)
		       : perfring_profile_count(profile, &entry, task->depth + 1);
}

/* Counts what the task has been doing, as far as the records vouch for it. */
static int end_phase(struct perfring_off_cpu *off_cpu, const struct task *task, uint64_t time,
		     bool unfinished)
{
	const uint64_t whole = perfring_gaps_whole_until(&off_cpu->state->gaps, task->since);
	const uint64_t start = task->since > off_cpu->from_ns ? task->since : off_cpu->from_ns;
	uint64_t end = off_cpu->to_ns && off_cpu->to_ns < time ? off_cpu->to_ns : time;
	struct perfring_off_cpu_thread *thread;
	struct perfring_absences *absences;

	if (!task->wanted || end <= start)
		return 0;
	if (whole < end) {
		off_cpu->cut_short += task->phase == ABSENT;
		end = whole;
	}
	if (end <= start)
		return 0;
	thread = &off_cpu->state->threads[task->thread - 1];
	if (task->phase == RUNNING) {
		thread->running_ns += end - start;
		return 0;
	}
	absences = &thread->absences[task->kind];
	absences->count++;
	absences->total_ns += end - start;
	if (end - start > absences->longest_ns)
		absences->longest_ns = end - start;
	if (unfinished && end == time)
		absences->unfinished_ns = end - start;
	off_cpu->stacks += !!task->depth;
	return count_in_profile(off_cpu->profile, task, end - start);
}

static int begin_phase(struct perfring_off_cpu *off_cpu, struct task *task,
		       const struct perfring_sample *trailer)
{
	struct perfring_off_cpu_state *state = off_cpu->state;
	struct perfring_thread *thread;

	task->since = trailer->time;
	task->wanted = !off_cpu->wants || off_cpu->wants(trailer, off_cpu->context);
	if (!task->wanted)
		return 0;
	if (!task->thread) {
		struct perfring_off_cpu_thread *threads =
			perfring_with_room(state->threads, off_cpu->thread_count, sizeof(*threads));

		if (!threads)
			return -ENOMEM;
		off_cpu->threads = state->threads = threads;
		threads[off_cpu->thread_count] = (struct perfring_off_cpu_thread){ 0 };
		task->thread = ++off_cpu->thread_count;
	}
	thread = &state->threads[task->thread - 1].thread;
	*thread = *perfring_machine_thread(trailer->machine, trailer->pid, trailer->tid);
	if (perfring_profile_describe(off_cpu->profile, trailer, thread->name, &task->entry))
		return -ENOMEM;
	task->entry.event = &events[task->kind];
	if (off_cpu->profile->keep & PERFRING_KEEP_CPU && !(trailer->fields & PERFRING_SAMPLE_CPU))
		task->entry.cpu = UINT32_MAX;
	return 0;
}

static int add_switch(struct perfring_off_cpu *off_cpu, struct task *task,
		      const struct perfring_record *record, const struct perfring_sample *trailer)
{
	const bool leaves = record->misc & PERFRING_MISC_SWITCH_OUT;

	/* An exited task still runs for a moment, and then leaves for good. */
	if (task->phase == EXITED)
		return 0;
	/* Where one direction comes twice, nothing says when the other was. */
	if (task->phase == (leaves ? RUNNING : ABSENT)) {
		if (end_phase(off_cpu, task, trailer->time, false))
			return -ENOMEM;
	} else if (task->phase == ABSENT && task->wanted) {
		off_cpu->cut_short++;
	}
	if (!leaves || task->sample_time < task->since ||
	    perfring_gaps_whole_until(&off_cpu->state->gaps, task->sample_time) < trailer->time)
		task->depth = 0;
	task->phase = leaves ? ABSENT : RUNNING;
	task->kind = record->misc & PERFRING_MISC_SWITCH_OUT_PREEMPT ? PERFRING_ABSENCE_PREEMPTED
								     : PERFRING_ABSENCE_WAITING;
	return begin_phase(off_cpu, task, trailer);
}

/* Addresses are looked up now: by the end of the wait, the maps may have changed. */
static int keep_stack(struct perfring_profile *profile, struct task *task,
		      const struct perfring_record *record, const struct perfring_sample *sample)
{
	uint32_t *frames, depth = 1;

	if (perfring_profile_frame(profile, sample, perfring_record_mode(record), sample->ip,
				   &profile->state->chain[0]) ||
	    perfring_profile_callers(profile, record->event, sample, &depth, &task->cookie))
		return -ENOMEM;
	depth -= depth == PERFRING_FRAMES_MAX; /* for the label */
	frames = perfring_reallocarray(task->frames, depth, sizeof(*frames));
	if (!frames)
		return -ENOMEM;
	task->frames = memcpy(frames, profile->state->chain, depth * sizeof(*frames));
	task->depth = depth;
	task->sample_time = sample->time;
	task->ip = sample->ip;
	return 0;
}

static int add_to_task(struct perfring_off_cpu *off_cpu, uint64_t tid,
		       const struct perfring_record *record, const struct perfring_sample *sample)
{
	struct task *task;
	int error = 0;

	/* The idle task waits for nothing, and a reaped one has no id. */
	if (!tid || tid == UINT32_MAX)
		return 0;
	task = perfring_index_get(&off_cpu->state->tasks, &tid, sizeof(tid), sizeof(*task));
	if (!task)
		return -ENOMEM;
	switch (record->type) {
	case PERFRING_RECORD_SAMPLE:
		return keep_stack(off_cpu->profile, task, record, sample);
	case PERFRING_RECORD_EXIT:
		if (task->phase == RUNNING)
			error = end_phase(off_cpu, task, record->task->time, false);
		task->phase = EXITED;
		return error;
	case PERFRING_RECORD_FORK:
	case PERFRING_RECORD_COMM:
		/* The id goes to a new task, or by an exec to another thread of the process. */
		if (task->phase == EXITED)
			*task = (struct task){ .tid = tid, .frames = task->frames };
		return 0;
	default:
		return add_switch(off_cpu, task, record, sample);
	}
}

int perfring_off_cpu_add(struct perfring_off_cpu *off_cpu, const struct perfring_record *record,
			 const struct perfring_sample *sample)
{
	if (!end_survey(off_cpu))
		return -ENOMEM;
	if (record->type == PERFRING_RECORD_CALLCHAIN_DEFERRED)
		return perfring_profile_resume(off_cpu->profile, record, sample);
	if (record->type == PERFRING_RECORD_FORK || record->type == PERFRING_RECORD_EXIT)
		return add_to_task(off_cpu, record->task->tid, record, sample);
	if (record->type == PERFRING_RECORD_COMM && record->misc & PERFRING_MISC_COMM_EXEC)
		return add_to_task(off_cpu, record->comm->tid, record, sample);
	if (is_usable_switch(record, sample) ||
	    (record->type == PERFRING_RECORD_SAMPLE && sample->callchain.count &&
	     perfring_event_samples_switches(record->event)))
		return add_to_task(off_cpu, sample->tid, record, sample);
	return 0;
}

int perfring_off_cpu_finish(struct perfring_off_cpu *off_cpu)
{
	if (!end_survey(off_cpu))
		return -ENOMEM;
	for (uint32_t i = 0; i < off_cpu->state->tasks.count; i++) {
		struct task *task = (struct task *)off_cpu->state->tasks.items + i;

		if ((task->phase == RUNNING || task->phase == ABSENT) &&
		    end_phase(off_cpu, task, off_cpu->state->gaps.newest, true))
			return -ENOMEM;
		task->phase = UNSEEN;
	}
	return perfring_profile_finish(off_cpu->profile);
}

void perfring_off_cpu_free(struct perfring_off_cpu *off_cpu)
{
	struct perfring_off_cpu_state *state = off_cpu->state;

	if (state) {
		for (uint32_t i = 0; i < state->tasks.count; i++)
			free(((struct task *)state->tasks.items)[i].frames);
		perfring_index_free(&state->tasks);
		perfring_gaps_free(&state->gaps);
		free(state->threads);
		free(state);
	}
	*off_cpu = (struct perfring_off_cpu){ 0 };
}

static bool is_runtime(const char *image)
{
	static const char *const starts[] = {
		"libc.so",  "libc-",	 "libpthread", "librt.so",  "librt-",
		"ld-musl-", "libuClibc", "libstdc++",  "libc++.so", "[vdso]",
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(starts); i++)
		if (!strncmp(image, starts[i], strlen(starts[i])))
			return true;
	return false;
}

uint32_t perfring_off_cpu_waiter(const struct perfring_profile *profile, uint32_t stack)
{
	uint32_t best = stack;
	bool in_scheduler = true, in_user_mode = false;

	while ((stack = profile->stacks[stack].caller) != PERFRING_NO_CALLER) {
		const struct perfring_frame *frame = &profile->frames[profile->stacks[stack].frame];

		if (frame->is_label)
			break;
		if (frame->in_kernel) {
			best = in_scheduler ? stack : best;
			in_scheduler = frame->function && strstr(frame->function, "schedule");
			continue;
		}
		if (frame->image && !is_runtime(frame->image->image.name))
			return stack;
		best = in_user_mode ? best : stack;
		in_user_mode = true;
	}
	return best;
}
