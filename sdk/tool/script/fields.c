/* SPDX-License-Identifier: MIT */
/* A tracepoint's fields by name, for a person and as JSON. */
#include "common/text.h"
#include "script/trace.h"

static void print_number(const struct perfring_trace_value *value, uint32_t index, bool json)
{
	const uint64_t number = perfring_trace_number(value, index);

	if (value->field->is_pointer)
		json ? json_address(NULL, number) : text_address(number);
	else if (value->field->is_signed)
		json ? json_signed(NULL, (int64_t)number) : text_signed((int64_t)number, 0);
	else
		json ? json_unsigned(NULL, number) : text_unsigned(number, 0);
}

static void print_text_value(const struct perfring_trace_value *value)
{
	switch (value->kind) {
	case PERFRING_TRACE_MISSING:
		text_put("[missing]");
		break;
	case PERFRING_TRACE_TEXT:
		text_escaped((const char *)value->bytes.data, value->bytes.size, NULL);
		break;
	case PERFRING_TRACE_NUMBER:
		print_number(value, 0, false);
		break;
	case PERFRING_TRACE_NUMBERS:
		for (uint32_t i = 0; i < value->count; i++) {
			text_char(i ? ',' : '{');
			print_number(value, i, false);
		}
		text_char('}');
		break;
	case PERFRING_TRACE_BYTES:
		text_hex_bytes(value->bytes.data, value->bytes.size);
	}
}

static void print_json_value(const struct perfring_trace_value *value)
{
	switch (value->kind) {
	case PERFRING_TRACE_MISSING:
		json_string(NULL, NULL);
		break;
	case PERFRING_TRACE_TEXT:
		json_bounded_string(NULL, (const char *)value->bytes.data, value->bytes.size);
		break;
	case PERFRING_TRACE_NUMBER:
		print_number(value, 0, true);
		break;
	case PERFRING_TRACE_NUMBERS:
		json_open(NULL, '[');
		for (uint32_t i = 0; i < value->count; i++)
			print_number(value, i, true);
		json_close(']');
		break;
	case PERFRING_TRACE_BYTES:
		json_hex_bytes(NULL, value->bytes.data, value->bytes.size);
	}
}

void trace_print_fields(struct perfring_trace_walk walk)
{
	struct perfring_trace_value value;

	for (const char *gap = ""; perfring_trace_next(&walk, &value); gap = " ") {
		text_put(gap);
		text_name(value.field->name, 0);
		text_char('=');
		print_text_value(&value);
	}
}

void trace_print_fields_json(struct perfring_trace_walk walk)
{
	struct perfring_trace_value value;

	json_open("fields", '{');
	while (perfring_trace_next(&walk, &value)) {
		json_name_key(value.field->name);
		print_json_value(&value);
	}
	json_close('}');
}
