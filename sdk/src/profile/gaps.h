/* SPDX-License-Identifier: MIT */
/* The times for which a recording may lack records. */
#ifndef PERFRING_PROFILE_GAPS_H
#define PERFRING_PROFILE_GAPS_H

#include <perfring/tally.h>

#include "profile/index.h"

/* Starts as zero. Times are in ns. */
struct perfring_gaps {
	struct perfring_gap {
		uint64_t start, end;
	} * list;
	uint32_t count;
	uint64_t newest;	   /* of any record */
	bool has_loss_of_any_ring; /* which may be the program's own */

	struct perfring_index rings; /* by CPU */
	struct perfring_tally tally;
	uint64_t round;
	uint64_t round_start, last_round_start; /* their oldest samples' or switches' */
};

/* Takes each record in the file's order. These two return false if there is no memory. */
bool perfring_gaps_add(struct perfring_gaps *gaps, const struct perfring_record *record,
		       const struct perfring_sample *sample);
bool perfring_gaps_finish(struct perfring_gaps *gaps);

/* After the finish: until when nothing is missing from `time` on. */
uint64_t perfring_gaps_whole_until(const struct perfring_gaps *gaps, uint64_t time);

void perfring_gaps_free(struct perfring_gaps *gaps);

static inline bool perfring_is_switch(const struct perfring_record *record)
{
	return record->type == PERFRING_RECORD_SWITCH ||
	       record->type == PERFRING_RECORD_SWITCH_CPU_WIDE;
}

#endif
