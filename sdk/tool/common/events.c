/* SPDX-License-Identifier: MIT */
#include "common/events.h"

#include <perfring/find_event.h>

#include "common/tool.h"

/* A member of a group whose leader's samples hold its count. */
struct counter {
	struct counter_key {
		uint64_t id, tid;
	} key;
	const struct perfring_event *event;
	uint64_t value;
};

void for_each_member(struct perfring_set *counters, const struct perfring_recording *recording,
		     const struct perfring_record *record, const struct perfring_sample *sample,
		     void (*visit)(const struct perfring_record *record,
				   const struct perfring_sample *sample, void *context),
		     void *context)
{
	if (sample->read.count < 2 || !(sample->read.format & PERFRING_FORMAT_ID))
		return;
	for (uint32_t i = 0; i < sample->read.count; i++) {
		const struct perfring_read_value read = perfring_read_get(&sample->read, i);
		/* An inherited event counts for each thread apart. */
		const struct counter_key key = { read.id,
						 record->event->attr.inherit ? sample->tid : 0 };
		void **place =
			perfring_set_get(counters, &key, sizeof(key), sizeof(struct counter));
		struct counter *counter = *(void **)allocated(place);
		struct perfring_record member = *record;
		struct perfring_sample share = *sample;

		if (!counter->event)
			counter->event = perfring_find_event_by_id(recording, read.id);
		member.event = counter->event;
		share.period = read.value - (read.value < counter->value ? 0 : counter->value);
		counter->value = read.value;
		if (share.period && member.event && member.event != record->event)
			visit(&member, &share, context);
	}
}
