/* SPDX-License-Identifier: MIT */
/* x86_32 uses this too. */
#ifndef PERFRING_ARCH_X86_64_COUNTER_H
#define PERFRING_ARCH_X86_64_COUNTER_H

#include <stdint.h>

#define PERFRING_TARGET_READS_COUNTERS 1

/* Mapping the control page is all the asking that it takes. */
#define PERFRING_TARGET_COUNTER_CONFIG1 0ULL

static inline uint64_t perfring_target_read_counter(uint32_t number)
{
	return __builtin_ia32_rdpmc((int)number);
}

#define PERFRING_TARGET_CLOCKSOURCE "tsc"

static inline uint64_t perfring_target_read_clock(void)
{
	return __builtin_ia32_rdtsc();
}

#endif
