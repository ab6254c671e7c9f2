/* SPDX-License-Identifier: MIT */
/* Finds the formats in tracing data, and the fields in a format. */
#include <perfring/trace_fields.h>
#include <stdlib.h>
#include <string.h>

#include "file/read/tracing_data.h"
#include "profile/index.h"

static char *copy_of(struct perfring_bytes text)
{
	return strndup(text.size ? (const char *)text.data : "", text.size);
}

static int add_format(const struct perfring_format_file *file, void *context)
{
	struct perfring_trace_formats *formats = context;
	struct perfring_trace_format *all =
		perfring_with_room(formats->all, formats->count, sizeof(*all));

	if (!all)
		return -ENOMEM;
	formats->all = all;
	all[formats->count] =
		(struct perfring_trace_format){ .id = file->id, .text = copy_of(file->text) };
	return all[formats->count++].text ? 0 : -ENOMEM;
}

static int by_id(const void *one, const void *other)
{
	const struct perfring_trace_format *a = one, *b = other;

	return (a->id > b->id) - (a->id < b->id);
}

/* Of damaged data, the formats before the damage still serve. */
static int read_formats(struct perfring_trace_formats *formats, struct perfring_bytes data)
{
	struct perfring_tracing_walk walk = { .on_format = add_format, .context = formats };

	if (perfring_walk_tracing_data(&walk, data) == -ENOMEM)
		return -ENOMEM;
	if (formats->count)
		qsort(formats->all, formats->count, sizeof(*formats->all), by_id);
	formats->is_big_endian = walk.is_big_endian;
	formats->long_size = walk.long_size;
	formats->strings = copy_of(walk.strings);
	return formats->strings ? 0 : -ENOMEM;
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

static bool has_word(const char *text, const char *word)
{
	const char *found = strstr(text, word);

	return found && (found == text || found[-1] == ' ') && strchr(" [", found[strlen(word)]);
}

/* Such as "char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;" or "__data_loc char[] name;..." */
static bool parse_field(char *line, struct perfring_trace_field *field)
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

	*field = (struct perfring_trace_field){
		.name = name,
		.offset = (uint32_t)offset,
		.size = (uint32_t)size,
		.count = (uint32_t)count,
		.is_signed = is_signed,
		.is_array = bracket,
	};
	field->is_pointer = memchr(type, '*', (size_t)(name - type));
	if (name == type)
		return true;
	name[-1] = '\0'; /* ends the type */
	field->is_relative = strstr(type, "__rel_loc") && size == 4;
	field->is_located = field->is_relative || (strstr(type, "__data_loc") && size == 4);
	field->is_char = has_word(type, "char") && !strstr(type, "signed") && !field->is_pointer;
	return true;
}

static int parse_fields(struct perfring_trace_format *format)
{
	static const char label[] = "\tfield:";
	char *rest = format->names = strdup(format->text);

	while (rest && format->field_count < PERFRING_TRACE_FIELDS_MAX) {
		char *line = strsep(&rest, "\n");
		struct perfring_trace_field field, *fields;

		if (strncmp(line, label, strlen(label)) != 0 ||
		    !parse_field(line + strlen(label), &field))
			continue;
		fields = perfring_with_room(format->fields, format->field_count, sizeof(field));
		if (!fields)
			return -ENOMEM;
		format->fields = fields;
		fields[format->field_count++] = field;
	}
	return format->names ? 0 : -ENOMEM;
}

int perfring_trace_format_of(struct perfring_trace_formats *formats,
			     const struct perfring_recording *recording,
			     const struct perfring_event *event,
			     const struct perfring_trace_format **format)
{
	const struct perfring_trace_format key = { .id = event->attr.config };
	struct perfring_trace_format *found;

	*format = NULL;
	if (event->attr.type != PERFRING_TYPE_TRACEPOINT)
		return 0;
	if (!formats->strings && recording->features &&
	    recording->features[PERFRING_FEATURE_TRACING_DATA].data &&
	    read_formats(formats, recording->features[PERFRING_FEATURE_TRACING_DATA]))
		return -ENOMEM;
	if (!formats->count)
		return 0;
	*format = found = bsearch(&key, formats->all, formats->count, sizeof(key), by_id);
	return found && !found->names ? parse_fields(found) : 0;
}

void perfring_trace_formats_free(struct perfring_trace_formats *formats)
{
	for (uint32_t i = 0; i < formats->count; i++) {
		free(formats->all[i].text);
		free(formats->all[i].fields);
		free(formats->all[i].names);
	}
	free(formats->all);
	free(formats->strings);
	*formats = (struct perfring_trace_formats){ 0 };
}
