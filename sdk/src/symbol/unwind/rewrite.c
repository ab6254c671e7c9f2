/* SPDX-License-Identifier: MIT */
/* Makes the record that stores a sample with its new callchain. */
#include <string.h>

#include "file/layout.h"
#include "symbol/unwind/state.h"

/* A sample's record in words. Each part ends where the next begins, and may be empty. */
struct parts {
	const perfring_word *start, *chain, *middle, *registers, *stack, *rest, *end;
};

/* Where a sample's callchain lies, or would: behind its counts, if it has any. */
static const perfring_word *chain_place(const struct perfring_record *record)
{
	const struct perfring_attr *attr = &record->event->attr;
	const uint64_t single_words =
		((PERFRING_SAMPLE_RAW - 1) & ~PERFRING_SAMPLE_READ & ~PERFRING_SAMPLE_CALLCHAIN) |
		PERFRING_SAMPLE_IDENTIFIER;
	struct perfring_cursor cursor = { record->sample->words, record->size / 8 - 1, false };
	struct perfring_read read;

	perfring_cursor_take(&cursor,
			     (uint32_t)__builtin_popcountll(attr->sample_type & single_words), 1);
	if (attr->sample_type & PERFRING_SAMPLE_READ)
		perfring_decode_read(&cursor, attr->read_format, &read);
	return cursor.next;
}

static struct parts parts_of(const struct perfring_record *record,
			     const struct perfring_sample *sample)
{
	const uint64_t fields = record->event->attr.sample_type;
	const struct perfring_register_dump *registers = &sample->user_regs;
	struct parts parts = { .start = record->data, .chain = chain_place(record) };

	parts.middle = parts.chain + (fields & PERFRING_SAMPLE_CALLCHAIN ? 1 + *parts.chain : 0);
	parts.stack = parts.rest = parts.end = parts.start + record->size / 8;
	if (fields & PERFRING_SAMPLE_STACK_USER) {
		parts.stack = (const perfring_word *)(const void *)sample->stack.data - 1;
		parts.rest = parts.stack + 1 + (sample->stack_room + 7) / 8 + !!sample->stack_room;
	} else if (fields & PERFRING_SAMPLE_REGS_USER) {
		parts.stack = parts.rest =
			registers->values + __builtin_popcountll(registers->mask);
	}
	parts.registers = fields & PERFRING_SAMPLE_REGS_USER ? registers->values - 1 : parts.stack;
	return parts;
}

static bool host_can_finish(enum perfring_stack_end end)
{
	return end == PERFRING_STACK_NO_TABLES || end == PERFRING_STACK_NO_FILE ||
	       end == PERFRING_STACK_NO_ROOM;
}

static uint64_t *put(uint64_t *to, const perfring_word *from, const perfring_word *end)
{
	return from < end ? mempcpy(to, from, (size_t)(end - from) * sizeof(*from)) : to;
}

struct perfring_record perfring_unwinder_rewrite(struct perfring_unwinder *unwinder,
						 const struct perfring_record *record,
						 const struct perfring_sample *sample,
						 const struct perfring_event *event)
{
	struct perfring_unwinding *state = unwinder->state;
	const struct parts old = parts_of(record, sample);
	const bool has_registers = event->attr.sample_type & PERFRING_SAMPLE_REGS_USER;
	const bool has_stack = event->attr.sample_type & PERFRING_SAMPLE_STACK_USER;
	const bool chain_fits = old.chain < old.middle || record->size < PERFRING_RECORD_SIZE_LIMIT;
	const bool keeps_copy = has_registers && has_stack && sample->stack_room &&
				sample->user_regs.abi && chain_fits && host_can_finish(state->end);
	const bool keeps_registers = has_registers && sample->user_regs.abi &&
				     (keeps_copy || sample->fields & PERFRING_SAMPLE_REGS_USER);
	/* A field that is left empty takes a word to say so. */
	const ptrdiff_t room = (ptrdiff_t)(PERFRING_RECORD_SIZE_LIMIT / 8) -
			       (old.chain - old.start) - 1 - (old.registers - old.middle) -
			       (keeps_registers ? old.stack - old.registers : has_registers) -
			       (keeps_copy ? old.rest - old.stack : has_stack) -
			       (old.end - old.rest);
	/* Stock perf would add what it unwinds from a stack copy to the frames that are there. */
	size_t count = keeps_copy ? state->kernel_words : sample->callchain.count;
	uint64_t *to;

	if (room < 0)
		return *record;
	if (count > (size_t)room)
		count = (size_t)room;
	to = put(state->copy, old.start, old.chain);
	*to++ = count;
	if (count)
		to = put(to, sample->callchain.words, sample->callchain.words + count);
	if (!keeps_copy && count < sample->callchain.count && count > state->kernel_words + 1)
		to[-1] = PERFRING_CONTEXT_USER; /* the mark of a cut stack */
	to = put(to, old.middle, old.registers);
	if (keeps_registers)
		to = put(to, old.registers, old.stack);
	else if (has_registers)
		*to++ = PERFRING_ABI_NONE;
	if (keeps_copy)
		to = put(to, old.stack, old.rest);
	else if (has_stack)
		*to++ = 0;
	to = put(to, old.rest, old.end);
	/* It is counted when the copy comes through the machine. */
	if (keeps_copy)
		state->end = PERFRING_STACK_END_COUNT;

	((struct perfring_header *)(void *)state->copy)->size = (uint16_t)((to - state->copy) * 8);
	return perfring_record_at(state->copy, event);
}
