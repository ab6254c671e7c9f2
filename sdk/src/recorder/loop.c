/* SPDX-License-Identifier: MIT */
#include "recorder/loop.h"

#include <perfring/fd_sink.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "linux/sink/uring.h"

/* Half of the millisecond that a step may take. One record, and the tick, come on top. */
#define STEP_NS 400000U
#define RECORDS_A_LOOK_AT_THE_CLOCK 8U

/* What the thread that runs the loop may do. */
enum {
	MAY_WAIT = 1,
	MAY_CALL = 2, /* the program */
};

static int do_nothing(void *context)
{
	(void)context;
	return 0;
}

static int deliver(struct perfring_loop *loop, const struct perfring_record *record)
{
	const int result = loop->store->put(loop->store, record);

	loop->status.is_behind |= result == -EAGAIN;
	if (result < 0)
		return result;
	loop->source.holds = false;
	/* Its error is the program's, and may be any errno. The round goes on. */
	if (PERFRING_CONFIG_LIVE_HANDLERS + PERFRING_CONFIG_UNWINDER && loop->observer && !result)
		perfring_keep_first(&loop->status.error,
				    loop->observer->put(loop->observer, record));
	return 0;
}

/* Returns 1 at the round's end, or as a stage does. A deadline may pause a long round. */
static int move_records(struct perfring_loop *loop, uint64_t deadline)
{
	struct perfring_record *record = &loop->source.held;
	int result;

	for (struct perfring_stage *stage = &loop->source; stage; stage = stage->upstream)
		if (stage->wake)
			stage->wake(stage);
	for (uint32_t count = 1; (result = perfring_peek(&loop->source)) > 0; count++) {
		/* The store ends its last round itself. */
		loop->has_ended = record->type == PERFRING_RECORD_LAST_ROUND;
		if (loop->has_ended)
			return 0;
		result = deliver(loop, record);
		if (result || perfring_is_marker(record))
			return result ? result : 1;
		if (deadline && count % RECORDS_A_LOOK_AT_THE_CLOCK == 0 &&
		    perfring_now() > deadline)
			return perfring_ask(&loop->status, do_nothing, NULL);
	}
	return result;
}

static int pump(struct perfring_loop *loop, uint64_t deadline)
{
	struct perfring_status *status = &loop->status;
	struct perfring_store *store = loop->store;
	const uint32_t elapsed_ms = status->elapsed_ms;
	const int rounds = loop->has_ended ? 0 : move_records(loop, deadline);
	int result;

	if (rounds < 0)
		return rounds;
	if (loop->has_ended)
		return store->end ? store->end(store) : 0;
	status->elapsed_ms = 0;
	result = store->tick ? store->tick(store, elapsed_ms) : 0;
	/* Rings that filled in a stall wake nobody. A gap or a trigger needs another round. */
	if (rounds &&
	    (status->is_behind || status->gap_edges & 1 ||
	     (PERFRING_CONFIG_SERIES && __atomic_load_n(&status->triggers, __ATOMIC_RELAXED))))
		perfring_loop_wake(loop);
	status->is_behind &= !rounds;
	return result;
}

/* Returns 0, -EAGAIN, an error, or PERFRING_CHORE for what takes a thread that may do more. */
static int run(struct perfring_loop *loop, unsigned int may)
{
	struct perfring_status *status = &loop->status;
	/* What handlers take is the program's own time. */
	const uint64_t deadline =
		may & MAY_WAIT || loop->calls_handlers ? 0 : perfring_now() + STEP_NS;
	bool had_chore;
	int result;

	do {
		perfring_chore *const chore = status->chore;
		const bool calls = chore ? status->is_callers_chore : loop->calls_handlers;

		if (calls ? !(may & MAY_CALL) : chore && !(may & MAY_WAIT))
			return PERFRING_CHORE;
		had_chore = chore;
		status->chore = NULL;
		status->is_callers_chore = false;
		result = chore ? chore(status->chore_context) : pump(loop, deadline);
	} while (status->chore || (had_chore && !result));
	if (result != -EAGAIN)
		perfring_keep_first(&status->error, result);
	return result;
}

/* The sink wakes the program only while the store waits for it. */
static int run_and_watch_sink(struct perfring_loop *loop, unsigned int may)
{
	struct epoll_event once = { EPOLLIN | EPOLLONESHOT, { .fd = PERFRING_JUST_WAKES } };
	const int result = run(loop, may);

	if (result == -EAGAIN)
		epoll_ctl(loop->epoll_fd, EPOLL_CTL_MOD, loop->store->sink->poll_fd, &once);
	return result;
}

/* eventfd_write() is a cancellation point. */
void perfring_loop_wake(const struct perfring_loop *loop)
{
	syscall(SYS_write, loop->wake_fd, &(uint64_t){ 1 }, sizeof(uint64_t));
}

static void carry_on(void *context)
{
	struct perfring_loop *loop = context;
	bool needs_caller;

	if (!perfring_loop_pass_turn(loop, PERFRING_TURN_OFFERED, PERFRING_TURN_TAKEN))
		return;
	needs_caller = run_and_watch_sink(loop, MAY_WAIT) == PERFRING_CHORE || loop->status.error ||
		       loop->status.is_over;
	if (__atomic_exchange_n(&loop->turn, PERFRING_TURN_CALLERS, __ATOMIC_ACQ_REL) !=
		    PERFRING_TURN_TAKEN ||
	    needs_caller)
		perfring_loop_wake(loop);
}

static bool has_thread(const struct perfring_loop *loop)
{
	return PERFRING_CONFIG_IO_URING && loop->store->uring;
}

void perfring_loop_offer(struct perfring_loop *loop)
{
	if (PERFRING_CONFIG_IO_URING && has_thread(loop) && loop->status.chore &&
	    perfring_loop_pass_turn(loop, PERFRING_TURN_CALLERS, PERFRING_TURN_OFFERED))
		perfring_uring_sink_call(loop->store->uring, carry_on, loop);
}

bool perfring_loop_take_turn(struct perfring_loop *loop)
{
	/* A real-time caller may keep that thread from running, and the rings cannot wait. */
	if (perfring_loop_pass_turn(loop, PERFRING_TURN_OFFERED, PERFRING_TURN_CALLERS))
		loop->status.chore = NULL;
	return !perfring_loop_pass_turn(loop, PERFRING_TURN_TAKEN,
					PERFRING_TURN_TAKEN_AND_WANTED) &&
	       perfring_loop_pass_turn(loop, PERFRING_TURN_CALLERS, PERFRING_TURN_CALLERS);
}

void perfring_loop_step(struct perfring_loop *loop)
{
	run_and_watch_sink(loop, has_thread(loop) ? MAY_CALL : MAY_CALL | MAY_WAIT);
}

void perfring_loop_work(struct perfring_loop *loop)
{
	run_and_watch_sink(loop, MAY_CALL | MAY_WAIT);
}

int perfring_loop_complete(struct perfring_loop *loop)
{
	int result;

	while ((result = run(loop, MAY_CALL | MAY_WAIT)) == -EAGAIN)
		poll(&(struct pollfd){ .fd = loop->store->sink->poll_fd, .events = POLLIN }, 1, -1);
	return result;
}

void perfring_loop_finish(struct perfring_loop *loop)
{
	int result = 0;

	loop->status.is_ending = true;
	while (!loop->has_ended && !result)
		result = perfring_loop_complete(loop);
	/* An error may have kept the store from its end. */
	loop->has_ended = true;
	if (result)
		perfring_loop_complete(loop);
}
