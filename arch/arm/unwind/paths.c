/* SPDX-License-Identifier: MIT */
/* Searches for a way out of a function. Every path keeps the stack alike, so any one will do. */
#include "model.h"

/* Bounds on each search. */
#define PATHS 12U
#define PATH_JUMPS 32U
#define CALLS 3U /* that are searched on from */
#define STEPS 8192U
#define PROLOGUE_REACH 8192U
/* A function with variable arguments pushes those in registers first. */
#define ARGUMENTS_SIZE_MAX 16

/* On the first path no condition holds; on the others, some do. */
static struct arm_model on_path(const struct arm_model *start, uint32_t path)
{
	struct arm_model model = *start;

	model.choices = path * 0x9e3779b1U;
	return model;
}

static void clobber_as_a_call(struct arm_model *model)
{
	for (unsigned int number = 0; number < 4; number++)
		perfring_arm_forget(model, number);
	perfring_arm_forget(model, ARM_IP);
	perfring_arm_forget(model, ARM_LR);
	model->condition = ARM_ALWAYS;
}

/* Returns how the path ends, or ARM_GOES_ON if it goes round in circles. */
static enum arm_flow follow(struct arm_model *model, bool passes_calls, uint32_t *steps_left)
{
	for (uint32_t jumps = 0; jumps < PATH_JUMPS; --*steps_left) {
		if (!*steps_left)
			return ARM_IS_LOST;
		const enum arm_flow flow =
			model->is_thumb ? perfring_thumb_step(model) : perfring_a32_step(model);

		if (flow == ARM_JUMPS) {
			model->is_thumb = model->target & 1;
			model->pc = model->target & ~1U;
			jumps++;
		} else if (flow == ARM_CALLS && passes_calls) {
			clobber_as_a_call(model);
		} else if (flow != ARM_GOES_ON) {
			return flow;
		}
	}
	return ARM_GOES_ON;
}

static bool pushes_lr(uint32_t word, bool is_thumb)
{
	if (is_thumb)
		return (word & 0xff00) == 0xb500 || (word & 0xe000ffff) == 0x4000e92d ||
		       word == 0xed04f84d;
	return (word & 0xffffc000) == 0xe92d4000 || word == 0xe52de004;
}

/* Moves the pc back to the nearest push of lr. */
static bool find_prologue(struct arm_model *model)
{
	const uint32_t alignment = model->is_thumb ? 2 : 4, call = model->pc;
	uint8_t code[256 + 2];
	uint32_t size = sizeof(code) - 2;

	while (call - model->pc < PROLOGUE_REACH && size >= alignment) {
		if (!perfring_read_code(model->site, model->pc - size, code, size + 2)) {
			size /= 2; /* near the start of the code */
			continue;
		}
		for (uint32_t left = size; left; left -= alignment) {
			model->pc -= alignment;
			if (pushes_lr((uint32_t)perfring_little_endian(code + left - alignment, 4),
				      model->is_thumb))
				return true;
		}
	}
	return false;
}

bool perfring_arm_run_prologue(struct arm_model *model)
{
	uint32_t steps_left = STEPS;

	if (!find_prologue(model))
		return false;
	for (uint32_t path = 0; path < PATHS; path++) {
		struct arm_model body = on_path(model, path);

		if (follow(&body, false, &steps_left) == ARM_CALLS) {
			*model = body;
			return true;
		}
	}
	return false;
}

static bool is_all_restored(const struct arm_model *model)
{
	const struct perfring_move *sp = &model->registers[ARM_SP];

	for (unsigned int number = 4; number < ARM_IP; number++)
		if (!arm_is_unchanged(model, number))
			return false;
	return arm_is_unchanged(model, ARM_LR) && sp->how == PERFRING_IS && sp->base == ARM_SP &&
	       sp->offset >= 0 && sp->offset <= ARGUMENTS_SIZE_MAX;
}

/*
 * A call may never return, and then what follows it is data or another function. So a path counts
 * only if, run behind the prologue, it gives every register back.
 */
static bool leave_without_table(struct arm_model *model)
{
	uint32_t steps_left = STEPS;
	struct arm_model framed;

	perfring_arm_start(&framed, model->site);
	framed.pc = model->pc;
	framed.is_thumb = model->is_thumb;
	if (!perfring_arm_run_prologue(&framed) || framed.is_thumb != model->is_thumb)
		return false;
	clobber_as_a_call(&framed);
	framed.pc = model->pc;
	for (uint32_t path = 0; path < PATHS; path++) {
		struct arm_model trial = on_path(&framed, path);
		const enum arm_flow flow = follow(&trial, true, &steps_left);

		if ((flow == ARM_RETURNS || flow == ARM_JUMPS_BLINDLY) && is_all_restored(&trial)) {
			*model = on_path(model, path);
			steps_left = STEPS;
			return follow(model, true, &steps_left) == flow;
		}
	}
	return false;
}

bool perfring_arm_leave_call(struct arm_model *model)
{
	clobber_as_a_call(model);
	return perfring_exidx_covers(model->site->tables, model->pc - 2)
		       ? perfring_exidx_run(model, model->pc - 2)
		       : leave_without_table(model);
}

/* A jump through a register leaves the function if its frame is gone, or it never has one. */
static bool is_tail_call(const struct arm_model *model)
{
	const struct perfring_move *sp = &model->registers[ARM_SP];
	struct arm_model body;

	if (model->registers[ARM_IP].how == PERFRING_AT && model->registers[ARM_IP].base == ARM_SP)
		return false; /* mcount returns through ip, with its caller's lr */
	for (unsigned int number = 4; number < ARM_PC && sp->how == PERFRING_IS; number++) {
		const struct perfring_move *value = &model->registers[number];

		if (value->how == PERFRING_AT && value->base == sp->base &&
		    value->offset == sp->offset - 4 && !arm_is_unchanged(model, ARM_SP))
			return true; /* it was popped last */
	}
	perfring_arm_start(&body, model->site);
	return perfring_exidx_run(&body, model->pc - 2) && arm_is_unchanged(&body, ARM_SP);
}

bool perfring_arm_leave_interrupted(struct arm_model *model)
{
	uint32_t steps_left = STEPS, calls = 0;
	bool is_endless = true;

	if (model->is_thumb ? perfring_thumb_is_in_doubt(model->site)
			    : perfring_a32_is_in_doubt(model->site))
		return false;
	for (uint32_t path = 0; path < PATHS; path++) {
		struct arm_model trial = on_path(model, path);
		const enum arm_flow flow = follow(&trial, false, &steps_left);

		if (flow == ARM_RETURNS || (flow == ARM_JUMPS_BLINDLY && is_tail_call(&trial)) ||
		    (flow == ARM_CALLS && calls++ < CALLS && perfring_arm_leave_call(&trial))) {
			*model = trial;
			return true;
		}
		is_endless &= flow == ARM_GOES_ON && arm_is_unchanged(&trial, ARM_SP);
	}
	/* A loop with no way out is neither a prologue nor an epilogue. */
	return is_endless && perfring_exidx_run(model, model->pc);
}
