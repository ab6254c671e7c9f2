/* SPDX-License-Identifier: MIT */
/* Where the running kernel lies, and what tells its kallsyms from another kernel's. */
#ifndef PERFRING_LINUX_KERNEL_MAP_H
#define PERFRING_LINUX_KERNEL_MAP_H

#include <perfring/kernel_record.h>

struct perfring_kernel_map {
	uint64_t start;		    /* 0 if the kernel hides its addresses */
	const char *name;	    /* of its map, which ends in that of the symbol at `start` */
	struct perfring_inode mark; /* PERFRING_MARK_KERNEL */
};

/* `buffer` is aligned to 8, and holds the longest line of kallsyms. */
struct perfring_kernel_map perfring_find_kernel(void *buffer, size_t size);

#endif
