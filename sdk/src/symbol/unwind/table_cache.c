/* SPDX-License-Identifier: MIT */
/* Keeps the images' tables in the pool. Those used longest ago give way to new ones. */
#include "symbol/unwind/state.h"

static struct perfring_tables **bucket_of(struct perfring_unwinding *state, uint64_t serial)
{
	return &state->buckets[(uint32_t)serial * 0x9e3779b1U >> (32 - PERFRING_BUCKET_BITS)];
}

/* Where the image's tables are linked into their bucket, or would be. */
static struct perfring_tables **link_to(struct perfring_unwinding *state, uint64_t serial)
{
	struct perfring_tables **link = bucket_of(state, serial);

	while (*link && (*link)->serial != serial)
		link = &(*link)->next;
	return link;
}

static void leave_order(struct perfring_unwinding *state, const struct perfring_tables *tables)
{
	*(tables->older ? &tables->older->newer : &state->oldest) = tables->newer;
	*(tables->newer ? &tables->newer->older : &state->newest) = tables->older;
}

static void become_newest(struct perfring_unwinding *state, struct perfring_tables *tables)
{
	tables->older = state->newest;
	tables->newer = NULL;
	*(tables->older ? &tables->older->newer : &state->oldest) = tables;
	state->newest = tables;
}

void perfring_tables_free(struct perfring_pool *pool, struct perfring_tables *tables)
{
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(tables->frames); i++) {
		perfring_pool_give(pool, tables->frames[i].section.bytes);
		perfring_pool_give(pool, tables->frames[i].index);
	}
	perfring_pool_give(pool, tables->own_index.bytes);
	perfring_pool_give(pool, tables->own_extra.bytes);
	perfring_pool_give(pool, tables->own_cache);
	perfring_pool_give(pool, tables->whole.bytes);
	perfring_code_free(pool, tables);
	perfring_pool_give(pool, tables->path);
	perfring_pool_give(pool, tables);
}

static void forget_tied_rules(struct perfring_unwinding *state, uint64_t serial)
{
	for (uint32_t i = 0; i < state->cache_size; i++)
		if (state->cache[i].serial / 2 == serial &&
		    perfring_is_tied_to_tables(perfring_rule_in(&state->cache[i])))
			state->cache[i].serial = 0;
}

bool perfring_tables_evict(struct perfring_unwinding *state)
{
	struct perfring_tables *tables = state->oldest;

	if (!tables)
		return false;
	leave_order(state, tables);
	*link_to(state, tables->serial) = tables->next;
	if (tables->has_tied_rules)
		forget_tied_rules(state, tables->serial);
	perfring_tables_free(&state->pool, tables);
	return true;
}

struct perfring_tables *perfring_tables_find(struct perfring_unwinding *state, uint64_t serial)
{
	struct perfring_tables *tables = *link_to(state, serial);

	if (tables) {
		leave_order(state, tables);
		become_newest(state, tables);
	}
	return tables;
}

void perfring_tables_keep(struct perfring_unwinding *state, struct perfring_tables *tables)
{
	*link_to(state, tables->serial) = tables;
	become_newest(state, tables);
}
