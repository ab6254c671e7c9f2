/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_BASE_CLOCK_H
#define PERFRING_BASE_CLOCK_H

#include <perfring/compiler.h>
#include <time.h>

#define PERFRING_NS_PER_MS 1000000U
#define PERFRING_NS_PER_S 1000000000U

uint64_t perfring_clock_ns(clockid_t clock);

/* The kernel's tick in ns, if its timers can fire only on that. 0 with high-resolution timers. */
static inline uint32_t perfring_timer_tick(void)
{
	struct timespec resolution = { 0 };

	clock_getres(CLOCK_MONOTONIC, &resolution);
	return resolution.tv_nsec > 1 ? (uint32_t)resolution.tv_nsec : 0;
}

static inline uint64_t perfring_now(void)
{
	return perfring_clock_ns(CLOCK_MONOTONIC);
}

#endif
