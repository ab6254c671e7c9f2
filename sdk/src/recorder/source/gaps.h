/* SPDX-License-Identifier: MIT */
/*
 * Where the kernel may have dropped maps, a reader's are out of date, and would give wrong names.
 * This follows whose maps can be trusted: those of a process that has been unmapped, or has run a
 * new program, since the last start or end of such a gap.
 */
#ifndef PERFRING_RECORDER_SOURCE_GAPS_H
#define PERFRING_RECORDER_SOURCE_GAPS_H

#include <perfring/record.h>

#include "recorder/source/known_tasks.h"

/* It starts as zeros, which trust all. */
struct perfring_gaps {
	uint32_t edges; /* as in struct perfring_status */
	struct perfring_known_tasks trusted;
};

/*
 * Takes each record in turn, with the number of edges before it. Returns the pid of a sample whose
 * process must be unmapped first, and trusts that from then on; or 0.
 */
uint32_t perfring_gaps_follow(struct perfring_gaps *gaps, uint32_t edges,
			      const struct perfring_record *record);

#endif
