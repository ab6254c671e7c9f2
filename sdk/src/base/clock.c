/* SPDX-License-Identifier: MIT */
#include "base/clock.h"

uint64_t perfring_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}
