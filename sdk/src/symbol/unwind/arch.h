/* SPDX-License-Identifier: MIT */
/* What each arch's NAME_unwind.c fills in. Only little-endian code is unwound. */
#ifndef PERFRING_UNWIND_ARCH_H
#define PERFRING_UNWIND_ARCH_H

#include "symbol/unwind/bytes.h"
#include "symbol/unwind/rule.h"

#define PERFRING_NO_COLUMN 0xffU

/* Bytes of code. A list ends with one of size 0. */
struct perfring_pattern {
	uint8_t size;
	uint8_t bytes[9];
	uint8_t ignored[7]; /* bits of the first bytes */
};

/* Where the kernel keeps an interrupted frame's registers, from the trampoline's stack pointer. */
struct perfring_signal_layout {
	/* Unless it is the arch's last, it applies only if this word of the stack is `mark`. */
	uint16_t mark_offset;
	bool mark_is_from_sp;
	uint32_t mark;

	uint16_t offset;
	uint8_t count;
	const uint8_t *columns; /* of each word; NULL for the columns in order */
};

/* The signs, in its code, that a function with no tables has its frame record linked in. */
struct perfring_frame_pointers {
	const struct perfring_pattern *opens, *closes;
	const struct perfring_pattern *ends; /* a function, or a way through one, with no record */
	const struct perfring_pattern *may_close; /* within the 8 bytes before an interrupted pc */
	uint8_t column, alignment;
	bool gives_sp; /* the caller's stack starts right behind the record */
};

/* The signs of code that goes on in another frame without returning to it; see jumps.c. */
struct perfring_jumps {
	/* A bit a column. Only code that lands exceptions saves the first set without the other. */
	uint64_t exception_columns, other_columns;
	uint64_t context_columns; /* in which the C library holds a jmp_buf or ucontext_t */
	const struct perfring_pattern *sets_sp; /* from memory or another register */
	const struct perfring_pattern *system_call, *calls;
	/* Of a direct call of `call_size` bytes; 0 for any other code. */
	uint64_t (*call_target)(const uint8_t *code, uint64_t address);
	uint8_t call_size, alignment;
	uint8_t system_call_frame; /* the fewest bytes that a frame has at a system call */
};

struct perfring_site;

struct perfring_unwind_arch {
	uint8_t word_size;
	uint8_t sp, pc; /* columns */
	uint8_t link;	/* the column that a call writes, or PERFRING_NO_COLUMN if it pushes */
	const uint8_t *perf_numbers; /* of the columns below `pc`; NULL if they are the same */
	uint8_t mode_bits;	     /* of a return address, that are no part of it */
	/* The widths that an address may have below a signature, widest first, then 0; or NULL. */
	const uint8_t *address_widths;

	const struct perfring_pattern *trampolines;
	const struct perfring_signal_layout *signal_layouts;
	uint8_t signal_layout_count;

	uint8_t plt_push_offset; /* from here on, a lazy stub of 16 bytes has pushed; or 0 */
	/* For longjmp() and its like without CFI: their telltale load, and returns; or NULL. */
	const struct perfring_pattern *context_loads, *returns;
	const struct perfring_pattern *stub_jumps; /* where no section tells of stubs; or NULL */
	const struct perfring_frame_pointers *frame_pointers; /* or NULL */
	const struct perfring_jumps *jumps; /* NULL where the C library has no CFI */

	/* For an arch's own unwind tables: their segment, what else they need, what they cover. */
	uint32_t own_segment_type;
	struct perfring_range (*own_extra)(const struct perfring_section_copy *index);
	uint64_t (*own_coverage)(const struct perfring_section_copy *index);
	/* From those tables, or from the code; or NULL. */
	bool (*own_rule)(struct perfring_site *site, struct perfring_rule *rule);
	uint32_t own_cache_size; /* zeroed bytes of each image's, for own_rule */
	/* Where own_rule needs no tables: the return address of a call in the range, or 0. */
	uint64_t (*find_call)(struct perfring_site *site, struct perfring_range range);
};

extern const struct perfring_unwind_arch perfring_x86_32_unwinding, perfring_x86_64_unwinding,
	perfring_arm_unwinding, perfring_arm64_unwinding, perfring_riscv64_unwinding;

/* NULL if the build cannot unwind it. */
const struct perfring_unwind_arch *perfring_unwind_arch_of(enum perfring_arch arch);

#endif
