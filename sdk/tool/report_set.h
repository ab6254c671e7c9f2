/* SPDX-License-Identifier: MIT */
/* Items that are found again by their first bytes. Running out of memory is fatal. */
#ifndef PERFRING_TOOL_REPORT_SET_H
#define PERFRING_TOOL_REPORT_SET_H

#include <stddef.h>
#include <stdint.h>

/* Starts as zero. */
struct set {
	void **items; /* as they were added, unless the owner sorts them */
	size_t count;
	struct set_slot {
		uint32_t hash, number; /* the item's, plus one; 0 if the slot is free */
	} * slots;		       /* at most half full */
	size_t slot_count;
};

/* Returns the item with a key, which has no padding. A new one is zero behind it. None moves. */
#define SET_GET(set, key, type) ((type *)set_get(set, &(key), sizeof(key), sizeof(type)))
void *set_get(struct set *set, const void *key, size_t key_size, size_t item_size);

/* The comparison gets pointers to the items' pointers. No item may be got afterwards. */
void set_sort(struct set *set, int (*compare)(const void *, const void *));
void set_free(struct set *set);

/* These return the one lasting copy of a text. */
const char *report_name(const char *text);
__attribute__((format(printf, 1, 2))) const char *report_formatted_name(const char *format, ...);

#endif
