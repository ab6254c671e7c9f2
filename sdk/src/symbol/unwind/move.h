/* SPDX-License-Identifier: MIT */
/* Where a caller's register is to be found. Freestanding. */
#ifndef PERFRING_UNWIND_MOVE_H
#define PERFRING_UNWIND_MOVE_H

#include <perfring/compiler.h>

enum perfring_how {
	PERFRING_SAME,
	PERFRING_UNDEFINED,
	PERFRING_IS, /* base + offset */
	PERFRING_AT, /* in memory there */
	/* `offset` leads from the start of the tables' memory to the expression's size. */
	PERFRING_IS_EXPRESSION,
	PERFRING_AT_EXPRESSION,
};

struct perfring_move {
	uint8_t column, how, base;
	int32_t offset;
};

static inline struct perfring_move perfring_move_of(enum perfring_how how, unsigned int base,
						    int32_t offset)
{
	return (struct perfring_move){ .how = (uint8_t)how,
				       .base = (uint8_t)base,
				       .offset = offset };
}

#endif
