/* SPDX-License-Identifier: MIT */
/* Build ids, for the maps that the kernel gives none for. They keep a rebuilt file's names out. */
#ifndef PERFRING_LINUX_BUILD_ID_H
#define PERFRING_LINUX_BUILD_ID_H

#include <perfring/kernel_record.h>

/* Gives `map` the id in a sysfs file of ELF notes, if there is one. Takes over `fd`. */
void perfring_build_id_from_notes(struct perfring_record_mmap2 *map, int fd);

/* Replaces the inode of a user's map with its build id, if the very file can still be read. */
void perfring_build_id_from_file(struct perfring_record_mmap2 *map);

#endif
