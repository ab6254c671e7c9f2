/* SPDX-License-Identifier: MIT */
/* A tracepoint's fields as a marker's data, and the schema by which a viewer shows them. */
#include <inttypes.h>

#include "export/firefox/state.h"

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The format has its own meanings for some keys. */
static void put_key(struct perfring_output *out, const char *name)
{
	static const char *const taken[] = { "type", "cause", "innerWindowID" };

	perfring_json_text(out, name, strlen(name));
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(taken); i++)
		if (!strcmp(name, taken[i]))
			perfring_put(out, "_");
}

static void put_number(struct perfring_output *out, const struct perfring_trace_value *value,
		       uint32_t index)
{
	const uint64_t number = perfring_trace_number(value, index);

	if (value->field->is_pointer)
		perfring_put_format(out, "\"0x%" PRIx64 "\"", number);
	else
		perfring_json_exact(out, number, value->field->is_signed);
}

static void put_value(struct perfring_output *out, const struct perfring_trace_value *value)
{
	switch (value->kind) {
	case PERFRING_TRACE_MISSING:
		perfring_put(out, "null");
		break;
	case PERFRING_TRACE_TEXT:
		perfring_put(out, "\"");
		perfring_json_text(out, (const char *)value->bytes.data, value->bytes.size);
		perfring_put(out, "\"");
		break;
	case PERFRING_TRACE_NUMBER:
		put_number(out, value, 0);
		break;
	case PERFRING_TRACE_NUMBERS:
		perfring_put(out, "[");
		for (uint32_t i = 0; i < value->count; i++) {
			perfring_put(out, i ? "," : "");
			put_number(out, value, i);
		}
		perfring_put(out, "]");
		break;
	case PERFRING_TRACE_BYTES:
		perfring_put(out, "\"");
		for (uint32_t i = 0; i < value->bytes.size; i++)
			perfring_put_format(out, "%02x", value->bytes.data[i]);
		perfring_put(out, "\"");
	}
}

void perfring_firefox_put_fields(struct perfring_output *out, struct perfring_trace_walk walk)
{
	struct perfring_trace_value value;

	while (perfring_trace_next(&walk, &value)) {
		perfring_put(out, ",\"");
		put_key(out, value.field->name);
		perfring_put(out, "\":");
		put_value(out, &value);
	}
}

void perfring_firefox_put_schema(struct perfring_output *out, const char *event,
				 const struct perfring_trace_format *format)
{
	const uint32_t count = format->field_count;

	perfring_put(out, "{\"name\":");
	perfring_json_string(out, event);
	perfring_put(out, ",\"display\":[\"marker-chart\",\"marker-table\"],\"tableLabel\":\"");
	for (uint32_t i = 0; i < count; i++) {
		const char *name = format->fields[i].name;

		/* A label is a template, in which other characters have meanings. */
		if (name[strspn(name, IDENTIFIER)])
			continue;
		perfring_put(out, name);
		perfring_put(out, "={marker.data.");
		put_key(out, name);
		perfring_put(out, i + 1 < count ? "} " : "}");
	}
	perfring_put(out, "\"");
	perfring_for_each_cell(out, "fields", i, count) {
		perfring_put(out, "{\"format\":\"string\",\"key\":\"");
		put_key(out, format->fields[i].name);
		perfring_put(out, "\",\"label\":");
		perfring_json_string(out, format->fields[i].name);
		perfring_put(out, "}");
	}
	perfring_put(out, "}");
}
