/* SPDX-License-Identifier: MIT */
/* The little of an untrusted ELF file that a recorder needs, in either class and byte order. */
#ifndef PERFRING_BASE_ELF_HEADER_H
#define PERFRING_BASE_ELF_HEADER_H

#include <elf.h>
#include <perfring/compiler.h>

struct perfring_elf_header {
	int fd;
	uint64_t base; /* where the image starts in `fd` */
	bool wide;
	uint8_t bytes[sizeof(Elf64_Ehdr)];
};

struct perfring_elf_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size;
};

/* Returns false if it is no ELF file. `fd` stays the caller's. */
bool perfring_elf_header_read(struct perfring_elf_header *elf, int fd, uint64_t base);

/* Returns false past the last one. */
bool perfring_elf_header_segment(const struct perfring_elf_header *elf, uint32_t index,
				 struct perfring_elf_segment *segment);

/* Returns whether it is all there. What is not reads as zeros. */
bool perfring_elf_header_copy(const struct perfring_elf_header *elf, uint64_t offset, void *copy,
			      size_t size);

/* A field of a struct such as Shdr that was read into `bytes`. */
#define PERFRING_ELF_HEADER_FIELD(elf, bytes, kind, field)                             \
	perfring_elf_header_field(elf, bytes, PERFRING_ELF_PLACE(Elf32_##kind, field), \
				  PERFRING_ELF_PLACE(Elf64_##kind, field))
#define PERFRING_ELF_PLACE(type, field) (offsetof(type, field) << 4 | sizeof(((type *)0)->field))
uint64_t perfring_elf_header_field(const struct perfring_elf_header *elf, const uint8_t *bytes,
				   size_t narrow_place, size_t wide_place);

#endif
