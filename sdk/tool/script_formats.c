/* SPDX-License-Identifier: MIT */
/* Finds the formats in tracing data, and the fields in a format. Neither is trusted. */
#include <stdlib.h>
#include <string.h>

#include "script_trace.h"

#define FIELDS_MAX 4096U

uint64_t trace_number(const struct trace_formats *formats, const void *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 |
			((const uint8_t *)bytes)[formats->is_big_endian ? i : size - 1 - i];
	return value;
}

/* Past the end, these give what is left. */
static struct perfring_bytes take(struct perfring_bytes *rest, uint64_t size)
{
	const struct perfring_bytes taken = { rest->data,
					      size < rest->size ? (uint32_t)size : rest->size };

	rest->data += taken.size;
	rest->size -= taken.size;
	return taken;
}

static uint64_t take_number(const struct trace_formats *formats, struct perfring_bytes *rest,
			    size_t size)
{
	const struct perfring_bytes bytes = take(rest, size);

	return trace_number(formats, bytes.data, bytes.size);
}

static void skip_name(struct perfring_bytes *rest)
{
	take(rest, strnlen((const char *)rest->data, rest->size) + 1);
}

static bool number_after(const char *text, const char *label, uint64_t *number)
{
	char *end;

	text = strstr(text, label);
	if (!text)
		return false;
	text += strlen(label);
	*number = strtoull(text, &end, 10);
	return end > text && strchr(";]\n", *end);
}

static void take_formats(struct trace_formats *formats, struct perfring_bytes *rest)
{
	for (uint64_t left = take_number(formats, rest, 4); left && rest->size; left--) {
		const struct perfring_bytes bytes = take(rest, take_number(formats, rest, 8));
		char *text = allocated(strndup((const char *)bytes.data, bytes.size));
		struct trace_format format = { .text = text };

		if (!number_after(text, "\nID: ", &format.id)) {
			free(text);
			continue;
		}
		if (!(formats->count & (formats->count - 1)))
			formats->all = allocated(
				realloc(formats->all, (2 * formats->count + 1) * sizeof(format)));
		formats->all[formats->count++] = format;
	}
}

static int by_id(const void *one, const void *other)
{
	const struct trace_format *a = one, *b = other;

	return (a->id > b->id) - (a->id < b->id);
}

static void read_formats(struct trace_formats *formats, struct perfring_bytes rest)
{
	formats->is_read = true;
	skip_name(&rest); /* the magic, which the reader has checked, and the version */
	formats->is_big_endian = take_number(formats, &rest, 1);
	formats->long_size = (uint8_t)take_number(formats, &rest, 1);
	take(&rest, 4);				     /* the size of a page */
	for (int header = 0; header < 2; header++) { /* of a page, then of an event */
		skip_name(&rest);
		take(&rest, take_number(formats, &rest, 8));
	}
	take_formats(formats, &rest); /* ftrace's own */
	for (uint64_t left = take_number(formats, &rest, 4); left && rest.size; left--) {
		skip_name(&rest);
		take_formats(formats, &rest);
	}
	take(&rest, take_number(formats, &rest, 4)); /* kallsyms */
	rest = take(&rest, take_number(formats, &rest, 4));
	formats->strings = allocated(strndup((const char *)rest.data, rest.size));
	if (formats->count)
		qsort(formats->all, formats->count, sizeof(*formats->all), by_id);
}

static bool has_word(const char *text, const char *word)
{
	const char *found = strstr(text, word);

	return found && (found == text || found[-1] == ' ') && strchr(" [", found[strlen(word)]);
}

/* Such as "char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;" or "__data_loc char[] name;..." */
static bool parse_field(char *line, struct trace_field *field)
{
	char *type = strsep(&line, ";"), *end = strchr(type, '\0'), *name;
	char *const bracket = strchr(type, '[');
	uint64_t offset, size, count = 0, is_signed = 0;

	if (!line || !number_after(line, "offset:", &offset) ||
	    !number_after(line, "size:", &size) || offset > PERFRING_RECORD_MAX ||
	    size > PERFRING_RECORD_MAX)
		return false;
	number_after(line, "signed:", &is_signed); /* old kernels do not say */
	if (bracket && end[-1] == ']') {
		if (!number_after(bracket, "[", &count) || count > size)
			count = 0;
		*(end = bracket) = '\0';
	}
	for (name = end; name > type && !strchr(" *", name[-1]);)
		name--;
	if (offset < 8 && !strncmp(name, "common_", strlen("common_")))
		return false;

	*field = (struct trace_field){
		.name = allocated(strdup(name)),
		.offset = (uint32_t)offset,
		.size = (uint32_t)size,
		.count = (uint32_t)count,
		.is_signed = is_signed,
		.is_array = bracket,
	};
	*name = '\0';
	field->is_relative = strstr(type, "__rel_loc") && size == 4;
	field->is_located = field->is_relative || (strstr(type, "__data_loc") && size == 4);
	field->is_pointer = strchr(type, '*');
	field->is_char = has_word(type, "char") && !strstr(type, "signed") && !field->is_pointer;
	return true;
}

static void parse_fields(struct trace_format *format)
{
	static const char label[] = "\tfield:";
	char *const copy = allocated(strdup(format->text));
	struct trace_field field;

	format->is_parsed = true;
	for (char *rest = copy; rest && format->field_count < FIELDS_MAX;) {
		char *line = strsep(&rest, "\n");

		if (strncmp(line, label, strlen(label)) != 0 ||
		    !parse_field(line + strlen(label), &field))
			continue;
		format->fields = allocated(
			realloc(format->fields, (format->field_count + 1) * sizeof(field)));
		format->fields[format->field_count++] = field;
	}
	free(copy);
}

struct trace_format *trace_format_of(struct trace_formats *formats,
				     const struct perfring_recording *recording,
				     const struct perfring_event *event)
{
	const struct trace_format key = { .id = event->attr.config };
	struct trace_format *format;

	if (event->attr.type != PERFRING_TYPE_TRACEPOINT)
		return NULL;
	if (!formats->is_read && recording->features &&
	    recording->features[PERFRING_FEATURE_TRACING_DATA].data)
		read_formats(formats, recording->features[PERFRING_FEATURE_TRACING_DATA]);
	if (!formats->count)
		return NULL;
	format = bsearch(&key, formats->all, formats->count, sizeof(key), by_id);
	if (format && !format->is_parsed)
		parse_fields(format);
	return format;
}
