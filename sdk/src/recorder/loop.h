/* SPDX-License-Identifier: MIT */
/*
 * The loop moves records from the last stage to the store. It is all that ever waits.
 *
 * A step of the program's must not, so it leaves a chore to the sink's thread, and a long backlog
 * too. That thread then carries the loop on, as far as it can without calling the program. One
 * thread at a time has the loop's turn, and only that one touches the stages, store and status.
 */
#ifndef PERFRING_RECORDER_LOOP_H
#define PERFRING_RECORDER_LOOP_H

#include "recorder/stage.h"

/* In the poll set, in place of a descriptor that a step need not touch. */
#define PERFRING_JUST_WAKES (-1)

enum perfring_turn {
	PERFRING_TURN_CALLERS,
	PERFRING_TURN_OFFERED,
	PERFRING_TURN_TAKEN, /* by the sink's thread, or for perfring_recorder_dump() */
	PERFRING_TURN_TAKEN_AND_WANTED,
};

struct perfring_loop {
	struct perfring_stage source; /* holds the record that the store has not taken yet */
	struct perfring_store *store, *observer;
	bool calls_handlers; /* the observer does */
	int epoll_fd, wake_fd;

	bool has_ended; /* the last round is stored */
	uint32_t turn;	/* atomic */
	struct perfring_status status;
};

/* A turn passes on all that the thread before has written. */
static inline bool perfring_loop_pass_turn(struct perfring_loop *loop, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&loop->turn, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

/* Takes the turn, or returns false. The poll set then turns readable once it can be had. */
bool perfring_loop_take_turn(struct perfring_loop *loop);

/* The caller of each of these has the turn. Errors go to the status. */

/* Goes on until the round is over, the sink is busy, or the rest is for the sink's thread. */
void perfring_loop_step(struct perfring_loop *loop);
/* Hands that rest over, if there is any, and with it the turn. */
void perfring_loop_offer(struct perfring_loop *loop);

/* As a step, but it does the chores itself. */
void perfring_loop_work(struct perfring_loop *loop);
/* As that, but it waits for the sink too. Returns 0 or the error. */
__attribute__((cold)) int perfring_loop_complete(struct perfring_loop *loop);

/* Stores the last round, and ends the store. */
__attribute__((cold)) void perfring_loop_finish(struct perfring_loop *loop);

/* Safe in a signal handler. A thread cannot be cancelled in it. */
void perfring_loop_wake(const struct perfring_loop *loop);

#endif
