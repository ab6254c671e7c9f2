/* SPDX-License-Identifier: MIT */
/* Makes a stored record look as if this machine's kernel had just written it. */
#include <string.h>
#include <sys/mman.h>

#include "file/read/fields.h"
#include "file/read/perf/perf.h"
#include "file/read/perf/swap.h"

static uint32_t bytes_of(uint64_t fields)
{
	return 8 * (uint32_t)__builtin_popcountll(fields);
}

/* All events keep their id in one place, so the first can tell where. Gives 0 if it has none. */
static uint64_t id_of(const struct perfring_reading *reading, const struct perfring_record *record)
{
	const struct perfring_attr *attr = &reading->catalog.events->attr;
	const uint64_t has = attr->sample_type;
	const bool identifier = has & PERFRING_SAMPLE_IDENTIFIER;
	uint32_t offset;

	if (!identifier && !(has & PERFRING_SAMPLE_ID))
		return 0;
	if (record->type == PERFRING_RECORD_SAMPLE)
		offset = 8 + (identifier ? 0
					 : bytes_of(has &
						    (PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID |
						     PERFRING_SAMPLE_TIME | PERFRING_SAMPLE_ADDR)));
	else if (attr->sample_id_all)
		offset = record->size - 8 -
			 (identifier ? 0
				     : bytes_of(has &
						(PERFRING_SAMPLE_STREAM_ID | PERFRING_SAMPLE_CPU)));
	else
		return 0;
	if (offset < 8 || offset > record->size - 8)
		return 0;
	return perfring_load((const uint8_t *)record->data + offset, 8, reading->swap);
}

/* Returns NULL for an id that no event has. */
static const struct perfring_event *event_of(const struct perfring_reading *reading,
					     const struct perfring_record *record)
{
	const struct perfring_event *first = reading->catalog.events;
	uint64_t id;

	if (reading->reader->recording.event_count == 1 || !reading->catalog.id_count)
		return first;
	id = id_of(reading, record);
	return id ? perfring_event_with_id(reading, id) : first;
}

/* Pads the body to 8, so that the trailer is aligned too. */
static void copy_padded(struct perfring_record *record, uint32_t body_size, uint8_t *copy)
{
	const uint32_t padding = -body_size % 8;
	const uint8_t *stored = record->data;

	memmove(copy + body_size + padding, stored + body_size, record->size - body_size);
	memmove(copy, stored, body_size);
	memset(copy + body_size, 0, padding);
	record->size += padding;
	record->data = copy;
}

/*
 * A long one that lacks its trailer can seem to end behind `flags`. No name that a kernel gives is
 * that brief, unless it is a path or in brackets.
 */
static bool has_short_layout(const struct perfring_record *record, uint32_t body_size)
{
	if (body_size <= sizeof(*record->mmap2_short) || !perfring_mmap2_is_short(record))
		return false;
	return body_size > sizeof(*record->mmap2) || record->mmap2_short->filename[0] == '/' ||
	       record->mmap2_short->filename[0] == '[';
}

static void lengthen_mmap2(struct perfring_record *record, uint8_t *copy)
{
	const size_t short_size = sizeof(struct perfring_record_mmap2_short);
	struct perfring_record_mmap2 *map = (void *)copy;

	memmove(map->filename, record->mmap2_short->filename, record->size - short_size);
	memmove(map, record->data, short_size);
	map->prot = PROT_READ | (record->misc & PERFRING_MISC_MMAP_DATA ? 0 : PROT_EXEC);
	map->flags = MAP_PRIVATE;
	record->size += (uint32_t)(sizeof(*map) - short_size);
	record->data = copy;
}

/* The bytes that the record's fields take, or 0 if they are not all there. */
static uint32_t size_of_fields(const struct perfring_record *record)
{
	const struct perfring_record_type *type;
	struct perfring_sample sample;
	uint32_t size;

	if (record->type == PERFRING_RECORD_SAMPLE)
		return perfring_sample_decode(record, &sample) ? 0 : sample.size;
	if (!perfring_record_is_whole(record) ||
	    (record->type == PERFRING_RECORD_READ && perfring_sample_decode(record, &sample)))
		return 0;

	type = perfring_record_type_of(record->type);
	if (!type || !record->event || record->type == PERFRING_RECORD_READ ||
	    record->type == PERFRING_RECORD_TEXT_POKE ||
	    (type->tail && type->tail != PERFRING_TAIL_STRING))
		return record->size;
	size = type->fixed_size;
	if (type->tail)
		size += (uint32_t)perfring_align8(strlen((const char *)record->data + size) + 1);
	return size + perfring_trailer_size(&record->event->attr);
}

/* `body_size` is the stored record's, up to its trailer. Returns size_of_fields(). */
static uint32_t convert(const struct perfring_reading *reading, struct perfring_record *record,
			uint32_t body_size, uint8_t *copy)
{
	const bool had_no_trailer = body_size == record->size && record->event &&
				    record->type != PERFRING_RECORD_SAMPLE;
	const uint32_t missing = had_no_trailer ? perfring_trailer_size(&record->event->attr) : 0;

	if (reading->swap || missing || record->type == PERFRING_RECORD_FINISHED_ROUND ||
	    (record->size | (uintptr_t)record->data) % 8) {
		copy_padded(record, body_size, copy);
		memset(copy + record->size, 0, missing);
		record->size += missing;
	}
	if (reading->swap)
		perfring_swap_record(record, copy);
	if (record->type == PERFRING_RECORD_MMAP2 && has_short_layout(record, body_size))
		lengthen_mmap2(record, copy);
	if (record->data == copy)
		*(struct perfring_header *)(void *)copy =
			(struct perfring_header){ record->type, record->misc,
						  (uint16_t)record->size };
	return size_of_fields(record);
}

/* Some writers leave spare bytes behind the fields, but those are not records, as after damage. */
static bool hides_records(const struct perfring_reading *reading,
			  const struct perfring_record *stored, uint32_t offset)
{
	int found = 0;

	for (uint32_t size; found < 2 && offset + 8 <= stored->size; offset += size, found++) {
		const uint8_t *header = (const uint8_t *)stored->data + offset;

		size = (uint32_t)perfring_load(header + 6, 2, reading->swap);
		if (!size || size % 8 ||
		    !perfring_record_type_of((uint32_t)perfring_load(header, 4, reading->swap)))
			return false;
	}
	return found == 2 || (found && offset == stored->size);
}

/* Records that no sample depends on, and that perf has written in more than one wrong way. */
static bool is_dispensable(uint32_t type)
{
	return type == PERFRING_RECORD_BUILD_ID || type == PERFRING_RECORD_ID_INDEX ||
	       type == PERFRING_RECORD_THREAD_MAP || type == PERFRING_RECORD_CPU_MAP ||
	       type == PERFRING_RECORD_EVENT_UPDATE || type == PERFRING_RECORD_AUXTRACE_ERROR;
}

int perfring_normalize(struct perfring_reading *reading, struct perfring_record *record,
		       uint8_t *copy, const char **cause)
{
	const bool sample = record->type == PERFRING_RECORD_SAMPLE;
	struct perfring_record stored;
	uint32_t body_size, used;
	bool stray = false;

	if (record->type < PERFRING_RECORD_ATTR && reading->reader->recording.event_count) {
		record->event = event_of(reading, record);
		stray = sample && !record->event;
		reading->perf->strays += stray;
		if (!record->event)
			record->event = reading->catalog.events;
	} else if (sample) {
		*cause = "a sample comes before any event";
		return -EBADMSG;
	}
	if (record->type == PERFRING_RECORD_FINISHED_ROUND) /* it may hold a checkpoint */
		record->size = sizeof(struct perfring_header);

	stored = *record;
	body_size = perfring_record_body_size(record);
	used = body_size ? convert(reading, record, body_size, copy) : 0;
	/* Some writers give no trailer to the records that they make up. */
	if (!used && body_size != stored.size) {
		*record = stored;
		used = convert(reading, record, stored.size, copy);
	}
	if (used && used < stored.size && hides_records(reading, &stored, used)) {
		*cause = "a record's size takes in the records behind it";
		return -EMSGSIZE;
	}
	if (used || stray)
		return used != 0;
	if (is_dispensable(record->type)) {
		perfring_warn(reading, "a damaged %s record was left out",
			      perfring_record_name(record->type));
		return 0;
	}
	*cause = sample ? "a sample does not hold the fields that its event announces"
			: "a record does not hold the fields of its type";
	return -EBADMSG;
}
