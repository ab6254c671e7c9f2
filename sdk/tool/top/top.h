/* SPDX-License-Identifier: MIT */
/* What the parts of `top` share. */
#ifndef PERFRING_TOOL_TOP_H
#define PERFRING_TOOL_TOP_H

#include "common/symbols.h"
#include "record/record.h"
#include "top/table.h"

/* What the keys and their flags choose. None of it changes what is counted. */
struct top_view {
	const struct top_event *event; /* NULL for `wanted`, or else the first */
	const char *wanted;	       /* an event's name, or NULL */
	double percent_limit;
	uint32_t rows; /* at most; 0 for all that fit */
	bool merge, accumulate, hide_callers, paused;
};

struct top {
	struct input input;
	struct record_request request;
	struct symbols symbols;
	struct top_table table;
	struct top_view view;
	uint64_t lost, throttles; /* since the start */

	uint32_t delay_ms;
	uint64_t due_ms;  /* of the next refresh, on the monotonic clock */
	bool on_screen;	  /* or else in plain text */
	bool only_at_end; /* nothing is shown before */
	bool has_shown_samples, ended, quit;
};

/* Sources. Each runs to its end and returns the exit status. */
int top_read(struct top *top);
int top_sample(struct top *top, const struct arguments *arguments);

/* For the sources: once they are open, while they run, and after their last record. */
void top_begin(struct top *top);
/* Serves keys and refreshes for a moment, or not at all. Returns whether `fd` is readable. */
bool top_serve(struct top *top, int fd, bool wait);
void top_show_whole(struct top *top);

/* The event that the view shows; NULL until it has a sample. */
const struct top_event *top_shown_event(const struct top *top);
/* Whether the view shows them as one: the same event on two PMUs, or with `merge`, of one name. */
bool top_joins(const struct top_view *view, const struct top_event *one,
	       const struct top_event *other);
void top_draw(const struct top *top);

#endif
