/* SPDX-License-Identifier: MIT */
#include "callee.h"

#define CALLEE_STEPS 200U
/* Cleanups for exceptions lie behind the code that branches lead to. */
#define CLEANUPS_REACH 512U

/* Stubs and long branches count as returns elsewhere. */
static bool is_plain_return(struct arm_code *code, uint32_t address)
{
	const uint32_t word = perfring_arm_word_at(code, address & ~1U);

	if (address & 1)
		return (word & 0xffff) == 0x4770 || (word & 0xff00) == 0xbd00 ||
		       (word & 0x8000ffff) == 0x8000e8bd || word == 0xfb04f85d;
	return (word & 0x0fffffff) == 0x012fff1e || (word & 0x0fff8000) == 0x08bd8000 ||
	       (word & 0x0fffffff) == 0x049df004;
}

bool perfring_arm_find_callee(struct arm_code *code, uint32_t address, struct arm_extent *callee)
{
	const uint32_t start = perfring_arm_bl_target(code, (address & ~1U) - 4);
	struct arm_exploration exploration;
	enum arm_flow flow;

	/* With a push at its start, it has a frame until it returns or makes a tail call. */
	if (!start || (start ^ address) & 1 ||
	    !arm_pushes_lr(perfring_arm_word_at(code, start & ~1U), start & 1))
		return false;
	perfring_arm_explore(&exploration, code, start, start);
	exploration.steps_left = CALLEE_STEPS;
	while ((flow = perfring_arm_explore_next(&exploration)) != ARM_IS_LOST)
		if (exploration.is_partial || flow == ARM_DISPATCHES ||
		    (flow == ARM_RETURNS && !is_plain_return(code, exploration.last)))
			return false;
	callee->low = exploration.visited.low & ~1U;
	callee->high = perfring_arm_find_push(code, exploration.visited.high, 1, CLEANUPS_REACH);
	return callee->high && !exploration.is_partial;
}
