/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM64_COUNTER_H
#define PERFRING_ARCH_ARM64_COUNTER_H

#include <stdint.h>

#define PERFRING_TARGET_READS_COUNTERS 1

/* The "rdpmc" term. It has effect while kernel.perf_user_access is 1. */
#define PERFRING_TARGET_COUNTER_CONFIG1 2ULL

/* A register's name is part of the instruction, so each counter needs its own. */
#define PERFRING_ARM64_READ(number, name)                            \
	case number:                                                 \
		__asm__ __volatile__("mrs %0, " name : "=r"(value)); \
		break
#define PERFRING_ARM64_EVENT(number) PERFRING_ARM64_READ(number, "pmevcntr" #number "_el0")
#define PERFRING_ARM64_EVENTS(a, b, c, d, e) \
	PERFRING_ARM64_EVENT(a);             \
	PERFRING_ARM64_EVENT(b);             \
	PERFRING_ARM64_EVENT(c);             \
	PERFRING_ARM64_EVENT(d);             \
	PERFRING_ARM64_EVENT(e)

static inline uint64_t perfring_target_read_counter(uint32_t number)
{
	uint64_t value = 0;

	switch (number) {
		PERFRING_ARM64_EVENTS(0, 1, 2, 3, 4);
		PERFRING_ARM64_EVENTS(5, 6, 7, 8, 9);
		PERFRING_ARM64_EVENTS(10, 11, 12, 13, 14);
		PERFRING_ARM64_EVENTS(15, 16, 17, 18, 19);
		PERFRING_ARM64_EVENTS(20, 21, 22, 23, 24);
		PERFRING_ARM64_EVENTS(25, 26, 27, 28, 29);
		PERFRING_ARM64_EVENT(30);
		PERFRING_ARM64_READ(31, "pmccntr_el0");
		/* PMICNTR_EL0, which older assemblers know only by number. */
		PERFRING_ARM64_READ(32, "s3_3_c9_c4_0");
	default:
		break;
	}
	return value;
}

#define PERFRING_TARGET_CLOCKSOURCE "arch_sys_counter"

static inline uint64_t perfring_target_read_clock(void)
{
	uint64_t value;

	__asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(value));
	return value;
}

#endif
