/* SPDX-License-Identifier: MIT */
/* The recording that a verb reads: a file, a directory, or "-" for standard input. */
#ifndef PERFRING_TOOL_INPUT_H
#define PERFRING_TOOL_INPUT_H

#include <perfring/reader.h>

/* Bytes in which records wait for their turn. */
#define INPUT_ORDER_SIZE (16UL << 20)

struct input {
	/* The verb sets these, and zeroes the rest. */
	const char *path; /* NULL for perf.data */
	struct perfring_reader_options options;
	bool read_twice; /* a pipe is then copied to a temporary file */

	struct perfring_reader reader;

	/* A pipe's first bytes, which were read to find its form, then the descriptor. */
	struct perfring_source stream;
	uint8_t start[PERFRING_SNIFF_SIZE];
	uint32_t start_size;
	struct perfring_fd_source file;
	bool is_directory;
	void *memory;
	size_t memory_size;
};

/* Opens the reader, or says why not and exits. With `read_twice`, a second call starts over. */
void input_open(struct input *input);

/* Says what was wrong with the recording, if anything, and returns the exit status. */
int input_close(struct input *input);

#endif
