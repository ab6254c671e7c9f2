/* SPDX-License-Identifier: MIT */
/* The kernel describes a map on an overlay by the inode in a layer, which stat() does not show. */
#ifndef PERFRING_BASE_MAPPED_INODE_H
#define PERFRING_BASE_MAPPED_INODE_H

#include <perfring/kernel_record.h>
#include <sys/stat.h>

/* Not every <linux/magic.h> has it. */
#define PERFRING_OVERLAY_TYPE 0x794c7630

/* Where in the file the probe's map starts: a multiple of any page size, that no program uses. */
#define PERFRING_PROBE_OFFSET 0x7ffc0000

/* The inode number that a map of this file would be recorded with. `status` is the file's. */
uint64_t perfring_mapped_inode(int fd, const struct stat *status);

/* A thread that is sampled reports the map by which it finds that out. */
static inline bool perfring_is_inode_probe(const struct perfring_record_mmap2 *map)
{
	return map->pgoff == PERFRING_PROBE_OFFSET && !map->prot;
}

#endif
