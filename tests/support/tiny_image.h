/* SPDX-License-Identifier: MIT */
/* A small ELF file with the unwind tables that a test gives it, and samples of a task that maps it.
 */
#ifndef TESTS_SUPPORT_TINY_IMAGE_H
#define TESTS_SUPPORT_TINY_IMAGE_H

#include <assert.h>
#include <elf.h>
#include <perfring/unwinder.h>

#include "support/machine_feed.h"
#include "symbol/unwind/arch.h"
#include "symbol/unwind/calls.h"

#define TINY_PID 7U
#define TINY_STACK 0x7f000000U

/* Its sections lie this far apart, both in the file and as linked. */
#define TINY_ROOM 0x1000U
enum {
	TINY_CODE = 1,
	TINY_EXIDX,
	TINY_EXTAB,
	TINY_DEBUG_FRAME,
	TINY_EH_FRAME,
	TINY_NAMES
};
#define TINY_AT(section) ((uint32_t)(section)*TINY_ROOM)
#define TINY_SECTIONS_AT (TINY_AT(TINY_NAMES) + 128)

struct tiny_image {
	enum perfring_arch arch;
	uint32_t sizes[TINY_NAMES + 1];
	uint8_t bytes[TINY_SECTIONS_AT + (TINY_NAMES + 1) * sizeof(Elf64_Shdr)];
};

static inline uint8_t *tiny_put(uint8_t *to, uint64_t value, unsigned int size)
{
	for (; size--; value >>= 8)
		*to++ = (uint8_t)value;
	return to;
}

/* `widths` has a digit for each number's bytes, or a "w" for a word. */
#define TINY_PUT(image, to, widths, ...) \
	tiny_put_all(image, to, widths, (const uint64_t[]){ __VA_ARGS__ })
static inline uint8_t *tiny_put_all(const struct tiny_image *image, uint8_t *to, const char *widths,
				    const uint64_t *values)
{
	for (; *widths; widths++)
		to = tiny_put(to, *values++,
			      *widths == 'w' ? perfring_unwind_arch_of(image->arch)->word_size
					     : (unsigned int)(*widths - '0'));
	return to;
}

/*
 * Adds a CIE and an FDE for `size` bytes from `start` in the code. Offsets count in words down from
 * the CFA. A `signal` frame needs .eh_frame.
 */
static inline void tiny_add_cfi(struct tiny_image *image, int section, uint32_t start,
				uint32_t size, bool signal, const void *steps, size_t steps_size)
{
	const struct perfring_unwind_arch *arch = perfring_unwind_arch_of(image->arch);
	const bool is_debug = section == TINY_DEBUG_FRAME;
	const uint32_t offset = image->sizes[section];
	uint8_t *const cie = image->bytes + TINY_AT(section) + offset, *fde, *to;

	to = TINY_PUT(image, cie + 4, "41", is_debug ? UINT32_MAX : 0, 1);
	to = (uint8_t *)stpcpy((char *)to, is_debug ? "" : signal ? "zRS" : "zR") + 1;
	fde = TINY_PUT(image, to, is_debug ? "111" : "11111", 1, 128U - arch->word_size,
		       arch->link == PERFRING_NO_COLUMN ? arch->pc : arch->link, 1, 0);
	to = TINY_PUT(image, fde + 4, is_debug ? "4ww" : "4ww1",
		      is_debug ? offset : (uint64_t)(fde + 4 - cie), TINY_AT(TINY_CODE) + start,
		      size, 0);
	to = mempcpy(to, steps, steps_size);
	tiny_put(cie, (uint64_t)(fde - cie - 4), 4);
	tiny_put(fde, (uint64_t)(to - fde - 4), 4);
	image->sizes[section] += (uint32_t)(to - cie);
}

/* Writes the headers. The table of sections comes last, as in a real file. */
static inline void tiny_finish(struct tiny_image *image)
{
	static const char names[] =
		"\0.text\0.ARM.exidx\0.ARM.extab\0.debug_frame\0.eh_frame\0.shstrtab";
	const bool wide = perfring_unwind_arch_of(image->arch)->word_size == 8;
	const uint64_t segments[][3] = { { PT_LOAD, 0, TINY_AT(TINY_NAMES) },
					 { PT_ARM_EXIDX, TINY_AT(TINY_EXIDX),
					   image->sizes[TINY_EXIDX] } };
	uint8_t *to = mempcpy(image->bytes, ELFMAG, SELFMAG);
	uint64_t machine = 0, name = 0;

	while (perfring_arch_from_elf((uint32_t)machine) != image->arch)
		machine++;
	to = TINY_PUT(image, to, "1128224www4222222", wide ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB,
		      1, 0, ET_DYN, machine, 1, 0, wide ? 64 : 52, TINY_SECTIONS_AT, 0,
		      wide ? 64 : 52, wide ? 56 : 32, 2, wide ? 64 : 40, TINY_NAMES + 1,
		      TINY_NAMES);
	for (size_t i = 0; i < 2; i++) {
		const uint64_t at = segments[i][1], size = segments[i][2];

		to = TINY_PUT(image, to, wide ? "44" : "4", segments[i][0], PF_X);
		to = TINY_PUT(image, to, wide ? "wwwwww" : "wwwwwww", at, at, at, size, size, PF_X,
			      1);
	}
	image->sizes[TINY_CODE] = TINY_ROOM;
	image->sizes[TINY_NAMES] = sizeof(names);
	memcpy(image->bytes + TINY_AT(TINY_NAMES), names, sizeof(names));
	to = image->bytes + TINY_SECTIONS_AT;
	for (uint32_t i = 0; i <= TINY_NAMES; name += strlen(names + name) + 1, i++)
		to = TINY_PUT(image, to, "44wwww44ww", name, SHT_PROGBITS,
			      i == TINY_CODE ? SHF_EXECINSTR : 0, TINY_AT(i), TINY_AT(i),
			      image->sizes[i], 0, 0, 1, 0);
}

/* Starts a machine that takes each file from its recorded path. */
static inline int tiny_start(struct perfring_machine *machine, struct perfring_unwinder *unwinder,
			     enum perfring_arch arch, void *memory, size_t size)
{
	static const char *const roots[] = { "", NULL };
	const struct perfring_machine_options options = { .symfs = roots, .unwinder = unwinder };
	const int error = perfring_machine_init(machine, &options, memory, size);

	if (!error)
		perfring_machine_describe(
			machine, &(struct perfring_recording){ .arch = perfring_arch_name(arch) });
	return error;
}

static inline void tiny_map(struct perfring_machine *machine, uint64_t start, const char *path)
{
	feed_map(machine, TINY_PID,
		 (struct perfring_map){ start, start + TINY_AT(TINY_NAMES), 0, 0, 0 }, path);
}

/*
 * Unwinds and counts a sample whose other registers all hold `others`. Returns its user frames,
 * which last until the next.
 */
static inline struct perfring_callchain tiny_unwind(struct perfring_machine *machine,
						    enum perfring_arch arch, uint64_t ip,
						    uint64_t others, struct perfring_bytes stack)
{
	const struct perfring_register_table *table = perfring_arch_table_of(arch)->registers;
	const bool wide = perfring_unwind_arch_of(arch)->word_size == 8;
	const uint64_t whole = machine->unwinder->stacks[PERFRING_STACK_WHOLE];
	uint64_t values[33];
	bool is_cut;
	struct perfring_sample sample = { .pid = TINY_PID, .tid = TINY_PID, .stack = stack };

	assert(table);
	for (uint32_t i = 0; i < PERFRING_ARRAY_SIZE(values); i++)
		values[i] = i == table->ip ? ip : i == table->sp ? TINY_STACK : others;
	sample.user_regs.abi = wide ? PERFRING_ABI_64 : PERFRING_ABI_32;
	sample.user_regs.mask = (1ULL << (wide ? PERFRING_ARRAY_SIZE(values) : 16)) - 1;
	sample.user_regs.values = values;
	sample.machine = machine;
	machine->unwinder->calls->unwind(machine->unwinder, &sample, true);
	machine->unwinder->calls->count(machine->unwinder);
	is_cut = machine->unwinder->stacks[PERFRING_STACK_WHOLE] == whole;
	assert(perfring_callchain_has_cut_mark(sample.callchain) == is_cut);
	sample.callchain.words++;
	sample.callchain.count -= 1U + is_cut;
	return sample.callchain;
}

#endif
