/* SPDX-License-Identifier: MIT */
#include "unwind/calls.h"
#include "unwind/epilogues.h"

static const struct perfring_frame_pointers frame_pointers = {
	/* push %rbp; mov %rsp,%rbp */
	.opens = (const struct perfring_pattern[]){ { 4, { 0x55, 0x48, 0x89, 0xe5 }, { 0 } },
						    { 0 } },
	.closes = perfring_x86_frame_closes,
	.ends = perfring_x86_function_ends,
	.may_close = perfring_x86_frame_pops,
	.column = 6,
	.alignment = 1,
	.gives_sp = true,
};

static const struct perfring_pattern sets_sp[] = {
	{ 3, { 0x48, 0x8b, 0x20 }, { 0x01, 0, 0x47 } }, /* mov N(register),%rsp */
	{ 3, { 0x48, 0x8b, 0xa0 }, { 0x01, 0, 0x07 } },
	{ 3, { 0x48, 0x89, 0xc4 }, { 0x04, 0, 0x38 } }, /* mov register,%rsp */
	{ 0 },
};

static const struct perfring_jumps jumps = {
	.exception_columns = 1 << 0 | 1 << 1, /* ax, dx */
	.other_columns = 1 << 2,	      /* cx */
	.context_columns = 1 << 1 | 1 << 5,   /* dx, di */
	.sets_sp = sets_sp,
	.system_call = (const struct perfring_pattern[]){ { 2, { 0x0f, 0x05 }, { 0 } }, { 0 } },
	.calls = perfring_x86_calls,
	.call_target = perfring_x86_call_target,
	.call_size = 5,
	.alignment = 1,
};

/* Within a ucontext: r8 to r15, di, si, bp, bx, dx, ax, cx, sp, ip. */
static const struct perfring_signal_layout signal_layout = {
	.offset = 40,
	.count = 17,
	.columns = (const uint8_t[]){ 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 },
};

const struct perfring_unwind_arch perfring_x86_64_unwinding = {
	.word_size = 8,
	.sp = 7,
	.pc = 16,
	.link = PERFRING_NO_COLUMN,
	.perf_numbers = (const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 },
	/* mov $15,%rax; syscall */
	.trampolines =
		(const struct perfring_pattern[]){
			{ 9, { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 }, { 0 } }, { 0 } },
	.signal_layouts = &signal_layout,
	.signal_layout_count = 1,
	.plt_push_offset = 9,
	.stub_jumps = perfring_x86_stub_jumps,
	.frame_pointers = &frame_pointers,
	.jumps = &jumps,
};
