/* SPDX-License-Identifier: MIT */
#include "report_set.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

/* tsearch() gives its comparison no context. */
static size_t compared_size;

static int by_key(const void *one, const void *other)
{
	return memcmp(one, other, compared_size);
}

void *set_get(struct set *set, const void *key, size_t key_size, size_t item_size)
{
	void **found;

	compared_size = key_size;
	found = allocated(tsearch(key, &set->root, by_key));
	if (*found != key)
		return *found;
	*found = memcpy(allocated(calloc(1, item_size)), key, key_size);
	if (!(set->count & (set->count - 1)))
		set->items =
			allocated(reallocarray(set->items, 2 * set->count + 1, sizeof(void *)));
	set->items[set->count++] = *found;
	return *found;
}

void set_sort(struct set *set, int (*compare)(const void *, const void *))
{
	if (set->count)
		qsort(set->items, set->count, sizeof(void *), compare);
}

void set_free(struct set *set)
{
	tdestroy(set->root, free);
	free(set->items);
}

static int by_text(const void *one, const void *other)
{
	return strcmp(one, other);
}

const char *report_name(const char *text)
{
	static void *names;
	const char **found = tfind(text, &names, by_text);

	if (!found)
		found = allocated(tsearch(allocated(strdup(text)), &names, by_text));
	return *found;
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
