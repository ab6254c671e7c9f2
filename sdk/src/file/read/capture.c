/* SPDX-License-Identifier: MIT */
/* What a serial line does to the pipe form: text before it, and bytes changed by a terminal. */
#include <inttypes.h>
#include <perfring/internal/line_test.h>
#include <string.h>

#include "base/diagnose.h"
#include "file/read/reading.h"

const uint8_t *perfring_reader_find_pipe_form(const uint8_t *bytes, size_t size)
{
	static const char little[PERFRING_SNIFF_SIZE] = "PERFILE2\x10",
			  big[PERFRING_SNIFF_SIZE + 1] = "2ELIFREP\0\0\0\0\0\0\0\x10";
	const uint8_t *found = memmem(bytes, size, little, PERFRING_SNIFF_SIZE);

	return found ? found : memmem(bytes, size, big, PERFRING_SNIFF_SIZE);
}

bool perfring_skip_to_pipe_form(struct perfring_reading *reading)
{
	struct perfring_input *input = &reading->input;
	uint32_t size;

	while (input->offset <= PERFRING_LEAD_MAX &&
	       (size = perfring_input_need(input, PERFRING_SNIFF_SIZE)) >= PERFRING_SNIFF_SIZE) {
		const uint8_t *const bytes = perfring_input_data(input);
		const uint8_t *const found = perfring_reader_find_pipe_form(bytes, size);

		perfring_input_advance(input, found ? (uint32_t)(found - bytes)
						    : size - (PERFRING_SNIFF_SIZE - 1));
		if (found && input->offset <= PERFRING_LEAD_MAX) {
			perfring_warn(reading,
				      "%" PRIu64
				      " bytes come before the recording, such as boot messages",
				      input->offset);
			return true;
		}
	}
	return false;
}

int perfring_check_line(struct perfring_reading *reading)
{
	const struct perfring_line_test *sent = perfring_line_test_record();
	const size_t text = offsetof(struct perfring_line_test, arch);
	const size_t ends = offsetof(struct perfring_line_test, line_ends);
	const size_t controls = offsetof(struct perfring_line_test, controls);
	const uint8_t *got;
	bool keeps_ends;

	if (perfring_input_need(&reading->input, sizeof(*sent)) < sizeof(*sent))
		return 0;
	got = perfring_input_data(&reading->input);
	reading->came_over_line = !memcmp(got + text, (const uint8_t *)sent + text, ends - text);
	keeps_ends = !memcmp(got + ends, sent->line_ends, sizeof(sent->line_ends));
	if (!reading->came_over_line ||
	    (keeps_ends && !memcmp(got + controls, sent->controls, sizeof(sent->controls))))
		return 0;
	return perfring_fail(
		&reading->reader->diagnosis, -EBADMSG,
		"%s on the way here: capture it again in binary, as after 'stty raw -echo'",
		keeps_ends ? "its control characters or eighth bits were changed"
			   : "its line ends (CR, LF) were translated");
}
