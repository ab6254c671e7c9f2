/* SPDX-License-Identifier: MIT */
/* The maps of the running kernel and its modules, and what tells its kallsyms from another's. */
#ifndef PERFRING_LINUX_TARGETS_KERNEL_MAP_H
#define PERFRING_LINUX_TARGETS_KERNEL_MAP_H

#include <perfring/kernel_record.h>

struct perfring_kernel_map {
	uint64_t start;	  /* 0 if the kernel hides its addresses */
	uint64_t end;	  /* the first module's start; readers find the true end in kallsyms */
	const char *name; /* of its map, which ends in that of the symbol at `start` */
	struct perfring_inode mark; /* PERFRING_MARK_KERNEL */
};

/* `buffer` is aligned to 8, and holds the longest line of kallsyms. */
struct perfring_kernel_map perfring_find_kernel(void *buffer, size_t size);

/* Fills in `map` from a line of /proc/modules. Returns false if it gives no address. */
bool perfring_parse_module_line(char *line, struct perfring_record_mmap2 *map,
				struct perfring_kernel_map *kernel);

#endif
