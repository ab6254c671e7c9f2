/* SPDX-License-Identifier: MIT */
/* Takes a part's records one by one, with the bytes that follow some, and applies them. */
#include <string.h>

#include "file/read/perf/perf.h"
#include "file/read/perf/simpleperf.h"

/* No trace buffer is larger. */
#define PAYLOAD_MAX (1ULL << 34)

/* Returns 1 if that many bytes can follow the record, or what `next` should. */
static int check_payload(struct perfring_reading *reading, struct perfring_part *part,
			 uint64_t size)
{
	if (size <= PAYLOAD_MAX && size <= part->end - part->input.offset)
		return 1;
	return perfring_part_damaged(reading, part,
				     "a record's payload runs past the end of the data");
}

/* Returns 1 once it is applied, or what `next` should. */
static int take_oversized(struct perfring_reading *reading, struct perfring_part *part,
			  const struct perfring_record *record)
{
	struct perfring_fields piece = { (uint8_t *)record->data, 8, false, false };
	const uint64_t low_half = perfring_load(piece.next + 6, 2, reading->swap);
	uint64_t left = ((uint64_t)record->misc << 16) + low_half - 8;
	const char *cause = NULL;
	int result = check_payload(reading, part, left);

	if (result <= 0)
		return result;
	while (!(result = perfring_simpleperf_add_piece(reading, &piece)) && left) {
		const uint32_t at_hand = perfring_input_need(&part->input, 1);

		if (!at_hand)
			return perfring_input_ended(reading, &part->input);
		piece.next = perfring_input_data(&part->input);
		piece.left = left < at_hand ? (size_t)left : at_hand;
		perfring_input_advance(&part->input, (uint32_t)piece.left);
		left -= piece.left;
	}
	if (!result)
		result = perfring_simpleperf_apply_pieces(reading, &cause);
	if (cause)
		return perfring_part_damaged(reading, part, cause);
	return result ? result : 1;
}

/* perf's tracing data follows its record. simpleperf's lies within it. */
static int take_tracing_data(struct perfring_reading *reading, struct perfring_part *part,
			     struct perfring_record *record)
{
	const uint32_t size = record->tracing_data->size;
	const uint32_t inside = record->size - (uint32_t)sizeof(*record->tracing_data);
	const uint32_t feature = PERFRING_FEATURE_TRACING_DATA;
	int error;

	if (inside > 4) {
		if (size > inside)
			return perfring_part_damaged(reading, part,
						     "tracing data runs past its record");
		error = perfring_copy_feature(reading, feature, record->tracing_data + 1, size);
	} else {
		const int result = check_payload(reading, part, size);
		uint8_t *payload;

		if (result <= 0)
			return result;
		error = perfring_feature_room(reading, feature, size, &payload);
		if (error)
			return error;
		record->data = memmove(part->copy, record->data, record->size);
		if (!perfring_input_take(&part->input, payload, size))
			return perfring_input_ended(reading, &part->input);
		error = payload ? perfring_apply_feature(reading, feature, payload, size) : 0;
	}
	return error ? error : 1;
}

/* Returns 1 to hand out a record that is not the kernel's, or what `next` should. */
static int apply(struct perfring_reading *reading, struct perfring_part *part,
		 struct perfring_record *record)
{
	int error;

	if (record->type == PERFRING_RECORD_TRACING_DATA)
		return take_tracing_data(reading, part, record);
	if (record->type == PERFRING_RECORD_AUXTRACE) {
		part->payload_left = record->auxtrace->size;
		return check_payload(reading, part, part->payload_left);
	}
	error = perfring_apply_metadata(reading, record);
	return error ? error : 1;
}

int perfring_part_next(struct perfring_reading *reading, struct perfring_part *part,
		       struct perfring_record *record)
{
	const char *cause = NULL;
	int result;

	if (part->payload_left && !perfring_input_take(&part->input, NULL, part->payload_left))
		return perfring_input_ended(reading, &part->input);
	part->payload_left = 0;

	do {
		do
			result = perfring_part_take(reading, part, record);
		while (result > 0 && perfring_simpleperf_is_oversized(record) &&
		       (result = take_oversized(reading, part, record)) > 0);
		if (result <= 0)
			return result;
		const uint32_t stored_size = record->size;

		if (reading->perf->unsettled && record->type != PERFRING_RECORD_ATTR &&
		    record->type != PERFRING_RECORD_FEATURE)
			perfring_settle_events(reading);
		result = perfring_normalize(reading, record, part->copy, &cause);
		if (result > 0 && record->type >= PERFRING_SIMPLEPERF_FIRST_TYPE)
			result = perfring_simpleperf_record(reading, record, stored_size, &cause);
		else if (result > 0 && record->type >= PERFRING_RECORD_ATTR)
			return apply(reading, part, record);
	} while (!result);
	return cause ? perfring_part_damaged(reading, part, cause) : result;
}
