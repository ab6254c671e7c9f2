/* SPDX-License-Identifier: MIT */
/* The fields of tracepoints, by the formats in a recording's tracing data. */
#ifndef PERFRING_TOOL_SCRIPT_TRACE_H
#define PERFRING_TOOL_SCRIPT_TRACE_H

#include "script.h"

struct trace_field {
	const char *name;
	uint32_t offset, size;
	uint32_t count; /* of an array whose length is a number */
	bool is_signed, is_array, is_char, is_pointer;
	/* It holds where its value lies: from the data's start, or from the field's end. */
	bool is_located, is_relative;
};

struct trace_format {
	uint64_t id;
	const char *text;
	bool is_parsed;
	struct trace_field *fields; /* without those that all tracepoints have */
	uint32_t field_count;
	void *library_event; /* in the process that runs libtraceevent */
};

struct trace_formats {
	struct trace_format *all; /* by id */
	size_t count;
	const char *strings; /* the kernel's, by address: tracefs's printk_formats */
	bool is_read, is_big_endian;
	uint8_t long_size;
};

/* script_formats.c */
uint64_t trace_number(const struct trace_formats *formats, const void *bytes, size_t size);
/* NULL unless the event is a tracepoint that the recording describes. */
struct trace_format *trace_format_of(struct trace_formats *formats,
				     const struct perfring_recording *recording,
				     const struct perfring_event *event);

/* script_traceevent.c: the text that the format asks for, until the next call; or NULL. */
const char *trace_library_text(const struct trace_formats *formats,
			       const struct trace_format *format,
			       const struct perfring_sample *sample);

#endif
