/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_BASE_CLOCK_H
#define PERFRING_BASE_CLOCK_H

#include <perfring/compiler.h>
#include <time.h>

#define PERFRING_NS_PER_MS 1000000U
#define PERFRING_NS_PER_S 1000000000U

uint64_t perfring_clock_ns(clockid_t clock);

static inline uint64_t perfring_now(void)
{
	return perfring_clock_ns(CLOCK_MONOTONIC);
}

#endif
