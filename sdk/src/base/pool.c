/* SPDX-License-Identifier: MIT */
#include "base/pool.h"

#include "base/arena.h"

/* It stands before each room, taken or free. */
struct perfring_block {
	size_t size; /* with this header */
	struct perfring_block *next;
};

static struct perfring_block *block_after(struct perfring_block *block, size_t size)
{
	return (struct perfring_block *)(void *)((uint8_t *)block + size);
}

struct perfring_pool perfring_pool_over(void *memory, size_t size)
{
	struct perfring_block *block = size >= sizeof(*block) ? memory : NULL;

	if (block)
		*block = (struct perfring_block){ size / 8 * 8, NULL };
	return (struct perfring_pool){ block };
}

void *perfring_pool_take(struct perfring_pool *pool, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = sizeof(struct perfring_block) + perfring_align8(size);
	for (struct perfring_block **link = &pool->free, *block; (block = *link);
	     link = &block->next) {
		if (block->size < size)
			continue;
		*link = block->next;
		if (block->size - size > 4 * sizeof(*block)) {
			*link = block_after(block, size);
			**link = (struct perfring_block){ block->size - size, block->next };
			block->size = size;
		}
		return block + 1;
	}
	return NULL;
}

static void join_with_next(struct perfring_block *block)
{
	if (block->next && block->next == block_after(block, block->size)) {
		block->size += block->next->size;
		block->next = block->next->next;
	}
}

void perfring_pool_give(struct perfring_pool *pool, const void *room)
{
	struct perfring_block **link = &pool->free, *before = NULL, *block;

	if (!room)
		return;
	block = (struct perfring_block *)room - 1;
	for (; *link && *link < block; link = &before->next)
		before = *link;
	block->next = *link;
	*link = block;
	join_with_next(block);
	if (before)
		join_with_next(before);
}
