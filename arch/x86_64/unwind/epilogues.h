/* SPDX-License-Identifier: MIT */
/* For both widths. A false match inside another instruction only ends a stack early. */
#ifndef PERFRING_ARCH_X86_EPILOGUES_H
#define PERFRING_ARCH_X86_EPILOGUES_H

#include "symbol/unwind/arch.h"

static const struct perfring_pattern perfring_x86_frame_closes[] = {
	{ 2, { 0x5d, 0xc3 }, { 0 } },			/* pop bp; ret */
	{ 2, { 0xc9, 0xc3 }, { 0 } },			/* leave; ret */
	{ 2, { 0x5d, 0xe9 }, { 0, 0x02 } },		/* pop bp; jmp */
	{ 2, { 0xc9, 0xe9 }, { 0, 0x02 } },		/* leave; jmp */
	{ 2, { 0x5d, 0xff }, { 0 } },			/* pop bp; jmp * */
	{ 5, { 0x5d, 0x8d, 0x61, 0xfc, 0xc3 }, { 0 } }, /* main's: pop bp; lea -4(cx),sp; ret */
	{ 5, { 0xc9, 0x8d, 0x61, 0xfc, 0xc3 }, { 0 } },
	{ 0 },
};

static const struct perfring_pattern perfring_x86_function_ends[] = {
	{ 2, { 0xc3, 0x90 }, { 0 } }, /* ret, and each kind of padding */
	{ 2, { 0xc3, 0x66 }, { 0 } },
	{ 2, { 0xc3, 0x8d }, { 0 } },
	{ 2, { 0xc3, 0xcc }, { 0 } },
	{ 3, { 0xc3, 0x0f, 0x1f }, { 0 } },
	{ 3, { 0xf3, 0x0f, 0x1e }, { 0 } }, /* endbr, which starts the next */
	{ 0 },
};

static const struct perfring_pattern perfring_x86_frame_pops[] = {
	{ 1, { 0x5d }, { 0 } },
	{ 1, { 0xc9 }, { 0 } },
	{ 1, { 0xc3 }, { 0 } },
	{ 0 },
};

/* Where the return address is on top of the stack. */
static const struct perfring_pattern perfring_x86_stub_jumps[] = {
	{ 2, { 0xff, 0x25 }, { 0 } },			/* jmp through a fixed slot */
	{ 1, { 0xc3 }, { 0 } },				/* ret */
	{ 4, { 0x8b, 0x04, 0x24, 0xc3 }, { 0, 0x38 } }, /* a thunk that gets the pc */
	{ 0 },
};

#endif
