/* SPDX-License-Identifier: MIT */
#include "report_set.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

/* A key of no size is a string. */
static void **slot_for(const struct set *set, const void *key, size_t key_size)
{
	const size_t size = key_size ? key_size : strlen(key);
	uint64_t hash = 0;
	void **slot;

	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)key + at,
		       size - at < sizeof(word) ? size - at : sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
	}
	for (hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 32;
	     *(slot = &set->slots[hash & (set->slot_count - 1)]); hash++)
		if (!(key_size ? memcmp(*slot, key, key_size) : strcmp(*slot, key)))
			break;
	return slot;
}

static void grow(struct set *set, size_t key_size)
{
	set->slot_count = set->count ? 4 * set->count : 8;
	free(set->slots);
	set->slots = allocated(calloc(set->slot_count, sizeof(void *)));
	set->items = allocated(reallocarray(set->items, set->slot_count / 2, sizeof(void *)));
	for (size_t i = 0; i < set->count; i++)
		*slot_for(set, set->items[i], key_size) = set->items[i];
}

void *set_get(struct set *set, const void *key, size_t key_size, size_t item_size)
{
	void **slot;

	if (set->count == set->slot_count / 2)
		grow(set, key_size);
	slot = slot_for(set, key, key_size);
	if (!*slot) {
		*slot = memcpy(allocated(calloc(1, item_size)), key,
			       key_size ? key_size : item_size);
		set->items[set->count++] = *slot;
	}
	return *slot;
}

void set_sort(struct set *set, int (*compare)(const void *, const void *))
{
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
