/* SPDX-License-Identifier: MIT */
#include "../x86_64/unwind/calls.h"
#include "../x86_64/unwind/epilogues.h"

#define NONE PERFRING_NO_COLUMN

static const struct perfring_frame_pointers frame_pointers = {
	/* push %ebp; mov %esp,%ebp */
	.opens = (const struct perfring_pattern[]){ { 3, { 0x55, 0x89, 0xe5 }, { 0 } }, { 0 } },
	.closes = perfring_x86_frame_closes,
	.ends = perfring_x86_function_ends,
	.may_close = perfring_x86_frame_pops,
	.column = 5,
	.alignment = 1,
	/* main() realigns its stack below its true return address, and pushes a copy. */
	.gives_sp = false,
};

static const struct perfring_pattern sets_sp[] = {
	{ 2, { 0x8b, 0x60 }, { 0, 0x03 } }, /* mov N(register),%esp */
	{ 2, { 0x89, 0xc4 }, { 0, 0x18 } }, /* mov register,%esp */
	{ 0 },
};

static const struct perfring_jumps jumps = {
	.exception_columns = 1 << 0 | 1 << 2, /* ax, dx */
	.other_columns = 1 << 1,	      /* cx */
	.context_columns = 1 << 0,
	.sets_sp = sets_sp,
	/* call *%gs:0x10 */
	.system_call = (const struct perfring_pattern[]){ { 7, { 0x65, 0xff, 0x15, 0x10 }, { 0 } },
							  { 0 } },
	.calls = perfring_x86_calls,
	.call_target = perfring_x86_call_target,
	.call_size = 5,
	.alignment = 1,
	.system_call_frame = 8, /* the return address and the caller's bx */
};

/* A sigcontext: four segments, di, si, bp, sp, bx, dx, cx, ax, the trap, its error, ip. */
static const uint8_t context[] = { NONE, NONE, NONE, NONE, 7, 6, 5, 4, 3, 2, 1, 0, NONE, NONE, 8 };

/* With SA_SIGINFO, the signal's number is followed by a pointer to the siginfo just behind it. */
static const struct perfring_signal_layout signal_layouts[] = {
	{ .mark_offset = 4,
	  .mark_is_from_sp = true,
	  .mark = 12,
	  .offset = 160,
	  .count = 15,
	  .columns = context },
	{ .offset = 4, .count = 15, .columns = context },
};

static const struct perfring_pattern trampolines[] = {
	{ 8, { 0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80 }, { 0 } }, /* pop %eax; sigreturn */
	{ 7, { 0xb8, 0xad, 0, 0, 0, 0xcd, 0x80 }, { 0 } },	 /* rt_sigreturn */
	{ 0 },
};

const struct perfring_unwind_arch perfring_x86_32_unwinding = {
	.word_size = 4,
	.sp = 4,
	.pc = 8,
	.link = PERFRING_NO_COLUMN,
	.perf_numbers = (const uint8_t[]){ 0, 2, 3, 1, 7, 6, 4, 5 },
	.trampolines = trampolines,
	.signal_layouts = signal_layouts,
	.signal_layout_count = PERFRING_ARRAY_SIZE(signal_layouts),
	.plt_push_offset = 9,
	.stub_jumps = perfring_x86_stub_jumps,
	.frame_pointers = &frame_pointers,
	.jumps = &jumps,
};
