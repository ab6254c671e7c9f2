/* SPDX-License-Identifier: MIT */
#include "linux/stop.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "linux/series.h"

/* recorder->stop_state. A recorder need not be zeroed, so these are no likely garbage. */
enum {
	UNUSED,
	STOPPED_EARLY = 0x5a7c03e1,
	STARTING,
	TRIGGERED_EARLY,
	ARMED,
	WAKING,
	STOPPED,
	FINISHED,
};

static bool move(struct perfring_recorder *recorder, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&recorder->stop_state, &from, to, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* A forked child shares the events and the descriptor, which are the parent's. */
static void stop_sampling(const struct perfring_recorder *recorder)
{
	if (recorder->session->owner != getpid())
		return;
	perfring_sampler_disable(&recorder->session->sampler);
	eventfd_write(recorder->wake_fd, 1);
}

void perfring_recorder_stop(struct perfring_recorder *recorder)
{
	const int saved_errno = errno;

	/* In the order that a start passes through them, so that no state is missed. */
	if (move(recorder, UNUSED, STOPPED_EARLY) || move(recorder, STARTING, STOPPED) ||
	    (PERFRING_CONFIG_SERIES && move(recorder, TRIGGERED_EARLY, STOPPED)) ||
	    !move(recorder, ARMED, WAKING))
		return;
	stop_sampling(recorder);
	move(recorder, WAKING, STOPPED);
	errno = saved_errno;
}

#if PERFRING_CONFIG_SERIES
static bool is_armed(const struct perfring_recorder *recorder)
{
	return __atomic_load_n(&recorder->stop_state, __ATOMIC_SEQ_CST) == ARMED;
}

void perfring_recorder_trigger(struct perfring_recorder *recorder)
{
	const int saved_errno = errno;

	/* A command runs, and so may send a signal, before the start has returned. */
	if (move(recorder, STARTING, TRIGGERED_EARLY) || !is_armed(recorder))
		return;
	/* Either the finish sees this count and waits, or the second look sees the finish. */
	__atomic_add_fetch(&recorder->triggers_running, 1, __ATOMIC_SEQ_CST);
	if (is_armed(recorder) && recorder->session->series &&
	    recorder->session->owner == getpid()) {
		recorder->session->series->kind->trigger(recorder->session->series);
		eventfd_write(recorder->wake_fd, 1);
	}
	__atomic_sub_fetch(&recorder->triggers_running, 1, __ATOMIC_SEQ_CST);
	errno = saved_errno;
}
#endif

bool perfring_stop_prepare(struct perfring_recorder *recorder)
{
	const uint32_t state = __atomic_load_n(&recorder->stop_state, __ATOMIC_ACQUIRE);

	if (state >= STARTING && state <= STOPPED)
		return false;
	if (__atomic_exchange_n(&recorder->stop_state, STARTING, __ATOMIC_ACQ_REL) == STOPPED_EARLY)
		move(recorder, STARTING, STOPPED);
	return true;
}

void perfring_stop_arm(struct perfring_recorder *recorder)
{
	if (move(recorder, STARTING, ARMED))
		return;
	if (PERFRING_CONFIG_SERIES && move(recorder, TRIGGERED_EARLY, ARMED))
		perfring_recorder_trigger(recorder);
	else
		stop_sampling(recorder);
}

bool perfring_stop_requested(const struct perfring_recorder *recorder)
{
	return __atomic_load_n(&recorder->stop_state, __ATOMIC_ACQUIRE) != ARMED;
}

void perfring_stop_disarm(struct perfring_recorder *recorder, bool forked)
{
	while (!forked && !move(recorder, ARMED, FINISHED) &&
	       __atomic_load_n(&recorder->stop_state, __ATOMIC_ACQUIRE) == WAKING)
		poll(NULL, 0, 1);
	__atomic_store_n(&recorder->stop_state, FINISHED, __ATOMIC_SEQ_CST);
	while (PERFRING_CONFIG_SERIES && !forked &&
	       __atomic_load_n(&recorder->triggers_running, __ATOMIC_SEQ_CST) > 0)
		poll(NULL, 0, 1);
}
