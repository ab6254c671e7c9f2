/* SPDX-License-Identifier: MIT */
/* The flight recorder's state, for a dump that cannot wait for the loop. */
#ifndef PERFRING_RECORDER_STORE_FLIGHT_H
#define PERFRING_RECORDER_STORE_FLIGHT_H

#include "recorder/store/past.h"

struct perfring_flight {
	struct perfring_series_state series;
	struct perfring_past past;
	uint32_t age_ms; /* since the last dump */

	/* The first trigger takes is_frozen, notes the time, and says so. The flags are atomic. */
	uint32_t is_frozen, has_frozen_time;
	uint64_t frozen_time;

	/* Atomic. The count is odd while perfring_recorder_dump() runs; the result is its last. */
	uint32_t dump_edges;
	int dump_result;
};

static inline struct perfring_flight *perfring_flight_of(struct perfring_store *store)
{
	return (struct perfring_flight *)perfring_series_of(store);
}

/* It is the `trigger` of a flight recorder's store, and of no other. */
void perfring_flight_freeze(struct perfring_store *store);
/* Undoes that, from any thread. */
void perfring_flight_resume(struct perfring_flight *flight);
/* The same after a dump, which has served the triggers so far. It takes the loop's turn. */
void perfring_flight_thaw(struct perfring_flight *flight);

#endif
