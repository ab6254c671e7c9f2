/* SPDX-License-Identifier: MIT */
#include "explore.h"

/* Whether a literal pool starts here, perhaps behind a nop that aligns it. */
static bool is_at_constants(const struct arm_model *model)
{
	const uint32_t half = perfring_arm_half_at(model->code, model->pc);

	return model->is_thumb && (model->pc % 4 == 0 || half == 0xbf00 || half == 0x46c0) &&
	       perfring_thumb_is_constant(model->code, model->pc + 2);
}

void perfring_arm_explore(struct arm_exploration *exploration, struct arm_code *code,
			  uint32_t address, uint32_t own_push)
{
	perfring_arm_start(&exploration->model, code, address);
	exploration->steps_left = ARM_EXPLORED_STEPS;
	exploration->own_push = own_push;
	exploration->has_ended = !own_push && is_at_constants(&exploration->model);
	exploration->visited = (struct arm_extent){ address, address };
	exploration->is_partial = false;
	exploration->fork_count = 0;
	__builtin_memset(exploration->seen, 0, sizeof(exploration->seen));
}

static bool is_first_visit(struct arm_exploration *exploration, uint32_t address)
{
	uint8_t *byte = &exploration->seen[address % ARM_EXPLORED_SPAN / 16];
	const uint8_t bit = (uint8_t)(1U << (address / 2 % 8)), before = *byte;

	*byte |= bit;
	return !(before & bit);
}

static bool take_fork(struct arm_exploration *exploration)
{
	struct arm_model *model = &exploration->model;
	struct arm_fork *fork;

	if (!exploration->fork_count)
		return false;
	fork = &exploration->forks[exploration->fork_count - 1];
	perfring_arm_start(model, model->code, fork->address);
	model->registers[ARM_SP] = fork->sp;
	model->way = fork->way++;
	exploration->fork_count -= fork->way == fork->ways;
	return true;
}

/*
 * Returns ARM_IS_LOST for code that was visited before, and ARM_JUMPS_BLINDLY wherever the path
 * goes somewhere unknown. Behind a call that never returns may lie the next function.
 */
static enum arm_flow step(struct arm_exploration *exploration)
{
	struct arm_model *model = &exploration->model;
	const struct perfring_move sp = model->registers[ARM_SP];
	const uint32_t here = arm_address_of(model);
	const bool is_resumed = model->way;
	const enum arm_flow flow = perfring_arm_step(model);

	model->way = 0;
	exploration->last = here;
	if (here < exploration->visited.low)
		exploration->visited.low = here;
	if (here > exploration->visited.high)
		exploration->visited.high = here;
	exploration->is_partial |= model->lacks_cases;
	if (model->registers[ARM_SP].offset != sp.offset && here != exploration->own_push &&
	    arm_pushes_lr(perfring_arm_word_at(model->code, here & ~1U), here & 1))
		return ARM_JUMPS_BLINDLY;
	if (!is_resumed && (model->ways > 1 || flow == ARM_JUMPS || flow == ARM_CALLS)) {
		if (!is_first_visit(exploration, here))
			return ARM_IS_LOST;
		if (model->ways > 1 && exploration->fork_count < ARM_EXPLORED_FORKS)
			exploration->forks[exploration->fork_count++] =
				(struct arm_fork){ here, 1, (uint16_t)model->ways, sp };
	}
	if ((flow == ARM_JUMPS || flow == ARM_JUMPS_BLINDLY) && arm_has_popped_lr(model))
		return ARM_RETURNS;
	return flow == ARM_IS_LOST ? ARM_JUMPS_BLINDLY : flow;
}

enum arm_flow perfring_arm_explore_next(struct arm_exploration *exploration)
{
	enum arm_flow flow;

	if (exploration->has_ended && !take_fork(exploration))
		return ARM_IS_LOST;
	do {
		exploration->is_partial |= !exploration->steps_left;
		if (!exploration->steps_left)
			return ARM_IS_LOST;
		exploration->steps_left--;
		flow = step(exploration);
	} while (flow == ARM_GOES_ON || flow == ARM_JUMPS);

	exploration->is_partial |= flow == ARM_JUMPS_BLINDLY;
	exploration->has_ended = flow != ARM_CALLS || is_at_constants(&exploration->model);
	if (flow == ARM_CALLS)
		perfring_arm_pass_call(&exploration->model);
	return flow == ARM_IS_LOST || flow == ARM_JUMPS_BLINDLY ? ARM_GOES_ON : flow;
}
