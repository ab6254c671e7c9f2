/* SPDX-License-Identifier: MIT */
/* Lays the shown counts out as lines, for the screen or as plain text. */
#include <inttypes.h>
#include <perfring/event_name.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/text.h"
#include "top/screen.h"
#include "top/top.h"

#define IMAGE_WIDTH 17
#define PLAIN_FUNCTION_WIDTH 28
#define HEADING_ROWS 4
#define PLAIN_COLUMNS 1000

static const char keys[] =
	"q quit  space pause  p event  m merge  d delta  a accum  g callers  +/- limit";

/* A function or a caller, summed over the shown events. */
struct row {
	const struct top_entry *entry;
	double period;
};

struct frame {
	const struct top *top;
	const struct top_event *event;
	enum top_span span;
	struct top_count all, unresolved, other;
	uint64_t samples_of_any_event;
	bool has_several_pmus;
	uint32_t function_count, row_count; /* `rows` has the functions, then the callers */

	struct screen_size size;
	char line[4 * PLAIN_COLUMNS + 1];
	int length, column;
};

static struct row rows[TOP_ENTRIES_MAX];

const struct top_event *top_shown_event(const struct top *top)
{
	const struct top_view *view = &top->view;
	const struct top_event *found = view->event;

	for (uint32_t i = 0; i < top->table.event_count && !view->event; i++) {
		const struct top_event *event = top->table.events[i];

		if (!view->wanted || !strcmp(event->name, view->wanted))
			return event;
		if (!found && perfring_event_name_matches(event->name, view->wanted))
			found = event;
	}
	return found;
}

bool top_joins(const struct top_view *view, const struct top_event *one,
	       const struct top_event *other)
{
	if (!strcmp(one->name, other->name))
		return one == other || view->merge;
	/* --show-event may have named one PMU. */
	return perfring_event_names_agree(one->name, other->name) &&
	       (!view->wanted || perfring_event_name_matches(one->name, view->wanted) ==
					 perfring_event_name_matches(other->name, view->wanted));
}

static bool is_shown(const struct frame *frame, const struct top_event *event)
{
	return frame->event && top_joins(&frame->top->view, frame->event, event);
}

static int by_key(const void *one, const void *other)
{
	const struct top_entry *a = ((const struct row *)one)->entry;
	const struct top_entry *b = ((const struct row *)other)->entry;

	return a->function != b->function ? TOP_DESCENDING(a->function, b->function)
					  : TOP_DESCENDING(a->caller, b->caller);
}

static int by_period(const void *one, const void *other)
{
	const struct row *a = one, *b = other;

	if (!a->entry->caller != !b->entry->caller)
		return a->entry->caller ? 1 : -1;
	return a->period != b->period ? TOP_DESCENDING(a->period, b->period) : by_key(a, b);
}

static void gather(struct frame *frame)
{
	const struct top_table *table = &frame->top->table;
	uint32_t count = 0;

	for (uint32_t i = 0; i < table->event_count; i++) {
		const struct top_event *event = table->events[i];

		frame->samples_of_any_event += event->all[frame->span].samples;
		if (!is_shown(frame, event))
			continue;
		frame->has_several_pmus |= strcmp(event->name, frame->event->name) != 0;
		top_count_add(&frame->all, event->all[frame->span]);
		top_count_add(&frame->unresolved, event->unresolved[frame->span]);
		top_count_add(&frame->other, event->other[frame->span]);
	}
	for (uint32_t i = 0; i < table->entry_count; i++) {
		const struct top_entry *entry = &table->entries[i];

		if (entry->counts[frame->span].period > 0 && is_shown(frame, entry->event))
			rows[count++] = (struct row){ entry, entry->counts[frame->span].period };
	}
	qsort(rows, count, sizeof(*rows), by_key);
	for (uint32_t i = 0; i < count; i++) {
		if (frame->row_count && !by_key(&rows[frame->row_count - 1], &rows[i])) {
			rows[frame->row_count - 1].period += rows[i].period;
		} else {
			frame->function_count += !rows[i].entry->caller;
			rows[frame->row_count++] = rows[i];
		}
	}
	qsort(rows, frame->row_count, sizeof(*rows), by_period);
}

/* Adds whole characters, while they fit in `room` columns and in the line. */
static void put_within(struct frame *frame, const char *text, int room)
{
	/* Characters of no width take only bytes. */
	const size_t bytes = strnlen(text, sizeof(frame->line) - 1 - (size_t)frame->length);
	size_t columns = (size_t)MAX(MIN(room, frame->size.columns - frame->column), 0);
	const size_t size = perfring_fit_name(text, bytes, &columns);

	memcpy(frame->line + frame->length, text, size);
	frame->length += (int)size;
	frame->column += (int)columns;
}

static void put(struct frame *frame, const char *text)
{
	put_within(frame, text, frame->size.columns);
}

__attribute__((format(printf, 2, 3))) static void put_format(struct frame *frame,
							     const char *format, ...)
{
	char text[128];
	va_list values;

	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	put(frame, text);
}

/* Plain text has room for a name that is wider than its column. */
static void put_column(struct frame *frame, const char *name, int width)
{
	const int end = frame->column + width;

	put_within(frame, name, frame->top->on_screen ? width : PLAIN_COLUMNS);
	put_format(frame, "%*s ", MAX(end - frame->column, 0), "");
}

static void end_line(struct frame *frame)
{
	while (frame->length && frame->line[frame->length - 1] == ' ')
		frame->length--;
	frame->line[frame->length] = '\0';
	frame->length = frame->column = 0;
	if (frame->top->on_screen) {
		screen_line(frame->line);
	} else {
		text_name(frame->line, 0);
		text_char('\n');
	}
}

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

static void draw_event(struct frame *frame)
{
	const struct top *top = frame->top;
	const char *name = frame->event ? frame->event->name : top->view.wanted;
	char plain[PERFRING_EVENT_NAME_MAX];
	uint32_t number = 0;

	if (frame->has_several_pmus && perfring_event_name_without_pmu(name, plain))
		name = plain;
	while (frame->event && top->table.events[number++] != frame->event)
		;
	put(frame, top->view.merge ? "[" : "");
	put_within(frame, name ? name : "no event yet", frame->size.columns / 4);
	put(frame, top->view.merge ? "]" : "");
	if (!top->view.merge && !frame->has_several_pmus && number && top->table.event_count > 1)
		put_format(frame, " %" PRIu32 "/%" PRIu32, number, top->table.event_count);
	put_format(frame, ": %" PRIu64 " samples (%.1f%%), %" PRIu64 " unresolved",
		   frame->all.samples,
		   percent((double)frame->all.samples, (double)frame->samples_of_any_event),
		   frame->unresolved.samples);
	put_format(frame, ", %" PRIu64 " lost", top->lost);
	end_line(frame);
}

static void draw_state(struct frame *frame)
{
	const struct top *top = frame->top;

	put_format(frame, "%s, limit %g%%", top->view.accumulate ? "accumulate" : "delta",
		   top->view.percent_limit);
	put(frame, top->ended ? ", ended" : top->view.paused ? ", paused" : "");
	if (frame->other.samples)
		put_format(frame, ", %" PRIu64 " samples (%.1f%%) folded into other",
			   frame->other.samples, percent(frame->other.period, frame->all.period));
	if (top->throttles)
		put_format(frame, ", throttled %" PRIu64, top->throttles);
	end_line(frame);
}

static bool reaches_limit(const struct frame *frame, const struct row *row)
{
	return percent(row->period, frame->all.period) >= frame->top->view.percent_limit;
}

/* A caller that has all of the function's samples needs no figure. */
static void put_callers(struct frame *frame, const struct row *function)
{
	for (const struct row *row = rows + frame->function_count;
	     row < rows + frame->row_count && reaches_limit(frame, row); row++) {
		if (row->entry->function != function->entry->function)
			continue;
		put(frame, row->entry->name);
		if (row->period < function->period)
			put_format(frame, ":%.1f", percent(row->period, frame->all.period));
		put(frame, " ");
	}
}

static void draw_rows(struct frame *frame)
{
	const struct top *top = frame->top;
	const bool callers = !top->view.hide_callers;
	/* With no callers to show, their column needs only its heading. */
	const int rest = frame->size.columns - IMAGE_WIDTH - (int)strlen("%SAMP   CALLERS");
	const int width = !top->on_screen			     ? PLAIN_FUNCTION_WIDTH
			  : frame->row_count > frame->function_count ? rest * 3 / 5
								     : rest;
	uint32_t count = MIN(frame->function_count, top->view.rows ? top->view.rows : UINT32_MAX);

	if (top->on_screen)
		count = MIN(count, (uint32_t)MAX(frame->size.rows - HEADING_ROWS, 0));
	put(frame, "%SAMP ");
	put_column(frame, "IMAGE", IMAGE_WIDTH);
	put_column(frame, "FUNCTION", width);
	put(frame, callers ? "CALLERS" : "");
	end_line(frame);
	for (const struct row *row = rows; row < rows + count && reaches_limit(frame, row); row++) {
		put_format(frame, "%5.1f ", percent(row->period, frame->all.period));
		put_column(frame, row->entry->image, IMAGE_WIDTH);
		if (callers) {
			put_column(frame, row->entry->name, width);
			put_callers(frame, row);
		} else {
			put(frame, row->entry->name);
		}
		end_line(frame);
	}
}

void top_draw(const struct top *top)
{
	struct frame frame = {
		.top = top,
		.event = top_shown_event(top),
		.span = top->view.accumulate ? TOP_SHOWN_TOTAL : TOP_SHOWN_INTERVAL,
	};

	frame.size = top->on_screen ? screen_size() : (struct screen_size){ 0, PLAIN_COLUMNS };
	gather(&frame);
	draw_event(&frame);
	draw_state(&frame);
	if (top->on_screen) {
		put(&frame, keys);
		end_line(&frame);
	}
	draw_rows(&frame);
	if (top->on_screen)
		screen_end_frame();
	else if (!top->ended)
		end_line(&frame);
	text_flush();
}
