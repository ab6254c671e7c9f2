/* SPDX-License-Identifier: MIT */
#include "symbol/unwind/bytes.h"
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

static const struct perfring_pattern calls[] = {
	{ 4, { 0, 0, 0, 0x94 }, { 0xff, 0xff, 0xff, 0x03 } }, /* bl */
	{ 4, { 0, 0, 0x3f, 0xd6 }, { 0xff, 0x0f, 0, 0x01 } }, /* blr, signed or not */
	{ 0 },
};

static uint64_t call_target(const uint8_t *code, uint64_t address)
{
	const uint64_t word = perfring_little_endian(code, 4);

	return word >> 26 == 0x25 ? address + 4 * perfring_extend_sign(word & 0x3ffffff, 26) : 0;
}

static const struct perfring_jumps jumps = {
	.exception_columns = 0xf, /* x0 to x3 */
	.other_columns = 1 << 4,
	.context_columns = 1 << 0,
	/* mov sp, register */
	.sets_sp = (const struct perfring_pattern[]){ { 4, { 0x1f, 0, 0, 0x91 }, { 0xe0, 0x03 } },
						      { 0 } },
	.system_call =
		(const struct perfring_pattern[]){ { 4, { 0x01, 0, 0, 0xd4 }, { 0 } }, { 0 } },
	.calls = calls,
	.call_target = call_target,
	.call_size = 4,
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
	.jumps = &jumps,
	.own_rule = perfring_arm64_leaf_rule,
};
