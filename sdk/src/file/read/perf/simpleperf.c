/* SPDX-License-Identifier: MIT */
/* simpleperf's own records and features. Android is little-endian, so they are too. */
#include "file/read/perf/simpleperf.h"

#include <stdlib.h>
#include <string.h>

#include "base/diagnose.h"
#include "file/read/perf/perf.h"

enum {
	KERNEL_SYMBOL = PERFRING_SIMPLEPERF_FIRST_TYPE + 1,
	DSO,
	SYMBOL,
	SPLIT,
	SPLIT_END,
	EVENT_ID,
	CALLCHAIN,
	UNWINDING_RESULT,
	TRACING_DATA,
	DEBUG_TEXT,
};

enum {
	FILES = PERFRING_SIMPLEPERF_FIRST_FEATURE,
	META_INFO,
	FILES2 = FILES + 4,
};

const char *perfring_simpleperf_type_name(uint32_t type)
{
	static const char *const names[] = {
		"SIMPLEPERF_KERNEL_SYMBOL", "SIMPLEPERF_DSO",
		"SIMPLEPERF_SYMBOL",	    "SIMPLEPERF_SPLIT",
		"SIMPLEPERF_SPLIT_END",	    "SIMPLEPERF_EVENT_ID",
		"SIMPLEPERF_CALLCHAIN",	    "SIMPLEPERF_UNWINDING_RESULT",
		"SIMPLEPERF_TRACING_DATA",  "SIMPLEPERF_DEBUG",
	};

	return type - KERNEL_SYMBOL < PERFRING_ARRAY_SIZE(names) ? names[type - KERNEL_SYMBOL]
								 : NULL;
}

static int add_event_ids(struct perfring_reading *reading, struct perfring_fields *body)
{
	int error = 0;

	for (uint64_t count = perfring_take_u64(body); count && !error; count--) {
		const uint64_t index = perfring_take_u64(body), id = perfring_take_u64(body);

		if (body->overrun || index >= reading->reader->recording.event_count)
			return -EBADMSG;
		error = perfring_add_id(reading, &reading->catalog.events[index], id);
	}
	return error;
}

static int keep_tracing_data(struct perfring_reading *reading, struct perfring_fields *body)
{
	const uint32_t size = perfring_take_u32(body);
	const uint8_t *data = perfring_take_bytes(body, size);

	return data ? perfring_copy_feature(reading, PERFRING_FEATURE_TRACING_DATA, data, size)
		    : -EBADMSG;
}

static int apply(struct perfring_reading *reading, uint32_t type, struct perfring_fields body,
		 const char **cause)
{
	bool symbols_are_whole = true;
	int error = 0;

	if (type == KERNEL_SYMBOL)
		symbols_are_whole = perfring_simpleperf_kallsyms(reading, &body);
	else if (type == DSO)
		symbols_are_whole = perfring_simpleperf_image(reading, &body);
	else if (type == SYMBOL)
		symbols_are_whole = perfring_simpleperf_symbol(reading, &body);
	else if (type == EVENT_ID)
		error = add_event_ids(reading, &body);
	else if (type == TRACING_DATA || type == PERFRING_RECORD_TRACING_DATA)
		error = keep_tracing_data(reading, &body);

	if (!symbols_are_whole)
		perfring_warn(reading,
			      "some of simpleperf's symbols were left out: they are damaged");
	if (error == -EBADMSG)
		*cause = "a record of simpleperf's does not hold the fields of its type";
	return error;
}

static bool has_state(struct perfring_reading *reading)
{
	if (!reading->simpleperf) {
		reading->simpleperf =
			perfring_arena_take(&reading->arena, 1, sizeof(*reading->simpleperf));
		if (reading->simpleperf)
			memset(reading->simpleperf, 0, sizeof(*reading->simpleperf));
	}
	return reading->simpleperf;
}

/* Pieces come in a row, so the buffer nearly always ends the arena, and grows where it is. */
static bool make_room(struct perfring_simpleperf *state, struct perfring_arena *arena,
		      uint32_t size)
{
	const bool in_place =
		state->joined && state->joined + state->joined_capacity == arena->next;
	const uint32_t capacity = (uint32_t)perfring_align8(in_place ? size : 2 * size + 8);
	uint8_t *room;

	if (state->joined && size <= state->joined_capacity)
		return true;
	room = perfring_arena_take(arena, 1, capacity - (in_place ? state->joined_capacity : 0));
	if (!room)
		return false;
	if (!in_place)
		state->joined =
			state->joined ? memcpy(room, state->joined, state->joined_size) : room;
	state->joined_capacity = capacity;
	return true;
}

int perfring_simpleperf_add_piece(struct perfring_reading *reading,
				  const struct perfring_fields *piece)
{
	struct perfring_simpleperf *state = has_state(reading) ? reading->simpleperf : NULL;
	uint32_t size;

	if (!state)
		return perfring_out_of_memory(reading);
	size = state->joined_size + (uint32_t)piece->left;
	if (size > PERFRING_READER_CHUNK_MAX)
		return perfring_fail(&reading->reader->diagnosis, -E2BIG,
				     "a split record is larger than the limit of %u MiB",
				     PERFRING_READER_CHUNK_MAX >> 20);
	/* The kernel's symbols are megabytes that most callers have no use for. */
	if (!state->joined_size)
		state->skipping = !reading->options.on_symbol && piece->left >= 4 &&
				  perfring_load(piece->next, 4, reading->swap) == KERNEL_SYMBOL;
	if (!state->skipping) {
		if (!make_room(state, &reading->arena, size))
			return perfring_out_of_memory(reading);
		memcpy(state->joined + state->joined_size, piece->next, piece->left);
	}
	state->joined_size = size;
	return 0;
}

int perfring_simpleperf_apply_pieces(struct perfring_reading *reading, const char **cause)
{
	struct perfring_simpleperf *state = reading->simpleperf;
	struct perfring_fields whole = { state->joined, state->joined_size, reading->swap, false };
	uint32_t type;

	state->joined_size = 0;
	if (state->skipping)
		return 0;
	type = perfring_take_u32(&whole);
	perfring_take_bytes(&whole, 4);
	return whole.overrun ? 0 : apply(reading, type, whole, cause);
}

int perfring_simpleperf_record(struct perfring_reading *reading, struct perfring_record *record,
			       uint32_t stored_size, const char **cause)
{
	const struct perfring_fields body = { (uint8_t *)(record->header + 1), stored_size - 8,
					      reading->swap, false };
	int error;

	if (!has_state(reading))
		return perfring_out_of_memory(reading);
	if (record->type == SPLIT)
		return perfring_simpleperf_add_piece(reading, &body);
	if (record->type == SPLIT_END)
		return perfring_simpleperf_apply_pieces(reading, cause);
	error = apply(reading, record->type, body, cause);
	return error ? error : 1;
}

/* A line for each event: "name,type,config". */
static int name_events(struct perfring_reading *reading, const char *lines)
{
	int error = 0;

	while (*lines && !error) {
		const size_t length = strcspn(lines, ",\n");
		char *rest = (char *)lines + length;
		const uint64_t type = *rest == ',' ? strtoull(rest + 1, &rest, 10) : UINT64_MAX;
		const uint64_t config = *rest == ',' ? strtoull(rest + 1, &rest, 10) : 0;

		error = perfring_name_events_by_config(reading, type, config, lines, length);
		lines = rest + strcspn(rest, "\n");
		lines += *lines == '\n';
	}
	return error;
}

static int read_meta_info(struct perfring_reading *reading, uint64_t size)
{
	struct perfring_recording *recording = &reading->reader->recording;
	uint8_t *payload;
	int error = perfring_feature_room(reading, META_INFO, size, &payload);
	struct perfring_fields pairs = { payload, (size_t)size, false, false };
	const char *events = "";

	if (!payload)
		return error;
	if (!perfring_input_take(&reading->input, payload, size))
		return -EBADMSG;
	while (pairs.left && !error) {
		const char *name = perfring_take_text(&pairs), *value = perfring_take_text(&pairs);

		if (pairs.overrun)
			return -EBADMSG;
		if (!strcmp(name, "event_type_info"))
			events = value;
		if (!strcmp(name, "kernel_version") && !recording->os_release)
			recording->os_release = value;
		error = perfring_add_property(reading, name, value);
	}
	return error ? error : name_events(reading, events);
}

/* Each entry has its size in front. It is looked at in the arena's free part, and not kept. */
static int read_files(struct perfring_reading *reading, uint32_t feature, uint64_t size)
{
	while (size) {
		struct perfring_arena spare = reading->arena;
		struct perfring_fields entry = { NULL, 0, reading->swap, false };
		uint32_t stored;

		if (size < sizeof(stored) ||
		    !perfring_input_take(&reading->input, &stored, sizeof(stored)))
			return -EBADMSG;
		entry.left = (size_t)perfring_load(&stored, sizeof(stored), reading->swap);
		size -= sizeof(stored);
		if (entry.left > size)
			return -EBADMSG;
		entry.next = perfring_arena_take(&spare, 1, entry.left);
		if (!entry.next)
			return perfring_out_of_memory(reading);
		size -= entry.left;
		if (!perfring_input_take(&reading->input, entry.next, entry.left) ||
		    !(feature == FILES ? perfring_simpleperf_file
				       : perfring_simpleperf_file2)(reading, &entry))
			return -EBADMSG;
	}
	return 0;
}

int perfring_simpleperf_feature(struct perfring_reading *reading, uint32_t feature,
				struct perfring_section section)
{
	int error = 0;

	reading->features[feature].data = (const uint8_t *)"";
	perfring_input_seek(&reading->input, section.offset);
	if (feature == META_INFO)
		error = read_meta_info(reading, section.size);
	else if ((feature == FILES || feature == FILES2) && reading->options.on_symbol)
		error = read_files(reading, feature, section.size);
	if (error != -EBADMSG)
		return error;
	perfring_leave_out_feature(reading, feature, "it is damaged");
	return 0;
}
