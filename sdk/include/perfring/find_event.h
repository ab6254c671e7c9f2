/* SPDX-License-Identifier: MIT */
/* Finds an event of a recording. The result is one of recording->events, or NULL. */
#ifndef PERFRING_FIND_EVENT_H
#define PERFRING_FIND_EVENT_H

#include <perfring/recording.h>

PERFRING_BEGIN_DECLS

/* By an id of the kernel's, or by a pmcid. It searches: a record already knows its event. */
static inline const struct perfring_event *
perfring_find_event_by_id(const struct perfring_recording *recording, uint64_t id)
{
	for (uint32_t i = 0; i < recording->event_count; i++)
		for (uint32_t j = 0; j < recording->events[i].id_count; j++)
			if (recording->events[i].ids[j] == id)
				return &recording->events[i];
	return NULL;
}

/* The next with this name behind `after`, or with NULL the first. Each CPU's PMC has the same. */
static inline const struct perfring_event *
perfring_find_event_by_name(const struct perfring_recording *recording, const char *name,
			    const struct perfring_event *after)
{
	for (uint32_t i = after ? (uint32_t)(after - recording->events) + 1 : 0;
	     i < recording->event_count; i++)
		if (recording->events[i].name && !__builtin_strcmp(recording->events[i].name, name))
			return &recording->events[i];
	return NULL;
}

PERFRING_END_DECLS

#endif
