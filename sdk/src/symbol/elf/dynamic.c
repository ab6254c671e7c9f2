/* SPDX-License-Identifier: MIT */
/* The dynamic segment, and the sections that it tells of in a file that has lost their table. */
#include <string.h>

#include "file/read/fields.h"
#include "symbol/elf/elf.h"

#define DYNAMIC_TAGS_MAX 1024U

uint64_t perfring_elf_dynamic_value(struct perfring_elf *elf, uint64_t tag)
{
	const size_t size = PERFRING_ELF_SIZE(elf, Dyn);
	struct perfring_elf_section dynamic;
	uint8_t bytes[sizeof(Elf64_Dyn)];

	if (!perfring_elf_find_segment(elf, PT_DYNAMIC, &dynamic))
		return 0;
	for (uint64_t i = 0; i < DYNAMIC_TAGS_MAX && i < dynamic.size / size &&
			     perfring_elf_read(elf, dynamic.offset + i * size, bytes, size) &&
			     PERFRING_ELF_FIELD(elf, bytes, Dyn, d_tag) != DT_NULL;
	     i++)
		if (PERFRING_ELF_FIELD(elf, bytes, Dyn, d_tag) == tag)
			return PERFRING_ELF_FIELD(elf, bytes, Dyn, d_un);
	return 0;
}

bool perfring_elf_word(struct perfring_elf *elf, const struct perfring_elf_section *part,
		       uint64_t at, size_t size, uint64_t *word)
{
	uint8_t bytes[sizeof(*word)];

	if (at > part->size || size > part->size - at ||
	    !perfring_elf_read(elf, part->offset + at, bytes, size))
		return false;
	*word = perfring_load(bytes, size, elf->swap);
	return true;
}

static bool find_from_tag(struct perfring_elf *elf, uint64_t tag, struct perfring_elf_section *part)
{
	const uint64_t address = perfring_elf_dynamic_value(elf, tag);

	return address && perfring_elf_rest_of_segment(elf, address, part);
}

static bool find_table(struct perfring_elf *elf, uint64_t tag, uint64_t size, uint32_t type,
		       struct perfring_elf_section *table)
{
	if (!size || !find_from_tag(elf, tag, table) || size > table->size ||
	    table->offset > elf->source->size || size > elf->source->size - table->offset)
		return false;
	table->size = size;
	table->type = type;
	return true;
}

/* The last symbol ends the chain that starts highest. The low bit of its hash says so. */
static uint64_t count_by_gnu_hash(struct perfring_elf *elf, const struct perfring_elf_section *hash)
{
	uint64_t bucket_count, first, filter_words, last = 0, word;

	if (!perfring_elf_word(elf, hash, 0, 4, &bucket_count) ||
	    !perfring_elf_word(elf, hash, 4, 4, &first) ||
	    !perfring_elf_word(elf, hash, 8, 4, &filter_words))
		return 0;
	const uint64_t buckets = 16 + filter_words * PERFRING_ELF_SIZE(elf, Addr);
	const uint64_t chains = buckets + 4 * bucket_count;

	for (uint64_t at = buckets; at < chains; at += 4) {
		if (!perfring_elf_word(elf, hash, at, 4, &word))
			return 0;
		last = word > last ? word : last;
	}
	for (; last >= first && perfring_elf_word(elf, hash, chains + 4 * (last - first), 4, &word);
	     last++)
		if (word & 1)
			return last + 1;
	return 0;
}

/* Only the hash tables say how many there are. */
static uint64_t count_symbols(struct perfring_elf *elf)
{
	const size_t size =
		elf->wide && (elf->machine == EM_S390 || elf->machine == EM_ALPHA) ? 8 : 4;
	struct perfring_elf_section hash;
	uint64_t count;

	if (find_from_tag(elf, DT_HASH, &hash) && perfring_elf_word(elf, &hash, size, size, &count))
		return (uint32_t)count;
	return find_from_tag(elf, DT_GNU_HASH, &hash) ? count_by_gnu_hash(elf, &hash) : 0;
}

bool perfring_elf_dynamic_symbols(struct perfring_elf *elf, bool counted,
				  struct perfring_elf_section *symbols,
				  struct perfring_elf_section *names)
{
	if (!find_table(elf, DT_STRTAB, perfring_elf_dynamic_value(elf, DT_STRSZ), SHT_STRTAB,
			names))
		return false;
	if (counted)
		return find_table(elf, DT_SYMTAB, count_symbols(elf) * PERFRING_ELF_SIZE(elf, Sym),
				  SHT_DYNSYM, symbols);
	if (!find_from_tag(elf, DT_SYMTAB, symbols))
		return false;
	symbols->type = SHT_DYNSYM;
	return true;
}

bool perfring_elf_dynamic_relocations(struct perfring_elf *elf, const char *name,
				      struct perfring_elf_section *relocations)
{
	static const struct {
		char name[10];
		uint8_t form, start, size;
	} tables[] = {
		{ ".rela.plt", DT_RELA, DT_JMPREL, DT_PLTRELSZ },
		{ ".rel.plt", DT_REL, DT_JMPREL, DT_PLTRELSZ },
		{ ".rela.dyn", DT_RELA, DT_RELA, DT_RELASZ },
		{ ".rel.dyn", DT_REL, DT_REL, DT_RELSZ },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(tables); i++)
		if (!strcmp(name, tables[i].name) &&
		    (tables[i].start != DT_JMPREL ||
		     perfring_elf_dynamic_value(elf, DT_PLTREL) == tables[i].form))
			return find_table(elf, tables[i].start,
					  perfring_elf_dynamic_value(elf, tables[i].size),
					  tables[i].form == DT_RELA ? SHT_RELA : SHT_REL,
					  relocations);
	return false;
}
