/* SPDX-License-Identifier: MIT */
/* What /proc tells of a process's maps: their files, and what code with no file really is. */
#ifndef PERFRING_LINUX_TARGETS_MAPS_H
#define PERFRING_LINUX_TARGETS_MAPS_H

#include <limits.h>
#include <perfring/config.h>
#include <perfring/kernel_record.h>
#include <sys/stat.h>

/* Fills in `map` from its address to its flags. Returns the path, or NULL for a bad line. */
char *perfring_parse_map_line(char *line, struct perfring_record_mmap2 *map);

/* Opens the very file that the process maps under that path, or returns -1. */
int perfring_open_mapped_file(uint32_t pid, const char *path, uint64_t inode, struct stat *status);

/* Ranges between a process's files that are known to hold a JIT's code. They start as zeros. */
struct perfring_jit_areas {
	struct perfring_jit_area {
		uint32_t pid;
		uint64_t start, end;
		uint64_t mark; /* for its maps, or 0 */
	} areas[PERFRING_CONFIG_ATTACH ? 8 : 1];
	uint32_t next;
};

/* Call it when the process maps an ELF file. */
void perfring_jit_areas_forget(struct perfring_jit_areas *known, uint32_t pid);

/*
 * For a map of code that has no ELF file. If that is text which was remapped, it makes it the map
 * of the text's file and returns true; `map` has room for any path, which overwrites the trailer.
 * Otherwise it marks a container's map with the pid that a JIT there knows itself by.
 */
bool perfring_trace_code(struct perfring_jit_areas *known, struct perfring_record_mmap2 *map);

#endif
