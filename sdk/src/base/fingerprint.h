/* SPDX-License-Identifier: MIT */
/*
 * Tells builds of an ELF file apart where it has no build id, by hashes of what strip and sstrip
 * leave alone. Recordings hold fingerprints, so the way to make one can never change.
 */
#ifndef PERFRING_BASE_FINGERPRINT_H
#define PERFRING_BASE_FINGERPRINT_H

#include "base/elf_header.h"

/* Its parts, in 56 bits. */
#define PERFRING_FINGERPRINT_CODE 0x00000000ffffffULL	/* a debug file has none */
#define PERFRING_FINGERPRINT_NAMES 0x00000fff000000ULL	/* of the last functions in .symtab */
#define PERFRING_FINGERPRINT_COUNT 0x0003f000000000ULL	/* how many those are */
#define PERFRING_FINGERPRINT_LAYOUT 0xfffc0000000000ULL /* the segments' addresses and sizes */

/* Reads at most 64 KiB of each code segment, and 128 names. */
uint64_t perfring_fingerprint(const struct perfring_elf_header *elf);

/* Files that were stripped in different ways have different functions, or none. */
static inline bool perfring_fingerprints_agree(uint64_t one, uint64_t other, bool both_have_code)
{
	const uint64_t differences = one ^ other;

	return !(differences & PERFRING_FINGERPRINT_LAYOUT) &&
	       (!both_have_code || !(differences & PERFRING_FINGERPRINT_CODE)) &&
	       (differences & PERFRING_FINGERPRINT_COUNT ||
		!(differences & PERFRING_FINGERPRINT_NAMES));
}

#endif
