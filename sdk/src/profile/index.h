/* SPDX-License-Identifier: MIT */
/* A growing list of items that finds one again by its key, which is the start of the item. */
#ifndef PERFRING_PROFILE_INDEX_H
#define PERFRING_PROFILE_INDEX_H

#include <perfring/set.h>
#include <stdlib.h>
#include <string.h>

#include "base/compat.h"

struct perfring_index_slot {
	uint32_t hash, number; /* the item's, plus one; 0 if the slot is free */
};

/* Returns false if there is no memory. */
bool perfring_index_grow(struct perfring_index *index, size_t item_size);
void perfring_index_free(struct perfring_index *index);

/* Before one more is added to a plain list: it grows when `count` reaches a power of two. */
static inline void *perfring_with_room(void *list, uint32_t count, size_t size)
{
	return count & (count - 1)
		       ? list
		       : perfring_reallocarray(list, count ? 2 * (size_t)count : 1, size);
}

/* A key has just been stored field by field. A wider load would have to wait for those stores. */
static inline uint32_t perfring_key_part(const void *key, size_t at)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): half of a wider field. */
	return ((const volatile uint32_t *)key)[at / 4];
}

static inline uint32_t perfring_index_hash(const void *key, size_t key_size)
{
	uint64_t mixed = 0;

	for (size_t at = 0; at < key_size; at += 4)
		mixed = ((mixed << 5 | mixed >> 59) ^ perfring_key_part(key, at)) *
			0x9e3779b97f4a7c15;
	return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

/* Where the search for a hash starts, in an index that is not empty. */
static inline struct perfring_index_slot *perfring_index_slot(const struct perfring_index *index,
							      uint32_t hash)
{
	return &index->slots[hash & (2 * index->capacity - 1)];
}

/*
 * Returns the item that `matches` the key, which moves when another is added; NULL if there is no
 * memory. A new one is the last, and zero. An index starts as zero.
 */
static inline void *
perfring_index_find(struct perfring_index *index, size_t item_size, uint32_t hash,
		    bool (*matches)(const void *item, const void *key, size_t size),
		    const void *key, size_t key_size)
{
	struct perfring_index_slot *slot;
	char *item;

	if (index->count == index->capacity && !perfring_index_grow(index, item_size))
		return NULL;
	for (uint32_t place = hash; (slot = perfring_index_slot(index, place))->number; place++) {
		item = (char *)index->items + (slot->number - 1) * item_size;
		if (slot->hash == hash && matches(item, key, key_size))
			return item;
	}
	item = (char *)index->items + index->count * item_size;
	*slot = (struct perfring_index_slot){ hash, ++index->count };
	return memset(item, 0, item_size);
}

static inline bool perfring_starts_with_key(const void *item, const void *key, size_t key_size)
{
	uint32_t difference = 0;

	for (size_t at = 0; at < key_size; at += 4)
		difference |= perfring_key_part(item, at) ^ perfring_key_part(key, at);
	return !difference;
}

/* The same, for an item that starts with its key: whole words of 8 bytes, with no padding. */
static inline void *perfring_index_get(struct perfring_index *index, const void *key,
				       size_t key_size, size_t item_size)
{
	const uint32_t count = index->count;
	void *item = perfring_index_find(index, item_size, perfring_index_hash(key, key_size),
					 perfring_starts_with_key, key, key_size);

	return index->count == count ? item : memcpy(item, key, key_size);
}

#define PERFRING_INDEX_GET(index, key, type) \
	((type *)perfring_index_get(index, &(key), sizeof(key), sizeof(type)))

#endif
