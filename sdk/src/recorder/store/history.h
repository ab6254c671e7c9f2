/* SPDX-License-Identifier: MIT */
/* A queue of records in a fixed buffer. Each lies in one piece, behind its event and a tag. */
#ifndef PERFRING_RECORDER_STORE_HISTORY_H
#define PERFRING_RECORDER_STORE_HISTORY_H

#include <perfring/record.h>

#define PERFRING_HISTORY_SIZE_MIN (2UL * PERFRING_RECORD_MAX)

struct perfring_history {
	uint8_t *bytes; /* aligned to 8 */
	size_t size;
	const struct perfring_event *events;
	size_t oldest, end;
	size_t wrap; /* unless 0, the older records end here, and the newer start at 0 */
};

/* Returns false if there is no room until the oldest have gone. */
bool perfring_history_push(struct perfring_history *history, const struct perfring_record *record,
			   uint32_t tag);

/* The record lasts until the next push. Returns false if there is none. */
bool perfring_history_peek(const struct perfring_history *history, struct perfring_record *record);
void perfring_history_pop(struct perfring_history *history, const struct perfring_record *record);

/* For a record that lies in the history. */
static inline uint32_t perfring_history_tag_of(const struct perfring_record *record)
{
	return (uint32_t)(((const perfring_word *)record->data)[-1] >> 32);
}

#endif
