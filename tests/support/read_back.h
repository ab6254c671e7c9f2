/* SPDX-License-Identifier: MIT */
/* Reads a recording to its end, and keeps what the reader gave. */
#ifndef TESTS_SUPPORT_READ_BACK_H
#define TESTS_SUPPORT_READ_BACK_H

#include <perfring/reader.h>
#include <perfring/tally.h>

#include "support/file_examples.h"
#include "support/test.h"

extern struct read_back {
	/* These stay until the test changes them. */
	struct perfring_reader_options options;
	void *memory; /* NULL means plenty */
	size_t memory_size;

	struct perfring_reader reader; /* closed */
	int result;
	struct perfring_tally tally;
	uint64_t numbered;    /* samples whose address was their place, from 1 */
	uint64_t by_event[4]; /* samples of the first events */
	struct blob records;  /* all but ATTR and FEATURE, back to back */
	struct blob payloads;
} got;

/* These return got.result. */
int read_source(struct perfring_source *source);
int read_path(const char *path);
int read_bytes(const void *data, size_t size);
int read_built(void); /* after a file_finish() of its own */

/* The first record of that type in got.records. */
struct perfring_record got_record(uint32_t type);

/* Whether the diagnosis or a warning holds this text. */
bool was_told(const char *text);

#define expect_told(words)                                                         \
	ck_assert_msg(was_told(words), "not \"%s\", but \"%s\" and \"%s\"", words, \
		      got.reader.diagnosis.text, got.reader.warnings[0].text)

/* That many numbered samples and no others, from a complete recording with no warning. */
#define expect_clean(count)                                                              \
	ck_assert_msg(!got.result && got.reader.complete && !got.reader.warning_count && \
			      got.numbered == (count) && got.tally.samples == (count),   \
		      "%d samples; \"%s\"; \"%s\"", (int)got.tally.samples,              \
		      got.reader.diagnosis.text, got.reader.warnings[0].text)

/* Each test runs for each form, which is its `_i`. */
#define SUITE_FOR_EACH_FORM(name, ...) \
	suite_for_each_form(name, (const TTest *const[]){ __VA_ARGS__, NULL })
Suite *suite_for_each_form(const char *name, const TTest *const tests[]);

#endif
