/* SPDX-License-Identifier: MIT */
#include "model.h"

/* Bounds on the search for a call or a return. */
#define PATHS 6U
#define PATH_LENGTH 256U

static bool make_rule(const struct arm_model *model, struct perfring_rule *rule)
{
	rule->kind = PERFRING_RULE_CALL;
	rule->return_column = ARM_LR;
	rule->cfa = model->registers[ARM_SP];
	rule->count = 0;
	/* r0 to r3 and ip do not last through a call. */
	for (unsigned int number = 4; number < ARM_PC; number++) {
		const struct perfring_move value = model->registers[number];

		if (number != ARM_IP && number != ARM_SP &&
		    (value.how != PERFRING_IS || value.base != number || value.offset))
			perfring_rule_add(rule, number, value);
	}
	return rule->cfa.how != PERFRING_UNDEFINED &&
	       model->registers[ARM_LR].how != PERFRING_UNDEFINED;
}

/* Every path keeps the stack alike. The first takes no branch; the others, some that lead forward.
 */
static enum arm_flow follow(struct arm_model *model, bool is_thumb, uint32_t path)
{
	uint32_t choices = path == 1 ? UINT32_MAX : path * 0x9e3779b1U;

	for (uint32_t i = 0; i < PATH_LENGTH; i++) {
		enum arm_flow flow =
			is_thumb ? perfring_thumb_step(model) : perfring_a32_step(model);

		if (flow == ARM_MAY_JUMP && model->target > model->pc) {
			choices = choices << 1 | choices >> 31;
			flow = choices & 1 ? ARM_JUMPS : flow;
		}
		if (flow == ARM_JUMPS) {
			is_thumb = model->target & 1;
			model->pc = model->target & ~1U;
		} else if (flow > ARM_JUMPS) {
			return flow;
		}
	}
	return ARM_GOES_ON;
}

static bool interrupted_rule(struct perfring_site *site, bool is_thumb, struct perfring_rule *rule)
{
	struct arm_model model;
	bool stays_in_body = true;

	for (uint32_t path = 0; path < PATHS; path++) {
		enum arm_flow flow;

		perfring_arm_start(&model, site);
		flow = follow(&model, is_thumb, path);
		if (flow == ARM_CALLS)
			perfring_arm_forget(&model, ARM_LR);
		if ((flow == ARM_RETURNS ||
		     (flow == ARM_CALLS && perfring_exidx_run(&model, model.pc - 2))) &&
		    make_rule(&model, rule))
			return true;
		stays_in_body &=
			flow == ARM_GOES_ON && model.registers[ARM_SP].how == PERFRING_IS &&
			model.registers[ARM_SP].base == ARM_SP && !model.registers[ARM_SP].offset;
	}
	/* A long or endless stretch that leaves sp alone is neither a prologue nor an epilogue. */
	perfring_arm_start(&model, site);
	return stays_in_body && perfring_exidx_run(&model, model.pc) && make_rule(&model, rule);
}

/*
 * A sample does not say which instruction set ran. Most Arm instructions have the condition
 * "always" in their top bits, and few Thumb ones start so; those of coprocessors do in both.
 * Returns the share of such words nearby, in sixteenths, or 8 if too few tell.
 */
static uint32_t likeness_to_arm(struct perfring_site *site)
{
	uint32_t like = 0, told = 0, word;

	if (site->address % 4)
		return 0;
	if (arm_fetch(site, (uint32_t)site->address, 4, &word) &&
	    (word >> 12 == 0xe28fc || word >> 12 == 0xe28cc || word >> 12 == 0xe5bcf))
		return 16; /* a PLT stub, among Thumb code */
	for (uint32_t i = 0; i < 24; i++) {
		if (!arm_fetch(site, (uint32_t)site->address + 4 * i - 32, 4, &word) ||
		    word >> 26 == 0x3b)
			continue;
		told++;
		like += word >> 28 == 0xe;
	}
	return told < 6 ? 8 : 16 * like / told;
}

static bool are_same(const struct perfring_rule *rule, const struct perfring_rule *other)
{
	return rule->cfa.how == other->cfa.how && rule->cfa.base == other->cfa.base &&
	       rule->cfa.offset == other->cfa.offset;
}

static bool rule_in_either_set(struct perfring_site *site, struct perfring_rule *rule)
{
	const uint32_t likeness = likeness_to_arm(site);
	struct perfring_rule other;

	if (likeness < 5 || likeness > 10)
		return interrupted_rule(site, likeness < 5, rule);
	if (!interrupted_rule(site, true, rule))
		return interrupted_rule(site, false, rule);
	return !interrupted_rule(site, false, &other) || are_same(rule, &other);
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

static bool own_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	const uint32_t address = (uint32_t)site->address;
	struct arm_model model;

	if (site->arrival == PERFRING_INTERRUPTED)
		return rule_in_either_set(site, rule);
	if (!follows_call(site)) {
		rule->kind = PERFRING_RULE_NO_CALLER;
		return true;
	}
	if (ends_thread(site)) {
		perfring_rule_ends(rule, PERFRING_STACK_WHOLE);
		return true;
	}
	rule->nudge = perfring_exidx_starts_at(site->tables, address) ? -1 : 0;
	perfring_arm_start(&model, site);
	perfring_arm_forget(&model, ARM_LR);
	return perfring_exidx_run(&model, address - 2) && make_rule(&model, rule);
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

const struct perfring_unwind_arch perfring_arm_unwinding = {
	.word_size = 4,
	.sp = ARM_SP,
	.pc = ARM_PC,
	.link = ARM_LR,
	.mode_bits = 1,
	.trampolines = trampolines,
	.signal_layouts = signal_layouts,
	.signal_layout_count = PERFRING_ARRAY_SIZE(signal_layouts),
	.own_segment_type = PT_ARM_EXIDX,
	.own_extra = perfring_exidx_extra,
	.own_coverage = perfring_exidx_coverage,
	.own_rule = own_rule,
};
