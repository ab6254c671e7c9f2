/* SPDX-License-Identifier: MIT */
/*
 * Tracing data holds the text of tracefs's format files. It states its own byte order, and is kept
 * as it is. The reader takes from it only which tracepoint has which number.
 */
#include "file/read/tracing_data.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "file/read/fields.h"
#include "file/read/perf/perf.h"

static const char magic[] = "\x17\x08\x44tracing";

static uint64_t take_number(const struct perfring_tracing_walk *walk, struct perfring_fields *rest,
			    size_t size)
{
	const uint8_t *bytes = perfring_take_bytes(rest, size);

	return bytes ? perfring_load(bytes, size, walk->is_big_endian != PERFRING_BIG_ENDIAN) : 0;
}

/* Bytes behind their count, which takes `count_size` bytes itself. */
static struct perfring_bytes take_counted(const struct perfring_tracing_walk *walk,
					  struct perfring_fields *rest, size_t count_size)
{
	const uint64_t size = take_number(walk, rest, count_size);
	const uint8_t *bytes = perfring_take_bytes(rest, size);

	return (struct perfring_bytes){ bytes, bytes ? (uint32_t)size : 0 };
}

/* A format starts with "name: NAME\nID: NUMBER\n". */
static bool identify(struct perfring_format_file *file)
{
	const uint8_t *text = file->text.data, *end = text + file->text.size;
	const uint8_t *digits = memmem(text, file->text.size, "\nID: ", strlen("\nID: "));
	const size_t label = strlen("name: ");

	if (!digits || (size_t)(digits - text) < label || memcmp(text, "name: ", label) != 0)
		return false;
	file->name = (struct perfring_bytes){ text + label, (uint32_t)(digits - (text + label)) };
	for (digits += strlen("\nID: "); digits < end && *digits >= '0' && *digits <= '9'; digits++)
		file->id = file->id * 10 + (uint64_t)(*digits - '0');
	return true;
}

static int take_formats(const struct perfring_tracing_walk *walk, struct perfring_fields *rest,
			const char *system)
{
	int error = 0;

	for (uint64_t count = take_number(walk, rest, 4); count && !error; count--) {
		struct perfring_format_file file = { system, .text = take_counted(walk, rest, 8) };

		if (rest->overrun)
			return -EBADMSG;
		if (identify(&file))
			error = walk->on_format(&file, walk->context);
	}
	return error;
}

int perfring_walk_tracing_data(struct perfring_tracing_walk *walk, struct perfring_bytes data)
{
	struct perfring_fields rest = { .next = (uint8_t *)data.data, .left = data.size };
	const uint8_t *start = perfring_take_bytes(&rest, strlen(magic));
	int error;

	if (!start || memcmp(start, magic, strlen(magic)) != 0)
		return -EBADMSG;
	perfring_take_text(&rest); /* the version */
	walk->is_big_endian = take_number(walk, &rest, 1);
	walk->long_size = (uint8_t)take_number(walk, &rest, 1);
	perfring_take_bytes(&rest, 4);		     /* the size of a page */
	for (int header = 0; header < 2; header++) { /* of a page, then of an event */
		perfring_take_text(&rest);
		take_counted(walk, &rest, 8);
	}

	error = take_formats(walk, &rest, "ftrace");
	for (uint64_t count = take_number(walk, &rest, 4); count && !error && !rest.overrun;
	     count--)
		error = take_formats(walk, &rest, perfring_take_text(&rest));
	if (error || rest.overrun)
		return error ? error : -EBADMSG;
	take_counted(walk, &rest, 4); /* kallsyms */
	walk->strings = take_counted(walk, &rest, 4);
	return 0;
}

static int name_tracepoint(const struct perfring_format_file *file, void *reading)
{
	char name[2 * (NAME_MAX + 1)];

	(void)snprintf(name, sizeof(name), "%.*s:%.*s", NAME_MAX, file->system,
		       (int)(file->name.size < NAME_MAX ? file->name.size : NAME_MAX),
		       (const char *)file->name.data);
	return perfring_name_events_by_config(reading, PERFRING_TYPE_TRACEPOINT, file->id, name,
					      strlen(name));
}

int perfring_apply_tracing_data(struct perfring_reading *reading, uint8_t *payload, uint32_t size)
{
	struct perfring_tracing_walk walk = { .on_format = name_tracepoint, .context = reading };

	return perfring_walk_tracing_data(&walk, (struct perfring_bytes){ payload, size });
}
