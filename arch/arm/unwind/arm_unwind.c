/* SPDX-License-Identifier: MIT */
/* Gives the unwinder rules for Arm code, from what the rest of this folder makes of an image. */
#include "callee.h"
#include "exidx.h"
#include "frame_cache.h"
#include "instruction_set.h"
#include "leave.h"
#include "symbol/unwind/state.h"

struct image {
	struct arm_code code;
	struct perfring_site *site;
};

static void bring(struct arm_code *code, uint32_t address)
{
	struct perfring_site *site = ((struct image *)code)->site;
	const struct perfring_section_copy copy = perfring_code_around(site, address);

	code->bytes = copy.bytes;
	code->start = (uint32_t)copy.address;
	code->size = copy.size;
	/* What is found with part of the code missing must not be kept. */
	if (!copy.size && site->state->needs_file)
		code->frames = NULL;
}

static struct image image_of(struct perfring_site *site)
{
	return (struct image){ { .bring = bring,
				 .exidx = site->tables->own_index,
				 .extab = site->tables->own_extra,
				 .frames = site->tables->own_cache },
			       site };
}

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

static bool interrupted_rule(struct arm_code *code, uint32_t address, struct perfring_rule *rule)
{
	struct arm_model model;

	perfring_arm_start(&model, code, address);
	return perfring_arm_leave_interrupted(&model) && make_rule(&model, rule);
}

/* Where the code could be of either set, both readings must agree. */
static bool rule_in_either_set(struct arm_code *code, uint32_t address, struct perfring_rule *rule)
{
	const enum arm_set set = perfring_arm_set_at(code, address);
	struct perfring_rule other;

	if (set != ARM_EITHER_SET)
		return interrupted_rule(code, address | (set == ARM_THUMB), rule);
	if (!interrupted_rule(code, address | 1, rule) ||
	    !interrupted_rule(code, address, &other) || rule->count != other.count)
		return false;
	for (unsigned int i = 0; i < rule->count; i++)
		if (rule->moves[i].column != other.moves[i].column ||
		    !arm_is_same(rule->moves[i], other.moves[i]))
			return false;
	return arm_is_same(rule->cfa, other.cfa);
}

/* A thread's first function comes back only to make the system call exit. */
static bool ends_thread(uint32_t first, uint32_t second, bool is_thumb)
{
	return is_thumb
		       ? first == 0xdf002701 || (first == 0x0701f04f && (second & 0xffff) == 0xdf00)
		       : first == 0xe3a07001 && second == 0xef000000;
}

/*
 * libgcc's _Unwind_RaiseException() and its like push every register, and their callees turn that
 * copy into the handler's. They end in ldr lr, [sp, #64]; add sp, #72.
 */
static bool lands_exception(uint32_t first, uint32_t second, bool is_thumb)
{
	return is_thumb ? first == 0xe040f8dd && (second & 0xffff) == 0xb012
			: first == 0xe59de040 && second == 0xe28dd048;
}

/*
 * Nothing says where functions start, so an interrupted address is moved on, unless it is a narrow
 * instruction that may be its function's last: a pop of the pc, bx or b.
 */
static int8_t interrupted_nudge(uint32_t address, uint32_t word)
{
	if (address % 4 == 0 && word >> 24 == 0xe5)
		return PERFRING_INTO_CALL;
	return (word & 0xff00) == 0xbd00 || (word & 0xff87) == 0x4700 || (word & 0xf800) == 0xe000
		       ? 0
		       : PERFRING_INTO_CALL;
}

static bool own_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	struct image image = image_of(site);
	struct arm_code *code = &image.code;
	const uint32_t address = (uint32_t)site->address;
	const uint32_t first = perfring_arm_word_at(code, address);
	const uint32_t second = perfring_arm_word_at(code, address + 4);
	struct arm_model model;
	struct arm_extent callee;
	bool has_rule;

	if (site->arrival == PERFRING_INTERRUPTED) {
		rule->nudge = interrupted_nudge(address, first);
		if (rule_in_either_set(code, address | site->mode, rule))
			return true;
		/* To ask for tables would be no help. */
		perfring_rule_ends(rule, PERFRING_STACK_NO_SENSE);
		return perfring_exidx_covers(&code->exidx, address);
	}
	if (!perfring_arm_follows_call(code, address | site->mode)) {
		rule->kind = PERFRING_RULE_NO_CALLER;
		return true;
	}
	if (perfring_arm_find_callee(code, address | site->mode, &callee)) {
		rule->callee_offset = (int32_t)(callee.low - (address | site->mode));
		rule->callee_size = callee.high - callee.low + 1;
	}
	if (ends_thread(first, second, site->mode)) {
		perfring_rule_ends(rule, PERFRING_STACK_WHOLE);
		return true;
	}
	if (lands_exception(first, second, site->mode)) {
		perfring_rule_ends(rule, PERFRING_STACK_JUMPING);
		return true;
	}
	if (perfring_is_in_entry(site) && !perfring_exidx_covers(&code->exidx, address - 2))
		return false;
	perfring_arm_start(&model, code, address | site->mode);
	has_rule = perfring_arm_leave_call(&model) && make_rule(&model, rule);
	/* A call that never returns may be its function's last instruction. */
	if (!has_rule || model.may_end_function || perfring_exidx_starts_at(&code->exidx, address))
		rule->nudge = -1;
	return has_rule;
}

/* The segment has data too, so only a bl that leads to a prologue counts. */
static uint64_t find_call(struct perfring_site *site, struct perfring_range range)
{
	struct image image = image_of(site);
	const uint32_t start = (uint32_t)range.start;
	uint32_t half;

	/* A damaged segment may claim far more than the file has. */
	for (uint32_t at = start; at - start < range.size && arm_fetch(&image.code, at, 2, &half);
	     at += 2) {
		const uint32_t target = perfring_arm_bl_target(&image.code, at);

		if (target &&
		    arm_pushes_lr(perfring_arm_word_at(&image.code, target & ~1U), target & 1))
			return (at + 4) | (target & 1);
	}
	return 0;
}

/* The kernel marks a frame with no siginfo. r0-r15 follow the ucontext's head and 3 words. */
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
	/* libgcc's restore_core_regs() and setcontext(): ldm register, {r0-r11}, maybe with ip */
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
	.find_call = find_call,
	.own_cache_size = sizeof(struct arm_frame_cache),
};
