/* SPDX-License-Identifier: MIT */
/*
 * A task's events outlast a CPU's absence, but the CPU's own die with it, and nothing says so: only
 * their clock stops. New descriptors then take their places and their ring.
 */
#ifndef PERFRING_LINUX_RINGS_HOTPLUG_H
#define PERFRING_LINUX_RINGS_HOTPLUG_H

#include "linux/rings/reopened.h"
#include "linux/rings/sampler.h"

struct perfring_hotplug {
	struct perfring_sampler *sampler;
	struct perfring_watched_ring {
		struct perfring_reopened_ring reopened;
		uint64_t time_enabled; /* at the last look */
		bool needs_ids;	       /* its records go through perfring_restore_ids() */
	} * rings;
	uint64_t look_time;
};

/* Once the events are listed. Returns 0 or -ENOMEM. */
int perfring_hotplug_init(struct perfring_hotplug *hotplug, struct perfring_sampler *sampler,
			  struct perfring_arena *arena);

/* Once they are open. */
void perfring_hotplug_watch(struct perfring_hotplug *hotplug);

/* Opens the events anew on each CPU that lost them. Returns whether any is sampled again. */
bool perfring_hotplug_revive(struct perfring_hotplug *hotplug);

#endif
