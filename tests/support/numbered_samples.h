/* SPDX-License-Identifier: MIT */
/* A recording whose samples have the addresses 1, 2, 3 and so on, and stock perf to judge it. */
#ifndef TESTS_SUPPORT_NUMBERED_SAMPLES_H
#define TESTS_SUPPORT_NUMBERED_SAMPLES_H

#include <perfring/writer.h>

extern const struct perfring_recording numbered_recording;

/* Always the same bytes for a number, about 500 on average. They last until the next call. */
struct perfring_record numbered_sample(uint32_t number);

/* Opens a writer with this many slots, in guarded memory. For one writer at a time. */
int open_test_writer(struct perfring_writer *writer, struct perfring_sink *sink,
		     const struct perfring_recording *recording, size_t slots);

/* Opens, adds and flushes as long as that works, and closes. Returns the first error. */
int write_numbered_samples(struct perfring_sink *sink, uint32_t count, size_t slots);

/* Reads to the end. The bytes last as long as the test, and a NUL follows them. */
char *read_whole_file(const char *path, size_t *size);

/* What each stock perf prints for `perf ARGUMENTS -i FILE`; they must agree, and not warn. */
const char *stock_perf(const char *arguments, const void *file, size_t size);

void expect_perf_to_read_numbered_samples(const void *file, size_t size, uint32_t count);

#endif
