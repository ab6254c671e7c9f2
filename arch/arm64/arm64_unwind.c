/* SPDX-License-Identifier: MIT */
#include "unwind/leaf.h"

static const struct perfring_pattern closes[] = {
	{ 4, { 0xfd, 0x7b, 0x40, 0xa8 }, { 0, 0x80, 0xbf, 0x01 } }, /* ldp x29, x30, [sp...] */
	{ 0 },
};

static const struct perfring_pattern ends[] = {
	{ 4, { 0xc0, 0x03, 0x5f, 0xd6 }, { 0 } }, /* ret */
	{ 0 },
};

static const struct perfring_frame_pointers frame_pointers = {
	/* add x29, sp, #N */
	.opens =
		(const struct perfring_pattern[]){
			{ 4, { 0xfd, 0x03, 0x00, 0x91 }, { 0, 0xfc, 0x3f } }, { 0 } },
	.closes = closes,
	.ends = ends,
	.may_close = closes,
	.column = ARM64_FP,
	.alignment = 4,
};

/* Behind the siginfo, the ucontext's head and the fault's address: x0 to x30, sp, pc. */
static const struct perfring_signal_layout signal_layout = { .offset = 128 + 176 + 8, .count = 33 };

const struct perfring_unwind_arch perfring_arm64_unwinding = {
	.word_size = 8,
	.sp = ARM64_SP,
	.pc = ARM64_PC,
	.link = ARM64_LR,
	.address_widths = (const uint8_t[]){ 52, 48, 47, 42, 39, 36, 0 },
	/* mov x8, #139; svc #0 */
	.trampolines =
		(const struct perfring_pattern[]){
			{ 8, { 0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4 }, { 0 } }, { 0 } },
	.signal_layouts = &signal_layout,
	.signal_layout_count = 1,
	.frame_pointers = &frame_pointers,
	.own_rule = perfring_arm64_leaf_rule,
};
