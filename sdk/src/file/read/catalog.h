/* SPDX-License-Identifier: MIT */
/* The lists of reader->recording: its events with their ids, its build ids and its properties. */
#ifndef PERFRING_READ_CATALOG_H
#define PERFRING_READ_CATALOG_H

#include "file/read/reading.h"

/* Those that return an int give 0, or a negative errno with the diagnosis. */

int perfring_catalog_init(struct perfring_reading *reading);

/* Adds an event with an attr of `size` bytes, in our byte order, and names it as perf would. */
int perfring_add_event(struct perfring_reading *reading, const void *attr, uint32_t size,
		       struct perfring_event **event);
int perfring_add_id(struct perfring_reading *reading, struct perfring_event *event, uint64_t id);

/* Returns NULL for an id that no event has. */
struct perfring_event *perfring_event_with_id(const struct perfring_reading *reading, uint64_t id);

/* `name` must last, as the arena's strings do. An empty one changes nothing. */
void perfring_name_event(struct perfring_reading *reading, struct perfring_event *event,
			 const char *name);

/*
 * Names the events of this type and config that the recording has not named otherwise; with
 * PERFRING_ANY_TYPE, only the first of them. Copies the name.
 */
#define PERFRING_ANY_TYPE UINT64_MAX
int perfring_name_events_by_config(struct perfring_reading *reading, uint64_t type, uint64_t config,
				   const char *name, size_t length);

/* The strings must last. */
int perfring_add_image_id(struct perfring_reading *reading, const struct perfring_image_id *image);
int perfring_add_property(struct perfring_reading *reading, const char *name, const char *value);

/* Sets recording.arch, which must last, and reader->arch. */
void perfring_set_arch(struct perfring_reading *reading, const char *name);

#endif
