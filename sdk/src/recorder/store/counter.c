/* SPDX-License-Identifier: MIT */
/* The least that a store can be: it only counts. A recorder with just handlers has this one. */
#include "recorder/setup.h"

struct counter {
	struct perfring_store store;
	struct perfring_summary *summary;
};

static int put(struct perfring_store *store, const struct perfring_record *record)
{
	perfring_count(((struct counter *)store)->summary, record);
	return 0;
}

int perfring_add_counter(struct perfring_setup *setup)
{
	struct counter *counter = perfring_arena_take(&setup->arena, 1, sizeof(*counter));

	if (!counter)
		return -ENOMEM;
	*counter = (struct counter){ .store.put = put, .summary = &setup->status->summary };
	setup->store = &counter->store;
	return 0;
}
