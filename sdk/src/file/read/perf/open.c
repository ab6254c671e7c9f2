/* SPDX-License-Identifier: MIT */
/* Reads what describes a perf.data file: its header, attrs and feature table. */
#include <string.h>

#include "base/diagnose.h"
#include "file/read/fields.h"
#include "file/read/perf/perf.h"
#include "file/read/perf/simpleperf.h"
#include "file/read/perf/swap.h"

#define MAGIC_SIZE 8U
/* The first version's, which is the same in either byte order. */
#define OLD_MAGIC "PERFFILE"
#define HEADER_SIZE_MIN offsetof(struct perfring_file_header, features)

/* More than any writer puts between its attrs and its records. */
#define PREAMBLE_SIZE_MAX (1U << 20)

/* No attr is larger than a page. */
#define ATTR_SLOT_MAX (4096U + sizeof(struct perfring_section))

struct old_event_type {
	uint64_t config;
	char name[64];
};

bool perfring_is_perf(const uint8_t *start, uint32_t size)
{
	if (size > MAGIC_SIZE)
		size = MAGIC_SIZE;
	return !memcmp(start, "PERFILE2", size) || !memcmp(start, "2ELIFREP", size) ||
	       !memcmp(start, OLD_MAGIC, size) || !memcmp(start, "ELIFFREP", size);
}

/* The header's size follows the magic, and is small in just one byte order. */
static bool is_swapped(const uint8_t *start)
{
	if (memcmp(start, OLD_MAGIC, MAGIC_SIZE) != 0)
		return (start[0] == 'P') == PERFRING_BIG_ENDIAN;
	return perfring_load(start + MAGIC_SIZE, 8, false) > UINT32_MAX;
}

bool perfring_reader_needs_seek(const uint8_t start[PERFRING_SNIFF_SIZE])
{
	return perfring_is_perf(start, PERFRING_SNIFF_SIZE) &&
	       perfring_load(start + MAGIC_SIZE, 8, is_swapped(start)) != PERFRING_PIPE_HEADER_SIZE;
}

static int cut_before_records(struct perfring_reading *reading, const char *where)
{
	if (reading->input.error)
		return perfring_input_ended(reading, &reading->input);
	return perfring_fail(
		&reading->reader->diagnosis, -EBADMSG,
		"the recording is cut short or damaged: the file ends before its %s does", where);
}

static bool lies_in_source(const struct perfring_reading *reading, struct perfring_section section)
{
	return section.offset <= reading->source->size &&
	       section.size <= reading->source->size - section.offset;
}

static bool read_at(struct perfring_reading *reading, uint64_t offset, void *copy, uint64_t size)
{
	perfring_input_seek(&reading->input, offset);
	return perfring_input_take(&reading->input, copy, size);
}

static struct perfring_section section_at(const struct perfring_reading *reading,
					  const uint8_t *data)
{
	return (struct perfring_section){ perfring_load(data, 8, reading->swap),
					  perfring_load(data + 8, 8, reading->swap) };
}

/* `offset` is where the attr lies, for the diagnosis. */
static int read_ids(struct perfring_reading *reading, struct perfring_event *event,
		    struct perfring_section ids, uint64_t offset)
{
	int error = 0;

	if (ids.size && !lies_in_source(reading, ids))
		return perfring_damaged(reading, offset,
					"an event's ids lie beyond the end of the file");
	for (uint64_t id; !error && ids.size >= sizeof(id); ids.size -= 8, ids.offset += 8)
		error = read_at(reading, ids.offset, &id, sizeof(id))
				? perfring_add_id(reading, event,
						  perfring_load(&id, 8, reading->swap))
				: cut_before_records(reading, "list of ids");
	return error;
}

/* The ids' section ends the slot, or else lies right behind an attr that does not fill it. */
static int read_event(struct perfring_reading *reading, uint64_t offset, uint32_t slot_size)
{
	const uint32_t room = slot_size - (uint32_t)sizeof(struct perfring_section);
	struct perfring_event *event;
	uint8_t slot[ATTR_SLOT_MAX];
	struct perfring_section ids;
	uint32_t size;
	int error;

	if (!read_at(reading, offset, slot, slot_size))
		return cut_before_records(reading, "list of events");
	size = (uint32_t)perfring_load(slot + offsetof(struct perfring_attr, size), 4,
				       reading->swap);
	if (size < PERFRING_ATTR_SIZE_MIN || size > room)
		size = size ? room : PERFRING_ATTR_SIZE_MIN;
	if (reading->swap)
		perfring_swap_attr(slot, size);
	ids = section_at(reading, slot + room);
	if (!ids.offset && !ids.size && lies_in_source(reading, section_at(reading, slot + size)) &&
	    section_at(reading, slot + size).offset)
		ids = section_at(reading, slot + size);
	error = perfring_add_event(reading, slot, size, &event);
	return error ? error : read_ids(reading, event, ids, offset);
}

static int read_events(struct perfring_reading *reading, const struct perfring_file_header *header)
{
	const uint64_t slot_size = header->attr_size;
	int error = 0;

	if (slot_size < PERFRING_ATTR_SIZE_MIN + sizeof(struct perfring_section) ||
	    slot_size > ATTR_SLOT_MAX)
		return perfring_damaged(reading, offsetof(struct perfring_file_header, attr_size),
					"the size of an attr is impossible");
	if (header->attrs.size < slot_size)
		return perfring_damaged(reading, offsetof(struct perfring_file_header, attrs),
					"the header lists no event");
	if (!lies_in_source(reading, header->attrs))
		return cut_before_records(reading, "list of events");
	for (uint64_t done = 0; !error && header->attrs.size - done >= slot_size; done += slot_size)
		error = read_event(reading, header->attrs.offset + done, (uint32_t)slot_size);
	return error;
}

static int read_event_types(struct perfring_reading *reading, struct perfring_section section)
{
	struct old_event_type type;
	int error = 0;

	for (uint32_t i = 0;
	     !error && i < reading->reader->recording.event_count &&
	     i < section.size / sizeof(type) && lies_in_source(reading, section) &&
	     read_at(reading, section.offset + i * sizeof(type), &type, sizeof(type));
	     i++)
		error = perfring_name_events_by_config(
			reading, PERFRING_ANY_TYPE, perfring_load(&type.config, 8, reading->swap),
			type.name, strnlen(type.name, sizeof(type.name)));
	return error;
}

/*
 * The bitmap is an array of the writer's longs. Big-endian, features 0 to 31 lie in the first four
 * bytes if those are 32 bits wide, and else in the second four. Few features lie beyond.
 */
static bool has_narrow_words(const uint8_t *bitmap)
{
	const uint8_t hostname = 1 << PERFRING_FEATURE_HOSTNAME;

	if (bitmap[4] | bitmap[5] | bitmap[6] | (bitmap[7] & hostname))
		return false;
	return bitmap[0] | bitmap[1] | bitmap[2] | (bitmap[3] & hostname) || !bitmap[7];
}

static bool has_feature(const struct perfring_reading *reading, const uint8_t *bitmap,
			uint32_t feature)
{
	uint32_t byte = feature / 8;

	if (reading->swap != PERFRING_BIG_ENDIAN)
		byte ^= has_narrow_words(bitmap) ? 3 : 7;
	return bitmap[byte] >> feature % 8 & 1;
}

static int add_part(struct perfring_reading *reading, struct perfring_source *source,
		    uint64_t start, uint64_t end)
{
	struct perfring_part *part = &reading->perf->parts[reading->perf->part_count++];

	*part = (struct perfring_part){
		.end = end,
		.unfinished = reading->perf->part_count > 1 && reading->perf->parts->unfinished,
		.copy = perfring_arena_take(&reading->arena, 1, PERFRING_PART_COPY_SIZE),
	};
	/* The first takes over the input that has read the header: a pipe cannot give it again. */
	if (part == reading->perf->parts)
		part->input = reading->input;
	else if (!perfring_input_init(&part->input, source, start, &reading->arena))
		return perfring_out_of_memory(reading);
	return part->copy ? 0 : perfring_out_of_memory(reading);
}

static int read_feature(struct perfring_reading *reading, uint32_t feature,
			struct perfring_section section, struct perfring_section *first_records)
{
	uint8_t *payload;
	int error;

	if (feature == PERFRING_SIMPLEPERF_INIT_MAP) {
		*first_records = section;
		return 0;
	}
	if (perfring_simpleperf_feature_name(feature))
		return perfring_simpleperf_feature(reading, feature, section);
	error = perfring_feature_room(reading, feature, section.size, &payload);
	if (!payload)
		return error;
	if (!read_at(reading, section.offset, payload, section.size))
		return perfring_input_ended(reading, &reading->input);
	return perfring_apply_feature(reading, feature, payload, (uint32_t)section.size);
}

/* Whether sections outside the file mean that it was cut short, rather than that they are wrong. */
static bool is_cut(const struct perfring_reading *reading, const struct perfring_section *table,
		   uint32_t count)
{
	const uint64_t size = reading->source->size;
	bool outside = false, one_ends_the_file = false;

	for (const struct perfring_section *section = table; section < table + count; section++) {
		if (lies_in_source(reading, *section))
			one_ends_the_file |=
				section->size && section->offset + section->size == size;
		else if (section->offset >= size && section->offset - size < 8)
			return true;
		else
			outside |=
				section->size <= UINT32_MAX && section->offset <= size + UINT32_MAX;
	}
	return outside && !one_ends_the_file;
}

static int read_features(struct perfring_reading *reading,
			 const struct perfring_file_header *header,
			 struct perfring_section *first_records)
{
	struct perfring_section table[PERFRING_FEATURE_COUNT];
	uint8_t features[PERFRING_FEATURE_COUNT];
	uint32_t count = 0;
	int error = 0;

	for (uint32_t feature = 0; feature < PERFRING_FEATURE_COUNT; feature++)
		if (has_feature(reading, (const uint8_t *)header->features, feature))
			features[count++] = (uint8_t)feature;
	if (!read_at(reading, header->data.offset + header->data.size, table,
		     count * sizeof(*table)))
		return reading->input.error ? perfring_input_ended(reading, &reading->input)
					    : perfring_ends_early(reading, reading->source->size);
	for (uint32_t i = 0; i < count; i++)
		table[i] = section_at(reading, (const uint8_t *)&table[i]);
	const bool cut = is_cut(reading, table, count);

	for (uint32_t i = 0; !error && i < count; i++) {
		if (lies_in_source(reading, table[i]))
			error = read_feature(reading, features[i], table[i], first_records);
		else if (!cut)
			perfring_leave_out_feature(reading, features[i],
						   "it lies outside the file");
	}
	perfring_settle_events(reading);
	return cut && !error ? perfring_ends_early(reading, reading->source->size) : error;
}

static int read_header(struct perfring_reading *reading, struct perfring_file_header *header)
{
	struct perfring_fields fields = { (uint8_t *)header, HEADER_SIZE_MIN, reading->swap,
					  false };

	if (!read_at(reading, 0, header, HEADER_SIZE_MIN))
		return cut_before_records(reading, "header");
	perfring_take_layout(&fields, "*", 0);
	if (header->size < HEADER_SIZE_MIN || header->size > PERFRING_RECORD_MAX)
		return perfring_damaged(reading, MAGIC_SIZE, "the header's size is impossible");
	if (header->size >= sizeof(*header) &&
	    !read_at(reading, HEADER_SIZE_MIN, header->features, sizeof(header->features)))
		return cut_before_records(reading, "header");
	if (header->data.offset < header->size || header->data.offset > INT64_MAX ||
	    header->data.size > INT64_MAX - header->data.offset)
		return perfring_damaged(reading, offsetof(struct perfring_file_header, data),
					"the place of the records is impossible");
	return 0;
}

static int add_directory_parts(struct perfring_reading *reading,
			       const struct perfring_file_header *header)
{
	int error = 0;

	if (reading->source->next_part)
		reading->reader->form = PERFRING_FORM_DIRECTORY;
	else if (header->data.size ? reading->features[PERFRING_FEATURE_DIR_FORMAT].data != NULL
				   : has_feature(reading, (const uint8_t *)header->features,
						 PERFRING_FEATURE_DIR_FORMAT))
		return perfring_fail(
			&reading->reader->diagnosis, -EBADMSG,
			"its samples are in files named data.N: give their directory, with them in it");
	for (struct perfring_source *part = reading->source->next_part; part && !error;
	     part = part->next_part)
		error = add_part(reading, part, 0, UINT64_MAX);
	return error;
}

static int open_file_form(struct perfring_reading *reading)
{
	struct perfring_section first_records = { 0 };
	struct perfring_file_header header = { 0 };
	int error;

	if (!reading->source->seekable)
		return perfring_fail(&reading->reader->diagnosis, -ESPIPE,
				     "perf.data in file form cannot be read from a pipe");
	error = read_header(reading, &header);
	if (!error)
		error = read_events(reading, &header);
	if (!error)
		error = read_event_types(reading, header.event_types);
	if (!error && header.data.offset > reading->source->size + PREAMBLE_SIZE_MAX)
		error = perfring_damaged(reading, offsetof(struct perfring_file_header, data),
					 "the records would start far beyond the end of the file");
	/* The size is written last. Without it, the bitmap promises a table that is not there. */
	if (!error && header.data.size)
		error = read_features(reading, &header, &first_records);
	if (error)
		return error;

	perfring_input_seek(&reading->input, header.data.offset);
	error = add_part(reading, reading->source, header.data.offset,
			 header.data.size ? header.data.offset + header.data.size : UINT64_MAX);
	reading->perf->parts->unfinished = !header.data.size;
	if (!error && first_records.size) {
		error = add_part(reading, reading->source, first_records.offset,
				 first_records.offset + first_records.size);
		reading->perf->parts[1].is_feature = true;
	}
	return error ? error : add_directory_parts(reading, &header);
}

int perfring_perf_open(struct perfring_reading *reading)
{
	const uint8_t *start = perfring_input_data(&reading->input);
	struct perfring_perf *perf = perfring_arena_take(&reading->arena, 1, sizeof(*perf));
	size_t parts = 2; /* the data, and simpleperf's first records */
	int error;

	if (perfring_input_need(&reading->input, PERFRING_SNIFF_SIZE) < PERFRING_SNIFF_SIZE)
		return cut_before_records(reading, "header");
	for (const struct perfring_source *part = reading->source->next_part; part;
	     part = part->next_part)
		parts++;
	if (!perf)
		return perfring_out_of_memory(reading);
	*perf = (struct perfring_perf){
		.parts = perfring_arena_take(&reading->arena, parts, sizeof(*perf->parts)),
		.waiting =
			perfring_arena_take(&reading->arena, parts, sizeof(struct perfring_part *)),
	};
	if (!perf->parts || !perf->waiting)
		return perfring_out_of_memory(reading);
	reading->perf = perf;
	reading->next = perfring_perf_next;
	reading->swap = is_swapped(start);
	if (perfring_reader_needs_seek(start))
		return open_file_form(reading);

	reading->reader->form = PERFRING_FORM_PIPE;
	perfring_input_advance(&reading->input, PERFRING_PIPE_HEADER_SIZE);
	error = perfring_check_line(reading);
	return error ? error
		     : add_part(reading, reading->source, reading->input.offset, UINT64_MAX);
}
