/* SPDX-License-Identifier: MIT */
/*
 * Finds the stubs of a file that has lost its section table. Until it is bound, a slot of the GOT
 * points into .plt. From there the stubs reach as far as the code looks like one.
 */
#include <string.h>

#include "file/read/fields.h"
#include "symbol/elf/elf.h"

#define ANY 0x100
#define END 0x200
#define ARM_STUB_SIZE_MAX 32U

/* Bytes of code, in the order of the file. */
typedef const uint16_t pattern[];

static bool has_code(struct perfring_elf *elf, const struct perfring_elf_section *part, uint64_t at,
		     pattern code)
{
	uint64_t byte;

	for (; *code != END; code++)
		if (!perfring_elf_word(elf, part, at++, 1, &byte) ||
		    (*code != ANY && *code != byte))
			return false;
	return true;
}

/* Ends the part behind its run of stubs, which starts at `at`. */
static bool take_run(struct perfring_elf *elf, struct perfring_elf_section *part, uint64_t at,
		     uint64_t size,
		     bool (*is_stub)(struct perfring_elf *elf,
				     const struct perfring_elf_section *part, uint64_t at))
{
	const uint64_t start = at;

	while (at + size <= part->size && is_stub(elf, part, at))
		at += size;
	part->size = at;
	part->entry_size = size;
	return at > start;
}

static bool has_endbr(struct perfring_elf *elf, const struct perfring_elf_section *part,
		      uint64_t at)
{
	return has_code(elf, part, at, (pattern){ 0xf3, 0x0f, 0x1e, END });
}

/* jmp *slot, or endbr; then the push of its number */
static bool is_lazy_x86(struct perfring_elf *elf, const struct perfring_elf_section *part,
			uint64_t at)
{
	return has_code(elf, part, at, (pattern){ 0xff, ANY, ANY, ANY, ANY, ANY, 0x68, END }) ||
	       (has_endbr(elf, part, at) && has_code(elf, part, at + 4, (pattern){ 0x68, END }));
}

/* jmp *slot, with endbr and bnd or not; then a nop that fills the stub */
static bool is_bound_x86(struct perfring_elf *elf, const struct perfring_elf_section *part,
			 uint64_t at)
{
	if (!has_endbr(elf, part, at))
		return has_code(elf, part, at,
				(pattern){ 0xff, ANY, ANY, ANY, ANY, ANY, 0x66, 0x90, END });
	return has_code(elf, part, at + 4,
			(pattern){ 0xff, ANY, ANY, ANY, ANY, ANY, 0x66, 0x0f, 0x1f, 0x44, END }) ||
	       has_code(elf, part, at + 4,
			(pattern){ 0xf2, 0xff, ANY, ANY, ANY, ANY, ANY, 0x0f, 0x1f, 0x44, END });
}

/* br x17, after an adrp, an ldr and an add, and maybe a bti or autia1716 or both */
static bool is_arm64(struct perfring_elf *elf, const struct perfring_elf_section *part, uint64_t at)
{
	for (uint64_t word = 12; word < part->entry_size; word += 4)
		if (has_code(elf, part, at + word, (pattern){ 0x20, 0x02, 0x1f, 0xd6, END }))
			return true;
	return false;
}

/* jalr t1, t3, after an auipc and a load */
static bool is_riscv(struct perfring_elf *elf, const struct perfring_elf_section *part, uint64_t at)
{
	return has_code(elf, part, at + 8, (pattern){ 0x67, 0x03, 0x0e, 0x00, END });
}

/* larl %r1, slot; lg %r1, 0(%r1); br %r1 */
static bool is_s390(struct perfring_elf *elf, const struct perfring_elf_section *part, uint64_t at)
{
	return has_code(elf, part, at,
			(pattern){ 0xc0, 0x10, ANY, ANY, ANY, ANY, 0xe3, 0x10, END });
}

/* They differ in size, and each ends in ldr pc, [ip, #N]! */
static bool take_arm_run(struct perfring_elf *elf, struct perfring_elf_section *plt, uint64_t at)
{
	uint64_t end = at;

	for (; at < end + ARM_STUB_SIZE_MAX; at += 4)
		if (has_code(elf, plt, at, (pattern){ ANY, ANY, 0xbc, 0xe5, END }))
			end = at + 4;
	plt->size = end;
	return true;
}

/* Where the header would be, by the first slot that the loader binds lazily. */
static bool find_header(struct perfring_elf *elf, uint64_t header_size,
			struct perfring_elf_section *plt)
{
	const size_t size = PERFRING_ELF_SIZE(elf, Addr);
	const uint64_t first_slot = perfring_elf_dynamic_value(elf, DT_PLTGOT) + 3 * size;
	struct perfring_elf_section relocations, got;
	uint64_t slot, target;

	if (!(perfring_elf_dynamic_relocations(elf, ".rela.plt", &relocations) ||
	      perfring_elf_dynamic_relocations(elf, ".rel.plt", &relocations)) ||
	    !perfring_elf_word(elf, &relocations, 0, size, &slot) ||
	    !perfring_elf_rest_of_segment(elf, slot, &got) ||
	    !perfring_elf_word(elf, &got, 0, size, &target))
		return false;
	/* On these, it points into its own stub, which is as large as the header. */
	if (elf->machine == EM_386 || elf->machine == EM_X86_64)
		target = target / 16 * 16 - header_size * ((slot - first_slot) / size + 1);
	else if (elf->machine == EM_S390)
		target -= 14 + header_size;
	return perfring_elf_rest_of_segment(elf, target, plt);
}

static bool find_plt(struct perfring_elf *elf, struct perfring_elf_section *plt)
{
	const uint64_t header =
		perfring_arch_table_of(perfring_arch_from_elf(elf->machine))->plt_header_size;

	if (!header || !find_header(elf, header, plt))
		return false;
	switch (elf->machine) {
	case EM_386:
	case EM_X86_64:
		return has_code(elf, plt, 0, (pattern){ 0xff, END }) && !is_lazy_x86(elf, plt, 0) &&
		       take_run(elf, plt, header, 16, is_lazy_x86);
	case EM_ARM:
		return has_code(elf, plt, 0, (pattern){ 0x04, 0xe0, 0x2d, 0xe5, END }) &&
		       take_arm_run(elf, plt, header);
	case EM_AARCH64:
		/* A long stub has its branch later, or nops behind it. */
		plt->entry_size = 16;
		if (!is_arm64(elf, plt, header) ||
		    has_code(elf, plt, header + 16, (pattern){ 0x1f, 0x20, 0x03, 0xd5, END }))
			plt->entry_size = 24;
		return take_run(elf, plt, header, plt->entry_size, is_arm64);
	case EM_RISCV:
		return take_run(elf, plt, header, 16, is_riscv);
	default:
		return elf->machine == EM_S390 && take_run(elf, plt, header, 32, is_s390);
	}
}

/* x86's .plt.got lies behind .plt. With endbr, .plt.sec comes last and has a stub for each lazy
 * one. */
static bool find_bound_stubs(struct perfring_elf *elf, bool second,
			     struct perfring_elf_section *stubs)
{
	struct perfring_elf_section plt;

	if ((elf->machine != EM_386 && elf->machine != EM_X86_64) || !find_plt(elf, &plt))
		return false;
	const bool is_split = has_endbr(elf, &plt, 16);
	const uint64_t second_size = is_split ? plt.size - 16 : 0;
	uint64_t start = plt.address + plt.size;

	if (start == perfring_elf_dynamic_value(elf, DT_TLSDESC_PLT))
		start += 16;
	if (!perfring_elf_rest_of_segment(elf, start, stubs) ||
	    !take_run(elf, stubs, 0, is_split ? 16 : 8, is_bound_x86) || stubs->size < second_size)
		return false;
	stubs->size -= second_size;
	if (second) {
		stubs->address += stubs->size;
		stubs->offset += stubs->size;
		stubs->size = second_size;
	}
	return stubs->size;
}

bool perfring_elf_find_stubs(struct perfring_elf *elf, const char *name,
			     struct perfring_elf_section *stubs)
{
	const bool second = !strcmp(name, ".plt.sec");

	if (second || !strcmp(name, ".plt.got"))
		return find_bound_stubs(elf, second, stubs);
	return !strcmp(name, ".plt") && find_plt(elf, stubs);
}
