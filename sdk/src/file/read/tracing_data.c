/* SPDX-License-Identifier: MIT */
/*
 * Tracing data holds the text of tracefs's format files. It states its own byte order, and is kept
 * as it is. We take from it only which tracepoint has which number.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "file/read/fields.h"
#include "file/read/perf.h"

static const char magic[] = "\x17\x08\x44tracing";

struct walk {
	struct perfring_fields fields;
	bool swap;
};

static uint64_t take_number(struct walk *walk, size_t size)
{
	const uint8_t *bytes = perfring_take_bytes(&walk->fields, size);

	return bytes ? perfring_load(bytes, size, walk->swap) : 0;
}

/* A format starts with "name: NAME\nID: NUMBER\n". */
static int name_tracepoint(struct perfring_reading *reading, const char *system, const char *format,
			   size_t size)
{
	const char *end = format + size, *name = format + strlen("name: ");
	const char *digits = memmem(format, size, "\nID: ", strlen("\nID: "));
	char full_name[2 * (NAME_MAX + 1)];
	uint64_t id = 0;

	if (!digits || digits < name || memcmp(format, "name: ", strlen("name: ")) != 0)
		return 0;
	(void)snprintf(full_name, sizeof(full_name), "%.*s:%.*s", NAME_MAX, system,
		       (int)(digits - name < NAME_MAX ? digits - name : NAME_MAX), name);
	for (digits += strlen("\nID: "); digits < end && *digits >= '0' && *digits <= '9'; digits++)
		id = id * 10 + (uint64_t)(*digits - '0');
	return perfring_name_events_by_config(reading, PERFRING_TYPE_TRACEPOINT, id, full_name,
					      strlen(full_name));
}

static int take_formats(struct perfring_reading *reading, struct walk *walk, const char *system)
{
	int error = 0;

	for (uint64_t count = take_number(walk, 4); count && !error; count--) {
		const uint64_t size = take_number(walk, 8);
		const char *format = (const char *)perfring_take_bytes(&walk->fields, size);

		if (!format)
			return -EBADMSG;
		error = name_tracepoint(reading, system, format, (size_t)size);
	}
	return error;
}

int perfring_apply_tracing_data(struct perfring_reading *reading, uint8_t *payload, uint32_t size)
{
	struct walk walk = { { payload, size, false, false }, false };
	const uint8_t *start = perfring_take_bytes(&walk.fields, strlen(magic));
	int error;

	if (!start || memcmp(start, magic, strlen(magic)) != 0)
		return -EBADMSG;
	perfring_take_text(&walk.fields); /* the version */
	walk.swap = (take_number(&walk, 1) != 0) != PERFRING_BIG_ENDIAN;
	perfring_take_bytes(&walk.fields, 1 + 4);    /* the sizes of a long and of a page */
	for (int header = 0; header < 2; header++) { /* of a page, then of an event */
		perfring_take_text(&walk.fields);
		perfring_take_bytes(&walk.fields, take_number(&walk, 8));
	}

	error = take_formats(reading, &walk, "ftrace");
	for (uint64_t count = take_number(&walk, 4); count && !error && !walk.fields.overrun;
	     count--)
		error = take_formats(reading, &walk, perfring_take_text(&walk.fields));
	return walk.fields.overrun && !error ? -EBADMSG : error;
}
