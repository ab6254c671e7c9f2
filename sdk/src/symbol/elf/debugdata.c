/* SPDX-License-Identifier: MIT */
/* .gnu_debugdata is a small ELF file, compressed with xz, with the symbols that .dynsym lacks. */
#include "symbol/elf/elf.h"

bool perfring_elf_add_debugdata(struct perfring_elf *elf, struct perfring_table *table,
				struct perfring_pool *pool)
{
	struct perfring_elf_section section;
	struct perfring_memory_source source;
	struct perfring_packed packed;
	struct perfring_elf inner;
	uint8_t *unpacked;
	bool added;

	if (!perfring_elf_find_section(elf, ".gnu_debugdata", &section))
		return false;
	packed = (struct perfring_packed){ elf->source, section.offset, section.size,
					   PERFRING_PACKED_XZ, 0 };
	if (perfring_unpack(&packed, pool, &unpacked))
		return false;
	perfring_memory_source_init(&source, unpacked, (size_t)packed.unpacked_size);
	added = perfring_elf_open(&inner, &source.source) &&
		perfring_elf_add_symbols(&inner, SHT_SYMTAB, table, pool, NULL, NULL);
	perfring_pool_give(pool, unpacked);
	return added;
}
