/* SPDX-License-Identifier: MIT */
#include "linux/stop.h"

#include <poll.h>
#include <sys/eventfd.h>

/* recorder->stop_state. A recorder need not be zeroed, so STOPPED_EARLY is no likely garbage. */
enum {
	UNUSED,
	STARTING,
	ARMED,
	WAKING,
	STOPPED,
	FINISHED,
	STOPPED_EARLY = 0x5a7c03e1
};

static bool move(struct perfring_recorder *recorder, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&recorder->stop_state, &from, to, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void perfring_recorder_stop(struct perfring_recorder *recorder)
{
	const int saved_errno = errno;

	/* In the order that a start passes through them, so that no state is missed. */
	if (move(recorder, UNUSED, STOPPED_EARLY) || move(recorder, STARTING, STOPPED) ||
	    !move(recorder, ARMED, WAKING))
		return;
	eventfd_write(recorder->wake_fd, 1);
	move(recorder, WAKING, STOPPED);
	errno = saved_errno;
}

void perfring_stop_prepare(struct perfring_recorder *recorder)
{
	if (__atomic_exchange_n(&recorder->stop_state, STARTING, __ATOMIC_ACQ_REL) == STOPPED_EARLY)
		move(recorder, STARTING, STOPPED);
}

void perfring_stop_arm(struct perfring_recorder *recorder)
{
	if (!move(recorder, STARTING, ARMED))
		eventfd_write(recorder->wake_fd, 1);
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
	__atomic_store_n(&recorder->stop_state, FINISHED, __ATOMIC_RELEASE);
}
