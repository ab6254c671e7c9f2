/* SPDX-License-Identifier: MIT */
/* .gnu_debugdata is a small ELF file, compressed with xz, with the symbols that .dynsym lacks. */
#include <lzma.h>

#include "symbol/elf.h"

/* Symbols compress about five times. */
#define FIRST_RATIO 8U
#define SIZE_MAX_UNPACKED (256U << 20)

static void *take(void *pool, size_t count, size_t size)
{
	return perfring_pool_take(pool, count * size);
}

static void give(void *pool, void *room)
{
	perfring_pool_give(pool, room);
}

/* Returns it in the pool, or NULL. */
static uint8_t *unpack(const uint8_t *packed, size_t packed_size, struct perfring_pool *pool,
		       size_t *size)
{
	const lzma_allocator allocator = { take, give, pool };
	lzma_ret result = LZMA_BUF_ERROR;

	for (uint64_t room = (uint64_t)packed_size * FIRST_RATIO;
	     result == LZMA_BUF_ERROR && room <= SIZE_MAX_UNPACKED; room *= 4) {
		uint8_t *unpacked = perfring_pool_take(pool, (size_t)room);
		uint64_t memory_limit = SIZE_MAX_UNPACKED;
		size_t taken = 0;

		if (!unpacked)
			break;
		*size = 0;
		result = lzma_stream_buffer_decode(&memory_limit, 0, &allocator, packed, &taken,
						   packed_size, unpacked, size, (size_t)room);
		if (result == LZMA_OK)
			return unpacked;
		perfring_pool_give(pool, unpacked);
	}
	return NULL;
}

bool perfring_elf_add_debugdata(struct perfring_elf *elf, struct perfring_table *table,
				struct perfring_pool *pool)
{
	struct perfring_elf_section section;
	struct perfring_memory_source source;
	struct perfring_elf inner;
	uint8_t *packed, *unpacked = NULL;
	size_t size = 0;
	bool added;

	if (!perfring_elf_find_section(elf, ".gnu_debugdata", &section) ||
	    section.size > SIZE_MAX_UNPACKED)
		return false;
	packed = perfring_pool_take(pool, (size_t)section.size);
	if (packed && perfring_elf_read(elf, section.offset, packed, (size_t)section.size))
		unpacked = unpack(packed, (size_t)section.size, pool, &size);
	perfring_pool_give(pool, packed);

	perfring_memory_source_init(&source, unpacked, size);
	added = unpacked && perfring_elf_open(&inner, &source.source) &&
		perfring_elf_add_symbols(&inner, SHT_SYMTAB, table, pool, NULL, NULL);
	perfring_pool_give(pool, unpacked);
	return added;
}
