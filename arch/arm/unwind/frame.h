/* SPDX-License-Identifier: MIT */
/* Finds the frame at a call from the code alone. */
#ifndef PERFRING_ARCH_ARM_FRAME_H
#define PERFRING_ARCH_ARM_FRAME_H

#include "frame_cache.h"

/* `address` is just behind a call, or behind a computed goto. */
bool perfring_arm_find_frame(struct arm_code *code, uint32_t address, enum arm_flow behind,
			     struct arm_frame *frame);

#endif
