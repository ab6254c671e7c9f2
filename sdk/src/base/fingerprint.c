/* SPDX-License-Identifier: MIT */
#include "base/fingerprint.h"

#include <endian.h>

#include "base/map_marks.h"

#define PIECE_SIZE 2048U
#define PIECES_MAX 32U
#define NAME_SIZE_MAX 64U
/* Linkers put .symtab among the last sections. */
#define SECTIONS_TRIED 8U

#define HEADER_FIELD(elf, field) PERFRING_ELF_HEADER_FIELD(elf, (elf)->bytes, Ehdr, field)

/* Code may share a segment with the headers, which strip rewrites. Go has its sections' there. */
static uint32_t size_of_headers(const struct perfring_elf_header *elf, uint32_t segment_size)
{
	if (segment_size > PIECES_MAX * PIECE_SIZE)
		return 4096;
	return (uint32_t)(sizeof(Elf64_Ehdr) + HEADER_FIELD(elf, e_phnum) * sizeof(Elf64_Phdr));
}

/* Of large code, evenly spread pieces: a function that grows moves all that follows it. */
static uint32_t hash_code(const struct perfring_elf_header *elf,
			  const struct perfring_elf_segment *segment, uint32_t hash)
{
	const uint32_t size = (uint32_t)segment->memory_size & INT32_MAX;
	const uint32_t step = size / PIECES_MAX > PIECE_SIZE ? size / PIECES_MAX : PIECE_SIZE;
	uint32_t piece[PIECE_SIZE / 4];

	for (uint32_t at = segment->offset ? 0 : size_of_headers(elf, size);
	     at < size && at < segment->file_size; at += step) {
		const uint32_t left = (uint32_t)segment->file_size - at;
		const uint32_t length = left < PIECE_SIZE ? left : PIECE_SIZE;

		piece[(length - 1) / 4] = 0;
		perfring_elf_header_copy(elf, segment->offset + at, piece, length);
		/* sstrip cuts zeros off a file's end, so those count for nothing. */
		for (uint32_t i = 0; i < length; i += 4)
			if (piece[i / 4])
				hash += perfring_mark_hash((at + i) << 8, le32toh(piece[i / 4]));
	}
	return hash;
}

static bool read_section(const struct perfring_elf_header *elf, uint32_t index,
			 uint8_t bytes[sizeof(Elf64_Shdr)])
{
	const size_t size = elf->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);

	return index < HEADER_FIELD(elf, e_shnum) &&
	       perfring_elf_header_copy(elf, HEADER_FIELD(elf, e_shoff) + index * size, bytes,
					size);
}

/* The same code may have been given other names. Returns both parts of the fingerprint. */
static uint64_t hash_names(const struct perfring_elf_header *elf)
{
	const uint32_t entry_size = elf->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	uint32_t index = (uint32_t)HEADER_FIELD(elf, e_shnum), tried = 0, hash = 0, count = 0, size;
	uint8_t section[sizeof(Elf64_Shdr)], symbols[PIECE_SIZE];
	char name[NAME_SIZE_MAX + 1] = "";
	uint64_t whole_size;

	do {
		if (tried++ == SECTIONS_TRIED || !read_section(elf, --index, section))
			return 0;
	} while (PERFRING_ELF_HEADER_FIELD(elf, section, Shdr, sh_type) != SHT_SYMTAB);
	whole_size = PERFRING_ELF_HEADER_FIELD(elf, section, Shdr, sh_size);
	size = (whole_size < PIECE_SIZE ? (uint32_t)whole_size : PIECE_SIZE) / entry_size *
	       entry_size;
	perfring_elf_header_copy(
		elf, PERFRING_ELF_HEADER_FIELD(elf, section, Shdr, sh_offset) + whole_size - size,
		symbols, size);
	read_section(elf, (uint32_t)PERFRING_ELF_HEADER_FIELD(elf, section, Shdr, sh_link),
		     section);

	for (const uint8_t *symbol = symbols; symbol < symbols + size; symbol += entry_size) {
		if (ELF32_ST_TYPE(PERFRING_ELF_HEADER_FIELD(elf, symbol, Sym, st_info)) !=
			    STT_FUNC ||
		    !PERFRING_ELF_HEADER_FIELD(elf, symbol, Sym, st_shndx))
			continue;
		perfring_elf_header_copy(
			elf,
			PERFRING_ELF_HEADER_FIELD(elf, section, Shdr, sh_offset) +
				PERFRING_ELF_HEADER_FIELD(elf, symbol, Sym, st_name),
			name, NAME_SIZE_MAX);
		hash += perfring_mark_hash(
			perfring_mark_hash_name(name),
			(uint32_t)PERFRING_ELF_HEADER_FIELD(elf, symbol, Sym, st_value));
		count++;
	}
	/* So that a count of 0 always means that there are none. */
	count = count ? (count - 1) % 63 + 1 : 0;
	return (uint64_t)count << 36 | ((uint64_t)hash << 24 & PERFRING_FINGERPRINT_NAMES);
}

uint64_t perfring_fingerprint(const struct perfring_elf_header *elf)
{
	uint32_t layout = (uint32_t)HEADER_FIELD(elf, e_entry), code = 0;
	struct perfring_elf_segment segment;

	for (uint32_t i = 0; perfring_elf_header_segment(elf, i, &segment); i++) {
		if (segment.type != PT_LOAD)
			continue;
		layout = perfring_mark_hash(perfring_mark_hash(layout, (uint32_t)segment.address),
					    (uint32_t)segment.memory_size);
		if (segment.flags & PF_X)
			code = hash_code(elf, &segment, code);
	}
	return ((uint64_t)layout << 24 & PERFRING_FINGERPRINT_LAYOUT) | hash_names(elf) |
	       (perfring_mark_hash(code, 0) & PERFRING_FINGERPRINT_CODE);
}
