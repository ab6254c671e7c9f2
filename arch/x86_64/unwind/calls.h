/* SPDX-License-Identifier: MIT */
/* Call instructions, for both widths. */
#ifndef PERFRING_ARCH_X86_CALLS_H
#define PERFRING_ARCH_X86_CALLS_H

#include "symbol/unwind/arch.h"
#include "symbol/unwind/bytes.h"

/* To an address; then through a register or memory, in each length that such an operand has. */
static const struct perfring_pattern perfring_x86_calls[] = {
	{ 5, { 0xe8 }, { 0, 0xff, 0xff, 0xff, 0xff } },
	{ 2, { 0xff, 0x10 }, { 0, 0xc7 } },
	{ 3, { 0xff, 0x10 }, { 0, 0x47, 0xff } },
	{ 4, { 0xff, 0x54 }, { 0, 0, 0xff, 0xff } },
	{ 6, { 0xff, 0x10 }, { 0, 0x87, 0xff, 0xff, 0xff, 0xff } },
	{ 7, { 0xff, 0x14 }, { 0, 0x80, 0xff, 0xff, 0xff, 0xff, 0xff } },
	{ 0 },
};

static inline uint64_t perfring_x86_call_target(const uint8_t *code, uint64_t address)
{
	return *code == 0xe8
		       ? address + 5 + perfring_extend_sign(perfring_little_endian(code + 1, 4), 32)
		       : 0;
}

#endif
