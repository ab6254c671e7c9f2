/* SPDX-License-Identifier: MIT */
/* No frame pointers: the instruction that sets one up also takes the address of a local. */
#include "symbol/unwind/bytes.h"
#include "unwind/returns.h"

/* Behind the siginfo and the ucontext's head: pc, x1 to x31. */
static const struct perfring_signal_layout signal_layout = {
	.offset = 128 + 176,
	.count = 32,
	.columns =
		(const uint8_t[]){ 32, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
};

static const struct perfring_pattern calls[] = {
	{ 4, { 0xef }, { 0, 0xf0, 0xff, 0xff } }, /* jal ra */
	{ 4, { 0xe7 }, { 0, 0x80, 0xff, 0xff } }, /* jalr ra */
	{ 2, { 0x02, 0x90 }, { 0x80, 0x0f } },	  /* c.jalr */
	{ 0 },
};

/* The linker makes a jal of each call that is near enough. */
static uint64_t call_target(const uint8_t *code, uint64_t address)
{
	const uint64_t word = perfring_little_endian(code, 4);
	const uint64_t distance = (word >> 31) << 20 | (word & 0xff000) | (word >> 20 & 1) << 11 |
				  (word >> 21 & 0x3ff) << 1;

	return (word & 0xfff) == 0xef ? address + perfring_extend_sign(distance, 21) : 0;
}

static const struct perfring_jumps jumps = {
	.exception_columns = 0xf << 10, /* a0 to a3 */
	.other_columns = 1 << 14,
	.context_columns = 1 << 5, /* t0 */
	/* ld sp, N(register) */
	.sets_sp =
		(const struct perfring_pattern[]){ { 4, { 0x03, 0x31 }, { 0, 0x80, 0xff, 0xff } },
						   { 0 } },
	.system_call = (const struct perfring_pattern[]){ { 4, { 0x73 }, { 0 } }, { 0 } },
	.calls = calls,
	.call_target = call_target,
	.call_size = 4,
	.alignment = 2,
};

static const struct perfring_pattern context_loads[] = {
	{ 4, { 0x03, 0x31, 0x05 }, { 0, 0, 0xf0, 0xff } }, /* ld sp, N(a0) */
	{ 0 },
};

static const struct perfring_pattern returns[] = {
	{ 2, { 0x82, 0x80 }, { 0 } },
	{ 4, { 0x67, 0x80 }, { 0 } },
	{ 0 },
};

const struct perfring_unwind_arch perfring_riscv64_unwinding = {
	.word_size = 8,
	.sp = RISCV_SP,
	.pc = RISCV_PC,
	.link = RISCV_RA,
	/* li a7, 139; ecall */
	.trampolines =
		(const struct perfring_pattern[]){
			{ 8, { 0x93, 0x08, 0xb0, 0x08, 0x73, 0, 0, 0 }, { 0 } }, { 0 } },
	.signal_layouts = &signal_layout,
	.signal_layout_count = 1,
	.context_loads = context_loads,
	.returns = returns,
	.jumps = &jumps,
	.own_rule = perfring_riscv64_return_rule,
};
