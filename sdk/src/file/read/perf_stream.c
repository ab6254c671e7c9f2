/* SPDX-License-Identifier: MIT */
/* Finds where each stored record starts and ends, and tells an early end from damage. */
#include <inttypes.h>
#include <string.h>

#include "base/diagnose.h"
#include "file/read/fields.h"
#include "file/read/perf.h"
#include "file/read/simpleperf.h"

/* Types that some perf or simpleperf may have, now or soon. Any other is no record. */
#define TYPES_A_DIALECT (PERFRING_STORED_TYPES / 2)

/* An old fork of perf put features 3 to 14 in its pipes as these types. */
#define FORK_FIRST_TYPE 69U
#define FORK_LAST_TYPE 80U

/* Storage loses whole sectors. */
#define SECTOR_SIZE 512U

enum frame {
	WHOLE,
	CUT,
	NO_RECORD
};

static enum frame find_record(const struct perfring_reading *reading, struct perfring_input *input,
			      struct perfring_record *record)
{
	struct perfring_header header;

	*record = (struct perfring_record){ 0 };
	if (perfring_input_need(input, sizeof(header)) < sizeof(header))
		return CUT;
	memcpy(&header, perfring_input_data(input), sizeof(header));
	record->type = reading->swap ? __builtin_bswap32(header.type) : header.type;
	record->misc = reading->swap ? __builtin_bswap16(header.misc) : header.misc;
	record->size = reading->swap ? __builtin_bswap16(header.size) : header.size;
	if (!record->type || (record->type & ~PERFRING_SIMPLEPERF_FIRST_TYPE) >= TYPES_A_DIALECT ||
	    record->size < sizeof(header))
		return NO_RECORD;
	const bool whole = perfring_input_need(input, record->size) >= record->size;

	record->data = perfring_input_data(input);
	return whole ? WHOLE : CUT;
}

int perfring_part_damaged(struct perfring_reading *reading, struct perfring_part *part,
			  const char *cause)
{
	if (part->unfinished)
		return perfring_ends_early(reading, part->record_offset);
	return perfring_damaged(reading, part->record_offset, cause);
}

/* After a power cut, a record whose start was stored can run into sectors that never were. */
static bool is_torn(struct perfring_input *input, uint32_t size)
{
	const uint32_t in_last_sector = (uint32_t)((input->offset + size - 1) % SECTOR_SIZE) + 1;
	const uint32_t at_hand = perfring_input_need(input, size + 8);
	const uint32_t end = at_hand < size + 8 ? at_hand : size + 8;

	if (in_last_sector >= size || (end == size && in_last_sector < SECTOR_SIZE))
		return false;
	for (uint32_t i = size - in_last_sector; i < end; i++)
		if (perfring_input_data(input)[i])
			return false;
	return true;
}

static bool is_compressed(const struct perfring_record *record)
{
	return record->type == PERFRING_RECORD_COMPRESSED ||
	       record->type == PERFRING_RECORD_COMPRESSED2;
}

/* Whether records were left half way through the part's compressed stream. */
static bool has_compressed_rest(const struct perfring_part *part)
{
	return part->inflater && part->inflater->input.end > part->inflater->input.start;
}

static int end_part(struct perfring_reading *reading, struct perfring_part *part, bool at_boundary)
{
	if (at_boundary && !part->input.error && !part->unfinished && !has_compressed_rest(part))
		return 0;
	return perfring_input_ended(reading, &part->input);
}

/* Returns 1 with a record as it is stored, or what `next` should. */
static int take_stored(struct perfring_reading *reading, struct perfring_part *part,
		       struct perfring_record *record)
{
	struct perfring_input *input = &part->input;
	const uint64_t room = part->end - input->offset;
	enum frame frame;

	part->record_offset = input->offset;
	if (part->cut || input->offset > part->end)
		return end_part(reading, part, false);
	if (room < sizeof(struct perfring_header)) {
		if (room)
			perfring_warn(reading, "%" PRIu64 " stray bytes follow the last record",
				      room);
		return end_part(reading, part, true);
	}

	frame = find_record(reading, input, record);
	if (frame == NO_RECORD && part->unfinished)
		return end_part(reading, part, false);
	if (frame == NO_RECORD)
		return perfring_no_record(reading, input,
					  record->size < 8 ? "a record is smaller than its header"
							   : "a record has an impossible type");
	if (record->size > room) {
		/* A checkpoint: this marker holds the feature table, and more records may follow.
		 */
		if (record->type != PERFRING_RECORD_FINISHED_ROUND || room != 8)
			return perfring_part_damaged(reading, part,
						     "a record runs past the end of the data");
		part->end = UINT64_MAX;
		part->unfinished = true;
	}
	if (frame == CUT) {
		const uint32_t at_hand = input->end - input->start;

		/* The start of a compressed record may hold whole ones. */
		part->cut = is_compressed(record) &&
			    at_hand > sizeof(struct perfring_record_compressed2);
		record->size = at_hand;
		return part->cut ? 1 : end_part(reading, part, !at_hand && part->end == UINT64_MAX);
	}
	if (part->unfinished && is_torn(input, record->size))
		return end_part(reading, part, false);
	record->data = perfring_input_data(input);
	perfring_input_advance(input, record->size);
	return 1;
}

/* Returns 1 with a record; 0 if the stream needs another chunk; or -1 with the cause, if any. */
static int take_inflated(struct perfring_reading *reading, struct perfring_inflater *inflater,
			 struct perfring_record *record)
{
	const enum frame frame = find_record(reading, &inflater->input, record);

	if (frame == CUT)
		return inflater->input.error ? -1 : 0;
	if (frame == NO_RECORD || is_compressed(record) ||
	    record->type == PERFRING_RECORD_AUXTRACE ||
	    (record->type == PERFRING_RECORD_TRACING_DATA && record->size <= 16)) {
		inflater->damage = "a compressed record holds something that is no record";
		return -1;
	}
	perfring_input_advance(&inflater->input, record->size);
	return 1;
}

/* Returns 1 once the chunk is the inflater's, or what `next` should. */
static int start_chunk(struct perfring_reading *reading, struct perfring_part *part,
		       const struct perfring_record *record)
{
	const uint8_t *chunk = (const uint8_t *)record->data + sizeof(struct perfring_header);
	uint64_t size = record->size - sizeof(struct perfring_header);
	int error;

	if (!PERFRING_CONFIG_ZSTD)
		return perfring_fail(
			&reading->reader->diagnosis, -EOPNOTSUPP,
			"it is compressed, and that needs a build with CONFIG_PERFRING_ZSTD");
	if (record->type == PERFRING_RECORD_COMPRESSED2) {
		const uint64_t stated =
			size < 8 ? UINT64_MAX : perfring_load(chunk, 8, reading->swap);

		if (size < 8 || (stated > size - 8 && !part->cut))
			return perfring_part_damaged(reading, part,
						     "a compressed record is too short");
		size = stated < size - 8 ? stated : size - 8;
		chunk += 8;
	}
	error = perfring_inflate(reading, part, chunk, (size_t)size);
	return error ? error : 1;
}

const char *perfring_reader_type_name(uint32_t type)
{
	return type >= PERFRING_SIMPLEPERF_FIRST_TYPE ? perfring_simpleperf_type_name(type)
						      : perfring_record_name(type);
}

/* Gives the fork's record the number of its feature, in the recording's byte order. */
static void adopt_fork_feature(const struct perfring_reading *reading, struct perfring_part *part,
			       struct perfring_record *record)
{
	const uint64_t feature = record->type - FORK_FIRST_TYPE + PERFRING_FEATURE_HOSTNAME;
	struct perfring_record_feature *copy = (void *)part->copy;

	memcpy(copy->payload, (const uint8_t *)record->data + 8, record->size - 8);
	copy->feature = perfring_load(&feature, 8, reading->swap);
	record->type = PERFRING_RECORD_FEATURE;
	record->size += 8;
	record->data = copy;
}

/* Returns 1 with a record that is no wrapper, as it is stored, or what `next` should. */
static int take_unwrapped(struct perfring_reading *reading, struct perfring_part *part,
			  struct perfring_record *record)
{
	struct perfring_perf *perf = reading->perf;
	int result;

	do {
		result = part->inflater ? take_inflated(reading, part->inflater, record) : 0;
		if (result < 0)
			return part->inflater->damage
				       ? perfring_part_damaged(reading, part,
							       part->inflater->damage)
				       : part->inflater->input.error;
		if (!result)
			result = take_stored(reading, part, record);
		if (result <= 0)
			return result;

		/* Upstream's type 69 lists the events' ids, so it never comes before them. */
		if (record->type == FORK_FIRST_TYPE && !reading->reader->recording.event_count)
			perf->numbers_features_from_69 = true;
		if (perf->numbers_features_from_69 && record->type >= FORK_FIRST_TYPE &&
		    record->type <= FORK_LAST_TYPE)
			adopt_fork_feature(reading, part, record);
		perfring_count_stored(
			reading,
			record->type % TYPES_A_DIALECT +
				(record->type >= TYPES_A_DIALECT ? TYPES_A_DIALECT : 0),
			record->type, perfring_reader_type_name);
		if (!is_compressed(record))
			return 1;
		result = start_chunk(reading, part, record);
	} while (result > 0);
	return result;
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
		uint8_t *payload = perfring_feature_room(reading, feature, size);

		record->data = memmove(part->copy, record->data, record->size);
		if (!perfring_input_take(&part->input, payload, size))
			return end_part(reading, part, false);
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
		if (part->input.offset > part->end ||
		    part->payload_left > part->end - part->input.offset)
			return perfring_part_damaged(reading, part,
						     "a trace runs past the end of the data");
	}
	error = perfring_apply_metadata(reading, record);
	return error ? error : 1;
}

static int next_in_part(struct perfring_reading *reading, struct perfring_part *part,
			struct perfring_record *record)
{
	const char *cause = NULL;
	int result;

	if (part->payload_left && !perfring_input_take(&part->input, NULL, part->payload_left))
		return end_part(reading, part, false);
	part->payload_left = 0;

	do {
		result = take_unwrapped(reading, part, record);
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

/* Reads the part's next record, and lines the part up by its time. */
static int line_up(struct perfring_reading *reading, struct perfring_part *part)
{
	struct perfring_perf *perf = reading->perf;
	const int result = next_in_part(reading, part, &part->next);
	uint32_t place;

	if (result <= 0)
		return result;
	part->next_time = perfring_record_time(&part->next);
	for (place = perf->waiting_count++;
	     place && perf->waiting[place - 1]->next_time < part->next_time; place--)
		perf->waiting[place] = perf->waiting[place - 1];
	perf->waiting[place] = part;
	return 0;
}

static int next_merged(struct perfring_reading *reading, struct perfring_record *record)
{
	struct perfring_perf *perf = reading->perf;
	int error = perf->current ? line_up(reading, perf->current) : 0;

	/* The last first: of equal times, the part that was lined up last goes first. */
	while (!error && perf->parts_started < perf->part_count)
		error = line_up(reading, &perf->parts[perf->part_count - ++perf->parts_started]);
	if (error || !perf->waiting_count)
		return error;
	perf->current = perf->waiting[--perf->waiting_count];
	*record = perf->current->next;
	return 1;
}

int perfring_perf_next(struct perfring_reading *reading, struct perfring_record *record)
{
	struct perfring_perf *perf = reading->perf;
	int result;

	if (perf->part_count == 1)
		perf->current = perf->parts;
	result = perf->part_count == 1 ? next_in_part(reading, perf->parts, record)
				       : next_merged(reading, record);
	if (result > 0)
		return result;

	perf->current = NULL;
	if (perf->unsettled)
		perfring_settle_events(reading);
	if (perf->strays)
		perfring_warn(reading, "%" PRIu64 " samples were left out: no event has their id",
			      perf->strays);
	if (!result && !reading->reader->recording.event_count)
		return perfring_fail(&reading->reader->diagnosis, -EBADMSG,
				     "the recording ends before its first event");
	return result;
}

int perfring_perf_payload(struct perfring_reading *reading, struct perfring_bytes *piece)
{
	struct perfring_part *part = reading->perf->current;
	uint32_t at_hand;

	if (!part || !part->payload_left)
		return 0;
	at_hand = perfring_input_need(&part->input, 1);
	if (!at_hand)
		return part->input.error ? perfring_input_ended(reading, &part->input) : 0;
	piece->data = perfring_input_data(&part->input);
	piece->size = part->payload_left < at_hand ? (uint32_t)part->payload_left : at_hand;
	perfring_input_advance(&part->input, piece->size);
	part->payload_left -= piece->size;
	return 1;
}
