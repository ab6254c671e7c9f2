/* SPDX-License-Identifier: MIT */
/* What an image's code tells where its tables are silent: trampolines, stubs and frame records. */
#include <sys/param.h>

#include "symbol/unwind/state.h"

/* How far a function's start and end are looked for. */
#define FUNCTION_SIZE_MAX 1024U
#define EPILOGUE_SIZE 8U

bool perfring_matches(const struct perfring_pattern *pattern, const uint8_t *code, size_t size)
{
	for (size_t i = 0; i < pattern->size; i++) {
		const uint8_t ignored = i < sizeof(pattern->ignored) ? pattern->ignored[i] : 0;

		if (i == size || (code[i] ^ pattern->bytes[i]) & ~ignored)
			return false;
	}
	return true;
}

bool perfring_matches_any(const struct perfring_pattern *list, const uint8_t *code, size_t size)
{
	while (list->size && !perfring_matches(list, code, size))
		list++;
	return list->size;
}

/* Within one, or just behind it, the kernel may have put back only some of the registers. */
static bool is_leaving_handler(struct perfring_site *site)
{
	enum {
		SIZE = sizeof(site->arch->trampolines->bytes)
	};
	uint8_t code[2 * SIZE];

	if (!perfring_read_code(site, site->address - SIZE, code, sizeof(code)))
		return false;
	for (const struct perfring_pattern *pattern = site->arch->trampolines; pattern->size;
	     pattern++)
		for (size_t back = 1; back <= pattern->size; back++)
			if (!((code[SIZE - back] ^ pattern->bytes[0]) & ~pattern->ignored[0]) &&
			    perfring_matches(pattern, code + SIZE - back, SIZE))
				return true;
	return false;
}

bool perfring_trampoline_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	uint8_t code[sizeof(site->arch->trampolines->bytes)];

	if (site->arrival == PERFRING_INTERRUPTED && is_leaving_handler(site)) {
		perfring_rule_ends(rule, PERFRING_STACK_NO_SENSE);
		return true;
	}
	if (!perfring_read_code(site, site->address, code, sizeof(code)) ||
	    !perfring_matches_any(site->arch->trampolines, code, sizeof(code)))
		return false;
	rule->kind = PERFRING_RULE_SIGNAL_CONTEXT;
	return true;
}

static bool is_in_stub(const struct perfring_site *site)
{
	const struct perfring_tables *tables = site->tables;
	const uint64_t in_lazy = site->address - tables->lazy_stubs.start;

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(tables->stubs); i++)
		if (site->address - tables->stubs[i].start < tables->stubs[i].size)
			return true;
	return in_lazy < tables->lazy_stubs.size &&
	       (!site->arch->plt_push_offset || in_lazy % 16 < site->arch->plt_push_offset);
}

static bool looks_like_stub(struct perfring_site *site)
{
	uint8_t code[4];

	return site->arch->stub_jumps &&
	       perfring_read_code(site, site->address, code, sizeof(code)) &&
	       perfring_matches_any(site->arch->stub_jumps, code, sizeof(code));
}

/* A stub only jumps on, so all is as the call left it. */
bool perfring_stub_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	const struct perfring_unwind_arch *arch = site->arch;
	const bool was_pushed = arch->link == PERFRING_NO_COLUMN;

	if (site->arrival != PERFRING_INTERRUPTED || !(is_in_stub(site) || looks_like_stub(site)))
		return false;
	rule->kind = PERFRING_RULE_CALL;
	rule->return_column = was_pushed ? arch->pc : arch->link;
	rule->cfa = perfring_move_of(PERFRING_IS, arch->sp, was_pushed ? arch->word_size : 0);
	if (was_pushed)
		perfring_rule_add(rule, arch->pc, perfring_move_of(PERFRING_AT, arch->sp, 0));
	return true;
}

/* Whether the code before the address sets up a frame record, and has not taken it down since. */
static bool was_opened(const struct perfring_site *site, const uint8_t *code, size_t size)
{
	const struct perfring_frame_pointers *signs = site->arch->frame_pointers;

	for (size_t back = signs->alignment; back <= size; back += signs->alignment) {
		const uint8_t *place = code + size - back;

		if (perfring_matches_any(signs->opens, place, back))
			return true;
		if (perfring_matches_any(signs->closes, place, back) ||
		    perfring_matches_any(signs->ends, place, back) ||
		    (site->arrival == PERFRING_INTERRUPTED && back <= EPILOGUE_SIZE &&
		     perfring_matches_any(signs->may_close, place, back)))
			break;
	}
	return false;
}

static bool will_close(const struct perfring_frame_pointers *signs, const uint8_t *code,
		       size_t size)
{
	for (size_t at = 0; at < size; at += signs->alignment) {
		if (perfring_matches_any(signs->closes, code + at, size - at))
			return true;
		if (perfring_matches_any(signs->opens, code + at, size - at) ||
		    perfring_matches_any(signs->ends, code + at, size - at))
			break;
	}
	return false;
}

/*
 * A frame pointer that another function has set up would skip callers. The code before the address
 * may be that of a function with no return, so the code behind it must take the record down too.
 */
static bool has_frame_record(struct perfring_site *site)
{
	const struct perfring_frame_pointers *signs = site->arch->frame_pointers;
	const struct perfring_segment *segment = perfring_segment_at(site->tables, site->address);
	uint8_t code[FUNCTION_SIZE_MAX];

	if (!segment)
		return false;
	const uint64_t offset = site->address - segment->address;
	const size_t before = (size_t)MIN(offset, sizeof(code));
	/* The pc may be amid the instructions that open one. */
	const size_t overlap = MIN(before, (size_t)signs->opens->size - signs->alignment);
	const size_t behind = (size_t)MIN(segment->size - offset + overlap, sizeof(code));

	return perfring_read_code(site, site->address - before, code, before) &&
	       was_opened(site, code, before) &&
	       perfring_read_code(site, site->address - overlap, code, behind) &&
	       will_close(signs, code, behind);
}

bool perfring_frame_pointer_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	const struct perfring_unwind_arch *arch = site->arch;
	const struct perfring_frame_pointers *signs = arch->frame_pointers;

	if (!signs || !has_frame_record(site))
		return false;
	/* A vDSO never realigns its stack. */
	rule->kind = signs->gives_sp || site->tables->whole.bytes ? PERFRING_RULE_CALL
								  : PERFRING_RULE_CALL_WITHOUT_SP;
	rule->return_column = arch->pc;
	rule->cfa = perfring_move_of(PERFRING_IS, signs->column, 2 * arch->word_size);
	rule->count = 0;
	perfring_rule_add(rule, signs->column, perfring_move_of(PERFRING_AT, signs->column, 0));
	perfring_rule_add(rule, arch->pc,
			  perfring_move_of(PERFRING_AT, signs->column, arch->word_size));
	rule->forgets_others = true;
	return true;
}
