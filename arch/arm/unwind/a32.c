/* SPDX-License-Identifier: MIT */
/* As much of the Arm instruction set as tells what becomes of sp, lr, pc and the frame pointer. */
#include "model.h"

#define ALWAYS 14U
#define UNCONDITIONAL 15U

/* Opcodes of data processing. */
enum {
	SUB = 2,
	ADD = 4,
	MOV = 13
};

static struct arm_transfer transfer_of(uint32_t code, uint32_t offset)
{
	return (struct arm_transfer){
		.first = arm_bits(code, 12, 4),
		.second = ARM_REGISTERS,
		.base = arm_bits(code, 16, 4),
		.offset = offset,
		.loads = arm_bits(code, 20, 1),
		.adds = arm_bits(code, 23, 1),
		.adds_first = arm_bits(code, 24, 1),
		.writes_back = arm_bits(code, 21, 1) || !arm_bits(code, 24, 1),
	};
}

/* Products, and transfers of halves and pairs. */
static enum arm_flow step_extra(struct arm_model *model, uint32_t code)
{
	struct arm_transfer pair = transfer_of(code, arm_bits(code, 8, 4) << 4 | (code & 15));

	if ((code & 0x0f0000f0) == 0x00000090)
		return perfring_arm_forget(model, pair.base);
	if ((code & 0x005000d0) != 0x004000d0)
		return pair.loads ? perfring_arm_forget(model, pair.first) : ARM_GOES_ON;
	pair.second = pair.first + 1;
	pair.loads = !(code & 0x20);
	return perfring_arm_transfer(model, pair);
}

static enum arm_flow step_arithmetic(struct arm_model *model, uint32_t code)
{
	const uint32_t op = arm_bits(code, 21, 4), to = arm_bits(code, 12, 4);
	const uint32_t turn = 2 * arm_bits(code, 8, 4), byte = code & 0xff;
	const uint32_t amount = byte >> turn | byte << (-turn & 31);
	const bool is_immediate = arm_bits(code, 25, 1);

	if ((code & 0x0fffffd0) == 0x012fff10)
		return code & 0x20 ? ARM_CALLS : arm_jump_through(code & 15);
	if (!is_immediate && (code & 0x90) == 0x90)
		return step_extra(model, code);
	if (op >> 2 == 2) /* comparisons and hints; but movw, movt and clz write */
		return arm_bits(code, 20, 1) || to == ARM_PC ? ARM_GOES_ON
							     : perfring_arm_forget(model, to);
	if (is_immediate && (op == ADD || op == SUB))
		return perfring_arm_add(model, to, arm_bits(code, 16, 4),
					op == ADD ? amount : -amount);
	if (!is_immediate && op == MOV && !(code & 0xff0))
		return perfring_arm_add(model, to, code & 15, 0);
	return perfring_arm_forget(model, to);
}

static enum arm_flow step_single(struct arm_model *model, uint32_t code)
{
	const struct arm_transfer transfer = transfer_of(code, code & 0xfff);

	if ((code & 0x02000010) == 0x02000010) /* media, or udf */
		return (code & 0x0ff000f0) == 0x07f000f0 ? ARM_IS_LOST : ARM_GOES_ON;
	if (code & 0x02400000) /* a byte, or by a register */
		return transfer.loads ? perfring_arm_forget(model, transfer.first) : ARM_GOES_ON;
	return perfring_arm_transfer(model, transfer);
}

/*
 * Conditional instructions are taken not to run. But an interrupted run of them may have begun an
 * epilogue, so its condition is taken to hold.
 */
static bool runs(struct arm_model *model, uint32_t condition, bool is_first)
{
	if (is_first)
		model->condition = condition;
	else if (condition != model->condition)
		model->condition = ALWAYS;
	return condition == model->condition;
}

enum arm_flow perfring_a32_step(struct arm_model *model)
{
	const uint32_t here = model->pc;
	uint32_t code;

	if (here % 4 || !arm_fetch(model->site, here, 4, &code))
		return ARM_IS_LOST;
	model->pc += 4;
	if (code >> 28 == UNCONDITIONAL)
		return arm_bits(code, 25, 3) == 5 ? ARM_CALLS : ARM_GOES_ON;

	const bool does_run = runs(model, code >> 28, !model->has_begun);

	model->has_begun = true;
	if (arm_bits(code, 24, 4) == 10) {
		model->target = here + 8 + (uint32_t)perfring_extend_sign(code << 2, 26);
		if (does_run)
			model->condition = ALWAYS;
		return does_run ? ARM_JUMPS : ARM_MAY_JUMP;
	}
	switch (does_run ? arm_bits(code, 25, 3) : 7) {
	case 0:
	case 1:
		return step_arithmetic(model, code);
	case 2:
	case 3:
		return step_single(model, code);
	case 4:
		return perfring_arm_step_list(model, code);
	case 5:
		return ARM_CALLS;
	case 6:
		return perfring_arm_step_coprocessor(model, code);
	default:
		return ARM_GOES_ON;
	}
}
