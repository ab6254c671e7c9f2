/* SPDX-License-Identifier: MIT */
/* The clock of a recording's times. */
#ifndef PERFRING_LINUX_CLOCK_H
#define PERFRING_LINUX_CLOCK_H

#include <perfring/recorder.h>
#include <perfring/recording.h>
#include <time.h>

static inline bool perfring_clock_can_be_set(enum perfring_clock clock)
{
	return clock == PERFRING_CLOCK_REALTIME || clock == PERFRING_CLOCK_TAI;
}

/* The clock that was chosen, or else CLOCK_MONOTONIC. */
static inline clockid_t perfring_clockid_of(const struct perfring_recorder_options *options)
{
	return PERFRING_CONFIG_EVENTS && options->clock ? (clockid_t)options->clock - 1
							: CLOCK_MONOTONIC;
}

/* Notes the events' clock against the wall clock, by which readers give the time of day. */
static inline void perfring_note_clock(struct perfring_recording *recording)
{
	const clockid_t clockid = recording->events->attr.clockid;
	struct timespec resolution, now, wall;

	clock_getres(clockid, &resolution);
	clock_gettime(clockid, &now);
	clock_gettime(CLOCK_REALTIME, &wall);
	recording->clock_resolution = (uint32_t)resolution.tv_nsec;
	recording->clock_time = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
	recording->wall_time = (uint64_t)wall.tv_sec * 1000000000U + (uint64_t)wall.tv_nsec;
}

#endif
