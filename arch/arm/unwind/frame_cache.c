/* SPDX-License-Identifier: MIT */
#include "frame_cache.h"

/* New frames take turns in this many of the last entries. */
#define TRIAL_ENTRIES 24U

bool perfring_arm_recall_frame(struct arm_frame_cache *cache, uint32_t address,
			       struct arm_frame *frame)
{
	for (unsigned int i = 0; i < PERFRING_ARRAY_SIZE(cache->entries); i++) {
		struct arm_cached_frame *entry = &cache->entries[i], hit;

		if (address - entry->low > entry->high - entry->low || !entry->nearest_push ||
		    (address ^ entry->low) & 1)
			continue;
		hit = *entry;
		*entry = cache->entries[i / 2];
		cache->entries[i / 2] = hit;
		*frame = hit.frame;
		return true;
	}
	return false;
}

static bool is_same_frame(const struct arm_frame *frame, const struct arm_frame *other)
{
	for (unsigned int i = 0; i < PERFRING_ARRAY_SIZE(frame->registers); i++)
		if (!arm_is_same(frame->registers[i], other->registers[i]))
			return false;
	return frame->may_end_function == other->may_end_function;
}

/* Two calls with the same frame and the same nearest push belong to one function. */
void perfring_arm_remember_frame(struct arm_frame_cache *cache,
				 const struct arm_cached_frame *found)
{
	const uint32_t count = PERFRING_ARRAY_SIZE(cache->entries);

	for (struct arm_cached_frame *entry = cache->entries; entry < cache->entries + count;
	     entry++)
		if (entry->nearest_push == found->nearest_push &&
		    is_same_frame(&entry->frame, &found->frame)) {
			entry->low = found->low < entry->low ? found->low : entry->low;
			entry->high = found->high > entry->high ? found->high : entry->high;
			return;
		}
	cache->entries[count - 1 - cache->misses++ % TRIAL_ENTRIES] = *found;
}
