/* SPDX-License-Identifier: MIT */
/* A file's ids are written at its start, so a reopened event's records are given those. */
#ifndef PERFRING_LINUX_RINGS_REOPENED_H
#define PERFRING_LINUX_RINGS_REOPENED_H

#include <perfring/record.h>

struct perfring_reopened {
	uint64_t id, id_in_file;
	uint64_t count_before; /* of the descriptors whose place it took */
	uint64_t last_count;   /* in a sample, with those */
};

struct perfring_reopened_ring {
	struct perfring_reopened *events; /* one for each of the sampler's */
	uint32_t count;
};

/* Makes the record a copy in its ring's scratch with the file's ids, and gives it its event. */
void perfring_restore_ids(struct perfring_reopened_ring *ring, const struct perfring_event *events,
			  void *scratch, struct perfring_record *record);

#endif
