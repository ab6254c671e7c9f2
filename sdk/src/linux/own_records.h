/* SPDX-License-Identifier: MIT */
/*
 * The program's own records in a recording. Each layout is one more event, behind the sampler's in
 * the same array, that no descriptor backs.
 */
#ifndef PERFRING_LINUX_OWN_RECORDS_H
#define PERFRING_LINUX_OWN_RECORDS_H

#include <perfring/recorder.h>

#include "base/arena.h"
#include "linux/own_ring.h"

/* An emit wakes nobody, so the ring has to last from one tick to the next. */
#define PERFRING_OWN_TICK_MS 50U

struct perfring_session;

struct perfring_own_records {
	struct perfring_own_ring ring;
	struct perfring_event *events;
	uint64_t until;		 /* records that are younger stay in the ring */
	uint64_t last_round_end; /* ns */
	bool is_flushing;	 /* nothing waits for a record that is still being written */
	uint64_t stuck_since;	 /* when a reservation at stuck_end was first seen open, or 0 */
	uint32_t stuck_end;
	uint32_t ticks_a_flush, ticks;

	/* Threads that the recording has named, by tid. A first thread stands for its maps too. */
	uint32_t named[256];
	uint64_t last_naming_time;
};

/* Checks the layouts, and makes session->own and its events. The sampler's are listed. */
int perfring_own_plan(struct perfring_session *session,
		      const struct perfring_recorder_options *options,
		      struct perfring_arena *arena);
void perfring_own_start(struct perfring_session *session); /* once the sampler's events are open */

/* Tells it of each record that was emitted. */
void perfring_own_follow(struct perfring_session *session, const struct perfring_record *record);

void perfring_own_look(struct perfring_own_records *own);
/* Of the next record that the last look found; UINT64_MAX if there is none. */
uint64_t perfring_own_next_time(struct perfring_own_records *own);
/* Moves that record, or counts it as lost. Returns 1 or an error. */
int perfring_own_move(struct perfring_session *session, bool sheds, bool wait);
int perfring_own_tell_loss(struct perfring_session *session, bool wait);

/* Whether a record from before `time` may still come, and is worth waiting for. */
bool perfring_own_is_behind(const struct perfring_own_records *own, uint64_t time);
void perfring_own_end_round(struct perfring_own_records *own);

/* Before the last drain: gives open reservations a moment. Returns whether they have ended. */
bool perfring_own_await_writers(struct perfring_own_records *own);

#endif
