/* SPDX-License-Identifier: MIT */
/* Walks fields that need not be aligned, and turns them to this CPU's byte order where they lie. */
#ifndef PERFRING_READ_FIELDS_H
#define PERFRING_READ_FIELDS_H

#include <perfring/compiler.h>

/* A read past the end gives zero and is remembered, to be tested once. */
struct perfring_fields {
	uint8_t *next;
	size_t left;
	bool swap;
	bool overrun;
};

/* Returns NULL if they are not there. */
uint8_t *perfring_take_bytes(struct perfring_fields *fields, uint64_t size);

/* `size` is 2, 4 or 8. */
uint64_t perfring_take_number(struct perfring_fields *fields, size_t size);

static inline uint32_t perfring_take_u32(struct perfring_fields *fields)
{
	return (uint32_t)perfring_take_number(fields, 4);
}

static inline uint64_t perfring_take_u64(struct perfring_fields *fields)
{
	return perfring_take_number(fields, 8);
}

/* perf's string: a length, then text and padding. Gives "" for a bad one. */
const char *perfring_take_string(struct perfring_fields *fields);

/* Text up to a NUL. Gives "" if there is no NUL. */
const char *perfring_take_text(struct perfring_fields *fields);

/*
 * Takes all the fields of a layout, which has a character for each:
 *
 *	2 4 8	a number of that many bytes
 *	b	20 bytes and 4 more: a build id
 *	S	a string
 *	B	as many bytes as the last number says
 *	( )	as many of these as the last number says
 *	C	takes nothing, but stands for the number `cpus`
 *	W	likewise, for the words that hold as many bits as the last number says
 *	?	older writers end here
 *	*	8-byte numbers to the end
 *
 * Returns false if they are not all there.
 */
bool perfring_take_layout(struct perfring_fields *fields, const char *layout, uint32_t cpus);

/* A number that is left as it lies. */
uint64_t perfring_load(const void *data, size_t size, bool swap);

#endif
