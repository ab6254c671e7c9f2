/* SPDX-License-Identifier: MIT */
/* How to get from a frame to its caller. Every kind of table comes down to this. */
#ifndef PERFRING_UNWIND_RULE_H
#define PERFRING_UNWIND_RULE_H

#include <perfring/unwinder.h>

#include "symbol/unwind/move.h"

/* Registers have their DWARF numbers. The last is for an arch whose pc has none. */
#define PERFRING_COLUMNS 33U
/* As a base: the frame's address, which is the caller's stack pointer. */
#define PERFRING_CFA PERFRING_COLUMNS

enum perfring_rule_kind {
	PERFRING_RULE_ENDS, /* for the cause in `end` */
	PERFRING_RULE_CALL,
	PERFRING_RULE_CALL_WITHOUT_SP, /* a frame record gives only a bound for the caller's */
	PERFRING_RULE_SIGNAL,	       /* the caller was interrupted, and made no call */
	PERFRING_RULE_SIGNAL_CONTEXT,  /* the same, by one of the arch's layouts */
	PERFRING_RULE_NO_CALLER,       /* no call returns here, so this frame is none */
};

struct perfring_rule {
	uint8_t kind, end;
	uint8_t return_column, count;
	/* Added to the frame's address, where readers would take it for another function's. */
	int8_t nudge;
	bool forgets_others; /* the frame may have saved more registers than the moves tell */
	/* Unless the size is 0, the frame before must lie there, from the return address. */
	int32_t callee_offset;
	uint32_t callee_size;
	struct perfring_move cfa;
	struct perfring_move moves[PERFRING_COLUMNS]; /* `count` of them; none is PERFRING_SAME */
};

static inline void perfring_rule_ends(struct perfring_rule *rule, enum perfring_stack_end end)
{
	rule->kind = PERFRING_RULE_ENDS;
	rule->end = (uint8_t)end;
	rule->count = 0;
}

static inline void perfring_rule_add(struct perfring_rule *rule, unsigned int column,
				     struct perfring_move move)
{
	move.column = (uint8_t)column;
	if (move.how != PERFRING_SAME)
		rule->moves[rule->count++] = move;
}

#endif
