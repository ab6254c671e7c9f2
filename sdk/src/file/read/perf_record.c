/* SPDX-License-Identifier: MIT */
/* Makes a stored record look as if this machine's kernel had just written it. */
#include <string.h>
#include <sys/mman.h>

#include "file/read/fields.h"
#include "file/read/perf.h"
#include "file/read/swap.h"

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

/* Returns NULL for a sample that cannot be told to be any event's. */
static const struct perfring_event *event_of(const struct perfring_reading *reading,
					     const struct perfring_record *record)
{
	const struct perfring_event *first = reading->catalog.events, *event;
	uint64_t id;

	if (reading->reader->recording.event_count == 1 || !reading->catalog.id_count)
		return first;
	id = id_of(reading, record);
	event = id ? perfring_event_with_id(reading, id) : first;
	return event || record->type == PERFRING_RECORD_SAMPLE ? event : first;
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

static bool is_whole(const struct perfring_record *record)
{
	struct perfring_sample sample;

	if (record->type != PERFRING_RECORD_SAMPLE && !perfring_record_is_whole(record))
		return false;
	return (record->type != PERFRING_RECORD_SAMPLE && record->type != PERFRING_RECORD_READ) ||
	       !perfring_sample_decode(record, &sample);
}

int perfring_normalize(struct perfring_reading *reading, struct perfring_record *record,
		       uint8_t *copy, const char **cause)
{
	const bool checkpoint = record->type == PERFRING_RECORD_FINISHED_ROUND && record->size > 8;
	uint32_t body_size;

	if (record->type < PERFRING_RECORD_ATTR && reading->reader->recording.event_count) {
		record->event = event_of(reading, record);
		reading->perf->strays += !record->event;
		if (!record->event)
			return 0;
	} else if (record->type == PERFRING_RECORD_SAMPLE) {
		*cause = "a sample comes before any event";
		return -EBADMSG;
	}
	if (checkpoint)
		record->size = sizeof(struct perfring_header);

	body_size = perfring_record_body_size(record);
	if (!body_size)
		goto too_short;
	if (reading->swap || checkpoint || (record->size | (uintptr_t)record->data) % 8)
		copy_padded(record, body_size, copy);
	if (reading->swap)
		perfring_swap_record(record, copy);
	if (record->type == PERFRING_RECORD_MMAP2 &&
	    body_size > sizeof(struct perfring_record_mmap2_short) &&
	    perfring_mmap2_is_short(record))
		lengthen_mmap2(record, copy);
	if (record->data == copy)
		*(struct perfring_header *)(void *)copy =
			(struct perfring_header){ record->type, record->misc,
						  (uint16_t)record->size };
	if (is_whole(record))
		return 1;

too_short:
	*cause = record->type == PERFRING_RECORD_SAMPLE
			 ? "a sample does not hold the fields that its event announces"
			 : "a record does not hold the fields of its type";
	return -EBADMSG;
}
