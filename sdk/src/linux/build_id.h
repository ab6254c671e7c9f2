/* SPDX-License-Identifier: MIT */
/* Adds to a map's record what a reader needs to find the right names, and only this machine knows.
 */
#ifndef PERFRING_LINUX_BUILD_ID_H
#define PERFRING_LINUX_BUILD_ID_H

#include <perfring/record.h>

#include "linux/proc_maps.h"

struct perfring_map_identifier {
	int64_t start_ns; /* of the recording, on the clock of files' times */
	struct perfring_jit_areas jit_areas;
};

/* Call it before the first record is read from a ring. */
void perfring_map_identifier_start(struct perfring_map_identifier *identifier);

/* Bytes for a map's record with any path and trailer. */
#define PERFRING_MAP_RECORD_MAX (sizeof(struct perfring_record_mmap2) + PATH_MAX + 64)

/*
 * Takes any record, and returns it or a copy in `room`, which has PERFRING_MAP_RECORD_MAX bytes. A
 * user's map gets its file's build id, or else a mark of "base/map_marks.h". Text that was remapped
 * onto anonymous memory gets its file back.
 *
 * A record that lies in `room` already is from /proc, and tells of the present. Any other is from a
 * ring, and tells of its own time.
 */
struct perfring_record perfring_identify_map(struct perfring_map_identifier *identifier,
					     struct perfring_record record, void *room);

/* Gives `map` the id in a sysfs file of ELF notes, if there is one. Takes over `fd`. */
void perfring_build_id_from_notes(struct perfring_record_mmap2 *map, int fd);

#endif
