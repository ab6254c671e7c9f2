/* SPDX-License-Identifier: MIT */
/* Adds to a map's record what identifies its file, which only this machine can tell. */
#ifndef PERFRING_LINUX_TARGETS_BUILD_ID_H
#define PERFRING_LINUX_TARGETS_BUILD_ID_H

#include "base/make_record.h"
#include "linux/targets/maps.h"

struct perfring_map_identifier {
	int64_t start_ns; /* of the recording, on the clock of files' times */
	struct perfring_jit_areas jit_areas;
};

/* Call it before the first record is read from a ring. */
void perfring_map_identifier_start(struct perfring_map_identifier *identifier);

/* Whether perfring_identify_map() would read a file for a record. If not, skip that call. */
bool perfring_needs_identity(struct perfring_map_identifier *identifier,
			     const struct perfring_record *record);

/*
 * Returns a copy in `room`, which has PERFRING_MAP_RECORD_MAX bytes. It has its file's build id, or
 * else a mark of "base/map_marks.h". Text that was remapped onto anonymous memory gets its file
 * back.
 */
struct perfring_record perfring_identify_map(struct perfring_map_identifier *identifier,
					     const struct perfring_record *record, void *room);

/* Gives `map` the id in a sysfs file of ELF notes, if there is one. Takes over `fd`. */
void perfring_build_id_from_notes(struct perfring_record_mmap2 *map, int fd);

/* Gives a map of this process the id of the object that the loader has there, if it has one. */
void perfring_build_id_from_memory(struct perfring_record_mmap2 *map);

#endif
