/* SPDX-License-Identifier: MIT */
#include "base/make_record.h"

#include <perfring/map_anchor.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arena.h"

struct perfring_record perfring_make_record(void *record, size_t size, const char *name,
					    const struct perfring_event *event, uint64_t time)
{
	const size_t length = name ? strnlen(name, PATH_MAX - 1) : 0;
	const size_t body_size = perfring_align8(size + length + !!name);
	struct perfring_header *header = record;

	header->size = (uint16_t)(body_size + perfring_trailer_size(&event->attr));
	if (name)
		memmove((char *)record + size, name, length);
	memset((char *)record + size + length, 0, header->size - size - length);
	((perfring_word *)record)[body_size / 8 + 1] = time;
	return perfring_record_at(record, event);
}

struct perfring_record perfring_make_lost(void *room, const struct perfring_event *event,
					  uint64_t lost, uint64_t time)
{
	struct perfring_record_lost *record = room;

	*record = (struct perfring_record_lost){ { .type = PERFRING_RECORD_LOST },
						 *event->ids,
						 lost };
	return perfring_make_record(record, sizeof(*record), NULL, event, time);
}

struct perfring_record perfring_make_time_mark(void *room, const struct perfring_event *event,
					       uint64_t time)
{
	struct perfring_record_comm *record = room;

	*record = (struct perfring_record_comm){ .header.type = PERFRING_RECORD_COMM };
	return perfring_make_record(record, sizeof(*record), "swapper", event, time);
}

struct perfring_record perfring_make_reading(void *room, const struct perfring_event *event,
					     uint32_t kind, uint64_t count, uint64_t time)
{
	const uint64_t format = event->attr.read_format;
	struct perfring_record_read *read = room;
	perfring_word *word = read->words;
	struct perfring_record record;

	*read = (struct perfring_record_read){ { .type = PERFRING_RECORD_READ }, UINT32_MAX, kind };
	for (int i = format & PERFRING_FORMAT_TOTAL_TIME_ENABLED ? 3 : 1; i; i--)
		*word++ = count;
	*word++ = *event->ids;
	/* No losses, and padding: perf swaps the trailer as if every read_format had five words. */
	while (word < read->words + 5)
		*word++ = 0;
	record = perfring_make_record(read, (size_t)((char *)word - (char *)read), NULL, event,
				      time);
	if (event->attr.sample_type & PERFRING_SAMPLE_IDENTIFIER)
		((perfring_word *)room)[record.size / 8 - 1] = *event->ids;
	return record;
}

struct perfring_record perfring_make_unmap(void *room, uint32_t pid,
					   const struct perfring_event *event, uint64_t time)
{
	struct perfring_record_mmap2 *record = room;

	*record = (struct perfring_record_mmap2){
		.header = { PERFRING_RECORD_MMAP2, PERFRING_MODE_USER, 0 },
		.pid = pid,
		.tid = pid,
		.len = INT64_MAX,
		.inode.generation = PERFRING_ANCHOR_UNMAPPED,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};
	return perfring_make_record(record, sizeof(*record), "[unknown]", event, time);
}

const struct perfring_origin *perfring_origin_of(const struct perfring_record *record)
{
	return (const void *)((const perfring_word *)record->data + perfring_origin_index(record));
}
