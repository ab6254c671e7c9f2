/* SPDX-License-Identifier: MIT */
#include "base/arena.h"

#include <string.h>

#include "base/compat.h"

/* A fuzzer poisons the memory. Only what is taken is opened, with a gap behind each piece. */
#ifdef PERFRING_POISONED_ARENA
#include <sanitizer/asan_interface.h>
#define GAP 8U
#else
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#define GAP 0U
#endif

struct perfring_arena perfring_arena_over(void *memory, size_t size)
{
	const size_t padding = -(uintptr_t)memory % 8;

	if (!memory || size < padding)
		return (struct perfring_arena){ 0 };
	return (struct perfring_arena){ (uint8_t *)memory + padding, (size - padding) / 8 * 8 };
}

void *perfring_arena_take(struct perfring_arena *arena, size_t count, size_t size)
{
	void *taken = arena->next;
	size_t bytes;

	if (!taken || PERFRING_PRODUCT_OVERFLOWS(count, size, &bytes) || bytes > arena->left)
		return NULL;
	ASAN_UNPOISON_MEMORY_REGION(taken, bytes);
	if (perfring_align8(bytes) < arena->left)
		bytes += GAP;
	arena->next += perfring_align8(bytes);
	arena->left -= perfring_align8(bytes);
	return taken;
}

void *perfring_arena_zeros(struct perfring_arena *arena, size_t count, size_t size)
{
	void *taken = perfring_arena_take(arena, count, size);

	return taken ? memset(taken, 0, count * size) : NULL;
}

void *perfring_arena_grow(struct perfring_arena *arena, void *list, uint32_t count,
			  uint32_t *capacity, size_t size)
{
	const uint32_t larger = count ? 2 * count : 4;
	void *copy;

	if (count < *capacity)
		return list;
	copy = larger > count ? perfring_arena_take(arena, larger, size) : NULL;
	if (!copy)
		return NULL;
	*capacity = larger;
	return count ? memcpy(copy, list, count * size) : copy;
}

char *perfring_arena_string(struct perfring_arena *arena, const char *text, size_t length)
{
	char *copy = perfring_arena_take(arena, length + 1, 1);

	if (copy) {
		memcpy(copy, text, length);
		copy[length] = '\0';
	}
	return copy;
}
