/* SPDX-License-Identifier: MIT */
#include "symbol/elf/elf.h"

#include <string.h>

#include "file/read/fields.h"

/* A linked file has a few dozen of each; a module with a section for each function, thousands. */
#define SECTIONS_MAX 65280U
#define NOTES_MAX 64

bool perfring_elf_read(struct perfring_elf *elf, uint64_t offset, void *copy, size_t size)
{
	const uint64_t left = elf->source->size - offset;

	if (offset > elf->source->size || size > left)
		return false;
	if (size > sizeof(elf->window))
		return perfring_read_fully(elf->source, offset, copy, size);
	if (offset < elf->window_offset || offset + size > elf->window_offset + elf->window_size) {
		elf->window_offset = offset;
		elf->window_size =
			left < sizeof(elf->window) ? (uint32_t)left : sizeof(elf->window);
		if (!perfring_read_fully(elf->source, offset, elf->window, elf->window_size)) {
			elf->window_size = 0;
			return false;
		}
	}
	memcpy(copy, elf->window + (offset - elf->window_offset), size);
	return true;
}

bool perfring_elf_section(struct perfring_elf *elf, uint32_t index,
			  struct perfring_elf_section *section)
{
	const size_t size = PERFRING_ELF_SIZE(elf, Shdr);
	uint8_t bytes[sizeof(Elf64_Shdr)];

	if (index >= elf->section_count ||
	    !perfring_elf_read(elf, elf->sections_offset + (uint64_t)index * size, bytes, size))
		return false;
	*section = (struct perfring_elf_section){
		.index = index,
		.name = (uint32_t)PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_name),
		.type = (uint32_t)PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_type),
		.link = (uint32_t)PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_link),
		.flags = PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_flags),
		.address = PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_addr),
		.offset = PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_offset),
		.size = PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_size),
		.alignment = PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_addralign),
		.entry_size = PERFRING_ELF_FIELD(elf, bytes, Shdr, sh_entsize),
	};
	/* So that its size can be trusted for as long as it takes to read. */
	if (section->type != SHT_NOBITS && (section->offset > elf->source->size ||
					    section->size > elf->source->size - section->offset))
		section->size = 0;
	return true;
}

void perfring_elf_string(struct perfring_elf *elf, const struct perfring_elf_section *table,
			 uint64_t offset, char *text, size_t size)
{
	size_t length = 0;

	if (table->type != SHT_NOBITS && offset < table->size)
		length =
			table->size - offset < size - 1 ? (size_t)(table->size - offset) : size - 1;
	text[perfring_elf_read(elf, table->offset + offset, text, length) ? length : 0] = '\0';
}

static bool read_segment(struct perfring_elf *elf, uint32_t index,
			 uint8_t bytes[sizeof(Elf64_Phdr)])
{
	const size_t size = PERFRING_ELF_SIZE(elf, Phdr);

	return index < elf->segment_count &&
	       perfring_elf_read(elf, elf->segments_offset + (uint64_t)index * size, bytes, size);
}

bool perfring_elf_segments(struct perfring_elf *elf,
			   struct perfring_segment segments[PERFRING_SEGMENTS_MAX])
{
	struct perfring_elf_section section;
	uint8_t bytes[sizeof(Elf64_Phdr)];
	uint32_t count = 0;

	memset(segments, 0, PERFRING_SEGMENTS_MAX * sizeof(*segments));
	for (uint32_t i = 0; count < PERFRING_SEGMENTS_MAX && read_segment(elf, i, bytes); i++)
		if (PERFRING_ELF_FIELD(elf, bytes, Phdr, p_type) == PT_LOAD &&
		    PERFRING_ELF_FIELD(elf, bytes, Phdr, p_flags) & PF_X)
			segments[count++] = (struct perfring_segment){
				.offset = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_offset),
				.size = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_memsz),
				.address = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_vaddr),
				.alignment = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_align),
			};
	for (uint32_t i = 1; perfring_elf_section(elf, i, &section); i++)
		if (section.flags & SHF_EXECINSTR)
			return section.type != SHT_NOBITS;
	return true;
}

static bool next_segment(struct perfring_elf *elf, uint32_t type, uint32_t *index,
			 struct perfring_elf_section *part)
{
	uint8_t bytes[sizeof(Elf64_Phdr)];

	while (read_segment(elf, (*index)++, bytes)) {
		*part = (struct perfring_elf_section){
			.address = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_vaddr),
			.offset = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_offset),
			.size = PERFRING_ELF_FIELD(elf, bytes, Phdr, p_filesz),
		};
		if (PERFRING_ELF_FIELD(elf, bytes, Phdr, p_type) == type)
			return true;
	}
	return false;
}

bool perfring_elf_find_segment(struct perfring_elf *elf, uint32_t type,
			       struct perfring_elf_section *part)
{
	return next_segment(elf, type, &(uint32_t){ 0 }, part);
}

bool perfring_elf_rest_of_segment(struct perfring_elf *elf, uint64_t address,
				  struct perfring_elf_section *part)
{
	for (uint32_t index = 0; next_segment(elf, PT_LOAD, &index, part);) {
		const uint64_t skipped = address - part->address;

		if (skipped < part->size) {
			part->address = address;
			part->offset += skipped;
			part->size -= skipped;
			return true;
		}
	}
	return false;
}

void perfring_elf_find_build_id(struct perfring_elf *elf, uint64_t offset, uint64_t size)
{
	uint8_t note[sizeof(Elf32_Nhdr) + 4];

	for (uint64_t at = 0, count = 0; count < NOTES_MAX && at + sizeof(note) < size &&
					 perfring_elf_read(elf, offset + at, note, sizeof(note));
	     count++) {
		const uint64_t name_size = PERFRING_ELF_FIELD(elf, note, Nhdr, n_namesz);
		const uint64_t id_size = PERFRING_ELF_FIELD(elf, note, Nhdr, n_descsz);
		const uint8_t kept =
			(uint8_t)(id_size < PERFRING_BUILD_ID_MAX ? id_size
								  : PERFRING_BUILD_ID_MAX);

		if (PERFRING_ELF_FIELD(elf, note, Nhdr, n_type) == NT_GNU_BUILD_ID &&
		    name_size == 4 && !memcmp(note + sizeof(Elf32_Nhdr), "GNU", 4) &&
		    perfring_elf_read(elf, offset + at + sizeof(note), elf->build_id.bytes, kept)) {
			elf->build_id.size = kept;
			return;
		}
		at += sizeof(Elf32_Nhdr) + (name_size + 3) / 4 * 4 + (id_size + 3) / 4 * 4;
	}
}

/* Modules have no segments, a debug file's may be stale, and sstrip leaves no sections. */
static void read_build_id(struct perfring_elf *elf)
{
	struct perfring_elf_section section;
	uint8_t bytes[sizeof(Elf64_Phdr)];

	for (uint32_t i = 1, notes = 0;
	     !elf->build_id.size && perfring_elf_section(elf, i, &section); i++)
		if (section.type == SHT_NOTE && notes++ < NOTES_MAX)
			perfring_elf_find_build_id(elf, section.offset, section.size);
	for (uint32_t i = 0, notes = 0; !elf->build_id.size && read_segment(elf, i, bytes); i++)
		if (PERFRING_ELF_FIELD(elf, bytes, Phdr, p_type) == PT_NOTE && notes++ < NOTES_MAX)
			perfring_elf_find_build_id(elf,
						   PERFRING_ELF_FIELD(elf, bytes, Phdr, p_offset),
						   PERFRING_ELF_FIELD(elf, bytes, Phdr, p_filesz));
}

bool perfring_elf_open(struct perfring_elf *elf, struct perfring_source *source)
{
	uint8_t header[sizeof(Elf64_Ehdr)];

	memset(elf, 0, offsetof(struct perfring_elf, window));
	elf->source = source;
	if (!perfring_elf_read(elf, 0, header, sizeof(header)) ||
	    memcmp(header, ELFMAG, SELFMAG) != 0)
		return false;
	elf->wide = header[EI_CLASS] == ELFCLASS64;
	elf->swap = (header[EI_DATA] == ELFDATA2MSB) != PERFRING_BIG_ENDIAN;
	elf->type = (uint16_t)PERFRING_ELF_FIELD(elf, header, Ehdr, e_type);
	elf->machine = (uint16_t)PERFRING_ELF_FIELD(elf, header, Ehdr, e_machine);
	elf->entry = PERFRING_ELF_FIELD(elf, header, Ehdr, e_entry);
	elf->segments_offset = PERFRING_ELF_FIELD(elf, header, Ehdr, e_phoff);
	elf->segment_count = (uint32_t)PERFRING_ELF_FIELD(elf, header, Ehdr, e_phnum);
	elf->sections_offset = PERFRING_ELF_FIELD(elf, header, Ehdr, e_shoff);
	elf->section_count = (uint32_t)PERFRING_ELF_FIELD(elf, header, Ehdr, e_shnum);
	if (elf->section_count > SECTIONS_MAX)
		elf->section_count = SECTIONS_MAX;
	perfring_elf_section(elf, (uint32_t)PERFRING_ELF_FIELD(elf, header, Ehdr, e_shstrndx),
			     &elf->section_names);
	read_build_id(elf);
	return true;
}

bool perfring_elf_is_cut_short(struct perfring_elf *elf)
{
	struct perfring_elf_section last;

	return elf->section_count && !perfring_elf_section(elf, elf->section_count - 1, &last);
}

bool perfring_elf_has_sections(struct perfring_elf *elf)
{
	return elf->section_count && elf->sections_offset && !perfring_elf_is_cut_short(elf);
}

uint32_t perfring_elf_crc(struct perfring_elf *elf)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t bytes[sizeof(elf->window) * 2];

	for (uint32_t byte = 0; byte < 256; byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
	}
	for (uint64_t offset = 0; offset < elf->source->size; offset += sizeof(bytes)) {
		const uint64_t left = elf->source->size - offset;
		const size_t size = left < sizeof(bytes) ? (size_t)left : sizeof(bytes);

		if (!perfring_elf_read(elf, offset, bytes, size))
			break;
		for (size_t i = 0; i < size; i++)
			crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	}
	return ~crc;
}
