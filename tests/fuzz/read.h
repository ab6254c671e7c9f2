/* SPDX-License-Identifier: MIT */
#ifndef TESTS_FUZZ_READ_H
#define TESTS_FUZZ_READ_H

#include <perfring/reader.h>

/* Reads to the end, touches all that is handed out, and checks what the reader promises. */
struct outcome {
	int result;
	bool complete;
	uint64_t records;
} read_all(struct perfring_source *source, struct perfring_reader_options options);

/* Reads it in the file's order, and again from a stream in time order. The two must agree. */
void read_both_ways(const uint8_t *data, size_t size, struct perfring_reader_options options);

#endif
