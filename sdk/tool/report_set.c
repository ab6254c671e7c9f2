/* SPDX-License-Identifier: MIT */
#include "report_set.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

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

static void grow(struct set *set)
{
	const size_t count = set->count ? 4 * set->count : 8;
	struct set_slot *slots = allocated(calloc(count, sizeof(*slots)));

	for (size_t i = 0; i < set->slot_count; i++) {
		size_t place = set->slots[i].hash;

		if (!set->slots[i].number)
			continue;
		while (slots[place & (count - 1)].number)
			place++;
		slots[place & (count - 1)] = set->slots[i];
	}
	free(set->slots);
	set->slots = slots;
	set->slot_count = count;
	set->items = allocated(reallocarray(set->items, count / 2, sizeof(void *)));
}

/* A key of no size is a string, and the whole item. */
void *set_get(struct set *set, const void *key, size_t key_size, size_t item_size)
{
	const size_t size = key_size ? key_size : item_size;
	const uint32_t hash = hash_of(key, size);
	struct set_slot *slot;
	void *item;

	if (set->count == set->slot_count / 2)
		grow(set);
	for (size_t place = hash; (slot = &set->slots[place & (set->slot_count - 1)])->number;
	     place++) {
		if (slot->hash != hash)
			continue;
		item = set->items[slot->number - 1];
		if (!(key_size ? memcmp(item, key, key_size) : strcmp(item, key)))
			return item;
	}
	item = set->items[set->count++] = memcpy(allocated(calloc(1, item_size)), key, size);
	*slot = (struct set_slot){ hash, (uint32_t)set->count };
	return item;
}

void set_sort(struct set *set, int (*compare)(const void *, const void *))
{
	free(set->slots);
	set->slots = NULL;
	if (set->count)
		qsort(set->items, set->count, sizeof(void *), compare);
}

void set_free(struct set *set)
{
	for (size_t i = 0; i < set->count; i++)
		free(set->items[i]);
	free(set->slots);
	free(set->items);
}

const char *report_name(const char *text)
{
	static struct set names;

	return set_get(&names, text, 0, strlen(text) + 1);
}

const char *report_formatted_name(const char *format, ...)
{
	const char *name;
	va_list values;
	char *text;

	va_start(values, format);
	if (vasprintf(&text, format, values) < 0)
		text = NULL;
	va_end(values);
	name = report_name(allocated(text));
	free(text);
	return name;
}
