/* SPDX-License-Identifier: MIT */
/*
 * An image as the Arm unwinder sees it. All in this folder but arm_unwind.c is freestanding: it
 * reads only what this describes, and each search has a bound.
 */
#ifndef PERFRING_ARCH_ARM_CODE_H
#define PERFRING_ARCH_ARM_CODE_H

#include "symbol/unwind/bytes.h"

struct arm_code {
	/* The code that is at hand, and its address. */
	const uint8_t *bytes;
	uint32_t start, size;
	/* Puts other code there, with this address and the 3 bytes behind it if it can. Or NULL. */
	void (*bring)(struct arm_code *code, uint32_t address);

	struct perfring_section_copy exidx, extab;
	struct arm_frame_cache *frames; /* or NULL */
};

__attribute__((always_inline)) static inline bool arm_has_at_hand(const struct arm_code *code,
								  uint32_t address, uint32_t size)
{
	return address - code->start < code->size && code->size - (address - code->start) >= size;
}

bool perfring_arm_bring(struct arm_code *code, uint32_t address, uint32_t size);

/* `size` is 2 or 4. */
__attribute__((always_inline)) static inline bool arm_fetch(struct arm_code *code, uint32_t address,
							    unsigned int size, uint32_t *value)
{
	if (!arm_has_at_hand(code, address, size) && !perfring_arm_bring(code, address, size))
		return false;
	*value = (uint32_t)perfring_little_endian(code->bytes + (address - code->start), size);
	return true;
}

/* These give 0 for what cannot be read. */
uint32_t perfring_arm_half_at(struct arm_code *code, uint32_t address);
uint32_t perfring_arm_word_at(struct arm_code *code, uint32_t address);

__attribute__((always_inline)) static inline uint32_t arm_bits(uint32_t code, unsigned int low,
							       unsigned int count)
{
	return code >> low & ((1U << count) - 1);
}

/* Of a wide b or a bl, whose first half is the high one here. */
static inline uint32_t thumb_long_distance(uint32_t code)
{
	const uint32_t sign = arm_bits(code, 26, 1);

	return (uint32_t)perfring_extend_sign(
		sign << 24 | (uint32_t)(arm_bits(code, 13, 1) == sign) << 23 |
			(uint32_t)(arm_bits(code, 11, 1) == sign) << 22 |
			arm_bits(code, 16, 10) << 12 | arm_bits(code, 0, 11) << 1,
		25);
}

/* Whether two addresses could be in one function. */
static inline bool arm_is_near(uint32_t address, uint32_t other)
{
	return address - other + (1U << 18) < 1U << 19;
}

/* Whether a Thumb instruction may start here, and it is not the second half of one. */
bool perfring_thumb_starts_instruction(struct arm_code *code, uint32_t address);
/* Whether Thumb code loads the word that has this address, which is then no instruction. */
bool perfring_thumb_is_constant(struct arm_code *code, uint32_t address);

/* `word` starts at the instruction. */
static inline bool arm_pushes_lr(uint32_t word, bool is_thumb)
{
	if (is_thumb)
		return (word & 0xff00) == 0xb500 || (word & 0xe000ffff) == 0x4000e92d ||
		       word == 0xed04f84d || (word & 0x0f00ffff) == 0x0e00e96d;
	return (word & 0xffffc000) == 0xe92d4000 || word == 0xe52de004;
}

/* The next push of lr in that direction, -1 or 1; or 0. Addresses have the Thumb bit. */
uint32_t perfring_arm_find_push(struct arm_code *code, uint32_t from, int direction,
				uint32_t reach);

/* Where a bl of either set at this address leads, with the Thumb bit; or 0 if there is none. */
uint32_t perfring_arm_bl_target(struct arm_code *code, uint32_t address);
/* Whether a call comes just before this return address, which has the Thumb bit. */
bool perfring_arm_follows_call(struct arm_code *code, uint32_t address);

#endif
