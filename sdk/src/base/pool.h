/* SPDX-License-Identifier: MIT */
/* Hands out the caller's memory and takes it back, for the few large things that come and go. */
#ifndef PERFRING_BASE_POOL_H
#define PERFRING_BASE_POOL_H

#include <perfring/compiler.h>

/* Bytes that each room costs besides its own, at most, unless a remainder is too small to keep. */
#define PERFRING_POOL_OVERHEAD 16U

struct perfring_pool {
	struct perfring_block *free; /* by address */
};

/* `memory` is aligned to 8. */
struct perfring_pool perfring_pool_over(void *memory, size_t size);

/* Returns the lowest room that fits, aligned to 8 and not cleared; or NULL. */
void *perfring_pool_take(struct perfring_pool *pool, size_t size);

/* `room` may be NULL. */
void perfring_pool_give(struct perfring_pool *pool, const void *room);

#endif
