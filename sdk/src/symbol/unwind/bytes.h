/* SPDX-License-Identifier: MIT */
/* Reads untrusted little-endian bytes. A read past the end gives zero, and is remembered. */
#ifndef PERFRING_UNWIND_BYTES_H
#define PERFRING_UNWIND_BYTES_H

#include <perfring/compiler.h>

/* A copy of part of an image, so that no change to its file can reach us. */
struct perfring_section_copy {
	const uint8_t *bytes;
	uint32_t size;
	uint64_t address; /* as linked */
};

struct perfring_range {
	uint64_t start, size;
};

struct perfring_bytes_left {
	const uint8_t *at, *end;
	bool damaged;
};

/* With a constant size it is one load, but only if even -Os inlines it. */
__attribute__((always_inline)) static inline uint64_t perfring_little_endian(const uint8_t *bytes,
									     unsigned int size)
{
	uint64_t value = 0;

	__builtin_memcpy(&value, bytes, size);
	return PERFRING_BIG_ENDIAN ? __builtin_bswap64(value) : value;
}

static inline bool perfring_skip(struct perfring_bytes_left *in, uint64_t size)
{
	in->damaged |= size > (size_t)(in->end - in->at);
	in->at = in->damaged ? in->end : in->at + size;
	return !in->damaged;
}

/* `size` is at most 8. */
static inline uint64_t perfring_take_unsigned(struct perfring_bytes_left *in, unsigned int size)
{
	return perfring_skip(in, size) ? perfring_little_endian(in->at - size, size) : 0;
}

static inline uint8_t perfring_take_byte(struct perfring_bytes_left *in)
{
	return perfring_skip(in, 1) ? in->at[-1] : 0;
}

static inline uint64_t perfring_extend_sign(uint64_t value, unsigned int bits)
{
	const uint64_t sign = 1ULL << (bits - 1);

	return ((value & (sign | (sign - 1))) ^ sign) - sign;
}

uint64_t perfring_take_leb128(struct perfring_bytes_left *in, bool is_signed);

static inline uint64_t perfring_take_uleb(struct perfring_bytes_left *in)
{
	return perfring_take_leb128(in, false);
}

/* In two's complement. */
static inline uint64_t perfring_take_sleb(struct perfring_bytes_left *in)
{
	return perfring_take_leb128(in, true);
}

#endif
