/* SPDX-License-Identifier: MIT */
#include "base/elf_header.h"

#include <string.h>
#include <unistd.h>

/* A bound on the work for one file. Linkers stay far below it. */
#define SEGMENTS_MAX 32

bool perfring_elf_header_copy(const struct perfring_elf_header *elf, uint64_t offset, void *copy,
			      size_t size)
{
	return pread(elf->fd, memset(copy, 0, size), size, (off_t)(elf->base + offset)) ==
	       (ssize_t)size;
}

uint64_t perfring_elf_header_field(const struct perfring_elf_header *elf, const uint8_t *bytes,
				   size_t narrow_place, size_t wide_place)
{
	const size_t place = elf->wide ? wide_place : narrow_place, size = place & 15;
	uint64_t value = 0;

	bytes += place >> 4;
	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[elf->bytes[EI_DATA] == ELFDATA2MSB ? i : size - 1 - i];
	return value;
}

bool perfring_elf_header_read(struct perfring_elf_header *elf, int fd, uint64_t base)
{
	elf->fd = fd;
	elf->base = base;
	if (!perfring_elf_header_copy(elf, 0, elf->bytes, sizeof(elf->bytes)))
		return false;
	elf->wide = elf->bytes[EI_CLASS] == ELFCLASS64;
	return !memcmp(elf->bytes, ELFMAG, SELFMAG);
}

bool perfring_elf_header_segment(const struct perfring_elf_header *elf, uint32_t index,
				 struct perfring_elf_segment *segment)
{
	const size_t size = elf->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	const uint64_t table = PERFRING_ELF_HEADER_FIELD(elf, elf->bytes, Ehdr, e_phoff);
	uint8_t bytes[sizeof(Elf64_Phdr)];

	if (index >= SEGMENTS_MAX ||
	    index >= PERFRING_ELF_HEADER_FIELD(elf, elf->bytes, Ehdr, e_phnum) ||
	    !perfring_elf_header_copy(elf, table + index * size, bytes, size))
		return false;
	segment->type = (uint32_t)PERFRING_ELF_HEADER_FIELD(elf, bytes, Phdr, p_type);
	segment->flags = (uint32_t)PERFRING_ELF_HEADER_FIELD(elf, bytes, Phdr, p_flags);
	segment->offset = PERFRING_ELF_HEADER_FIELD(elf, bytes, Phdr, p_offset);
	segment->address = PERFRING_ELF_HEADER_FIELD(elf, bytes, Phdr, p_vaddr);
	segment->file_size = PERFRING_ELF_HEADER_FIELD(elf, bytes, Phdr, p_filesz);
	segment->memory_size = PERFRING_ELF_HEADER_FIELD(elf, bytes, Phdr, p_memsz);
	return true;
}
