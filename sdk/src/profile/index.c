/* SPDX-License-Identifier: MIT */
#include "profile/index.h"

#include <stdlib.h>

#include "base/compat.h"

#define FIRST_CAPACITY 64U
#define CAPACITY_MAX (1U << 30)

bool perfring_index_grow(struct perfring_index *index, size_t item_size)
{
	const uint32_t capacity = index->capacity ? 2 * index->capacity : FIRST_CAPACITY;
	void *items = capacity <= CAPACITY_MAX
			      ? perfring_reallocarray(index->items, capacity, item_size)
			      : NULL;
	struct perfring_index_slot *slots =
		items ? calloc(2 * (size_t)capacity, sizeof(*slots)) : NULL;

	if (items)
		index->items = items;
	if (!slots)
		return false;
	for (uint32_t i = 0; i < 2 * index->capacity; i++) {
		uint32_t place = index->slots[i].hash;

		if (!index->slots[i].number)
			continue;
		while (slots[place & (2 * capacity - 1)].number)
			place++;
		slots[place & (2 * capacity - 1)] = index->slots[i];
	}
	free(index->slots);
	index->slots = slots;
	index->capacity = capacity;
	return true;
}

void perfring_index_free(struct perfring_index *index)
{
	free(index->items);
	free(index->slots);
}
