/* SPDX-License-Identifier: MIT */
/* Work that is measured in the thread's own CPU time, and so is the same on any machine and load.
 */
#ifndef TESTS_PROGRAMS_SPIN_H
#define TESTS_PROGRAMS_SPIN_H

#include <time.h>

static inline long thread_cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (long)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Always inlined, so that the time is the caller's own. Reading the clock is a tiny part of it. */
__attribute__((always_inline, artificial)) static inline void spin_until(long cpu_ms)
{
	volatile unsigned int sum = 0;

	while (thread_cpu_ms() < cpu_ms)
		for (unsigned int i = 0; i < 200000; i++)
			sum = sum * 31 + i;
}

#endif
