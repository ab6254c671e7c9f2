/* SPDX-License-Identifier: MIT */
/* All that is read from an ELF file, into a pool that must get each byte back. */
#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbol/elf/elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t memory[(256 << 10) / 8];
	struct perfring_pool pool = perfring_pool_over(memory, sizeof(memory));
	struct perfring_segment segments[PERFRING_SEGMENTS_MAX];
	struct perfring_memory_source source;
	struct perfring_table table = { 0 };
	struct perfring_elf elf;
	struct perfring_packed packed;
	uint8_t *unpacked;
	uint64_t address;
	uint32_t crc;
	char link[64];

	perfring_memory_source_init(&source, data, size);
	if (!perfring_elf_open(&elf, &source.source))
		return 0;
	assert(elf.build_id.size <= PERFRING_BUILD_ID_MAX);
	perfring_elf_segments(&elf, segments);
	perfring_elf_is_cut_short(&elf);
	if (perfring_elf_debug_link(&elf, link, sizeof(link), &crc))
		touch_string(link);
	if (perfring_elf_find_debug_section(&elf, "frame", &packed) &&
	    !perfring_unpack(&packed, &pool, &unpacked))
		perfring_pool_give(&pool, unpacked);
	perfring_elf_add_plt(&elf, &table, &pool);
	perfring_elf_add_symbols(&elf, SHT_SYMTAB, &table, &pool, "main", &address);
	perfring_elf_add_symbols(&elf, SHT_DYNSYM, &table, &pool, NULL, NULL);
	if (PERFRING_CONFIG_MINI_DEBUG_INFO)
		perfring_elf_add_debugdata(&elf, &table, &pool);

	for (uint32_t i = 0; i < table.count; i++) {
		const uint64_t wanted = table.symbols[i].address + i % 3;
		const struct perfring_symbol *symbol = perfring_table_find(&table, wanted);

		assert(!symbol || wanted - symbol->address < symbol->size);
		touch_string(symbol ? perfring_symbol_name(&table, symbol) : NULL);
	}
	perfring_table_free(&table, &pool);
	assert(perfring_pool_take(&pool, sizeof(memory) - PERFRING_POOL_OVERHEAD));
	return 0;
}
