/* SPDX-License-Identifier: MIT */
/*
 * The viewer upgrades any earlier version of its format. Perfetto's importer wants "meta" as the
 * first key, times that are no differences, and the stacks' "prefix", which version 66 replaced.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/event_names.h"
#include "export/firefox/state.h"

/* The first whose counters say how they are drawn. */
#define FORMAT_VERSION "63"
/* Of the format that Firefox itself writes, which goes with that. */
#define GECKO_VERSION "34"
#define RESOURCE_IS_LIBRARY "1"

/* Of more, the viewer shows the busy ones. It would hide a thread that only waits. */
#define VISIBLE_TRACKS_MAX 32

static bool is_clock(const struct perfring_export *selection)
{
	return selection->event && perfring_is_clock(&selection->event->attr);
}

/* How wide the viewer draws a sample. */
static uint64_t interval_ns(const struct perfring_export *selection)
{
	const struct perfring_attr *attr = selection->event ? &selection->event->attr : NULL;

	if (is_clock(selection) && selection->samples && selection->period >= selection->samples)
		return selection->period / selection->samples;
	if (attr && attr->freq && attr->sample_freq && attr->sample_freq <= 1000000000)
		return 1000000000 / attr->sample_freq;
	return 1000000;
}

static void put_optional(struct perfring_output *out, const char *key, const char *text)
{
	if (!text)
		return;
	perfring_json_key(out, key);
	perfring_json_string(out, text);
}

static void put_meta(const struct perfring_firefox *firefox, struct perfring_output *out)
{
	const struct perfring_firefox_state *state = firefox->state;

	perfring_put(out,
		     "{\"meta\":{\"preprocessedProfileVersion\":" FORMAT_VERSION
		     ",\"version\":" GECKO_VERSION ",\"startTime\":0,\"processType\":0,"
		     "\"stackwalk\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
		     "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		     "\"product\":\"perfring");
	if (firefox->name) {
		perfring_put(out, ": ");
		perfring_json_text(out, firefox->name, strlen(firefox->name));
	}
	if (firefox->lost)
		perfring_put_format(out, ", %" PRIu64 " records lost", firefox->lost);
	perfring_put(out, "\"");
	put_optional(out, "oscpu", firefox->recording->os_release);
	put_optional(out, "abi", firefox->recording->arch);
	perfring_json_key(out, "interval");
	perfring_json_milliseconds(out, interval_ns(&state->selection));
	perfring_json_key(out, "profilingStartTime");
	perfring_json_milliseconds(out, state->start);
	perfring_json_key(out, "profilingEndTime");
	perfring_json_milliseconds(out, state->end);
	if (state->track_count && state->track_count <= VISIBLE_TRACKS_MAX)
		perfring_for_each_cell(out, "initialVisibleThreads", i, state->track_count)
			perfring_json_unsigned(out, i);
	perfring_firefox_put_categories(out);
	perfring_firefox_put_schemas(firefox, out);
	perfring_put(out, "}");
}

static void put_samples(const struct perfring_firefox_state *state,
			const struct perfring_track *track, struct perfring_output *out)
{
	const bool has_weights = state->selection.weight == PERFRING_WEIGHT_PERIOD;
	const bool weighs_time = has_weights && is_clock(&state->selection);
	const struct perfring_item *items = state->items + track->first;
	const uint32_t count = track->first_marker - track->first;

	perfring_json_table(out, "samples", count);
	perfring_for_each_cell(out, "time", i, count)
		perfring_json_milliseconds(out, items[i].start);
	perfring_for_each_cell(out, "stack", i, count)
		perfring_json_unsigned(out, state->stack_numbers[items[i].stack]);
	if (has_weights)
		perfring_for_each_cell(out, "weight", i, count)
			(weighs_time ? perfring_json_milliseconds
				     : perfring_json_unsigned)(out, items[i].period);
	else
		perfring_put(out, ",\"weight\":null");
	perfring_put_format(out, ",\"weightType\":\"%s\"}", weighs_time ? "tracing-ms" : "samples");
}

static bool is_main_thread(const struct perfring_track *track)
{
	return track->id >> 32 == (uint32_t)track->id;
}

/* That of its main thread, if that is shown. `first` is the process's first track. */
static const char *process_name(const struct perfring_firefox_state *state, uint32_t first)
{
	const struct perfring_track *tracks = state->tracks;

	for (uint32_t i = first;
	     i < state->track_count && tracks[i].id >> 32 == tracks[first].id >> 32; i++)
		if (is_main_thread(&tracks[i]))
			return tracks[i].name;
	return tracks[first].name;
}

static void put_threads(const struct perfring_firefox *firefox, struct perfring_output *out)
{
	const struct perfring_firefox_state *state = firefox->state;
	const char *process = NULL;

	perfring_for_each_cell(out, "threads", i, state->track_count) {
		const struct perfring_track *track = &state->tracks[i];

		if (!i || track->id >> 32 != track[-1].id >> 32)
			process = process_name(state, i);
		perfring_put_format(
			out, "\n{\"pid\":\"%" PRIu64 "\",\"tid\":%" PRIu32 ",\"isMainThread\":%s",
			track->id >> 32, (uint32_t)track->id,
			is_main_thread(track) ? "true" : "false");
		put_optional(out, "name", track->name);
		put_optional(out, "processName", process);
		perfring_put(
			out,
			",\"processType\":\"default\",\"processStartupTime\":0,"
			"\"processShutdownTime\":null,\"registerTime\":0,"
			"\"unregisterTime\":null,\"pausedRanges\":[],\"showMarkersInTimeline\":true");
		put_samples(state, track, out);
		perfring_firefox_put_markers(firefox, track, out);
		perfring_put(out, "}");
	}
}

/* Which of the profile's stacks or frames a column has in that cell. `*next` is for the search. */
static uint32_t next_used(const uint32_t *numbers, uint32_t cell, uint32_t *next)
{
	*next = cell ? *next : 0;
	while (numbers[*next] != cell)
		++*next;
	return *next;
}

static void put_stacks(const struct perfring_firefox_state *state, struct perfring_output *out)
{
	const struct perfring_stack *stacks = state->profile.stacks;
	const uint32_t *numbers = state->stack_numbers;
	uint32_t next = 0;

	perfring_json_table(out, "stackTable", state->stack_count);
	perfring_for_each_cell(out, "frame", i, state->stack_count)
		perfring_json_unsigned(
			out, state->frame_numbers[stacks[next_used(numbers, i, &next)].frame]);
	perfring_for_each_cell(out, "prefix", i, state->stack_count) {
		const uint32_t caller = stacks[next_used(numbers, i, &next)].caller;

		if (caller == PERFRING_NO_CALLER)
			perfring_put(out, "null");
		else
			perfring_json_unsigned(out, numbers[caller]);
	}
	perfring_put(out, "}");
}

static const struct perfring_frame *next_frame(const struct perfring_firefox_state *state,
					       uint32_t cell, uint32_t *next)
{
	return &state->profile.frames[next_used(state->frame_numbers, cell, next)];
}

/* A frame is a whole function here, so both tables have the same rows. */
static void put_frames(const struct perfring_firefox_state *state, struct perfring_output *out)
{
	static const char *const unknown[] = { "nativeSymbol", "innerWindowID", "line", "column" };
	const uint32_t count = state->frame_count;
	uint32_t next = 0;

	perfring_json_table(out, "frameTable", count);
	perfring_for_each_cell(out, "func", i, count)
		perfring_json_unsigned(out, i);
	perfring_for_each_cell(out, "category", i, count) {
		const struct perfring_frame *frame = next_frame(state, i, &next);

		perfring_json_unsigned(out, frame->is_label    ? PERFRING_CATEGORY_OTHER
					    : frame->in_kernel ? PERFRING_CATEGORY_KERNEL
							       : PERFRING_CATEGORY_USER);
	}
	perfring_json_constant_column(out, "subcategory", count, "0");
	perfring_json_constant_column(out, "inlineDepth", count, "0");
	perfring_json_constant_column(out, "address", count, "-1");
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(unknown); i++)
		perfring_json_constant_column(out, unknown[i], count, "null");
	perfring_put(out, "}");
}

/* With no name, it is its image in brackets, as in the other exports. */
static void put_function_name(struct perfring_firefox_state *state,
			      const struct perfring_frame *frame, struct perfring_output *out)
{
	const char *image = frame->image ? frame->image->image.name : "unknown";
	const char *name = frame->function ? frame->function : image;
	char *bracketed = NULL;

	if (!frame->function && image[0] != '[' && asprintf(&bracketed, "[%s]", image) < 0) {
		bracketed = NULL;
		state->failed = true;
	}
	perfring_firefox_put_number_of(state, &state->strings, bracketed ? bracketed : name, out);
	free(bracketed);
}

static void put_functions(struct perfring_firefox_state *state, struct perfring_set *images,
			  struct perfring_output *out)
{
	static const char *const unknown[] = { "source", "lineNumber", "columnNumber" };
	const uint32_t count = state->frame_count;
	uint32_t next = 0;

	perfring_json_table(out, "funcTable", count);
	perfring_for_each_cell(out, "name", i, count)
		put_function_name(state, next_frame(state, i, &next), out);
	perfring_for_each_cell(out, "resource", i, count) {
		const struct perfring_profile_image *image = next_frame(state, i, &next)->image;

		if (image)
			perfring_firefox_put_number_of(state, images, image->image.name, out);
		else
			perfring_put(out, "-1");
	}
	perfring_json_constant_column(out, "isJS", count, "false");
	perfring_json_constant_column(out, "relevantForJS", count, "false");
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(unknown); i++)
		perfring_json_constant_column(out, unknown[i], count, "null");
	perfring_put(out, "}");
}

/* With no entry in "libs", a viewer asks no server for an image's symbols. */
static void put_resources(struct perfring_firefox_state *state, const struct perfring_set *images,
			  struct perfring_output *out)
{
	perfring_json_table(out, "resourceTable", images->count);
	perfring_for_each_cell(out, "name", i, images->count)
		perfring_firefox_put_number_of(state, &state->strings, images->items[i], out);
	perfring_json_constant_column(out, "type", images->count, RESOURCE_IS_LIBRARY);
	perfring_json_constant_column(out, "lib", images->count, "null");
	perfring_json_constant_column(out, "host", images->count, "null");
	perfring_put(out, "}");
}

static void put_shared(struct perfring_firefox_state *state, struct perfring_output *out)
{
	struct perfring_set images = { 0 };

	perfring_put(out,
		     ",\n\"libs\":[],\"shared\":{\"nativeSymbols\":{\"length\":0,\"libIndex\":[],"
		     "\"address\":[],\"name\":[],\"functionSize\":[]},"
		     "\"sources\":{\"length\":0,\"id\":[],\"filename\":[],\"startLine\":[],"
		     "\"startColumn\":[],\"sourceMapURL\":[]}");
	put_stacks(state, out);
	put_frames(state, out);
	put_functions(state, &images, out);
	if (!state->failed)
		put_resources(state, &images, out);
	perfring_for_each_cell(out, "stringArray", i, state->failed ? 0 : state->strings.count)
		perfring_json_string(out, state->strings.items[i]);
	perfring_put(out, "}");
	perfring_set_free(&images);
}

int perfring_firefox_write(struct perfring_firefox *firefox, struct perfring_output *out)
{
	put_meta(firefox, out);
	put_threads(firefox, out);
	perfring_firefox_put_counters(firefox, out);
	put_shared(firefox->state, out);
	perfring_put(out, "}\n");
	return firefox->state->failed ? -ENOMEM : 0;
}
