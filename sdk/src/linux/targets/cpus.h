/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_LINUX_CPUS_H
#define PERFRING_LINUX_CPUS_H

#include <perfring/compiler.h>

/* The kernel's own limit. */
#define PERFRING_CPUS_MAX 8192U

struct perfring_cpus {
	uint32_t count;
	uint32_t end; /* the highest number, plus one */
	uint8_t bits[PERFRING_CPUS_MAX / 8];
};

static inline bool perfring_cpus_has(const struct perfring_cpus *cpus, uint32_t cpu)
{
	return cpus->bits[cpu / 8] >> (cpu % 8) & 1;
}

void perfring_cpus_add(struct perfring_cpus *cpus, uint32_t cpu);

/* Parses a list such as "0,2-3". Returns false if it is none, or is empty. */
bool perfring_cpus_parse(struct perfring_cpus *cpus, const char *text);

/* Those that are online. With no /sys, those that this thread may run on. */
void perfring_cpus_online(struct perfring_cpus *cpus);

/* Those that are online, and those that could be brought online. */
void perfring_cpus_present(struct perfring_cpus *cpus);

#endif
