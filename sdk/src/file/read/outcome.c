/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/diagnose.h"
#include "file/read/reading.h"

void perfring_warn(struct perfring_reading *reading, const char *format, ...)
{
	struct perfring_reader *reader = reading->reader;
	struct perfring_diagnosis warning = { 0 };
	va_list arguments;

	if (reader->warning_count == PERFRING_WARNINGS_MAX)
		return;
	va_start(arguments, format);
	perfring_describe(&warning, 0, format, arguments);
	va_end(arguments);
	for (uint32_t i = 0; i < reader->warning_count; i++)
		if (!strcmp(reader->warnings[i].text, warning.text))
			return;
	reader->warnings[reader->warning_count++] = warning;
}

int perfring_ends_early(struct perfring_reading *reading, uint64_t offset)
{
	struct perfring_reader *reader = reading->reader;

	if (!reader->complete)
		return 0;
	/* This one matters most, so it takes the last place if there is no other. */
	if (reader->warning_count == PERFRING_WARNINGS_MAX)
		reader->warning_count--;
	perfring_warn(reading,
		      "the recording ends early, at offset %" PRIu64
		      ": it was cut short, or its recorder did not finish",
		      offset);
	reader->complete = false;
	return 0;
}

int perfring_damaged(struct perfring_reading *reading, uint64_t offset, const char *cause)
{
	return perfring_fail(
		&reading->reader->diagnosis, -EBADMSG,
		"damaged at offset %" PRIu64 " (0x%" PRIx64 "): %s%s", offset, offset, cause,
		reading->came_over_line
			? "; the serial line lost bytes there, or carried other output, or the board restarted"
			: "");
}

int perfring_out_of_memory(struct perfring_reading *reading)
{
	return perfring_fail(&reading->reader->diagnosis, -ENOMEM,
			     "the reader's memory is too small for this recording");
}

int perfring_input_ended(struct perfring_reading *reading, const struct perfring_input *input)
{
	if (input->error)
		return perfring_fail_errno(&reading->reader->diagnosis, input->error,
					   "cannot read at offset %" PRIu64, input->offset);
	return perfring_ends_early(reading, input->offset);
}

/* In ASCII or UTF-8, where a continuation follows a lead or another of its kind. */
static bool is_text(uint8_t before, uint8_t byte)
{
	const bool is_continuation = byte >= 0x80 && byte < 0xc0;

	if (before >= 0xc0 || is_continuation)
		return before >= 0x80 && is_continuation;
	return (byte >= ' ' && byte < 0x7f) || (byte >= '\t' && byte <= '\r') || byte == '\033' ||
	       (byte >= 0xc2 && byte <= 0xf4);
}

int perfring_no_record(struct perfring_reading *reading, struct perfring_input *input,
		       const char *cause)
{
	const uint64_t offset = input->offset;
	bool zeros = true, text = true;
	uint8_t before = 0;

	for (uint32_t size; (zeros || text) && (size = perfring_input_need(input, 1));) {
		for (uint32_t i = 0; i < size; i++) {
			zeros = zeros && !perfring_input_data(input)[i];
			text = text && is_text(before, perfring_input_data(input)[i]);
			before = perfring_input_data(input)[i];
		}
		perfring_input_advance(input, size);
	}
	if (input->error)
		return perfring_input_ended(reading, input);
	if (zeros)
		return perfring_ends_early(reading, offset);
	if (!text)
		return perfring_damaged(reading, offset, cause);
	perfring_warn(reading,
		      "%" PRIu64
		      " bytes of text follow the last record, such as a recorder's messages",
		      input->offset - offset);
	return 0;
}
