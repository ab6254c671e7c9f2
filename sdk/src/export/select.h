/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_EXPORT_SELECT_H
#define PERFRING_EXPORT_SELECT_H

#include <perfring/export.h>

/* In the unit of source->weight. */
uint64_t perfring_weight_of(const struct perfring_export *source,
			    const struct perfring_profile_entry *entry);

/* Whether its periods are nanoseconds. */
static inline bool perfring_is_clock(const struct perfring_event *event)
{
	return event->attr.type == PERFRING_TYPE_SOFTWARE &&
	       (event->attr.config == PERFRING_SW_CPU_CLOCK ||
		event->attr.config == PERFRING_SW_TASK_CLOCK);
}

#endif
