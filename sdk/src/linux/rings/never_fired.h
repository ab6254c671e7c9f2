/* SPDX-License-Identifier: MIT */
/*
 * Many a board's PMU opens and then never interrupts, or never counts. An event with no samples is
 * blamed only where the kernel's own account of it leaves no innocent reason.
 */
#ifndef PERFRING_LINUX_RINGS_NEVER_FIRED_H
#define PERFRING_LINUX_RINGS_NEVER_FIRED_H

#include "linux/rings/sampler.h"

struct perfring_firing_check {
	const struct perfring_sampler *sampler;
	uint64_t forks; /* tasks that started, each with a period of its own to count down */
	bool has_loss;
	char *text; /* gets the events and CPUs, as "cycles on CPUs 0,2-3" */
	size_t size;
};

/* Names the events that should have fired. Returns -ENODATA if one did so on no CPU, or else 0. */
int perfring_check_events_fired(const struct perfring_firing_check *check);

#endif
