/* SPDX-License-Identifier: MIT */
/* A tracepoint's fields, by name or as its format lays them out. */
#include "script_trace.h"

#include <perfring/config.h>

#include "text.h"

static struct trace_formats formats;

static const struct trace_format *format_of(const struct script *script,
					    const struct perfring_record *record,
					    const struct perfring_sample *sample)
{
	return sample->fields & PERFRING_SAMPLE_RAW
		       ? trace_format_of(&formats, &script->input.reader.recording, record->event)
		       : NULL;
}

bool script_has_trace(const struct script *script, const struct perfring_record *record,
		      const struct perfring_sample *sample)
{
	return format_of(script, record, sample);
}

/*
 * Returns false for a value that the data does not hold. True fields do not overlap, so `*budget`,
 * which starts as the data's size, keeps a false format from multiplying the output.
 */
static bool find_value(const struct trace_field *field, struct perfring_bytes raw, size_t *budget,
		       struct perfring_bytes *value)
{
	uint32_t offset = field->offset, size = field->size;

	if (offset + size > raw.size)
		return false;
	if (field->is_located) {
		const uint32_t location = (uint32_t)trace_number(&formats, raw.data + offset, size);

		offset = (field->is_relative ? offset + size : 0) + (location & 0xffff);
		size = location >> 16;
	} else if (!size) {
		size = (uint32_t)raw.size - offset;
	}
	if (offset + size > raw.size || size > *budget)
		return false;
	*budget -= size;
	*value = (struct perfring_bytes){ raw.data + offset, size };
	return true;
}

static bool is_text(const struct trace_field *field)
{
	return field->is_char && (field->is_array || !field->size);
}

/* The size of each number in a value, or 0 if it is just bytes. */
static uint32_t number_size(const struct trace_field *field)
{
	const uint32_t count = field->is_array ? field->count : 1;
	const uint32_t size = count && !(field->size % count) ? field->size / count : 0;

	return !field->is_located && size <= 8 && !(size & (size - 1)) ? size : 0;
}

static void print_number(const struct trace_field *field, const uint8_t *bytes, bool json)
{
	const uint32_t size = number_size(field);
	const uint64_t value = trace_number(&formats, bytes, size), sign = 1ULL << (8 * size - 1);
	const int64_t extended = (int64_t)((value ^ sign) - sign);

	if (field->is_pointer)
		json ? json_address(NULL, value) : text_address(value);
	else if (field->is_signed)
		json ? json_signed(NULL, extended) : text_signed(extended, 0);
	else
		json ? json_unsigned(NULL, value) : text_unsigned(value, 0);
}

static void print_text_value(const struct trace_field *field, struct perfring_bytes value)
{
	static const struct text_syntax plain;

	if (is_text(field)) {
		text_escaped((const char *)value.data,
			     strnlen((const char *)value.data, value.size), &plain);
	} else if (!number_size(field)) {
		text_hex_bytes(value.data, value.size);
	} else if (!field->is_array) {
		print_number(field, value.data, false);
	} else {
		for (size_t at = 0; at < value.size; at += number_size(field)) {
			text_char(at ? ',' : '{');
			print_number(field, value.data + at, false);
		}
		text_char('}');
	}
}

static void print_json_value(const struct trace_field *field, struct perfring_bytes value)
{
	if (is_text(field)) {
		json_bounded_string(NULL, (const char *)value.data, value.size);
	} else if (!number_size(field)) {
		json_hex_bytes(NULL, value.data, value.size);
	} else if (!field->is_array) {
		print_number(field, value.data, true);
	} else {
		json_open(NULL, '[');
		for (size_t at = 0; at < value.size; at += number_size(field))
			print_number(field, value.data + at, true);
		json_close(']');
	}
}

static bool holds_every_field(const struct trace_format *format, struct perfring_bytes raw)
{
	struct perfring_bytes value;
	size_t budget = raw.size;

	for (uint32_t i = 0; i < format->field_count; i++)
		if (!find_value(&format->fields[i], raw, &budget, &value))
			return false;
	return true;
}

void script_print_trace(const struct script *script, const struct perfring_record *record,
			const struct perfring_sample *sample)
{
	const struct trace_format *format = format_of(script, record, sample);
	const char *text = PERFRING_CONFIG_TRACEEVENT && holds_every_field(format, sample->raw)
				   ? trace_library_text(&formats, format, sample)
				   : NULL;
	struct perfring_bytes value;
	size_t budget = sample->raw.size;

	text_name(text, 0);
	for (uint32_t i = 0; !text && i < format->field_count; i++) {
		text_put(i ? " " : "");
		text_name(format->fields[i].name, 0);
		text_char('=');
		if (find_value(&format->fields[i], sample->raw, &budget, &value))
			print_text_value(&format->fields[i], value);
		else
			text_put("[missing]");
	}
}

void script_print_trace_json(const struct script *script, const struct perfring_record *record,
			     const struct perfring_sample *sample)
{
	const struct trace_format *format = format_of(script, record, sample);
	struct perfring_bytes value;
	size_t budget = sample->raw.size;

	if (!format)
		return;
	json_open("fields", '{');
	for (uint32_t i = 0; i < format->field_count; i++) {
		json_name_key(format->fields[i].name);
		if (find_value(&format->fields[i], sample->raw, &budget, &value))
			print_json_value(&format->fields[i], value);
		else
			json_string(NULL, NULL);
	}
	json_close('}');
}
