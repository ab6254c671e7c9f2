/* SPDX-License-Identifier: MIT */
/*
 * Some kernels, such as Debian's 6.1, write one word too many for the stack copy of a task that is
 * exiting. In a backward ring that zeroes the header of the record before, and a walk would end
 * there: each exit would cost the whole past. The rest of that record tells what it was.
 */
#ifndef PERFRING_LINUX_RINGS_MEND_H
#define PERFRING_LINUX_RINGS_MEND_H

#include "linux/rings/sampler.h"

/* A perfring_backward_sizer whose context is the sampler. It may use the ring's scratch. */
uint32_t perfring_mending_size(void *context, const struct perfring_ring *ring, uint32_t position,
			       uint32_t end);

/* Makes a sample that has no header whole, in the scratch. Returns false for another record. */
bool perfring_mend_sample(struct perfring_sampler *sampler, const struct perfring_ring *ring,
			  uint32_t position, uint32_t end, struct perfring_record *record);

#endif
