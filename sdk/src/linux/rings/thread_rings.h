/* SPDX-License-Identifier: MIT */
/*
 * Merges an emitter's thread rings by time. See <perfring/internal/thread_rings.h> for the writers.
 *
 * It waits for no writer. A record that a look does not find was still being emitted then, so the
 * time of that look is a moment of its emit too, and may take the place of its own.
 */
#ifndef PERFRING_LINUX_RINGS_THREAD_RINGS_H
#define PERFRING_LINUX_RINGS_THREAD_RINGS_H

#include <perfring/internal/thread_rings.h>

#include "linux/rings/emitter.h"
#include "linux/rings/tick_rate.h"

struct perfring_thread_cursor {
	struct perfring_own_cursor at;
	uint64_t next_time; /* of the record there, if the ring is among `ready` */
	/* Who held the ring at the last look, or 0; and since when, at that head. */
	uint32_t holder;
	uint64_t held_since;
};

struct perfring_thread_rings {
	/* It has the emitter, the layouts and the room for a record, and counts the losses. */
	struct perfring_own_ring *shared;
	uint32_t count, shift;
	uint64_t ready;	    /* a bit for each ring that has a record */
	uint32_t oldest;    /* the one with the oldest */
	uint64_t look_time; /* each emit that had returned by then is in the batch */
	uint64_t seen_time; /* and none that began after this */
	uint32_t waiting;   /* the batch's bytes, at the look */

	bool counts_ticks;
	struct perfring_tick_rate rate;

	uint64_t suspects; /* a bit for each ring whose holder may have died */
	uint64_t inquiry_time;
	struct perfring_thread_cursor cursors[PERFRING_THREAD_RINGS_MAX];
};

/* It starts as zeros. `largest` is the bytes of the largest layout's record. */
void perfring_thread_rings_init(struct perfring_thread_rings *rings,
				struct perfring_own_ring *shared, uint32_t largest);

/* Passes over what they hold. Writers use them from here to the close. */
void perfring_thread_rings_open(struct perfring_thread_rings *rings);
void perfring_thread_rings_close(struct perfring_thread_rings *rings);

/* Extends the batch to all that the writers show. */
void perfring_thread_rings_look(struct perfring_thread_rings *rings);

/* The time of the batch's oldest record, or UINT64_MAX if it has none. */
static inline uint64_t perfring_thread_rings_peek(const struct perfring_thread_rings *rings)
{
	return rings->ready ? rings->cursors[rings->oldest].next_time : UINT64_MAX;
}

/*
 * Copies that record to `to`, with this time. Returns its layout's index, or -1 if it has been
 * overwritten since.
 */
int perfring_thread_rings_take(struct perfring_thread_rings *rings, uint64_t time,
			       struct perfring_layout_sample *to);

/* Frees the rings of those suspects that have died. It reads /proc. */
void perfring_thread_rings_reclaim(struct perfring_thread_rings *rings);

#endif
