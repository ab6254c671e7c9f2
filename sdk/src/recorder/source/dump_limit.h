/* SPDX-License-Identifier: MIT */
/*
 * How often overruns may dump a flight recorder. The first of a spell does so at once. Each dump
 * then doubles the pause before the next, and the spell's dumps stay too few to push its first one
 * out.
 */
#ifndef PERFRING_RECORDER_SOURCE_DUMP_LIMIT_H
#define PERFRING_RECORDER_SOURCE_DUMP_LIMIT_H

#include <sys/param.h>

#include "base/clock.h"

#define PERFRING_MINUTE_NS (60ULL * PERFRING_NS_PER_S)
#define PERFRING_HOUR_NS (60 * PERFRING_MINUTE_NS)

/* Times are in ns. */
struct perfring_dump_limit {
	uint64_t fixed_pause; /* the program's choice, in place of all the above; or 0 */
	uint32_t max_files;   /* or 0 */

	/* The rest starts as zeros. */
	uint32_t dumps; /* of this spell */
	uint64_t first_dump, last_dump, last_overrun;
};

/* Returns whether an overrun at this time is to be dumped. */
static inline bool perfring_may_dump(struct perfring_dump_limit *limit, uint64_t now)
{
	/* One file may be an earlier run's first, which is spared too. */
	const uint32_t most = limit->max_files ? MAX(limit->max_files - 1, 1) : UINT32_MAX;
	uint64_t pause = limit->fixed_pause;

	/* A spell ends with a quiet hour, or after a day. */
	if (!pause && (now - limit->last_overrun >= PERFRING_HOUR_NS ||
		       now - limit->first_dump >= 24 * PERFRING_HOUR_NS))
		limit->dumps = 0;
	limit->last_overrun = now;
	if (!limit->dumps) {
		limit->first_dump = now;
	} else {
		if (!pause && limit->dumps >= most)
			return false;
		if (!pause)
			pause = MIN(PERFRING_MINUTE_NS << MIN(limit->dumps - 1, 6),
				    PERFRING_HOUR_NS);
		if (now - limit->last_dump < pause)
			return false;
	}
	limit->dumps++;
	limit->last_dump = now;
	return true;
}

#endif
