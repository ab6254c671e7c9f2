/* SPDX-License-Identifier: MIT */
#include "recorder/source/known_tasks.h"

bool perfring_is_known(const struct perfring_known_tasks *known, uint32_t id)
{
	const uint32_t *ways = known->ids[id % PERFRING_ARRAY_SIZE(known->ids)];

	for (uint32_t i = 0; i < PERFRING_KNOWN_TASKS_WAYS; i++)
		if (ways[i] == id)
			return true;
	return false;
}

/* The newest is first. The others move up, as far as its old place or a free one. */
void perfring_set_known(struct perfring_known_tasks *known, uint32_t id, bool is_known)
{
	uint32_t *ways = known->ids[id % PERFRING_ARRAY_SIZE(known->ids)];
	uint32_t moving = is_known ? id : 0;

	for (uint32_t i = 0; i < PERFRING_KNOWN_TASKS_WAYS; i++) {
		const uint32_t here = ways[i] == id ? 0 : ways[i];

		ways[i] = moving ? moving : here;
		moving = moving ? here : 0;
	}
}
