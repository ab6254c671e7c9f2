/* SPDX-License-Identifier: MIT */
/* A counter is a graph of its process: any of the threads may set it, shown or not. */
#include <inttypes.h>

#include "export/firefox/state.h"

struct point {
	uint32_t pid, order;
	const struct perfring_counter_value *value;
};

static bool of_one_counter(const struct point *one, const struct point *other)
{
	return one->pid == other->pid && one->value->name == other->value->name;
}

static int by_counter_and_time(const void *one, const void *other)
{
	const struct point *a = one, *b = other;

	if (a->pid != b->pid)
		return a->pid > b->pid ? 1 : -1;
	if (a->value->name != b->value->name)
		return strcmp(a->value->name, b->value->name);
	return (a->order > b->order) - (a->order < b->order);
}

/* A viewer shows a graph's height above its lowest point, which is otherwise the 0 at its start. */
static bool goes_below_zero(const struct point *points, uint32_t count)
{
	while (count--)
		if (points[count].value->value < 0)
			return true;
	return false;
}

/*
 * A viewer adds changes up, takes the first for 0, and draws a line from one to the next. So each
 * value is two samples of one time, of which the first changes nothing.
 */
static void put_counter(const struct perfring_firefox_state *state, uint32_t track,
			const struct point *points, uint32_t count, struct perfring_output *out)
{
	perfring_put_format(out,
			    "{\"category\":\"Counter\",\"description\":\"\",\"pid\":\"%" PRIu32
			    "\",\"mainThreadIndex\":%" PRIu32 ",\"name\":",
			    points->pid, track);
	perfring_json_string(out, points->value->name);
	perfring_put(out, ",\"display\":{\"graphType\":\"line-accumulated\",\"unit\":\"\","
			  "\"color\":\"teal\",\"markerSchemaLocation\":null,\"sortWeight\":50,"
			  "\"tooltipRows\":[{\"type\":\"value\",\"source\":\"accumulated\","
			  "\"format\":{\"unit\":\"number\"},\"label\":");
	perfring_json_string(out, goes_below_zero(points, count) ? "Above its lowest" : "Value");
	perfring_put(out, "}],\"label\":");
	perfring_json_string(out, points->value->name);
	perfring_put(out, "}");
	perfring_json_table(out, "samples", 2ULL * count);
	perfring_for_each_cell(out, "time", i, count) {
		const uint64_t time =
			points[i].value->time > state->start ? points[i].value->time : state->start;

		perfring_json_milliseconds(out, time);
		perfring_put(out, ",");
		perfring_json_milliseconds(out, time);
	}
	perfring_for_each_cell(out, "count", i, count) {
		const int64_t last = i ? points[i - 1].value->value : 0,
			      now = points[i].value->value;

		perfring_put_format(out, "0,%s%" PRIu64, now < last ? "-" : "",
				    now < last ? (uint64_t)last - (uint64_t)now
					       : (uint64_t)now - (uint64_t)last);
	}
	perfring_put(out, "}}");
}

static void put_counters(const struct perfring_firefox_state *state, const struct point *points,
			 uint32_t count, struct perfring_output *out)
{
	const char *comma = "";
	uint32_t track = 0;

	for (uint32_t first = 0, end; first < count; first = end) {
		/* Of the values before the start, the last still holds there. */
		for (end = first + 1; end < count && of_one_counter(&points[first], &points[end]);
		     end++)
			if (points[end].value->time <= state->start)
				first = end;
		while (track < state->track_count &&
		       state->tracks[track].id >> 32 < points[first].pid)
			track++;
		if (track == state->track_count ||
		    state->tracks[track].id >> 32 != points[first].pid)
			continue;
		perfring_put(out, comma);
		put_counter(state, track, points + first, end - first, out);
		comma = ",";
	}
}

void perfring_firefox_put_counters(const struct perfring_firefox *firefox,
				   struct perfring_output *out)
{
	struct perfring_firefox_state *state = firefox->state;
	const struct perfring_schedule *schedule = &state->schedule;
	struct point *points = calloc((size_t)schedule->counter_value_count + 1, sizeof(*points));
	uint32_t count = 0;

	if (!points) {
		state->failed = true;
		return;
	}
	for (uint32_t i = 0; i < schedule->counter_value_count; i++) {
		const struct perfring_counter_value *value = &schedule->counter_values[i];

		if (!firefox->to_ns || value->time <= firefox->to_ns)
			points[count++] =
				(struct point){ schedule->timelines[value->timeline].thread.pid, i,
						value };
	}
	qsort(points, count, sizeof(*points), by_counter_and_time);
	perfring_put(out, ",\"counters\":[");
	put_counters(state, points, count, out);
	perfring_put(out, "]");
	free(points);
}
