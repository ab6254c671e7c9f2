/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_LINUX_RINGS_ATTACH_H
#define PERFRING_LINUX_RINGS_ATTACH_H

#include "linux/rings/sampler.h"

/* The name of the event that is sampled unless another is chosen. */
extern const char perfring_default_event[];

/*
 * Opens the events on the target. It asks less of a kernel that refuses, and notes that: the attrs
 * and the rings' sizes are then what was granted. Only -ENOMEM comes with no diagnosis.
 */
int perfring_sampler_attach(struct perfring_sampler *sampler);

#endif
