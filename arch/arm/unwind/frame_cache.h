/* SPDX-License-Identifier: MIT */
/* Most samples fall on a new instruction of a function whose frame was found before. */
#ifndef PERFRING_ARCH_ARM_FRAME_CACHE_H
#define PERFRING_ARCH_ARM_FRAME_CACHE_H

#include "model.h"

/* The caller's registers from r4 to lr, in terms of those at a call. */
struct arm_frame {
	struct perfring_move registers[ARM_PC - 4];
	bool may_end_function; /* no return was found behind the call */
};

/* Frames that were found, the most used first. Zero is empty. */
struct arm_frame_cache {
	struct arm_cached_frame {
		uint32_t nearest_push, low, high; /* it holds at each call from `low` to `high` */
		struct arm_frame frame;
	} entries[48];
	uint32_t misses;
};

bool perfring_arm_recall_frame(struct arm_frame_cache *cache, uint32_t address,
			       struct arm_frame *frame);
void perfring_arm_remember_frame(struct arm_frame_cache *cache,
				 const struct arm_cached_frame *found);

#endif
