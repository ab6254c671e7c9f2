/* SPDX-License-Identifier: MIT */
/*
 * Items on the heap that are found again by their first bytes: the hash table of the profile and
 * the exports, for a program that sums rows of its own (CONFIG_PERFRING_PROFILE). One thread at a
 * time uses a set.
 */
#ifndef PERFRING_SET_H
#define PERFRING_SET_H

#include <perfring/compiler.h>

PERFRING_BEGIN_DECLS

struct perfring_index {
	/* Private. */
	void *items;
	uint32_t count, capacity;
	struct perfring_index_slot *slots; /* twice the capacity */
};

/* Starts as zero. */
struct perfring_set {
	void **items; /* as they were added; the list moves as it grows, but no item does */
	uint32_t count;

	/* Private. */
	struct perfring_index index;
};

/*
 * Returns the place in set->items of the item that starts with the key, which has no padding; NULL
 * if there is no memory. A new item is the last, and zero behind its key.
 */
void **perfring_set_get(struct perfring_set *set, const void *key, size_t key_size,
			size_t item_size);

/* The same, for a set whose items are strings. */
void **perfring_set_get_text(struct perfring_set *set, const char *text);

/* The comparison gets pointers to the items' pointers. No item may be got afterwards. */
void perfring_set_sort(struct perfring_set *set, int (*compare)(const void *, const void *));

/* Frees the items too, and leaves it as zero. */
void perfring_set_free(struct perfring_set *set);

PERFRING_END_DECLS

#endif
