/* SPDX-License-Identifier: MIT */
/*
 * Keeps out what the kernel records unasked: forked children before Linux 5.13, the ticks between a
 * clock event's samples (see perfring_samples_ticks()), and duplicates.
 *
 * A thread that starts during the attach may or may not have inherited its creator's events, and
 * the kernel does not say. It gets its own to be sure. If it had, those are duplicates for good, in
 * it and in all that it starts. So that is noted once, in their descriptors.
 */
#ifndef PERFRING_LINUX_RINGS_FILTER_H
#define PERFRING_LINUX_RINGS_FILTER_H

#include "linux/rings/sampler.h"

/* For a record that has its event. Each ring's records come in their order. */
bool perfring_filter_passes(struct perfring_sampler *sampler, struct perfring_cpu_ring *ring,
			    const struct perfring_record *record);

#endif
