/* SPDX-License-Identifier: MIT */
/* The recording that a verb reads: a file, a directory, or "-" for standard input. */
#ifndef PERFRING_TOOL_INPUT_H
#define PERFRING_TOOL_INPUT_H

#include <perfring/reader.h>
#include <sys/stat.h>

#include "common/tool.h"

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

	struct progress {
		bool allowed, shown, opening;
		uint64_t read_ahead; /* bytes that opening read, such as the features */
		uint64_t next_ms;
	} progress;
};

/* The flags of every verb that reads. A verb's own long ones count from INPUT_FLAGS_END. */
enum {
	INPUT_PMCLOG_ADDRESS_SIZE = 256,
	INPUT_FLAGS_END
};
#define INPUT_SHORT_FLAGS "i:"
#define INPUT_LONG_FLAGS                                                                  \
	{ "input", required_argument, NULL, 'i' },                                        \
	{                                                                                 \
		"pmclog-address-size", required_argument, NULL, INPUT_PMCLOG_ADDRESS_SIZE \
	}
#define INPUT_HELP                                                                \
	"  -i, --input FILE            default: perf.data; - is standard input\n" \
	"      --pmclog-address-size 4|8\n"                                       \
	"                              bytes, for a pmcstat log that does not show its kernel's\n"

/* As next_flag(), but it takes those flags itself, and refuses words that are no flags. */
int input_next_flag(struct input *input, struct arguments *arguments, const char *short_flags,
		    const struct option *long_flags);

/*
 * Opens the reader, or says why not and exits. With `read_twice`, a second call starts over.
 * A long read shows its progress, if stderr is a terminal that the verb does not write to
 * meanwhile.
 */
void input_open(struct input *input);

/* Whether that file is the open input, or a part of it: no output may take its place. */
bool input_is_file(const struct input *input, const struct stat *file);

/* Flushes the results, says what was wrong with the recording, and returns the exit status. */
int input_close(struct input *input);

#endif
