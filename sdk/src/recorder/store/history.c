/* SPDX-License-Identifier: MIT */
#include "recorder/store/history.h"

#include <string.h>

#define TAG_SIZE sizeof(perfring_word)

bool perfring_history_push(struct perfring_history *history, const struct perfring_record *record,
			   uint32_t tag)
{
	const size_t size = TAG_SIZE + record->size;
	perfring_word *place;

	if (!history->wrap && size > history->size - history->end) {
		history->wrap = history->end;
		history->end = 0;
	}
	if (history->wrap && size > history->oldest - history->end)
		return false;
	place = (void *)(history->bytes + history->end);
	*place = (uint64_t)tag << 32 | (uint32_t)(record->event - history->events);
	memcpy(place + 1, record->data, record->size);
	history->end += size;
	return true;
}

bool perfring_history_peek(const struct perfring_history *history, struct perfring_record *record)
{
	const perfring_word *place = (const void *)(history->bytes + history->oldest);

	if (!history->wrap && history->oldest == history->end)
		return false;
	*record = perfring_record_at(place + 1, &history->events[(uint32_t)*place]);
	return true;
}

void perfring_history_pop(struct perfring_history *history, const struct perfring_record *record)
{
	history->oldest += TAG_SIZE + record->size;
	if (history->oldest == history->wrap)
		history->oldest = history->wrap = 0;
	if (!history->wrap && history->oldest == history->end)
		history->oldest = history->end = 0;
}
