/* SPDX-License-Identifier: MIT */
/* Follows the rules from frame to frame, for as long as each step can be trusted. */
#include <perfring/registers.h>
#include <string.h>
#include <sys/mman.h>

#include "symbol/unwind/state.h"

/* No epilogue pops more. What lies further down, such as a saved context, is no slot of a frame. */
#define POPPED_MAX 256U

struct walk {
	struct perfring_unwinding *state;
	struct perfring_process *process;
	struct perfring_frame_state frame;
	struct perfring_place place;
};

static uint64_t bit(unsigned int column)
{
	return 1ULL << column;
}

static bool take_registers(struct perfring_frame_state *frame, const struct perfring_sample *sample)
{
	const struct perfring_registers registers =
		perfring_registers_of(sample->machine->state->arch, &sample->user_regs);
	const struct perfring_unwind_arch *arch = perfring_unwind_arch_of(registers.arch);

	if (!arch || !perfring_registers_ip(&registers, &frame->registers[arch->pc]))
		return false;
	frame->arch = arch;
	frame->word_mask = arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
	frame->known = bit(arch->pc);
	for (unsigned int column = 0; column < arch->pc; column++)
		if (perfring_registers_get(&registers,
					   arch->perf_numbers ? arch->perf_numbers[column] : column,
					   &frame->registers[column]))
			frame->known |= bit(column);
	if (!(frame->known & bit(arch->sp)))
		return false;
	frame->registers[arch->pc] &= frame->word_mask;
	frame->stack_start = frame->registers[arch->sp] &= frame->word_mask;
	frame->stack = sample->stack;
	/* io_uring's workers are threads of a process, but have never been in user mode. */
	return frame->registers[arch->pc] || frame->stack_start;
}

/* An epilogue's tables may still tell of a slot that it has popped into its register. */
static bool was_popped(const struct walk *walk, unsigned int column, uint64_t slot)
{
	const struct perfring_frame_state *frame = &walk->frame;
	const uint64_t sp = frame->registers[frame->arch->sp];

	return slot < sp && sp - slot <= POPPED_MAX &&
	       walk->place.arrival == PERFRING_INTERRUPTED && frame->known & bit(PERFRING_CFA) &&
	       sp <= frame->registers[PERFRING_CFA] && frame->known & bit(column) &&
	       column != frame->arch->pc;
}

static bool value_of(struct walk *walk, const struct perfring_move *move, uint64_t *value)
{
	struct perfring_frame_state *frame = &walk->frame;

	if (move->how >= PERFRING_IS_EXPRESSION) {
		if (!perfring_evaluate(frame, walk->state->pool_start + move->offset,
				       frame->known & bit(PERFRING_CFA), value))
			return false;
	} else if (move->how == PERFRING_UNDEFINED || !(frame->known & bit(move->base))) {
		return false;
	} else {
		*value = (frame->registers[move->base] + (uint64_t)move->offset) & frame->word_mask;
	}
	if (move->how == PERFRING_IS || move->how == PERFRING_IS_EXPRESSION)
		return true;
	if (was_popped(walk, move->column, *value)) {
		*value = frame->registers[move->column];
		return true;
	}
	return perfring_stack_word(frame, *value, value);
}

/* Nearly every move is a load from near one base, and this does those with few instructions. */
static bool load_slots(struct walk *walk, const struct perfring_rule *rule, uint64_t *found)
{
	struct perfring_frame_state *frame = &walk->frame;
	const unsigned int base = rule->moves->base, word_size = frame->arch->word_size;
	const struct perfring_move *const end = rule->moves + rule->count;
	const uint32_t size = (uint32_t)frame->stack.size;
	uint32_t start, columns = 0;

	if (!rule->count || walk->place.arrival == PERFRING_INTERRUPTED || size < word_size ||
	    rule->moves->how != PERFRING_AT || !(frame->known & bit(base)) ||
	    frame->registers[base] - frame->stack_start > size)
		return false;
	start = (uint32_t)(frame->registers[base] - frame->stack_start);
	for (const struct perfring_move *move = rule->moves; move < end; move++)
		if (move->how != PERFRING_AT || move->base != base || move->column >= 32 ||
		    move->column == frame->arch->sp ||
		    start + (uint32_t)move->offset > size - word_size)
			return false;
	for (const struct perfring_move *move = rule->moves; move < end; move++) {
		const uint8_t *slot = frame->stack.data + (start + (uint32_t)move->offset);

		frame->registers[move->column] = word_size == 8 ? perfring_little_endian(slot, 8)
								: perfring_little_endian(slot, 4);
		columns |= 1U << move->column;
	}
	*found = columns;
	return true;
}

/* All moves read the callee's registers, so none is written before the last is worked out. */
static bool apply(struct walk *walk, const struct perfring_rule *rule)
{
	struct perfring_frame_state *frame = &walk->frame;
	const struct perfring_unwind_arch *arch = frame->arch;
	uint64_t values[PERFRING_COLUMNS], found = 0, moved = 0;
	unsigned int count;

	frame->known &= ~bit(PERFRING_CFA);
	if (!value_of(walk, &rule->cfa, &frame->registers[PERFRING_CFA]))
		return false;
	frame->known |= bit(PERFRING_CFA);
	count = load_slots(walk, rule, &found) ? 0 : rule->count;
	for (unsigned int i = 0; i < count; i++) {
		moved |= bit(rule->moves[i].column);
		if (value_of(walk, &rule->moves[i], &values[i]))
			found |= bit(rule->moves[i].column);
	}

	/* The pc is no return address of its own. */
	frame->known &= rule->forgets_others ? 0 : ~bit(arch->pc);
	frame->known = ((frame->known | bit(arch->sp)) & ~moved) | found;
	frame->registers[arch->sp] = frame->registers[PERFRING_CFA];
	for (unsigned int i = 0; i < count; i++)
		if (found & bit(rule->moves[i].column))
			frame->registers[rule->moves[i].column] = values[i];
	if (~frame->known & (bit(rule->return_column) | bit(arch->sp)))
		return false;

	frame->registers[arch->pc] = frame->registers[rule->return_column];
	frame->known = (frame->known & ~bit(rule->return_column)) | bit(arch->pc);
	return true;
}

static bool has_mark(struct perfring_frame_state *frame,
		     const struct perfring_signal_layout *layout, uint64_t sp)
{
	uint64_t word;

	return perfring_stack_word(frame, sp + layout->mark_offset, &word) &&
	       word == layout->mark + (layout->mark_is_from_sp ? sp : 0);
}

static bool restore_context(struct perfring_frame_state *frame)
{
	const struct perfring_unwind_arch *arch = frame->arch;
	const struct perfring_signal_layout *layout = arch->signal_layouts;
	const uint64_t sp = frame->registers[arch->sp];

	while (layout + 1 < arch->signal_layouts + arch->signal_layout_count &&
	       !has_mark(frame, layout, sp))
		layout++;
	frame->known = 0;
	for (unsigned int i = 0; i < layout->count; i++) {
		const unsigned int column = layout->columns ? layout->columns[i] : i;

		if (column == PERFRING_NO_COLUMN)
			continue;
		if (!perfring_stack_word(frame, sp + layout->offset + (uint64_t)i * arch->word_size,
					 &frame->registers[column]))
			return false;
		frame->known |= bit(column);
	}
	return true;
}

static const struct perfring_map_node *code_at(struct walk *walk, uint64_t address)
{
	const struct perfring_map_node *node = walk->place.node;

	if (!node || address < node->map.start || address >= node->map.end)
		node = walk->process ? perfring_maps_find(&walk->process->maps, address) : NULL;
	return node && node->map.prot & PROT_EXEC ? node : NULL;
}

/* The kernel does not say how wide addresses are, but only the true width leaves one that is
 * mapped. */
static const struct perfring_map_node *find_code(struct walk *walk, uint64_t *address)
{
	const uint8_t *width = walk->frame.arch->address_widths;
	const struct perfring_map_node *node = code_at(walk, *address);

	for (; !node && width && *width; width++) {
		*address &= bit(*width) - 1;
		node = code_at(walk, *address);
	}
	return node;
}

/* The kernel's own code calls nothing outside itself. What returns there is a signal handler. */
static bool returns_to_kernels_code(const struct walk *walk, const struct perfring_map_node *node)
{
	const char *path = node->image->image.path;

	return walk->place.arrival == PERFRING_RETURNS && path[0] == '[' &&
	       node->image != walk->place.node->image &&
	       (!strcmp(path, "[vdso]") || !strcmp(path, "[sigpage]"));
}

static const struct perfring_rule *rule_here(struct walk *walk, struct perfring_rule *spare)
{
	uint64_t *pc = &walk->frame.registers[walk->frame.arch->pc];
	const struct perfring_map_node *node = find_code(walk, pc);

	spare->nudge = 0;
	spare->callee_size = 0;
	spare->kind = PERFRING_RULE_NO_CALLER;
	if (!node)
		return spare;
	if (returns_to_kernels_code(walk, node))
		spare->kind = PERFRING_RULE_SIGNAL_CONTEXT;
	walk->place.node = node;
	walk->place.address = *pc;
	return spare->kind == PERFRING_RULE_SIGNAL_CONTEXT
		       ? spare
		       : perfring_rule_at(walk->state, walk->frame.arch, &walk->place, spare);
}

/* Goes on to the caller, and returns PERFRING_STACK_END_COUNT; or says why not. */
static enum perfring_stack_end step(struct walk *walk, const struct perfring_rule *rule)
{
	struct perfring_frame_state *frame = &walk->frame;
	uint64_t *sp = &frame->registers[frame->arch->sp], *pc = &frame->registers[frame->arch->pc];
	const uint64_t old_sp = *sp, old_pc = *pc;
	const bool was_interrupted = walk->place.arrival == PERFRING_INTERRUPTED;
	const bool is_signal = rule->kind >= PERFRING_RULE_SIGNAL;

	if (rule->kind == PERFRING_RULE_ENDS)
		return rule->end;
	frame->copy_was_short = false;
	if (!(rule->kind == PERFRING_RULE_SIGNAL_CONTEXT ? restore_context(frame)
							 : apply(walk, rule)))
		return frame->copy_was_short || *sp - frame->stack_start >= frame->stack.size
			       ? PERFRING_STACK_SHORT_DUMP
			       : PERFRING_STACK_NO_SENSE;
	*pc &= frame->word_mask;
	if (!*pc && !is_signal)
		return PERFRING_STACK_WHOLE;
	/* Only a leaf may share its caller's stack pointer. */
	if (!is_signal && (*sp < old_sp || (*sp == old_sp && (!was_interrupted || *pc == old_pc))))
		return PERFRING_STACK_NO_SENSE;
	/* A handler may have a stack of its own, but no signal leads back to where we have been. */
	if (is_signal && *sp >= frame->stack_start && *sp <= old_sp)
		return PERFRING_STACK_NO_SENSE;

	walk->place.arrival = is_signal				 ? PERFRING_INTERRUPTED
			      : rule->kind == PERFRING_RULE_CALL ? PERFRING_RETURNS
								 : PERFRING_RETURNS_WITHOUT_SP;
	return PERFRING_STACK_END_COUNT;
}

static bool may_have_called(const struct walk *walk, const struct perfring_rule *rule,
			    uint64_t callee)
{
	return !rule->callee_size ||
	       callee - walk->place.address - (uint64_t)rule->callee_offset < rule->callee_size;
}

static uint64_t shown_address(const struct walk *walk, const struct perfring_rule *rule)
{
	const struct perfring_unwind_arch *arch = walk->frame.arch;
	const uint64_t address = walk->place.address & ~(uint64_t)arch->mode_bits;

	/* A trampoline is returned to at its very start. */
	return address + (uint64_t)(rule->kind >= PERFRING_RULE_SIGNAL ? (int)PERFRING_INTO_CALL
								       : rule->nudge);
}

uint32_t perfring_walk(struct perfring_unwinding *state, const struct perfring_sample *sample,
		       uint64_t *frames)
{
	struct perfring_rule spare;
	struct walk walk;
	uint32_t count = 1;

	if (!take_registers(&walk.frame, sample))
		return 0;
	walk.state = state;
	walk.process =
		perfring_sampled_task(sample->machine->state, sample->pid, sample->tid)->process;
	walk.place = (struct perfring_place){ .machine = sample->machine, .pid = sample->pid };
	frames[0] = walk.frame.registers[walk.frame.arch->pc];

	for (bool is_first = true; state->end == PERFRING_STACK_END_COUNT; is_first = false) {
		const uint64_t callee = walk.place.address;
		const struct perfring_rule *rule = rule_here(&walk, &spare);

		if (rule->kind == PERFRING_RULE_NO_CALLER ||
		    !may_have_called(&walk, rule, callee)) {
			state->end = is_first ? PERFRING_STACK_NO_FILE : PERFRING_STACK_NO_SENSE;
		} else if (count == PERFRING_UNWIND_DEPTH) {
			state->end = PERFRING_STACK_TOO_DEEP;
		} else {
			if (!is_first)
				frames[count++] = shown_address(&walk, rule);
			state->last_image = &walk.place.node->image->image;
			state->end = step(&walk, rule);
		}
	}
	return count;
}
