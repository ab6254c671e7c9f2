/* SPDX-License-Identifier: MIT */
/* The stubs that call into other libraries have no symbols. Each has a GOT slot, in order. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "file/read/fields.h"
#include "symbol/elf/elf.h"

#define STUBS_MAX (1U << 20)
#define STUB_SIZE_MAX 32U
#define GOT_STUBS_MAX 512U

struct plt {
	struct perfring_elf *elf;
	struct perfring_elf_section relocations, symbols, names;
	size_t relocation_size;
	uint64_t count, stub_count, first_slot;
};

struct relocation {
	uint64_t slot, symbol, type, addend;
};

static bool read_relocation(const struct plt *plt, uint64_t index, struct relocation *relocation)
{
	struct perfring_elf *elf = plt->elf;
	uint8_t bytes[sizeof(Elf64_Rela)] = { 0 };

	if (index >= plt->count ||
	    !perfring_elf_read(elf, plt->relocations.offset + index * plt->relocation_size, bytes,
			       plt->relocation_size))
		return false;
	relocation->slot = PERFRING_ELF_FIELD(elf, bytes, Rela, r_offset);
	relocation->symbol = PERFRING_ELF_FIELD(elf, bytes, Rela, r_info) >> (elf->wide ? 32 : 8);
	relocation->type =
		PERFRING_ELF_FIELD(elf, bytes, Rela, r_info) & (elf->wide ? UINT32_MAX : 0xff);
	relocation->addend = PERFRING_ELF_FIELD(elf, bytes, Rela, r_addend);
	return true;
}

/* As binutils names it. A stub with no symbol calls a function that is chosen at load time. */
static void name_stub(const struct plt *plt, const struct relocation *relocation, char *name,
		      size_t size)
{
	struct perfring_elf *elf = plt->elf;
	const size_t symbol_size = PERFRING_ELF_SIZE(elf, Sym);
	uint8_t bytes[sizeof(Elf64_Sym)];

	name[0] = '\0';
	if (relocation->symbol && relocation->symbol < plt->symbols.size / symbol_size &&
	    perfring_elf_read(elf, plt->symbols.offset + relocation->symbol * symbol_size, bytes,
			      symbol_size))
		perfring_elf_string(elf, &plt->names, PERFRING_ELF_FIELD(elf, bytes, Sym, st_name),
				    name, size - strlen("@plt"));
	if (!name[0])
		(void)snprintf(name, size, "*ABS*+0x%" PRIx64, relocation->addend);
	stpcpy(name + strlen(name), "@plt");
}

static bool has_stub(const struct plt *plt, const struct relocation *relocation)
{
	/* These lie among the stubs' relocations. Older C libraries lack their names. */
	static const uint16_t tls_descriptors[][2] = {
		{ EM_386, 41 },	      { EM_X86_64, 36 }, { EM_ARM, 13 },
		{ EM_AARCH64, 1031 }, { EM_RISCV, 12 },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(tls_descriptors); i++)
		if (tls_descriptors[i][0] == plt->elf->machine)
			return relocation->type != tls_descriptors[i][1];
	return true;
}

static void add_stub(const struct plt *plt, const struct relocation *relocation, uint64_t address,
		     uint64_t size, struct perfring_table *table, struct perfring_pool *pool)
{
	char name[1024];

	name_stub(plt, relocation, name, sizeof(name));
	perfring_table_add(table, pool, address, size, false, PERFRING_RANK_GLOBAL, name,
			   strlen(name));
}

static void add_stubs(const struct plt *plt, const char *section_name, uint64_t header_size,
		      struct perfring_table *table, struct perfring_pool *pool)
{
	/* The code that resolves TLS descriptors lies behind the stubs. */
	const uint64_t tls_code = plt->stub_count < plt->count
					  ? perfring_elf_dynamic_value(plt->elf, DT_TLSDESC_PLT)
					  : 0;
	struct perfring_elf_section section;
	struct relocation relocation;
	uint64_t stub_size;

	if (!perfring_elf_find_section(plt->elf, section_name, &section))
		return;
	if (tls_code && tls_code - section.address < section.size)
		section.size = tls_code - section.address;
	/* Stubs that were found by their looks may run on into those of .iplt. */
	if (!section.index) {
		if (section.size < header_size + section.entry_size * plt->stub_count)
			return;
		section.size = header_size + section.entry_size * plt->stub_count;
	}
	/* Stubs of mixed sizes cannot be told apart by counting, and get no names. */
	stub_size = (section.size - header_size) / plt->stub_count;
	if (stub_size * plt->stub_count + header_size != section.size || stub_size % 4 ||
	    !stub_size || stub_size > STUB_SIZE_MAX)
		return;

	for (uint64_t i = 0; read_relocation(plt, i, &relocation); i++) {
		const uint64_t place =
			(relocation.slot - plt->first_slot) / (plt->elf->wide ? 8 : 4);

		if (has_stub(plt, &relocation) && place < plt->stub_count)
			add_stub(plt, &relocation,
				 section.address + header_size + place * stub_size, stub_size,
				 table, pool);
	}
}

/* The operand of an Arm add: 8 bits, rotated. */
static uint32_t arm_immediate(uint32_t instruction)
{
	const uint32_t value = instruction & 0xff, turn = instruction >> 7 & 30;

	return value >> turn | value << (-turn & 31);
}

/*
 * Arm's stubs differ in size, so they are read: "bx pc" for a Thumb caller, "add ip, pc", some
 * "add ip, ip", and "ldr pc, [ip]!". Code is little-endian in both byte orders.
 */
static void add_arm_stubs(const struct plt *plt, struct perfring_table *table,
			  struct perfring_pool *pool)
{
	struct perfring_elf_section section;
	struct relocation relocation;
	uint32_t start = 0, slot = 0, previous = 0, word;

	if (!perfring_elf_find_section(plt->elf, ".plt", &section))
		return;
	for (uint64_t at = 0;
	     at + 4 <= section.size && perfring_elf_read(plt->elf, section.offset + at, &word, 4);
	     at += 4, previous = word) {
		const uint32_t address = (uint32_t)(section.address + at);

		word = (uint32_t)perfring_load(&word, 4, PERFRING_BIG_ENDIAN);
		if (word >> 12 == 0xe28fc) {
			start = (previous & 0xffff) == 0x4778 ? address - 4 : address;
			slot = address + 8 + arm_immediate(word);
		} else if (word >> 12 == 0xe28cc) {
			slot += arm_immediate(word);
		} else if (word >> 12 == 0xe5bcf && address - start < STUB_SIZE_MAX) {
			slot += word & 0xfff;
			if (read_relocation(plt, (slot - plt->first_slot) / 4, &relocation) &&
			    relocation.slot == slot)
				add_stub(plt, &relocation, start, address + 4 - start, table, pool);
		}
	}
}

static bool open_relocations(struct plt *plt, const char *name)
{
	struct perfring_elf *elf = plt->elf;

	if (!perfring_elf_find_section(elf, name, &plt->relocations))
		return false;
	plt->relocation_size = plt->relocations.type == SHT_RELA ? PERFRING_ELF_SIZE(elf, Rela)
								 : PERFRING_ELF_SIZE(elf, Rel);
	plt->count = plt->relocations.size / plt->relocation_size;
	if (!plt->relocations.index)
		return perfring_elf_dynamic_symbols(elf, false, &plt->symbols, &plt->names);
	if (perfring_elf_section(elf, plt->relocations.link, &plt->symbols))
		perfring_elf_section(elf, plt->symbols.link, &plt->names);
	return true;
}

/* The slot of an x86 stub's jmp *slot(%rip), jmp *slot or jmp *slot(%ebx); or 0. */
static uint64_t slot_of(struct perfring_elf *elf, const uint8_t *code, size_t size,
			uint64_t address, uint64_t got)
{
	const uint8_t *jump = memchr(code, 0xff, size - 5);
	const uint64_t operand =
		jump ? (uint64_t)(int32_t)perfring_load(jump + 2, 4, elf->swap) : 0;

	if (jump && jump[1] == 0x25)
		return elf->machine == EM_386 ? (uint32_t)operand
					      : address + (uint64_t)(jump + 6 - code) + operand;
	return jump && jump[1] == 0xa3 ? got + operand : 0;
}

/* On x86, a function whose address is also taken has its stub here. */
static void add_got_stubs(struct perfring_elf *elf, struct perfring_table *table,
			  struct perfring_pool *pool)
{
	struct plt plt = { .elf = elf };
	struct perfring_elf_section section;
	struct relocation relocation;
	uint64_t slots[GOT_STUBS_MAX];
	uint32_t count = 0;
	uint8_t code[16];

	if (!perfring_elf_find_section(elf, ".plt.got", &section) ||
	    (section.entry_size != 8 && section.entry_size != 16) ||
	    !open_relocations(&plt, elf->machine == EM_386 ? ".rel.dyn" : ".rela.dyn"))
		return;
	const size_t size = (size_t)section.entry_size;
	const uint64_t got = perfring_elf_dynamic_value(elf, DT_PLTGOT);

	for (; count < GOT_STUBS_MAX && count < section.size / size &&
	       perfring_elf_read(elf, section.offset + count * size, code, size);
	     count++)
		slots[count] = slot_of(elf, code, size, section.address + count * size, got);
	/* GLOB_DAT has one number on both. */
	for (uint64_t i = 0; read_relocation(&plt, i, &relocation); i++) {
		for (uint32_t stub = 0; relocation.type == R_X86_64_GLOB_DAT && stub < count;
		     stub++) {
			if (slots[stub] && slots[stub] == relocation.slot) {
				add_stub(&plt, &relocation, section.address + stub * size, size,
					 table, pool);
				slots[stub] = 0;
			}
		}
	}
}

void perfring_elf_add_plt(struct perfring_elf *elf, struct perfring_table *table,
			  struct perfring_pool *pool)
{
	const uint8_t header_size =
		perfring_arch_table_of(perfring_arch_from_elf(elf->machine))->plt_header_size;
	struct plt plt = { .elf = elf, .first_slot = UINT64_MAX };
	struct relocation relocation;

	if (elf->machine == EM_X86_64 || elf->machine == EM_386)
		add_got_stubs(elf, table, pool);
	if (!header_size ||
	    (!open_relocations(&plt, ".rela.plt") && !open_relocations(&plt, ".rel.plt")) ||
	    plt.count > STUBS_MAX)
		return;
	for (uint64_t i = 0; read_relocation(&plt, i, &relocation); i++) {
		plt.stub_count += has_stub(&plt, &relocation);
		if (has_stub(&plt, &relocation) && relocation.slot < plt.first_slot)
			plt.first_slot = relocation.slot;
	}
	if (elf->machine == EM_ARM)
		add_arm_stubs(&plt, table, pool);
	if (!plt.stub_count || elf->machine == EM_ARM)
		return;

	/* A static program has no loader to call, and so no header. */
	add_stubs(&plt, ".plt", plt.symbols.type == SHT_DYNSYM ? header_size : 0, table, pool);
	add_stubs(&plt, ".plt.sec", 0, table, pool);
}
