/* SPDX-License-Identifier: MIT */
/*
 * How user space reads a hardware counter. An arch that can do so has a file like this one, and
 * names it in its target.h as PERFRING_TARGET_COUNTER_H. All others use read().
 */
#ifndef PERFRING_ARCH_GENERIC_COUNTER_H
#define PERFRING_ARCH_GENERIC_COUNTER_H

#include <stdint.h>

#define PERFRING_TARGET_READS_COUNTERS 0

/* The bits of attr.config1 that ask the CPU's PMU for such reads. */
#define PERFRING_TARGET_COUNTER_CONFIG1 0ULL

/* `number` is the control page's index, less one. */
static inline uint64_t perfring_target_read_counter(uint32_t number)
{
	(void)number;
	return 0;
}

/* The kernel's name for the clock below. */
#define PERFRING_TARGET_CLOCKSOURCE ""

/* The clock that the control page's time fields convert to nanoseconds. */
static inline uint64_t perfring_target_read_clock(void)
{
	return 0;
}

#endif
