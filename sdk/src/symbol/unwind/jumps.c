/* SPDX-License-Identifier: MIT */
/*
 * Code that goes on in another frame without returning to it: the landing of an exception,
 * longjmp() and context switches. Its registers and stack are part old and part new, and its tables
 * tell of one or the other, so a stack ends there.
 */
#include "symbol/unwind/state.h"

#define SWITCH_SIZE_MAX 1024U /* of a function that switches stacks */
#define LAST_STEPS_SIZE_MAX 64U
#define HOOK_SIZE_MAX 32U
#define HOOK_DISTANCE 64U
#define CALL_SIZE_MAX 8U
/* How much of its function lies on each side of a context's load. */
#define BEFORE_LOAD_MAX 32U
#define AFTER_LOAD_MAX 128U

static bool starts_function(const struct perfring_site *site, uint64_t address,
			    struct perfring_fde *fde)
{
	return perfring_find_fde(site->tables, address, fde) && fde->start == address;
}

/*
 * libgcc's _Unwind_RaiseException() and its like end in two calls. The first overwrites the saved
 * registers and return address with the handler's; the second is to an empty hook for debuggers.
 * Returns whether the call just made, or the next, is to that hook.
 */
static bool is_installing(struct perfring_site *site)
{
	const struct perfring_jumps *signs = site->arch->jumps;
	const uint64_t start = site->address - signs->call_size;
	uint8_t code[HOOK_DISTANCE];
	struct perfring_fde callee;

	if (!perfring_read_code(site, start, code, sizeof(code)))
		return true;
	for (size_t at = 0; at + signs->call_size <= sizeof(code); at += signs->alignment) {
		const uint64_t target = signs->call_target(code + at, start + at);

		if (!target || !starts_function(site, target, &callee))
			continue;
		if (callee.size <= HOOK_SIZE_MAX || at)
			return callee.size <= HOOK_SIZE_MAX;
	}
	return false;
}

static void rule_at(const struct perfring_site *site, uint64_t address, struct perfring_rule *rule)
{
	struct perfring_fde fde;

	perfring_rule_ends(rule, PERFRING_STACK_NO_TABLES);
	if (perfring_find_fde(site->tables, address, &fde))
		perfring_cfi_rule(site->state, &fde, address, rule);
}

/* glibc's tables then give the jmp_buf or ucontext_t as the frame. */
static bool reads_context(const struct perfring_site *site, const struct perfring_rule *rule)
{
	return rule->kind == PERFRING_RULE_CALL && rule->cfa.how == PERFRING_IS &&
	       !rule->cfa.offset && site->arch->jumps->context_columns >> rule->cfa.base & 1;
}

static bool has_no_frame(const struct perfring_site *site, const struct perfring_rule *rule)
{
	return rule->kind == PERFRING_RULE_CALL && rule->cfa.how == PERFRING_IS &&
	       rule->cfa.base == site->arch->sp && rule->count <= 1;
}

/* At a system call. i386's swapcontext() pushes a register for it, and its tables do not say so. */
static bool misses_push(const struct perfring_site *site, const struct perfring_rule *rule)
{
	return has_no_frame(site, rule) && rule->cfa.offset < site->arch->jumps->system_call_frame;
}

/*
 * The first address from which a function may have loaded another context, or 0. It sets the stack
 * pointer with no frame to go back to, and loads nothing before its last system call.
 */
static uint64_t start_of_switch(struct perfring_site *site, const struct perfring_fde *fde)
{
	const struct perfring_jumps *signs = site->arch->jumps;
	const size_t size = (size_t)fde->size;
	uint64_t start = fde->start + 1;
	uint8_t code[SWITCH_SIZE_MAX];
	struct perfring_rule rule;

	/* setcontext() has a second entry in the tables for its last steps. */
	rule_at(site, fde->start - 1, &rule);
	if (reads_context(site, &rule) && fde->size <= LAST_STEPS_SIZE_MAX)
		return fde->start;
	if (fde->size > sizeof(code) || !perfring_read_code(site, fde->start, code, size))
		return 0;
	for (size_t at = 0; at < size; at += signs->alignment) {
		if (perfring_matches_any(signs->system_call, code + at, size - at)) {
			rule_at(site, fde->start + at, &rule);
			if (!misses_push(site, &rule))
				start = fde->start + at + signs->system_call->size + 1;
		}
		if (!perfring_matches_any(signs->sets_sp, code + at, size - at))
			continue;
		rule_at(site, fde->start + at, &rule);
		if (has_no_frame(site, &rule))
			return start;
	}
	return 0;
}

bool perfring_is_jumping(struct perfring_site *site, const struct perfring_fde *fde,
			 const struct perfring_rule *rule)
{
	const struct perfring_jumps *signs = site->arch->jumps;
	uint64_t start;

	if (!signs || rule->kind != PERFRING_RULE_CALL)
		return false;
	if ((fde->saved & (signs->exception_columns | signs->other_columns)) ==
	    signs->exception_columns)
		return site->arrival == PERFRING_INTERRUPTED || is_installing(site);
	if (reads_context(site, rule))
		return true;
	if (fde->entry->never_switches || !has_no_frame(site, rule) ||
	    (site->arrival != PERFRING_INTERRUPTED && !misses_push(site, rule)))
		return false;
	start = start_of_switch(site, fde);
	fde->entry->never_switches = !start && !site->state->needs_file;
	return start && site->address >= start;
}

/* At any even offset. Nearly all code fails on a pattern's second byte, which is quick. */
static bool has_any(const struct perfring_pattern *list, const uint8_t *code, size_t size)
{
	for (; list->size; list++) {
		const unsigned int ignored = list->ignored[1], second = list->bytes[1] | ignored;

		for (size_t at = 0; at + 1 < size; at += 2)
			if ((code[at + 1] | ignored) == second &&
			    perfring_matches(list, code + at, size - at))
				return true;
	}
	return false;
}

bool perfring_loads_context(struct perfring_site *site)
{
	const struct perfring_unwind_arch *arch = site->arch;
	uint8_t code[AFTER_LOAD_MAX + BEFORE_LOAD_MAX + 4];
	bool has_load = false;

	if (!arch->context_loads || site->arrival != PERFRING_INTERRUPTED ||
	    !perfring_read_code(site, site->address - AFTER_LOAD_MAX, code, sizeof(code)))
		return false;
	if (!has_any(arch->context_loads, code, sizeof(code)))
		return false;
	/* Only a load between the returns on each side of the site is its function's. */
	for (size_t at = 0; at < sizeof(code); at += 2) {
		has_load |= perfring_matches_any(arch->context_loads, code + at, sizeof(code) - at);
		if (!perfring_matches_any(arch->returns, code + at, sizeof(code) - at))
			continue;
		if (at >= AFTER_LOAD_MAX)
			break;
		has_load = false;
	}
	return has_load;
}

/* Code that cannot be read is given the benefit of the doubt. */
static bool follows_call(struct perfring_site *site)
{
	uint8_t code[CALL_SIZE_MAX];

	if (!perfring_read_code(site, site->address - sizeof(code), code, sizeof(code)))
		return true;
	for (const struct perfring_pattern *call = site->arch->jumps->calls; call->size; call++)
		if (perfring_matches(call, code + sizeof(code) - call->size, call->size))
			return true;
	return false;
}

bool perfring_is_planted(struct perfring_site *site)
{
	struct perfring_fde fde;

	return site->arch->jumps && site->arrival != PERFRING_INTERRUPTED &&
	       starts_function(site, site->address, &fde) && !fde.is_signal_frame &&
	       !follows_call(site);
}

/* arm64's swapcontext() points the link register at its own last steps. */
bool perfring_is_resume_point(struct perfring_site *site, const struct perfring_rule *rule)
{
	return site->arch->jumps && site->arrival == PERFRING_RETURNS && has_no_frame(site, rule) &&
	       !rule->cfa.offset && !rule->count && !follows_call(site);
}
