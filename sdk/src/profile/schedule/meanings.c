/* SPDX-License-Identifier: MIT */
/* The events that tell of scheduling, and their fields, whose places differ between kernels. */
#include <fnmatch.h>
#include <perfring/layout.h>

#include "profile/schedule/state.h"

/* Every tracepoint's data starts with these: common_flags, and common_pid. */
#define FLAGS_OFFSET 2
#define TID_OFFSET 4
#define IN_HARD_INTERRUPT 0x08
#define IN_SOFT_INTERRUPT 0x10

/* clang-format off */
static const struct tracepoint {
	const char *pattern;
	enum perfring_meaning_kind kind;
	bool is_soft;
	const char *fields[PERFRING_MEANING_FIELDS_MAX];
} tracepoints[] = {
	{ "sched:sched_switch*", PERFRING_MEANS_SWITCH, false,
	  { "prev_pid", "prev_comm", "prev_prio", "prev_state",
	    "next_pid", "next_comm", "next_prio" } },
	{ "sched:sched_waking*", PERFRING_MEANS_WAKEUP, false,
	  { "pid", "comm", "prio", "target_cpu" } },
	{ "sched:sched_wakeup*", PERFRING_MEANS_WAKEUP, false,
	  { "pid", "comm", "prio", "target_cpu" } },
	{ "sched:sched_migrate_task*", PERFRING_MEANS_MIGRATION, false,
	  { "pid", "comm", "prio", "dest_cpu" } },
	{ "irq:irq_handler_entry*", PERFRING_MEANS_INTERRUPT_ENTRY, false, { "name", "irq" } },
	{ "irq:irq_handler_exit*",  PERFRING_MEANS_INTERRUPT_EXIT,  false, { NULL } },
	{ "irq:softirq_entry*",     PERFRING_MEANS_INTERRUPT_ENTRY, true,  { NULL, "vec" } },
	{ "irq:softirq_exit*",      PERFRING_MEANS_INTERRUPT_EXIT,  true,  { NULL } },
	{ "irq_vectors:*_entry*",   PERFRING_MEANS_INTERRUPT_ENTRY, false, { NULL, "vector" } },
	{ "irq_vectors:*_exit*",    PERFRING_MEANS_INTERRUPT_EXIT,  false, { NULL } },
	{ "perfring:begin",   PERFRING_MEANS_BEGIN,   false, { "name", "argument", "deadline" } },
	{ "perfring:end",     PERFRING_MEANS_END,     false, { "name" } },
	{ "perfring:counter", PERFRING_MEANS_COUNTER, false, { "name", "value" } },
};
/* clang-format on */

struct known_event {
	uint64_t event;
	bool is_studied;
	const struct tracepoint *tracepoint;
	const struct perfring_trace_format *format;
	const struct perfring_trace_field *fields[PERFRING_MEANING_FIELDS_MAX];
};

static const struct tracepoint *tracepoint_of(const struct perfring_event *event)
{
	if (event->attr.type != PERFRING_TYPE_TRACEPOINT || !event->name)
		return NULL;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(tracepoints); i++)
		if (!fnmatch(tracepoints[i].pattern, event->name, 0))
			return &tracepoints[i];
	return NULL;
}

enum perfring_meaning_kind perfring_event_meaning(const struct perfring_event *event)
{
	const struct tracepoint *tracepoint = tracepoint_of(event);

	if (tracepoint)
		return tracepoint->kind;
	/* The upper half names the PMU, where a CPU has several. */
	if (event->attr.type == PERFRING_TYPE_HARDWARE)
		return (uint32_t)event->attr.config == PERFRING_HW_CPU_CYCLES
			       ? PERFRING_MEANS_SAMPLE
			       : PERFRING_MEANS_NOTHING;
	if (event->attr.type != PERFRING_TYPE_SOFTWARE)
		return PERFRING_MEANS_NOTHING;
	switch (event->attr.config) {
	case PERFRING_SW_CPU_CLOCK:
	case PERFRING_SW_TASK_CLOCK:
		return PERFRING_MEANS_SAMPLE;
	case PERFRING_SW_PAGE_FAULTS_MAJ:
		return PERFRING_MEANS_MAJOR_FAULT;
	case PERFRING_SW_CONTEXT_SWITCHES:
		return PERFRING_MEANS_WAIT_STACK;
	default:
		return PERFRING_MEANS_NOTHING;
	}
}

bool perfring_event_samples_switches(const struct perfring_event *event)
{
	const enum perfring_meaning_kind kind = perfring_event_meaning(event);

	return kind == PERFRING_MEANS_SWITCH || kind == PERFRING_MEANS_WAIT_STACK;
}

static int study(struct perfring_schedule *schedule, const struct perfring_event *event,
		 struct known_event *known)
{
	known->is_studied = true;
	known->tracepoint = tracepoint_of(event);
	if (!known->tracepoint || !schedule->recording)
		return 0;
	if (perfring_trace_format_of(&schedule->state->formats, schedule->recording, event,
				     &known->format))
		return -ENOMEM;
	for (uint32_t i = 0; known->format && i < known->format->field_count; i++)
		for (size_t j = 0; j < PERFRING_MEANING_FIELDS_MAX; j++)
			if (known->tracepoint->fields[j] &&
			    !strcmp(known->tracepoint->fields[j], known->format->fields[i].name))
				known->fields[j] = &known->format->fields[i];
	return 0;
}

static void read_common_fields(const struct perfring_trace_formats *formats,
			       struct perfring_bytes raw, struct perfring_meaning *meaning)
{
	uint32_t tid;

	memcpy(&tid, raw.data + TID_OFFSET, sizeof(tid));
	meaning->kernel_tid =
		formats->is_big_endian == PERFRING_BIG_ENDIAN ? tid : __builtin_bswap32(tid);
	meaning->is_in_interrupt = raw.data[FLAGS_OFFSET] & IN_HARD_INTERRUPT;
	meaning->is_in_soft_interrupt = raw.data[FLAGS_OFFSET] & IN_SOFT_INTERRUPT;
}

int perfring_sample_meaning(struct perfring_schedule *schedule, const struct perfring_event *event,
			    const struct perfring_sample *sample, struct perfring_meaning *meaning)
{
	struct perfring_schedule_state *state = schedule->state;
	const uint64_t key = (uintptr_t)event;
	struct perfring_trace_value value;
	struct perfring_trace_walk walk;
	struct known_event *known;

	*meaning = (struct perfring_meaning){ .kernel_tid = PERFRING_NONE };
	if (event->attr.type != PERFRING_TYPE_TRACEPOINT) {
		meaning->kind = perfring_event_meaning(event);
		return 0;
	}
	known = PERFRING_INDEX_GET(&state->meanings, key, struct known_event);
	if (!known || (!known->is_studied && study(schedule, event, known)))
		return -ENOMEM;
	if (!known->tracepoint)
		return 0;
	meaning->kind = known->tracepoint->kind;
	meaning->is_soft = known->tracepoint->is_soft;
	if (!known->format || sample->raw.size < TID_OFFSET + sizeof(uint32_t)) {
		if (meaning->kind == PERFRING_MEANS_SWITCH)
			meaning->kind = PERFRING_MEANS_WAIT_STACK;
		else if (meaning->kind != PERFRING_MEANS_INTERRUPT_ENTRY &&
			 meaning->kind != PERFRING_MEANS_INTERRUPT_EXIT)
			meaning->kind = PERFRING_MEANS_NOTHING;
		return 0;
	}
	if (sample->id < PERFRING_LAYOUT_FIRST_ID)
		read_common_fields(&state->formats, sample->raw, meaning);
	walk = perfring_trace_walk(&state->formats, known->format, sample->raw);
	while (perfring_trace_next(&walk, &value))
		for (size_t i = 0; i < PERFRING_MEANING_FIELDS_MAX; i++)
			if (value.field == known->fields[i])
				meaning->fields[i] = value;
	return 0;
}

uint64_t perfring_meaning_number(const struct perfring_meaning *meaning, int field,
				 uint64_t otherwise)
{
	const struct perfring_trace_value *value = &meaning->fields[field];

	return value->kind == PERFRING_TRACE_NUMBER ? perfring_trace_number(value, 0) : otherwise;
}

const char *perfring_meaning_text(const struct perfring_meaning *meaning, int field, char *text,
				  size_t size)
{
	const struct perfring_trace_value *value = &meaning->fields[field];
	const size_t length = value->bytes.size < size ? value->bytes.size : size - 1;

	if (value->kind != PERFRING_TRACE_TEXT)
		return "";
	text[length] = '\0';
	return memcpy(text, value->bytes.data, length);
}
