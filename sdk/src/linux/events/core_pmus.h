/* SPDX-License-Identifier: MIT */
/* The PMUs of a machine with several kinds of core: big.LITTLE, or hybrid x86. */
#ifndef PERFRING_LINUX_CORE_PMUS_H
#define PERFRING_LINUX_CORE_PMUS_H

#include "linux/events/pmu.h"
#include "linux/targets/cpus.h"

/* Phones have up to five. */
#define PERFRING_CORE_PMUS_MAX 8U

struct perfring_core_pmus {
	const char *root;
	bool listed;					  /* only a hardware event makes us look */
	uint32_t count;					  /* 0 where all cores are alike */
	struct perfring_pmu pmus[PERFRING_CORE_PMUS_MAX]; /* by type */
};

static inline void perfring_core_pmus_init(struct perfring_core_pmus *cores, const char *root)
{
	cores->root = root;
	cores->listed = false;
	cores->count = 0;
}

/* Whether there are several, and `name` is a generic or raw event, or one that each has. */
bool perfring_core_pmus_share(struct perfring_core_pmus *cores, struct perfring_span name);

/*
 * These return a bit for a PMU: the one of that name, or the first with an event of that name; and
 * each that has one of `cpus`, which may be NULL for all.
 */
uint32_t perfring_core_pmus_named(const struct perfring_core_pmus *cores,
				  struct perfring_span name);
uint32_t perfring_core_pmus_serving(const struct perfring_core_pmus *cores,
				    const struct perfring_cpus *cpus);

/* Ties an event to the PMU and its CPUs, unless it has CPUs. Returns 0 or a negative errno. */
int perfring_core_pmu_bind(const struct perfring_pmu *core, struct perfring_event *event,
			   struct perfring_arena *arena);

#endif
