/* SPDX-License-Identifier: MIT */
#include "model.h"

static bool make_rule(const struct arm_model *model, struct perfring_rule *rule)
{
	rule->kind = PERFRING_RULE_CALL;
	rule->return_column = ARM_LR;
	rule->cfa = model->registers[ARM_SP];
	rule->count = 0;
	/* r0 to r3 and ip do not last through a call. */
	for (unsigned int number = 4; number < ARM_PC; number++)
		if (number != ARM_IP && number != ARM_SP && !arm_is_unchanged(model, number))
			perfring_rule_add(rule, number, model->registers[number]);
	return rule->cfa.how != PERFRING_UNDEFINED &&
	       model->registers[ARM_LR].how != PERFRING_UNDEFINED;
}

static bool interrupted_rule(struct perfring_site *site, bool is_thumb, struct perfring_rule *rule)
{
	struct arm_model model;

	perfring_arm_start(&model, site);
	model.is_thumb = is_thumb;
	return perfring_arm_leave_interrupted(&model) && make_rule(&model, rule);
}

static bool is_same_move(const struct perfring_move *move, const struct perfring_move *other)
{
	return move->column == other->column && move->how == other->how &&
	       move->base == other->base && move->offset == other->offset;
}

/* Where the code could be of either set, both readings must agree. */
static bool rule_in_either_set(struct perfring_site *site, struct perfring_rule *rule)
{
	const enum arm_set set = perfring_arm_set_at(site);
	struct perfring_rule other;

	if (set != ARM_EITHER_SET)
		return interrupted_rule(site, set == ARM_THUMB, rule);
	if (!interrupted_rule(site, true, rule) || !interrupted_rule(site, false, &other) ||
	    rule->count != other.count)
		return false;
	for (unsigned int i = 0; i < rule->count; i++)
		if (!is_same_move(&rule->moves[i], &other.moves[i]))
			return false;
	return is_same_move(&rule->cfa, &other.cfa);
}

/* Code that cannot be read is given the benefit of the doubt. */
static bool follows_call(struct perfring_site *site)
{
	uint32_t last, before;

	if (!arm_fetch(site, (uint32_t)site->address - 4, 4, &last))
		return true;
	if (site->mode) /* blx by a register, or bl and blx */
		return (last & 0xff870000) == 0x47800000 || (last & 0xc000f800) == 0xc000f000;
	return (last & 0x0f000000) == 0x0b000000 || last >> 25 == 0x7d ||
	       (last & 0x0ffffff0) == 0x012fff30 ||
	       (arm_fetch(site, (uint32_t)site->address - 8, 4, &before) &&
		(before & 0x0fffffff) == 0x01a0e00f);
}

/* A thread's first function comes back only to make the system call exit. */
static bool ends_thread(struct perfring_site *site)
{
	uint32_t first, second;

	return arm_fetch(site, (uint32_t)site->address, 4, &first) &&
	       arm_fetch(site, (uint32_t)site->address + 4, 4, &second) &&
	       (site->mode ? first == 0xdf002701 ||
				     (first == 0x0701f04f && (second & 0xffff) == 0xdf00)
			   : first == 0xe3a07001 && second == 0xef000000);
}

/*
 * libgcc's _Unwind_RaiseException() and its like push every register, and their callees turn that
 * copy into the handler's. They end in ldr lr, [sp, #64]; add sp, #72.
 */
static bool lands_exception(struct perfring_site *site)
{
	uint32_t first, second;

	return arm_fetch(site, (uint32_t)site->address, 4, &first) &&
	       arm_fetch(site, (uint32_t)site->address + 4, 4, &second) &&
	       (site->mode ? first == 0xe040f8dd && (second & 0xffff) == 0xb012
			   : first == 0xe59de040 && second == 0xe28dd048);
}

/*
 * Nothing says where functions start, so an interrupted address is moved on, unless it is a narrow
 * instruction that may be its function's last: a pop of the pc, bx or b.
 */
static int8_t interrupted_nudge(struct perfring_site *site)
{
	uint32_t code;

	if (!arm_fetch(site, (uint32_t)site->address, 4, &code) ||
	    (site->address % 4 == 0 && code >> 24 == 0xe5))
		return PERFRING_INTO_CALL;
	return (code & 0xff00) == 0xbd00 || (code & 0xff87) == 0x4700 || (code & 0xf800) == 0xe000
		       ? 0
		       : PERFRING_INTO_CALL;
}

static bool own_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	const uint32_t address = (uint32_t)site->address;
	struct arm_model model;

	if (site->arrival == PERFRING_INTERRUPTED) {
		const bool has_rule = rule_in_either_set(site, rule);

		rule->nudge = interrupted_nudge(site);
		return has_rule;
	}
	if (!follows_call(site)) {
		rule->kind = PERFRING_RULE_NO_CALLER;
		return true;
	}
	if (ends_thread(site)) {
		perfring_rule_ends(rule, PERFRING_STACK_WHOLE);
		return true;
	}
	if (lands_exception(site)) {
		perfring_rule_ends(rule, PERFRING_STACK_JUMPING);
		return true;
	}
	rule->nudge = perfring_exidx_starts_at(site->tables, address) ? -1 : 0;
	perfring_arm_start(&model, site);
	return perfring_arm_leave_call(&model) && make_rule(&model, rule);
}

/* glibc's start_thread() has no table and no return, but its prologue says where to look. */
static bool root_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	struct arm_model model;
	const struct perfring_move *sp = &model.registers[ARM_SP];

	perfring_arm_start(&model, site);
	if (site->arrival != PERFRING_RETURNS || !perfring_arm_run_prologue(&model) ||
	    sp->how != PERFRING_IS || sp->base != ARM_SP)
		return false;
	rule->kind = PERFRING_RULE_CALL;
	rule->return_column = ARM_LR;
	rule->cfa = perfring_move_of(PERFRING_IS, ARM_SP, (int32_t) - (uint32_t)sp->offset);
	rule->count = 0;
	perfring_rule_add(rule, ARM_LR, perfring_move_of(PERFRING_AT, PERFRING_CFA, -4));
	rule->needs_root = true;
	return true;
}

/* The kernel marks a frame with no siginfo. r0 to r15 follow the ucontext's head and three words.
 */
static const struct perfring_signal_layout signal_layouts[] = {
	{ .mark = 0x5ac3c35a, .offset = 32, .count = ARM_REGISTERS },
	{ .offset = 128 + 32, .count = ARM_REGISTERS },
};

/* mov r7, #sigreturn or #rt_sigreturn; svc. In Arm, wide Thumb and narrow Thumb code. */
static const struct perfring_pattern trampolines[] = {
	{ 8, { 0x77, 0x70, 0xa0, 0xe3, 0, 0, 0, 0xef }, { 0 } },
	{ 8, { 0xad, 0x70, 0xa0, 0xe3, 0, 0, 0, 0xef }, { 0 } },
	{ 6, { 0x4f, 0xf0, 0x77, 0x07, 0, 0xdf }, { 0 } },
	{ 6, { 0x4f, 0xf0, 0xad, 0x07, 0, 0xdf }, { 0 } },
	{ 4, { 0x77, 0x27, 0, 0xdf }, { 0 } },
	{ 4, { 0xad, 0x27, 0, 0xdf }, { 0 } },
	{ 0 },
};

/* Each in Thumb and in Arm code. */
static const struct perfring_pattern context_loads[] = {
	/* longjmp(): ldm ip!, {r4-r11}, perhaps with sp and lr */
	{ 4, { 0xbc, 0xe8, 0xf0, 0x0f }, { 0, 0, 0, 0x60 } },
	{ 4, { 0xf0, 0x0f, 0xbc, 0xe8 }, { 0, 0x60 } },
	/* libgcc's restore_core_regs(), and setcontext(): ldm register, {r0-r11}, perhaps with ip
	 */
	{ 4, { 0x90, 0xe8, 0xff, 0x0f }, { 0x0f, 0, 0, 0x10 } },
	{ 4, { 0xff, 0x0f, 0x90, 0xe8 }, { 0, 0x10, 0x0f } },
	{ 0 },
};

static const struct perfring_pattern returns[] = {
	{ 2, { 0x70, 0x47 }, { 0 } }, /* bx lr */
	{ 4, { 0x1e, 0xff, 0x2f, 0xe1 }, { 0 } },
	{ 2, { 0x00, 0xbd }, { 0 } },			      /* pop {pc} */
	{ 4, { 0, 0x80, 0x90, 0xe8 }, { 0xff, 0x7f, 0x2f } }, /* ldm with the pc */
	{ 0 },
};

const struct perfring_unwind_arch perfring_arm_unwinding = {
	.word_size = 4,
	.sp = ARM_SP,
	.pc = ARM_PC,
	.link = ARM_LR,
	.mode_bits = 1,
	.trampolines = trampolines,
	.signal_layouts = signal_layouts,
	.signal_layout_count = PERFRING_ARRAY_SIZE(signal_layouts),
	.context_loads = context_loads,
	.returns = returns,
	.own_segment_type = PT_ARM_EXIDX,
	.own_extra = perfring_exidx_extra,
	.own_coverage = perfring_exidx_coverage,
	.own_rule = own_rule,
	.root_rule = root_rule,
};
