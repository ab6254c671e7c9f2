/* SPDX-License-Identifier: MIT */
/* The stubs that call into other libraries have no symbols. Each has a slot in the GOT, in order.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "file/read/fields.h"
#include "symbol/elf.h"

#define STUBS_MAX (1U << 20)

struct plt {
	struct perfring_elf *elf;
	struct perfring_elf_section relocations, symbols, names;
	size_t relocation_size;
	uint64_t count, first_slot;
};

struct relocation {
	uint64_t slot, symbol, addend;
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

static void add_stubs(const struct plt *plt, const char *section_name, uint64_t header_size,
		      struct perfring_table *table, struct perfring_pool *pool)
{
	struct perfring_elf_section section;
	struct relocation relocation;
	uint64_t stub_size;

	if (!perfring_elf_find_section(plt->elf, section_name, &section) ||
	    section.size <= header_size)
		return;
	/* Stubs of mixed sizes cannot be told apart by counting. No name is better than a wrong
	 * one. */
	stub_size = (section.size - header_size) / plt->count;
	if (stub_size * plt->count != section.size - header_size || stub_size % 4)
		return;

	for (uint64_t i = 0; read_relocation(plt, i, &relocation); i++) {
		const uint64_t place =
			(relocation.slot - plt->first_slot) / (plt->elf->wide ? 8 : 4);
		char name[1024];

		if (place >= plt->count)
			continue;
		name_stub(plt, &relocation, name, sizeof(name));
		perfring_table_add(table, pool, section.address + header_size + place * stub_size,
				   stub_size, false, PERFRING_RANK_GLOBAL, name, strlen(name));
	}
}

void perfring_elf_add_plt(struct perfring_elf *elf, struct perfring_table *table,
			  struct perfring_pool *pool)
{
	const uint8_t header_size =
		perfring_arch_table_of(perfring_arch_from_elf(elf->machine))->plt_header_size;
	struct plt plt = { .elf = elf, .first_slot = UINT64_MAX };
	struct relocation relocation;

	if (!header_size || (!perfring_elf_find_section(elf, ".rela.plt", &plt.relocations) &&
			     !perfring_elf_find_section(elf, ".rel.plt", &plt.relocations)))
		return;
	plt.relocation_size = plt.relocations.type == SHT_RELA ? PERFRING_ELF_SIZE(elf, Rela)
							       : PERFRING_ELF_SIZE(elf, Rel);
	plt.count = plt.relocations.size / plt.relocation_size;
	if (!plt.count || plt.count > STUBS_MAX)
		return;
	if (perfring_elf_section(elf, plt.relocations.link, &plt.symbols))
		perfring_elf_section(elf, plt.symbols.link, &plt.names);
	for (uint64_t i = 0; read_relocation(&plt, i, &relocation); i++)
		if (relocation.slot < plt.first_slot)
			plt.first_slot = relocation.slot;

	/* A static program has no loader to call, and so no header. */
	add_stubs(&plt, ".plt", plt.symbols.type == SHT_DYNSYM ? header_size : 0, table, pool);
	add_stubs(&plt, ".plt.sec", 0, table, pool);
}
