/* SPDX-License-Identifier: MIT */
/* All but samples is a marker. A viewer gives each name a row, and each category a colour. */
#include <inttypes.h>

#include "export/firefox/state.h"

#define IN_TABLES "\"marker-chart\",\"marker-table\""
#define IN_TRACK_TOO IN_TABLES ",\"timeline-overview\""
#define FIELD(key, label, format) \
	"{\"key\":\"" key "\",\"label\":\"" label "\",\"format\":\"" format "\"}"

enum {
	INSTANT,
	INTERVAL
};

/* clang-format off */
static const char schemas[] =
	"{\"name\":\"Span\",\"display\":[" IN_TRACK_TOO "],"
	"\"chartLabel\":\"{marker.data.argument}\",\"tableLabel\":\"{marker.data.argument}\","
	"\"fields\":["
		FIELD("argument", "Argument", "string") ","
		FIELD("deadline", "Deadline", "duration") ","
		FIELD("overrun", "Over its deadline by", "duration") ","
		FIELD("unfinished", "Unfinished", "string") "]},"
	"{\"name\":\"State\",\"display\":[" IN_TABLES "],"
	"\"chartLabel\":\"{marker.data.interrupt}{marker.data.waker}\","
	"\"tableLabel\":\"{marker.data.interrupt}{marker.data.waker}\","
	"\"fields\":["
		FIELD("cpu", "CPU", "string") ","
		FIELD("priority", "Priority", "string") ","
		FIELD("preempted", "Preempted", "string") ","
		FIELD("interrupt", "Interrupt", "string") ","
		FIELD("waker", "Woken by", "string") ","
		FIELD("unfinished", "Unfinished", "string") "]},"
	"{\"name\":\"Counter\",\"display\":[" IN_TABLES "],"
	"\"tableLabel\":\"{marker.data.value}\","
	"\"fields\":[" FIELD("value", "Value", "string") "]},"
	"{\"name\":\"Loss\",\"display\":[" IN_TRACK_TOO "],\"fields\":[],"
	"\"description\":\"Records of this time may be missing.\"}";
/* clang-format on */

void perfring_firefox_put_categories(struct perfring_output *out)
{
	static const struct {
		const char *name, *color;
	} categories[PERFRING_CATEGORY_STATES + PERFRING_STATE_COUNT] = {
		[PERFRING_CATEGORY_OTHER] = { "Other", "grey" },
		[PERFRING_CATEGORY_USER] = { "User", "yellow" },
		[PERFRING_CATEGORY_KERNEL] = { "Kernel", "blue" },
		[PERFRING_CATEGORY_SPAN] = { "Span", "purple" },
		[PERFRING_CATEGORY_OVERRUN] = { "Missed deadline", "red" },
		[PERFRING_CATEGORY_RECORD] = { "Record", "lightblue" },
		[PERFRING_CATEGORY_COUNTER] = { "Counter", "brown" },
		[PERFRING_CATEGORY_LOSS] = { "Loss", "red" },
		[PERFRING_CATEGORY_STATES + PERFRING_STATE_RUNNING] = { "Running", "green" },
		[PERFRING_CATEGORY_STATES + PERFRING_STATE_RUNNABLE] = { "Runnable", "orange" },
		[PERFRING_CATEGORY_STATES + PERFRING_STATE_BLOCKED] = { "Blocked", "lightblue" },
		[PERFRING_CATEGORY_STATES +
			PERFRING_STATE_INTERRUPTED] = { "Interrupts", "magenta" },
		[PERFRING_CATEGORY_STATES + PERFRING_STATE_UNKNOWN] = { "Unknown", "grey" },
	};

	perfring_for_each_cell(out, "categories", i, PERFRING_ARRAY_SIZE(categories))
		perfring_put_format(
			out, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			categories[i].name, categories[i].color);
}

static const char *event_name(const struct perfring_firefox *firefox, uint32_t number)
{
	const char *name = firefox->recording->events[number].name;

	return name ? name : "[unknown]";
}

void perfring_firefox_put_schemas(const struct perfring_firefox *firefox,
				  struct perfring_output *out)
{
	static const struct perfring_trace_format no_fields;
	struct perfring_firefox_state *state = firefox->state;

	perfring_put(out, ",\"markerSchema\":[");
	perfring_put(out, schemas);
	for (uint32_t i = 0; i < firefox->recording->event_count; i++) {
		const struct perfring_trace_format *format = NULL;

		if (!state->has_records[i])
			continue;
		if (perfring_trace_format_of(&state->schedule.state->formats, firefox->recording,
					     &firefox->recording->events[i], &format))
			state->failed = true;
		perfring_put(out, ",");
		perfring_firefox_put_schema(out, event_name(firefox, i),
					    format ? format : &no_fields);
	}
	perfring_put(out, "]");
}

static const char *name_of(const struct perfring_firefox *firefox, const struct perfring_item *item)
{
	switch (item->kind) {
	case PERFRING_ITEM_SPAN:
		return item->span->name;
	case PERFRING_ITEM_STATE:
		return perfring_state_name(item->slice->state);
	case PERFRING_ITEM_RECORD:
		return event_name(firefox, item->record.event);
	case PERFRING_ITEM_COUNTER:
		return item->counter->name;
	default:
		return "lost records";
	}
}

static uint32_t category_of(const struct perfring_item *item)
{
	switch (item->kind) {
	case PERFRING_ITEM_SPAN:
		return perfring_overrun_ns(item->span) ? PERFRING_CATEGORY_OVERRUN
						       : PERFRING_CATEGORY_SPAN;
	case PERFRING_ITEM_STATE:
		return PERFRING_CATEGORY_STATES + (uint32_t)item->slice->state;
	case PERFRING_ITEM_RECORD:
		return PERFRING_CATEGORY_RECORD;
	case PERFRING_ITEM_COUNTER:
		return PERFRING_CATEGORY_COUNTER;
	default:
		return PERFRING_CATEGORY_LOSS;
	}
}

static void put_span(struct perfring_output *out, const struct perfring_timed_span *span)
{
	perfring_put(out, "\"Span\",\"argument\":");
	perfring_json_exact(out, (uint64_t)span->argument, true);
	if (span->deadline_ns) {
		perfring_json_key(out, "deadline");
		perfring_json_milliseconds(out, span->deadline_ns);
	}
	if (perfring_overrun_ns(span)) {
		perfring_json_key(out, "overrun");
		perfring_json_milliseconds(out, perfring_overrun_ns(span));
	}
	if (span->is_unfinished)
		perfring_put(out, ",\"unfinished\":true");
}

static void put_interrupt(struct perfring_output *out, const struct perfring_interrupt *interrupt)
{
	perfring_put(out, interrupt->is_soft ? "\"softirq" : "\"irq");
	if (!interrupt->is_soft && interrupt->number != PERFRING_NONE)
		perfring_put_format(out, " %" PRIu32, interrupt->number);
	perfring_put(out, *interrupt->name ? " " : "");
	perfring_json_text(out, interrupt->name, strlen(interrupt->name));
	perfring_put(out, "\"");
}

static void put_state(struct perfring_output *out, const struct perfring_schedule *schedule,
		      const struct perfring_slice *slice)
{
	perfring_put(out, "\"State\"");
	if (slice->cpu != PERFRING_NONE)
		perfring_put_format(out, ",\"cpu\":%" PRIu32, slice->cpu);
	if (slice->priority != PERFRING_NO_PRIORITY)
		perfring_put_format(out, ",\"priority\":%d", slice->priority);
	if (slice->was_preempted)
		perfring_put(out, ",\"preempted\":true");
	if (slice->is_unfinished)
		perfring_put(out, ",\"unfinished\":true");
	if (slice->interrupt != PERFRING_NONE) {
		perfring_json_key(out,
				  slice->state == PERFRING_STATE_BLOCKED ? "waker" : "interrupt");
		put_interrupt(out, &schedule->interrupts[slice->interrupt]);
	} else if (slice->waker != PERFRING_NONE) {
		const struct perfring_thread *waker = &schedule->timelines[slice->waker].thread;

		perfring_put(out, ",\"waker\":\"");
		perfring_json_text(out, waker->name, strlen(waker->name));
		perfring_put_format(out, " (%" PRIu32 ")\"", waker->tid);
	}
}

static void put_data(const struct perfring_firefox *firefox, const struct perfring_item *item,
		     struct perfring_output *out)
{
	const struct perfring_firefox_state *state = firefox->state;

	perfring_put(out, "{\"type\":");
	if (item->kind == PERFRING_ITEM_SPAN) {
		put_span(out, item->span);
	} else if (item->kind == PERFRING_ITEM_STATE) {
		put_state(out, &state->schedule, item->slice);
	} else if (item->kind == PERFRING_ITEM_RECORD) {
		perfring_json_string(out, name_of(firefox, item));
		perfring_put(out, state->fields.bytes + item->record.fields);
	} else if (item->kind == PERFRING_ITEM_COUNTER) {
		perfring_put(out, "\"Counter\",\"value\":");
		perfring_json_exact(out, (uint64_t)item->counter->value, true);
	} else {
		perfring_put(out, "\"Loss\"");
	}
	if (item->stack != PERFRING_NONE)
		perfring_put_format(out, ",\"cause\":{\"stack\":%" PRIu32 "}",
				    state->stack_numbers[item->stack]);
	perfring_put(out, "}");
}

void perfring_firefox_put_markers(const struct perfring_firefox *firefox,
				  const struct perfring_track *track, struct perfring_output *out)
{
	struct perfring_firefox_state *state = firefox->state;
	const struct perfring_item *items = state->items + track->first_marker;
	const uint32_t count = track->end - track->first_marker;

	perfring_json_table(out, "markers", count);
	perfring_for_each_cell(out, "name", i, count)
		perfring_firefox_put_number_of(state, &state->strings, name_of(firefox, &items[i]),
					       out);
	perfring_for_each_cell(out, "startTime", i, count)
		perfring_json_milliseconds(out, items[i].start);
	/* An instant needs no end, but Perfetto wants a number. */
	perfring_for_each_cell(out, "endTime", i, count)
		perfring_json_milliseconds(out, items[i].end);
	perfring_for_each_cell(out, "phase", i, count)
		perfring_json_unsigned(out, items[i].kind == PERFRING_ITEM_RECORD ||
							    items[i].kind == PERFRING_ITEM_COUNTER
						    ? INSTANT
						    : INTERVAL);
	perfring_for_each_cell(out, "category", i, count)
		perfring_json_unsigned(out, category_of(&items[i]));
	perfring_for_each_cell(out, "data", i, count)
		put_data(firefox, &items[i], out);
	perfring_put(out, "}");
}
