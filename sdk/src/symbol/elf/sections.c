/* SPDX-License-Identifier: MIT */
/* Finds a section by its name, also where it is compressed or the file has lost their table. */
#include <string.h>

#include "file/read/fields.h"
#include "symbol/elf/elf.h"

bool perfring_elf_find_section(struct perfring_elf *elf, const char *name,
			       struct perfring_elf_section *section)
{
	if (!perfring_elf_has_sections(elf))
		return perfring_elf_dynamic_relocations(elf, name, section) ||
		       perfring_elf_find_stubs(elf, name, section);
	for (uint32_t i = 1; perfring_elf_section(elf, i, section); i++) {
		char found[32];

		if (section->type == SHT_NOBITS || !section->size)
			continue;
		perfring_elf_string(elf, &elf->section_names, section->name, found, sizeof(found));
		if (!strcmp(found, name))
			return true;
	}
	return false;
}

bool perfring_elf_find_debug_section(struct perfring_elf *elf, const char *name,
				     struct perfring_packed *packed)
{
	struct perfring_elf_section section;
	uint8_t header[sizeof(Elf64_Chdr)];
	size_t header_size = PERFRING_ELF_SIZE(elf, Chdr);
	char full_name[32];
	bool is_old_form;

	stpcpy(stpcpy(full_name, ".debug_"), name);
	is_old_form = !perfring_elf_find_section(elf, full_name, &section);
	stpcpy(stpcpy(full_name, ".zdebug_"), name);
	if (is_old_form && !perfring_elf_find_section(elf, full_name, &section))
		return false;
	*packed = (struct perfring_packed){ elf->source, section.offset, section.size,
					    PERFRING_NOT_PACKED, section.size };
	if (!is_old_form && !(section.flags & SHF_COMPRESSED))
		return true;

	/* The old form starts with "ZLIB" and a big-endian size. */
	if (is_old_form)
		header_size = 12;
	if (section.size < header_size ||
	    !perfring_elf_read(elf, section.offset, header, header_size))
		return false;
	const uint64_t type =
		is_old_form ? ELFCOMPRESS_ZLIB : PERFRING_ELF_FIELD(elf, header, Chdr, ch_type);

	packed->offset += header_size;
	packed->size -= header_size;
	packed->packing = type == ELFCOMPRESS_ZLIB   ? PERFRING_PACKED_ZLIB
			  : type == ELFCOMPRESS_ZSTD ? PERFRING_PACKED_ZSTD
						     : PERFRING_PACKED_OTHERWISE;
	packed->unpacked_size = is_old_form ? perfring_load(header + 4, 8, !PERFRING_BIG_ENDIAN)
					    : PERFRING_ELF_FIELD(elf, header, Chdr, ch_size);
	return packed->unpacked_size;
}

bool perfring_elf_debug_link(struct perfring_elf *elf, char *name, size_t size, uint32_t *crc)
{
	struct perfring_elf_section section;

	if (!perfring_elf_find_section(elf, ".gnu_debuglink", &section) || section.size < 8 ||
	    !perfring_elf_read(elf, section.offset + section.size - 4, crc, sizeof(*crc)))
		return false;
	*crc = (uint32_t)perfring_load(crc, sizeof(*crc), elf->swap);
	perfring_elf_string(elf, &section, 0, name, size);
	return name[0] && !strchr(name, '/');
}
