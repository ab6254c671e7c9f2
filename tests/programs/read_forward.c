/* SPDX-License-Identifier: MIT */
/*
 * Stands in for Perfetto's importer, which no distribution packages. That reads a perf.data once,
 * from its first byte to its last, and this makes the same demands of the file's structure.
 * Usage: read_forward FILE. It prints the number of samples, or says what is amiss.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEMAND(condition) ((condition) ? (void)0 : errx(1, "it is not so that %s", #condition))

enum {
	FIRST_USER_RECORD = 64,
	AUXTRACE_RECORD = 71
};

enum {
	BUILD_ID = 2,
	OS_RELEASE = 4,
	COMMAND_LINE = 11,
	EVENT_DESC = 12,
	GROUP_DESC = 17
};

struct range {
	uint64_t offset, size;
};

static struct {
	char magic[8];
	uint64_t size, attr_size;
	struct range attrs, data, event_types;
	uint64_t features[4];
} header;

static uint8_t file[64 << 20];
static uint64_t file_size, passed; /* what lies before `passed` can be read no more */

static struct perf_event_attr first_attr;
static uint64_t event_count, ids[1 << 16], id_count;

static struct range within_reach(struct range range)
{
	DEMAND(range.offset >= passed);
	DEMAND(range.offset <= file_size && range.size <= file_size - range.offset);
	return range;
}

static const uint8_t *take(struct range *range, uint64_t size)
{
	DEMAND(size <= range->size);
	range->offset += size;
	range->size -= size;
	return file + range->offset - size;
}

static uint64_t take_u64(struct range *range)
{
	uint64_t value;

	memcpy(&value, take(range, sizeof(value)), sizeof(value));
	return value;
}

static uint32_t take_u32(struct range *range)
{
	uint32_t value;

	memcpy(&value, take(range, sizeof(value)), sizeof(value));
	return value;
}

static struct range take_range(struct range *range)
{
	const uint64_t offset = take_u64(range);

	return within_reach((struct range){ offset, take_u64(range) });
}

static void take_string(struct range *range)
{
	const uint32_t length = take_u32(range);

	DEMAND(length > 0 && take(range, length)[length - 1] == '\0');
}

/* Returns the body. */
static struct range take_record(struct range *range, struct perf_event_header *record)
{
	memcpy(record, take(range, sizeof(*record)), sizeof(*record));
	DEMAND(record->size >= sizeof(*record));
	const struct range body = { range->offset, record->size - sizeof(*record) };

	take(range, body.size);
	return body;
}

static bool is_known(uint64_t id)
{
	for (uint64_t i = 0; i < id_count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

/* The words between the id and the record's start, or its end, or -1 if there is no id. */
static int id_place(const struct perf_event_attr *attr, bool in_sample)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t behind = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return 0;
	if (!(attr->sample_type & PERF_SAMPLE_ID))
		return -1;
	return __builtin_popcountll(attr->sample_type & (in_sample ? before : behind));
}

static void read_event(struct range *attrs)
{
	const uint64_t size = header.attr_size - sizeof(struct range);
	struct perf_event_attr attr = { 0 };

	memcpy(&attr, take(attrs, size), size < sizeof(attr) ? (size_t)size : sizeof(attr));
	DEMAND(attr.size == size);
	if (!event_count++)
		first_attr = attr;
	DEMAND(attr.sample_id_all == first_attr.sample_id_all);
	DEMAND(id_place(&attr, true) == id_place(&first_attr, true));
	DEMAND(!attr.sample_id_all || id_place(&attr, false) == id_place(&first_attr, false));
	DEMAND(event_count == 1 || id_place(&attr, true) >= 0);
	for (struct range own = take_range(attrs); own.size; id_count++) {
		DEMAND(id_count < sizeof(ids) / sizeof(*ids));
		ids[id_count] = take_u64(&own);
		DEMAND(!is_known(ids[id_count]));
	}
}

static uint64_t id_of(struct range body, bool in_sample)
{
	const uint64_t place = 8 * (uint64_t)id_place(&first_attr, in_sample);

	take(&body, in_sample ? place : body.size - place - 8);
	return take_u64(&body);
}

static unsigned long count_samples(struct range data)
{
	unsigned long samples = 0;

	while (data.size) {
		struct perf_event_header record;
		struct range body = take_record(&data, &record);
		const bool is_sample = record.type == PERF_RECORD_SAMPLE;

		samples += is_sample;
		if (record.type == AUXTRACE_RECORD)
			take(&data, take_u64(&body));
		if (event_count > 1 && record.type < FIRST_USER_RECORD &&
		    (is_sample || first_attr.sample_id_all))
			DEMAND(!id_of(body, is_sample) || is_known(id_of(body, is_sample)));
	}
	return samples;
}

static void read_event_names(struct range *payload)
{
	uint32_t count = take_u32(payload);

	for (const uint32_t attr_size = take_u32(payload); count; count--) {
		take(payload, attr_size);
		const uint64_t own_ids = take_u32(payload);

		take_string(payload);
		take(payload, 8 * own_ids);
	}
}

static void read_feature(unsigned int feature, struct range payload)
{
	struct perf_event_header entry;

	if (feature == OS_RELEASE)
		take_string(&payload);
	if (feature == EVENT_DESC)
		read_event_names(&payload);
	while (feature == BUILD_ID && payload.size)
		DEMAND(take_record(&payload, &entry).size >= 28);
	if (feature != COMMAND_LINE && feature != GROUP_DESC)
		return;
	for (uint32_t count = take_u32(&payload); count; count--) {
		take_string(&payload);
		take(&payload, feature == GROUP_DESC ? 8 : 0);
	}
}

static void read_features(void)
{
	struct range table = { header.data.offset + header.data.size, 0 };

	for (int word = 0; word < 4; word++)
		table.size += sizeof(table) * (size_t)__builtin_popcountll(header.features[word]);
	within_reach(table);
	passed = table.offset + table.size;
	for (unsigned int feature = 0; feature < 256; feature++) {
		if (header.features[feature / 64] >> feature % 64 & 1) {
			const struct range payload = take_range(&table);

			read_feature(feature, payload);
			passed = payload.offset + payload.size;
		}
	}
}

int main(int argc, char **argv)
{
	FILE *input = argc == 2 ? fopen(argv[1], "rb") : NULL;
	unsigned long samples;

	if (!input)
		errx(2, "usage: read_forward FILE");
	file_size = fread(file, 1, sizeof(file), input);
	DEMAND(feof(input) && !fclose(input));
	memcpy(&header, file, sizeof(header));
	DEMAND(!memcmp(header.magic, "PERFILE2", 8) && header.size == sizeof(header));
	passed = sizeof(header);

	DEMAND(header.attr_size > sizeof(struct range) && header.attrs.size > 0);
	for (struct range attrs = within_reach(header.attrs); attrs.size;)
		read_event(&attrs);
	samples = count_samples(within_reach(header.data));
	read_features();
	DEMAND(passed == file_size);
	printf("%lu\n", samples);
	return 0;
}
