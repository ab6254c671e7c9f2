/* SPDX-License-Identifier: MIT */
/* Work that is measured in the thread's own CPU time, and so is the same on any machine and load.
 */
#ifndef TESTS_PROGRAMS_SPIN_H
#define TESTS_PROGRAMS_SPIN_H

#include <time.h>

#define STEP_MAX_US 5000

/*
 * A guest's CPU time runs on while its host has it wait, and no sample comes then. So the time
 * since the last call counts as STEP_MAX_US at most.
 */
static inline long thread_cpu_ms(void)
{
	static _Thread_local unsigned long last_us, counted_us;
	unsigned long step_us;
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	step_us = (unsigned long)now.tv_sec * 1000000 + (unsigned long)now.tv_nsec / 1000 - last_us;
	last_us += step_us;
	counted_us += step_us < STEP_MAX_US ? step_us : STEP_MAX_US;
	return (long)(counted_us / 1000);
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
