/* SPDX-License-Identifier: MIT */
/* As much of the Arm instruction set as tells what becomes of sp, lr, pc and the frame pointer. */
#include "model.h"

#define UNCONDITIONAL 15U
#define SWITCH_REACH 20U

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

/* A switch starts with a cmp. Without one, its first case will do. */
static uint32_t choose_case(struct arm_model *model)
{
	for (uint32_t back = 8; back <= SWITCH_REACH; back += 4) {
		const uint32_t word = perfring_arm_word_at(model->code, model->pc - back);

		if ((word & 0xfff00f00) == 0xe3500000)
			return arm_chooses_case(model, (word & 0xff) + 1);
	}
	model->lacks_cases = true;
	return 0;
}

/* A table of words follows the jump. */
static enum arm_flow jump_by_words(struct arm_model *model, uint32_t table, bool are_relative)
{
	if (!arm_fetch(model->code, table + 4 * choose_case(model), 4, &model->target))
		return ARM_IS_LOST;
	model->target += are_relative ? table : 0;
	return model->target % 4 == 0 && arm_is_near(model->target, table) ? ARM_JUMPS
									   : ARM_IS_LOST;
}

static enum arm_flow step_exchange(struct arm_model *model, uint32_t number)
{
	uint32_t before;

	if (number == ARM_LR)
		return ARM_RETURNS;
	/* A linker's long branch: add ip with pc; ldr ip from a pool; or movt ip. */
	if (number == ARM_IP && arm_fetch(model->code, model->pc - 8, 4, &before) &&
	    (before == 0xe08fc00c || before == 0xe08cc00f || before == 0xe59fc000 ||
	     (before & 0xfff0f000) == 0xe340c000))
		return ARM_RETURNS;
	return ARM_JUMPS_BLINDLY;
}

static enum arm_flow step_arithmetic(struct arm_model *model, uint32_t code)
{
	const uint32_t op = arm_bits(code, 21, 4), to = arm_bits(code, 12, 4);
	const uint32_t turn = 2 * arm_bits(code, 8, 4), byte = code & 0xff;
	const uint32_t amount = byte >> turn | byte << (-turn & 31);
	const bool is_immediate = arm_bits(code, 25, 1);
	uint32_t before;

	if ((code & 0x0fffffd0) == 0x012fff10)
		return code & 0x20 ? ARM_CALLS : step_exchange(model, code & 15);
	if (code == 0xe08ff00c && arm_fetch(model->code, model->pc - 8, 4, &before) &&
	    before == 0xe59fc000) /* a linker's long branch: ldr ip, [pc]; add pc, pc, ip */
		return ARM_RETURNS;
	if ((code & 0x0ffff010) == 0x008ff000) { /* into gcc's switch, or an unrolled loop */
		model->target =
			model->pc + 4 + (code >> 28 == ARM_ALWAYS ? 0 : 4 * choose_case(model));
		return ARM_JUMPS;
	}
	if ((code & 0x0ff0fff0) == 0x0080f000 && arm_bits(code, 16, 4) < ARM_PC) /* clang's */
		return jump_by_words(model, model->pc, true);
	if (code - 0xe1a0f000 < ARM_IP) /* mov pc, register: a tail call would be a bx */
		return ARM_DISPATCHES;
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
	if ((code & 0x0ff0fff0) == 0x0790f100) { /* ldr pc, [table, index, lsl #2] */
		const enum arm_flow flow =
			jump_by_words(model, model->pc + (transfer.base == ARM_PC ? 4 : 0), false);

		/* With no table behind it, it is gcc's computed goto. */
		return flow == ARM_IS_LOST && transfer.base != ARM_PC ? ARM_DISPATCHES : flow;
	}
	if (code & 0x02400000) /* a byte, or by a register */
		return transfer.loads ? perfring_arm_forget(model, transfer.first) : ARM_GOES_ON;
	return perfring_arm_transfer(model, transfer);
}

/* A condition or its opposite holds, until another is asked for or the flags are set. */
static bool runs(struct arm_model *model, uint32_t code)
{
	const uint32_t condition = code >> 28;
	bool holds;

	if (condition != ARM_ALWAYS && condition >> 1 != model->condition >> 1)
		model->condition = condition ^ !arm_chooses(model);
	holds = condition == ARM_ALWAYS || condition == model->condition;
	if ((code & 0x0c100000) == 0x00100000 || (code & 0x0fffffff) == 0x0ef1fa10)
		model->condition = ARM_ALWAYS;
	return holds;
}

enum arm_flow perfring_a32_step(struct arm_model *model)
{
	const uint32_t here = model->pc;
	uint32_t code;

	if (here % 4 || !arm_fetch(model->code, here, 4, &code))
		return ARM_IS_LOST;
	model->pc += 4;
	if (code >> 28 == UNCONDITIONAL) /* blx; vectors, hints and barriers; or no Arm code */
		return arm_bits(code, 25, 3) == 5	     ? ARM_CALLS
		       : 0x40fc >> arm_bits(code, 24, 4) & 1 ? ARM_GOES_ON
							     : ARM_IS_LOST;
	if (!runs(model, code))
		return ARM_GOES_ON;
	switch (arm_bits(code, 25, 3)) {
	case 0:
	case 1:
		return step_arithmetic(model, code);
	case 2:
	case 3:
		return step_single(model, code);
	case 4:
		return perfring_arm_step_list(model, code);
	case 5:
		model->target = here + 8 + (uint32_t)perfring_extend_sign(code << 2, 26);
		return arm_bits(code, 24, 1) ? ARM_CALLS : ARM_JUMPS;
	case 6:
		return perfring_arm_step_coprocessor(model, code);
	default:
		return ARM_GOES_ON;
	}
}
