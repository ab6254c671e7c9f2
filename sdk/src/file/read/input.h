/* SPDX-License-Identifier: MIT */
/* A window that moves forward over a source. */
#ifndef PERFRING_READ_INPUT_H
#define PERFRING_READ_INPUT_H

#include <perfring/record.h>
#include <perfring/source.h>

#include "base/arena.h"

/* The most that one call may ask for: any record, and a look behind it. */
#define PERFRING_INPUT_SIZE (2 * PERFRING_RECORD_MAX)

struct perfring_input {
	struct perfring_source *source;
	uint64_t offset; /* in the source, of the next byte */
	uint8_t *buffer;
	uint32_t start, end;
	bool jumped; /* out of the buffer, and nothing has been read since */
	int error;   /* of the source */
};

bool perfring_input_init(struct perfring_input *input, struct perfring_source *source,
			 uint64_t offset, struct perfring_arena *arena);

uint32_t perfring_input_refill(struct perfring_input *input, uint32_t size);

/*
 * Returns the bytes at hand, which are fewer than `size` only at the end or after an error.
 * They last until the next call that needs more than are at hand.
 */
static inline uint32_t perfring_input_need(struct perfring_input *input, uint32_t size)
{
	return input->end - input->start >= size ? input->end - input->start
						 : perfring_input_refill(input, size);
}

static inline uint8_t *perfring_input_data(const struct perfring_input *input)
{
	return input->buffer + input->start;
}

/* Steps over bytes that are at hand. */
static inline void perfring_input_advance(struct perfring_input *input, uint32_t size)
{
	input->start += size;
	input->offset += size;
}

/* Copies any number of bytes, or with NULL skips them. Returns whether there were that many. */
bool perfring_input_take(struct perfring_input *input, void *copy, uint64_t size);

/* Only for a source that can seek. */
void perfring_input_seek(struct perfring_input *input, uint64_t offset);

#endif
