/* SPDX-License-Identifier: MIT */
/* The lists of reader->recording: its events with their ids, its build ids and its properties. */
#ifndef PERFRING_READ_CATALOG_H
#define PERFRING_READ_CATALOG_H

#include <perfring/recording.h>

struct perfring_reading;

#define PERFRING_EVENT_BUCKETS 1024U

struct perfring_catalog {
	struct perfring_event *events;
	struct perfring_event_state {
		uint64_t *ids;
		uint32_t id_capacity;
		uint16_t next_in_bucket;
		bool named; /* by the recording, not by us from its attr */
	} * states;

	/* Events that may lack a name, by config: lists of their indexes plus one, in order. */
	struct perfring_event_bucket {
		uint16_t first, last;
	} buckets[PERFRING_EVENT_BUCKETS];

	/* Open addressing; a power of two, at most half full. */
	struct perfring_id_slot {
		uint64_t id;
		struct perfring_event *event;
	} * slots;
	uint32_t slot_count, id_count;
	bool counts_branches;

	struct perfring_image_id *image_ids;
	uint32_t image_id_capacity;
	struct perfring_property *properties;
	uint32_t property_capacity;
};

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
