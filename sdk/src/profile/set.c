/* SPDX-License-Identifier: MIT */
/* An index of pointers to the items. */
#include "profile/index.h"

#define MIXER 0x9e3779b97f4a7c15

static uint32_t hash_of(const char *key, size_t size)
{
	uint64_t hash = 0, word;

	for (; size >= sizeof(word); key += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * MIXER;
	}
	for (word = 0; size--;)
		word = word << 8 | (uint8_t)key[size];
	hash = (hash ^ hash >> 32 ^ word) * MIXER;
	return (uint32_t)((hash ^ hash >> 32) * MIXER >> 32);
}

/* A pointer is NULL where there was no memory for its item. */
static bool has_key(const void *pointer, const void *key, size_t size)
{
	const void *item = *(void *const *)pointer;

	return item && !memcmp(item, key, size);
}

static bool has_text(const void *pointer, const void *text, size_t size)
{
	const char *item = *(void *const *)pointer;

	(void)size;
	return item && !strcmp(item, text);
}

static void **filled(struct perfring_set *set, void **place, const void *key, size_t key_size,
		     size_t item_size)
{
	set->items = set->index.items;
	set->count = set->index.count;
	if (place && !*place && (*place = calloc(1, item_size)))
		memcpy(*place, key, key_size);
	return place && *place ? place : NULL;
}

void **perfring_set_get(struct perfring_set *set, const void *key, size_t key_size,
			size_t item_size)
{
	void **place = perfring_index_find(&set->index, sizeof(void *), hash_of(key, key_size),
					   has_key, key, key_size);

	return filled(set, place, key, key_size, item_size);
}

void **perfring_set_get_text(struct perfring_set *set, const char *text)
{
	const size_t size = strlen(text) + 1;
	void **place = perfring_index_find(&set->index, sizeof(void *), hash_of(text, size),
					   has_text, text, size);

	return filled(set, place, text, size, size);
}

void perfring_set_sort(struct perfring_set *set, int (*compare)(const void *, const void *))
{
	free(set->index.slots);
	set->index.slots = NULL;
	if (set->count)
		qsort(set->items, set->count, sizeof(void *), compare);
}

void perfring_set_free(struct perfring_set *set)
{
	for (uint32_t i = 0; i < set->count; i++)
		free(set->items[i]);
	perfring_index_free(&set->index);
	*set = (struct perfring_set){ 0 };
}
