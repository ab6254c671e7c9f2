/* SPDX-License-Identifier: MIT */
/* Hands out the caller's memory, front to back. Nothing is given back. */
#ifndef PERFRING_BASE_ARENA_H
#define PERFRING_BASE_ARENA_H

#include <perfring/compiler.h>

struct perfring_arena {
	uint8_t *next;
	size_t left;
};

static inline size_t perfring_align8(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

struct perfring_arena perfring_arena_over(void *memory, size_t size);

/* Returns room for an array, aligned to 8 and not cleared; NULL if there is too little left. */
void *perfring_arena_take(struct perfring_arena *arena, size_t count, size_t size);

/* The same, cleared. */
void *perfring_arena_zeros(struct perfring_arena *arena, size_t count, size_t size);

/*
 * Returns a list of `count` items with room for one more: the same, or a copy with twice the room.
 * The list and its capacity start as zero. NULL if there is too little left.
 */
void *perfring_arena_grow(struct perfring_arena *arena, void *list, uint32_t count,
			  uint32_t *capacity, size_t size);

/* Copies `length` characters and ends them with a NUL. */
char *perfring_arena_string(struct perfring_arena *arena, const char *text, size_t length);

#endif
