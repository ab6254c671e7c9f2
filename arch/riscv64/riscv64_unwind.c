/* SPDX-License-Identifier: MIT */
/* No frame pointers: the instruction that sets one up also takes the address of a local. */
#include "unwind/returns.h"

/* Behind the siginfo and the ucontext's head: pc, x1 to x31. */
static const struct perfring_signal_layout signal_layout = {
	.offset = 128 + 176,
	.count = 32,
	.columns =
		(const uint8_t[]){ 32, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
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
	.own_rule = perfring_riscv64_return_rule,
};
