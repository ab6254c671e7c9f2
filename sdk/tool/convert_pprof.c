/* SPDX-License-Identifier: MIT */
/* pprof's profile.proto. A frame is a location, and an image a mapping; ids count from 1. */
#include <perfring/lines.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "convert_profile.h"
#include "source_lines.h"

#define INLINED_MAX 128

/* The fields' numbers. */
/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_DURATION = 10, PROFILE_PERIOD_TYPE, PROFILE_PERIOD };
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_END, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };
/* clang-format on */

struct message {
	uint8_t *bytes;
	size_t size, capacity;
};

struct string {
	const char *text;
	uint32_t number;
};

struct function {
	uint32_t name, system_name, file;
	uint32_t id;
};

/* A frame that is in a sample of the event. */
struct location {
	const struct perfring_frame *frame;
	uint32_t id;
};

struct pprof {
	const struct conversion *conversion;
	struct event_profile profile;
	gzFile file;
	struct perfring_lines *lines;
	struct texts texts;
	void *strings, *functions; /* trees of tsearch() */
	uint32_t function_count, mapping_count;
	/* A field of the profile, a field of that, and a field that is written meanwhile. */
	struct message outer, inner, aside;
	struct message ready;
};

static void put_bytes(struct message *message, const void *bytes, size_t size)
{
	if (size > message->capacity - message->size) {
		message->capacity = 2 * (message->size + size);
		message->bytes = allocated(realloc(message->bytes, message->capacity));
	}
	if (size)
		memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

static void put_varint(struct message *message, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value > 0x7f; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	put_bytes(message, bytes, size);
}

static void put_number(struct message *message, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	put_varint(message, field << 3);
	put_varint(message, value);
}

static void put_field(struct message *message, unsigned int field, const void *bytes, size_t size)
{
	put_varint(message, field << 3 | 2);
	put_varint(message, size);
	put_bytes(message, bytes, size);
}

/* Leaves the part empty. */
static void put_part(struct message *message, unsigned int field, struct message *part)
{
	put_field(message, field, part->bytes, part->size);
	part->size = 0;
}

static void write_ready(struct pprof *pprof)
{
	if (gzfwrite(pprof->ready.bytes, 1, pprof->ready.size, pprof->file) != pprof->ready.size)
		output_failed(pprof->conversion, errno);
	pprof->ready.size = 0;
}

static void write_part(struct pprof *pprof, unsigned int field, struct message *part)
{
	put_part(&pprof->ready, field, part);
	write_ready(pprof);
}

static int compare_strings(const void *one, const void *other)
{
	return strcmp(((const struct string *)one)->text, ((const struct string *)other)->text);
}

/* Protobuf's strings must be UTF-8, and pprof prints them as they are, so they are escaped. */
static uint32_t string_number(struct pprof *pprof, const char *text)
{
	static const struct perfring_syntax syntax;
	const struct string key = { text ? text : "", 0 };
	struct string **known = tfind(&key, &pprof->strings, compare_strings), *string;
	size_t size;

	if (known)
		return (*known)->number;
	size = strlen(key.text) + 1;
	string = allocated(malloc(sizeof(*string) + size));
	string->text = memcpy(string + 1, key.text, size);
	string->number = texts_add(&pprof->texts, "", key.text, &syntax, "");
	allocated(tsearch(string, &pprof->strings, compare_strings));
	return string->number;
}

static int compare_functions(const void *one, const void *other)
{
	return memcmp(one, other, offsetof(struct function, id));
}

static uint32_t function_id(struct pprof *pprof, const char *name, const char *system_name,
			    const char *file)
{
	struct function key, **known, *function;

	key.name = string_number(pprof, name);
	key.system_name = string_number(pprof, system_name);
	key.file = string_number(pprof, file);
	known = tfind(&key, &pprof->functions, compare_functions);
	if (known)
		return (*known)->id;
	key.id = ++pprof->function_count;
	function = allocated(malloc(sizeof(*function)));
	*function = key;
	allocated(tsearch(function, &pprof->functions, compare_functions));
	put_number(&pprof->aside, FUNCTION_ID, key.id);
	put_number(&pprof->aside, FUNCTION_NAME, key.name);
	put_number(&pprof->aside, FUNCTION_SYSTEM_NAME, key.system_name);
	put_number(&pprof->aside, FUNCTION_FILE, key.file);
	write_part(pprof, PROFILE_FUNCTION, &pprof->aside);
	return key.id;
}

static void write_type(struct pprof *pprof, unsigned int field, const char *type, const char *unit)
{
	put_number(&pprof->outer, VALUE_TYPE, string_number(pprof, type));
	put_number(&pprof->outer, VALUE_UNIT, string_number(pprof, unit));
	write_part(pprof, field, &pprof->outer);
}

static void write_header(struct pprof *pprof)
{
	const struct event_profile *profile = &pprof->profile;
	const struct perfring_event *event = profile->event;
	const bool is_time = !event || (event->attr.type == PERFRING_TYPE_SOFTWARE &&
					(event->attr.config == PERFRING_SW_CPU_CLOCK ||
					 event->attr.config == PERFRING_SW_TASK_CLOCK));
	const char *type = is_time ? "cpu" : event->name, *unit = is_time ? "nanoseconds" : "count";

	string_number(pprof, ""); /* which must be the first */
	put_number(&pprof->ready, PROFILE_DURATION, profile->duration_ns);
	if (profile->samples)
		put_number(&pprof->ready, PROFILE_PERIOD, profile->period / profile->samples);
	write_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
	write_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
}

/* Fills in the locations, by their frames' numbers, of the frames that it uses. */
static void write_sample(struct pprof *pprof, const struct perfring_profile_entry *entry,
			 struct location *locations)
{
	const struct perfring_profile *all = &pprof->profile.all;

	for (uint32_t at = entry->stack; at != PERFRING_NO_CALLER; at = all->stacks[at].caller) {
		const uint32_t frame = all->stacks[at].frame;

		locations[frame] = (struct location){ &all->frames[frame], frame + 1 };
		put_varint(&pprof->inner, frame + 1);
	}
	put_part(&pprof->outer, SAMPLE_LOCATIONS, &pprof->inner);
	put_varint(&pprof->inner, entry->samples);
	put_varint(&pprof->inner, entry->period);
	put_part(&pprof->outer, SAMPLE_VALUES, &pprof->inner);
	put_number(&pprof->inner, LABEL_KEY, string_number(pprof, "comm"));
	put_number(&pprof->inner, LABEL_TEXT, string_number(pprof, entry->command));
	put_part(&pprof->outer, SAMPLE_LABEL, &pprof->inner);
	write_part(pprof, PROFILE_SAMPLE, &pprof->outer);
}

static void put_line(struct pprof *pprof, uint32_t function, uint32_t line)
{
	put_number(&pprof->inner, LINE_FUNCTION, function);
	put_number(&pprof->inner, LINE_NUMBER, line);
	put_part(&pprof->outer, LOCATION_LINE, &pprof->inner);
}

/* Returns whether the frame has source lines. */
static bool put_lines(struct pprof *pprof, const struct perfring_frame *frame)
{
	struct perfring_line_frame sources[INLINED_MAX];
	uint32_t count = 0;

	if (PERFRING_CONFIG_LINES && frame->image)
		count = perfring_lines_at(pprof->lines, &frame->image->image, frame->link_address,
					  sources, INLINED_MAX);
	for (const struct perfring_line_frame *source = sources; source < sources + count;
	     source++) {
		/* The function that holds the code goes by its symbol, as in every other output. */
		const bool by_symbol = !source->inlined && frame->function;
		const char *name = by_symbol ? frame->function : source->function;

		put_line(pprof,
			 function_id(pprof, name, by_symbol ? frame->linkage_name : NULL,
				     source->file),
			 source->line);
	}
	if (!count && frame->function)
		put_line(pprof, function_id(pprof, frame->function, frame->linkage_name, NULL), 0);
	return count;
}

/*
 * One mapping stands for all maps of an image, in any process: the first that was seen, widened to
 * hold the frames of the others.
 */
static struct perfring_map mapping_of(const struct perfring_frame *lowest)
{
	const struct perfring_profile_image *image = lowest->image;
	struct perfring_map map = image->map;
	/* The kernel's offsets are its addresses. */
	const uint64_t base = image->image.kind == PERFRING_IMAGE_KERNEL ? map.start : map.offset;

	if (lowest->offset < base) {
		const uint64_t missing = base - lowest->offset;

		map.start -= missing < map.start ? missing : map.start;
		map.offset -= missing < map.offset ? missing : map.offset;
	}
	return map;
}

static uint64_t address_in(const struct perfring_map *map, const struct perfring_frame *frame)
{
	return !frame->image || frame->image->image.kind == PERFRING_IMAGE_KERNEL
		       ? frame->offset
		       : frame->offset - map->offset + map->start;
}

static void write_mapping(struct pprof *pprof, const struct perfring_image *image,
			  const struct perfring_map *map, bool has_lines)
{
	char id[2 * PERFRING_BUILD_ID_MAX + 1] = "";
	struct message *mapping = &pprof->outer;

	for (size_t i = 0; i < image->build_id.size && i < PERFRING_BUILD_ID_MAX; i++)
		snprintf(id + 2 * i, 3, "%02x", image->build_id.bytes[i]);
	put_number(mapping, MAPPING_ID, pprof->mapping_count);
	put_number(mapping, MAPPING_START, map->start);
	put_number(mapping, MAPPING_END, map->end);
	put_number(mapping, MAPPING_OFFSET, map->offset);
	put_number(mapping, MAPPING_FILE, string_number(pprof, image->path));
	put_number(mapping, MAPPING_BUILD_ID, string_number(pprof, id));
	/*
	 * Without this, pprof looks for the names itself. It may only where a build id keeps it
	 * from taking its own machine's file for the board's.
	 */
	put_number(mapping, MAPPING_HAS_FUNCTIONS, image->state == PERFRING_IMAGE_NAMED || !id[0]);
	put_number(mapping, MAPPING_HAS_FILES, has_lines);
	put_number(mapping, MAPPING_HAS_LINES, has_lines);
	put_number(mapping, MAPPING_HAS_INLINED, has_lines);
	write_part(pprof, PROFILE_MAPPING, mapping);
}

/* Writes the first location's image and all that lie in it, and returns the next. */
static const struct location *write_image(struct pprof *pprof, const struct location *location)
{
	const struct perfring_profile_image *image = location->frame->image;
	struct perfring_map map = { 0 };
	bool has_lines = false;

	if (image) {
		map = mapping_of(location->frame);
		pprof->mapping_count++;
	}
	for (; location->frame && location->frame->image == image; location++) {
		const uint64_t address = address_in(&map, location->frame);

		if (address >= map.end)
			map.end = address + 1;
		put_number(&pprof->outer, LOCATION_ID, location->id);
		put_number(&pprof->outer, LOCATION_MAPPING, image ? pprof->mapping_count : 0);
		put_number(&pprof->outer, LOCATION_ADDRESS, address);
		has_lines |= put_lines(pprof, location->frame);
		write_part(pprof, PROFILE_LOCATION, &pprof->outer);
	}
	if (image)
		write_mapping(pprof, &image->image, &map, has_lines);
	return location;
}

/* pprof takes the first mapping for the program. */
static uint64_t rank_of(const struct perfring_profile_image *image)
{
	const bool is_program = image && image->image.kind == PERFRING_IMAGE_ELF &&
				image->image.name[0] != '[' && !strstr(image->image.name, ".so");

	return image ? image->image.serial | (uint64_t)!is_program << 63 : UINT64_MAX;
}

/* By image, so that each debug file is opened once. The frames that were not used come last. */
static int compare_locations(const void *one, const void *other)
{
	const struct perfring_frame *a = ((const struct location *)one)->frame,
				    *b = ((const struct location *)other)->frame;

	if (!a || !b)
		return !a - !b;
	if (a->image != b->image)
		return rank_of(a->image) < rank_of(b->image) ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void write_profile(struct pprof *pprof)
{
	const struct event_profile *profile = &pprof->profile;
	struct location *locations =
		allocated(calloc(profile->all.frame_count + 1, sizeof(*locations)));

	texts_start(&pprof->texts);
	write_header(pprof);
	for (uint32_t i = 0; i < profile->entry_count; i++)
		write_sample(pprof, &profile->entries[i], locations);
	qsort(locations, profile->all.frame_count, sizeof(*locations), compare_locations);
	for (const struct location *next = locations; next->frame;)
		next = write_image(pprof, next);
	free(locations);

	texts_finish(&pprof->texts);
	for (uint32_t i = 0; i < pprof->texts.count; i++) {
		put_field(&pprof->ready, PROFILE_STRING, pprof->texts.list[i],
			  strlen(pprof->texts.list[i]));
		write_ready(pprof);
	}
	texts_free(&pprof->texts);
}

int convert_to_pprof(struct conversion *conversion)
{
	struct pprof pprof = { .conversion = conversion };

	read_profile(conversion, PERFRING_KEEP_ADDRESSES, &pprof.profile);
	if (PERFRING_CONFIG_LINES)
		pprof.lines = create_source_lines();
	pprof.file = allocated(gzdopen(open_output(conversion), "wb"));
	write_profile(&pprof);
	if (gzclose(pprof.file) != Z_OK)
		output_failed(conversion, errno);

	if (PERFRING_CONFIG_LINES)
		perfring_lines_free(pprof.lines);
	tdestroy(pprof.strings, free);
	tdestroy(pprof.functions, free);
	free(pprof.outer.bytes);
	free(pprof.inner.bytes);
	free(pprof.aside.bytes);
	free(pprof.ready.bytes);
	return close_profile(conversion, &pprof.profile);
}
