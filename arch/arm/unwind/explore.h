/* SPDX-License-Identifier: MIT */
/* Visits each instruction that a function can get to from some point, as if all calls returned. */
#ifndef PERFRING_ARCH_ARM_EXPLORE_H
#define PERFRING_ARCH_ARM_EXPLORE_H

#include "step.h"

/* Bounds. Beyond any of them, some code is not visited. */
#define ARM_EXPLORED_STEPS 32768U
#define ARM_EXPLORED_FORKS 192U
#define ARM_EXPLORED_SPAN 32768U /* bytes of code that are told apart; a power of 2 */

struct arm_extent {
	uint32_t low, high;
};

struct arm_exploration {
	struct arm_model model;
	uint32_t steps_left;
	uint32_t own_push; /* any other push of lr is another function's */
	bool has_ended;	   /* the path at hand */

	uint32_t last; /* instruction */
	struct arm_extent visited;
	bool is_partial; /* some path could not be followed to its end */

	uint32_t fork_count;
	struct arm_fork {
		uint32_t address;
		uint16_t way, ways;
		struct perfring_move sp;
	} forks[ARM_EXPLORED_FORKS];
	uint8_t seen[ARM_EXPLORED_SPAN / 16];
};

/* Addresses have the Thumb bit. `own_push` may be 0. */
void perfring_arm_explore(struct arm_exploration *exploration, struct arm_code *code,
			  uint32_t address, uint32_t own_push);

/*
 * Takes the model just behind the next call, computed goto or return, and says which; a tail call
 * is a return. ARM_GOES_ON is a path that ends otherwise, and ARM_IS_LOST the end of all. A path
 * that starts at a fork knows only sp of what came before.
 */
enum arm_flow perfring_arm_explore_next(struct arm_exploration *exploration);

#endif
