/* SPDX-License-Identifier: MIT */
/* Finds where each stored record starts and ends, and tells an early end from damage. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/diagnose.h"
#include "file/read/fields.h"
#include "file/read/perf/perf.h"
#include "file/read/perf/simpleperf.h"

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
	if (perfring_simpleperf_is_oversized(record))
		record->size = sizeof(header);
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
	const struct perfring_perf *perf = reading->perf;
	const ptrdiff_t number =
		part - perf->parts - 1 - (perf->part_count > 1 && perf->parts[1].is_feature);
	char text[128];

	if (part->is_feature) {
		perfring_leave_out_feature(reading, PERFRING_SIMPLEPERF_INIT_MAP, "it is damaged");
		return 0;
	}
	if (part->unfinished)
		return perfring_ends_early(reading, part->record_offset);
	if (part == perf->parts)
		return perfring_damaged(reading, part->record_offset, cause);
	(void)snprintf(text, sizeof(text), "in data.%td, %s", number, cause);
	return perfring_damaged(reading, part->record_offset, text);
}

static bool is_zero(const uint8_t *bytes, uint32_t size)
{
	while (size && !bytes[size - 1])
		size--;
	return !size;
}

/* What no sync covers may lack any sector. True zeros look the same, and cost only the tail. */
static bool has_hole(const struct perfring_input *input, uint32_t size)
{
	for (uint32_t at = SECTOR_SIZE - (uint32_t)(input->offset % SECTOR_SIZE); at < size;
	     at += SECTOR_SIZE)
		if (is_zero(perfring_input_data(input) + at,
			    size - at < SECTOR_SIZE ? size - at : SECTOR_SIZE))
			return true;
	return false;
}

/* After a power cut, a record whose start was stored can run into sectors that never were. */
static bool is_torn(struct perfring_part *part, uint32_t size)
{
	struct perfring_input *input = &part->input;
	const uint32_t in_last_sector = (uint32_t)((input->offset + size - 1) % SECTOR_SIZE) + 1;

	if (in_last_sector >= size || size == part->end - input->offset ||
	    !is_zero(perfring_input_data(input) + size - in_last_sector, in_last_sector))
		return false;
	/* Only now look behind it: a live pipe may have nothing there for a while. */
	if (perfring_input_need(input, size + 8) < size + 8)
		return part->unfinished && in_last_sector == SECTOR_SIZE;
	return !perfring_load(perfring_input_data(input) + size, 8, false);
}

static bool is_header(const struct perfring_reading *reading, const uint8_t *bytes)
{
	const uint64_t size =
		perfring_load(bytes + offsetof(struct perfring_header, size), 2, reading->swap);

	return size && size % 8 == 0 &&
	       perfring_record_type_of((uint32_t)perfring_load(bytes, 4, reading->swap));
}

/*
 * A microcontroller ends each step with a marker. So a sample that no record follows has lost bytes
 * on the line, and taken in some of what came behind it. So has one of the timer's that ends in a
 * header.
 */
static bool lost_bytes(const struct perfring_reading *reading, struct perfring_input *input,
		       const struct perfring_record *record)
{
	const uint32_t size = record->size + (uint32_t)sizeof(struct perfring_header);
	const uint8_t *next;

	if (!reading->came_over_line || record->type != PERFRING_RECORD_SAMPLE ||
	    perfring_input_need(input, size) < size)
		return false;
	next = perfring_input_data(input) + record->size;
	return !is_header(reading, next) ||
	       (perfring_record_mode(record) == PERFRING_MODE_KERNEL &&
		is_header(reading, next - sizeof(struct perfring_header)));
}

static bool is_compressed(const struct perfring_record *record)
{
	return record->type == PERFRING_RECORD_COMPRESSED ||
	       record->type == PERFRING_RECORD_COMPRESSED2;
}

/* Its body is a feature table. */
static bool is_checkpoint(const struct perfring_record *record)
{
	return record->type == PERFRING_RECORD_EVENT_TYPE
		       ? record->misc & PERFRING_CHECKPOINT_MARK
		       : record->type == PERFRING_RECORD_FINISHED_ROUND;
}

/* Whether the part's compressed stream stops half way through a block or a record. */
static bool has_compressed_rest(const struct perfring_part *part)
{
	const struct perfring_inflater *inflater = part->inflater;

	return inflater && (inflater->within_block || inflater->input.end > inflater->input.start);
}

static int end_part(struct perfring_reading *reading, struct perfring_part *part, bool at_boundary)
{
	if (at_boundary && !part->input.error && !part->unfinished && !has_compressed_rest(part))
		return 0;
	return perfring_input_ended(reading, &part->input);
}

/* Returns what `next` should, for bytes that are no record. */
static int take_no_record(struct perfring_reading *reading, struct perfring_part *part,
			  const struct perfring_record *record)
{
	const char *cause = record->size < sizeof(struct perfring_header)
				    ? "a record is smaller than its header"
				    : "a record has an impossible type";

	/* Only a pipe catches a recorder's messages, but a power cut can leave zeros anywhere. */
	if (part->unfinished || part->is_feature ||
	    (record->type && reading->reader->form != PERFRING_FORM_PIPE))
		return perfring_part_damaged(reading, part, cause);
	return perfring_no_record(reading, &part->input, cause);
}

/* Returns 1 with the start of a compressed record, which may hold whole ones, or what `next`
 * should. */
static int take_cut(struct perfring_reading *reading, struct perfring_part *part,
		    struct perfring_record *record)
{
	const uint32_t at_hand = part->input.end - part->input.start;
	const char *cause;

	record->size = at_hand;
	part->cut = is_compressed(record) && at_hand > sizeof(struct perfring_record_compressed2) &&
		    !part->past_checkpoint;
	if (part->cut)
		return 1;
	record->size -= at_hand % 8;
	if (record->size && record->type < PERFRING_RECORD_ATTR &&
	    perfring_normalize(reading, record, part->copy, &cause) == -EMSGSIZE)
		return perfring_part_damaged(reading, part, cause);
	return end_part(reading, part, !at_hand && part->end == UINT64_MAX);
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
	if (frame == NO_RECORD)
		return take_no_record(reading, part, record);
	if (record->size > room) {
		/* The header points into the last checkpoint, and records may follow that. */
		if (!is_checkpoint(record) || room != 8 || part->is_feature)
			return perfring_part_damaged(reading, part,
						     "a record runs past the end of the data");
		if (record->misc & PERFRING_CHECKPOINT_DOUBTS_TAIL)
			return perfring_ends_early(reading, part->end);
		part->end = UINT64_MAX;
		part->unfinished = part->past_checkpoint = true;
	}
	if (frame == CUT)
		return take_cut(reading, part, record);
	if (lost_bytes(reading, input, record)) {
		perfring_input_advance(input, record->size);
		const int error = perfring_no_record(reading, input, "no record starts there");

		return error ? error : perfring_ends_early(reading, part->record_offset);
	}
	/* A hardware trace follows its record, and may well start with zeros. */
	if ((record->type != PERFRING_RECORD_AUXTRACE && is_torn(part, record->size)) ||
	    (part->past_checkpoint &&
	     (record->type == PERFRING_RECORD_SAMPLE || is_compressed(record)) &&
	     has_hole(input, record->size))) {
		perfring_input_advance(input, record->size);
		return take_no_record(reading, part, &(struct perfring_record){ 0 });
	}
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
	    perfring_simpleperf_is_oversized(record) || record->type == PERFRING_RECORD_AUXTRACE ||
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
	const char *damage = NULL;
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
	if (error)
		return error;
	if (record->misc & PERFRING_CHUNK_IS_FRAME)
		damage = size ? perfring_check_frame(part->inflater, part->cut)
			      : "a compressed record is too short";
	return damage ? perfring_part_damaged(reading, part, damage) : 1;
}

/* No checksum covers a record's header, and under another type its frame would be skipped. */
static bool is_mistyped_frame(const struct perfring_record *record)
{
	return (record->misc & ~PERFRING_CHUNK_BEFORE_SAMPLES) == PERFRING_CHUNK_IS_FRAME &&
	       record->size >= 16 &&
	       !memcmp((const uint8_t *)record->data + 8, "\x28\xb5\x2f\xfd", 4);
}

const char *perfring_reader_type_name(uint32_t type)
{
	return type >= PERFRING_SIMPLEPERF_FIRST_TYPE ? perfring_simpleperf_type_name(type)
						      : perfring_record_name(type);
}

static const char *fork_type_name(uint32_t type)
{
	static const char *const names[FORK_LAST_TYPE - FORK_FIRST_TYPE + 1] = {
		"GOOGLE_HOSTNAME",   "GOOGLE_OSRELEASE",    "GOOGLE_VERSION",
		"GOOGLE_ARCH",	     "GOOGLE_NRCPUS",	    "GOOGLE_CPUDESC",
		"GOOGLE_CPUID",	     "GOOGLE_TOTAL_MEM",    "GOOGLE_CMDLINE",
		"GOOGLE_EVENT_DESC", "GOOGLE_CPU_TOPOLOGY", "GOOGLE_NUMA_TOPOLOGY",
	};

	return names[type - FORK_FIRST_TYPE];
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

int perfring_part_take(struct perfring_reading *reading, struct perfring_part *part,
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
		const bool forked = perf->numbers_features_from_69 &&
				    record->type >= FORK_FIRST_TYPE &&
				    record->type <= FORK_LAST_TYPE;

		perfring_count_stored(
			reading,
			record->type % TYPES_A_DIALECT +
				(record->type >= TYPES_A_DIALECT ? TYPES_A_DIALECT : 0),
			record->type, forked ? fork_type_name : perfring_reader_type_name);
		if (forked)
			adopt_fork_feature(reading, part, record);
		if (is_compressed(record))
			result = start_chunk(reading, part, record);
		else if (is_mistyped_frame(record))
			result = perfring_part_damaged(reading, part,
						       "a compressed record has the wrong type");
		else if (record->type != PERFRING_RECORD_EVENT_TYPE || !is_checkpoint(record))
			return 1;
	} while (result > 0);
	return result;
}
