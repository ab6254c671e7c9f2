/* SPDX-License-Identifier: MIT */
/* Finds each field's value in a sample. */
#include <perfring/trace_fields.h>
#include <string.h>

#include "file/read/fields.h"

struct perfring_trace_walk perfring_trace_walk(const struct perfring_trace_formats *formats,
					       const struct perfring_trace_format *format,
					       struct perfring_bytes raw)
{
	return (struct perfring_trace_walk){ .format = format,
					     .raw = raw,
					     .budget = raw.size,
					     .is_big_endian = formats->is_big_endian };
}

static uint64_t load(const struct perfring_trace_value *value, const uint8_t *bytes, uint32_t size)
{
	return perfring_load(bytes, size, value->is_big_endian != PERFRING_BIG_ENDIAN);
}

/* True fields do not overlap, so the budget keeps a false format from multiplying the output. */
static bool find_bytes(struct perfring_trace_walk *walk, struct perfring_trace_value *value)
{
	const struct perfring_trace_field *field = value->field;
	const struct perfring_bytes raw = walk->raw;
	uint32_t offset = field->offset, size = field->size;

	if (offset + size > raw.size)
		return false;
	if (field->is_located) {
		const uint32_t location = (uint32_t)load(value, raw.data + offset, size);

		offset = (field->is_relative ? offset + size : 0) + (location & 0xffff);
		size = location >> 16;
	} else if (!size) {
		size = raw.size - offset;
	}
	if (offset + size > raw.size || size > walk->budget)
		return false;
	walk->budget -= size;
	value->bytes = (struct perfring_bytes){ raw.data + offset, size };
	return true;
}

/* How many numbers a field holds, or 0 if it is just bytes. */
static uint32_t count_numbers(const struct perfring_trace_field *field)
{
	const uint32_t count = field->is_array ? field->count : 1;
	const uint32_t size = count && !(field->size % count) ? field->size / count : 0;

	return !field->is_located && size && size <= 8 && !(size & (size - 1)) ? count : 0;
}

bool perfring_trace_next(struct perfring_trace_walk *walk, struct perfring_trace_value *value)
{
	const struct perfring_trace_field *field;

	if (walk->next == walk->format->field_count)
		return false;
	field = &walk->format->fields[walk->next++];
	*value = (struct perfring_trace_value){ .field = field,
						.is_big_endian = walk->is_big_endian };
	if (!find_bytes(walk, value)) {
		value->kind = PERFRING_TRACE_MISSING;
	} else if (field->is_char && (field->is_array || !field->size)) {
		value->kind = PERFRING_TRACE_TEXT;
		value->bytes.size =
			(uint32_t)strnlen((const char *)value->bytes.data, value->bytes.size);
	} else {
		value->count = count_numbers(field);
		value->kind = !value->count	? PERFRING_TRACE_BYTES
			      : field->is_array ? PERFRING_TRACE_NUMBERS
						: PERFRING_TRACE_NUMBER;
	}
	return true;
}

uint64_t perfring_trace_number(const struct perfring_trace_value *value, uint32_t index)
{
	const uint32_t size = value->bytes.size / value->count;
	const uint64_t number = load(value, value->bytes.data + (size_t)index * size, size);
	const bool is_signed = value->field->is_signed && !value->field->is_pointer;
	const uint64_t sign = is_signed ? 1ULL << (8 * size - 1) : 0;

	return (number ^ sign) - sign;
}
