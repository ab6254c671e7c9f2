/* SPDX-License-Identifier: MIT */
#include "file/read/catalog.h"

#include <string.h>

#include "base/diagnose.h"
#include "base/event_names.h"

#define DEFAULT_MAX_EVENTS 256U
#define FIRST_SLOT_COUNT 64U

/* Honest ids never collide this often; ones that were chosen to would make reading quadratic. */
#define PROBES_MAX 128

int perfring_catalog_init(struct perfring_reading *reading)
{
	struct perfring_catalog *catalog = &reading->catalog;
	uint32_t *max_events = &reading->options.max_events;

	if (!*max_events)
		*max_events = DEFAULT_MAX_EVENTS;
	if (*max_events > PERFRING_READER_EVENTS_MAX)
		*max_events = PERFRING_READER_EVENTS_MAX;
	catalog->events =
		perfring_arena_take(&reading->arena, *max_events, sizeof(*catalog->events));
	catalog->states =
		perfring_arena_take(&reading->arena, *max_events, sizeof(*catalog->states));
	reading->reader->recording.events = catalog->events;
	return catalog->events && catalog->states ? 0 : perfring_out_of_memory(reading);
}

static struct perfring_event_state *state_of(const struct perfring_reading *reading,
					     const struct perfring_event *event)
{
	return &reading->catalog.states[event - reading->catalog.events];
}

/* Which events are grouped may never be told. The decoder finds out from each sample's size. */
static void spread_branch_counters(struct perfring_catalog *catalog, struct perfring_event *newest)
{
	if (!catalog->counts_branches &&
	    newest->attr.branch_sample_type & PERFRING_BRANCH_COUNTERS) {
		catalog->counts_branches = true;
		for (struct perfring_event *event = catalog->events; event < newest; event++)
			event->group_counts_branches = true;
	}
	newest->group_counts_branches = catalog->counts_branches;
}

static uint32_t hash_of(uint64_t number)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return (uint32_t)((number ^ number >> 29) * golden_ratio >> 32);
}

static struct perfring_event_bucket *bucket_of(struct perfring_catalog *catalog, uint64_t config)
{
	return &catalog->buckets[hash_of(config) % PERFRING_EVENT_BUCKETS];
}

static void add_to_bucket(struct perfring_catalog *catalog, uint32_t index)
{
	struct perfring_event_bucket *bucket =
		bucket_of(catalog, catalog->events[index].attr.config);

	if (bucket->first)
		catalog->states[bucket->last - 1].next_in_bucket = (uint16_t)(index + 1);
	else
		bucket->first = (uint16_t)(index + 1);
	bucket->last = (uint16_t)(index + 1);
}

int perfring_add_event(struct perfring_reading *reading, const void *attr, uint32_t size,
		       struct perfring_event **event)
{
	struct perfring_recording *recording = &reading->reader->recording;
	struct perfring_event *added = &reading->catalog.events[recording->event_count];
	char name[PERFRING_EVENT_NAME_SIZE];

	if (recording->event_count == reading->options.max_events)
		return perfring_fail(&reading->reader->diagnosis, -E2BIG,
				     "the recording has more events than the limit of %u",
				     reading->options.max_events);
	memset(added, 0, sizeof(*added));
	memcpy(&added->attr, attr, size < sizeof(added->attr) ? size : sizeof(added->attr));
	perfring_event_name_of(&added->attr, name);
	added->name = perfring_arena_string(&reading->arena, name, strlen(name));
	if (!added->name)
		return perfring_out_of_memory(reading);

	*state_of(reading, added) = (struct perfring_event_state){ 0 };
	spread_branch_counters(&reading->catalog, added);
	add_to_bucket(&reading->catalog, recording->event_count++);
	*event = added;
	return 0;
}

/* The slot that has the id, or the free one where it belongs. NULL if there is neither nearby. */
static struct perfring_id_slot *slot_for(const struct perfring_catalog *catalog, uint64_t id)
{
	uint32_t place = hash_of(id);

	for (uint32_t probe = 1; catalog->slot_count && probe <= PROBES_MAX; place += probe++) {
		struct perfring_id_slot *slot = &catalog->slots[place & (catalog->slot_count - 1)];

		if (!slot->event || slot->id == id)
			return slot;
	}
	return NULL;
}

struct perfring_event *perfring_event_with_id(const struct perfring_reading *reading, uint64_t id)
{
	const struct perfring_id_slot *slot = slot_for(&reading->catalog, id);

	return slot ? slot->event : NULL;
}

static int place_id(struct perfring_reading *reading, struct perfring_id_slot entry)
{
	struct perfring_id_slot *slot = slot_for(&reading->catalog, entry.id);

	if (!slot)
		return perfring_fail(&reading->reader->diagnosis, -E2BIG,
				     "the recording's event ids are not those of a kernel");
	if (!slot->event)
		*slot = entry;
	return 0;
}

static int grow_slots(struct perfring_reading *reading)
{
	struct perfring_catalog *catalog = &reading->catalog;
	const struct perfring_id_slot *old = catalog->slots;
	const uint32_t old_count = catalog->slot_count;
	const uint32_t count = old_count ? 2 * old_count : FIRST_SLOT_COUNT;
	struct perfring_id_slot *slots =
		perfring_arena_take(&reading->arena, count, sizeof(*slots));
	int error = 0;

	if (!slots)
		return perfring_out_of_memory(reading);
	catalog->slots = memset(slots, 0, count * sizeof(*slots));
	catalog->slot_count = count;
	for (uint32_t i = 0; !error && i < old_count; i++)
		if (old[i].event)
			error = place_id(reading, old[i]);
	return error;
}

int perfring_add_id(struct perfring_reading *reading, struct perfring_event *event, uint64_t id)
{
	struct perfring_catalog *catalog = &reading->catalog;
	struct perfring_event_state *state = state_of(reading, event);
	int error = 0;

	if (catalog->id_count == PERFRING_READER_IDS_MAX)
		return perfring_fail(&reading->reader->diagnosis, -E2BIG,
				     "the recording has more event ids than the limit of %u",
				     PERFRING_READER_IDS_MAX);
	if (++catalog->id_count > catalog->slot_count / 2)
		error = grow_slots(reading);
	if (error)
		return error;
	state->ids = perfring_arena_grow(&reading->arena, state->ids, event->id_count,
					 &state->id_capacity, sizeof(id));
	if (!state->ids)
		return perfring_out_of_memory(reading);
	state->ids[event->id_count++] = id;
	event->ids = state->ids;
	return place_id(reading, (struct perfring_id_slot){ id, event });
}

void perfring_name_event(struct perfring_reading *reading, struct perfring_event *event,
			 const char *name)
{
	if (*name) {
		event->name = name;
		state_of(reading, event)->named = true;
	}
}

int perfring_name_events_by_config(struct perfring_reading *reading, uint64_t type, uint64_t config,
				   const char *name, size_t length)
{
	struct perfring_catalog *catalog = &reading->catalog;
	struct perfring_event_bucket *bucket = bucket_of(catalog, config);
	const char *copy = NULL;

	while (bucket->first && catalog->states[bucket->first - 1].named)
		bucket->first = catalog->states[bucket->first - 1].next_in_bucket;
	for (uint32_t i = bucket->first; i && length; i = catalog->states[i - 1].next_in_bucket) {
		struct perfring_event *event = &catalog->events[i - 1];

		if (event->attr.config != config || state_of(reading, event)->named ||
		    (type != PERFRING_ANY_TYPE && event->attr.type != type))
			continue;
		copy = copy ? copy : perfring_arena_string(&reading->arena, name, length);
		if (!copy)
			return perfring_out_of_memory(reading);
		perfring_name_event(reading, event, copy);
		/* "cycles" and "cpu-clock" both have config 0, and come in the events' order. */
		if (type == PERFRING_ANY_TYPE)
			break;
	}
	return 0;
}

int perfring_add_image_id(struct perfring_reading *reading, const struct perfring_image_id *image)
{
	struct perfring_recording *recording = &reading->reader->recording;
	struct perfring_catalog *catalog = &reading->catalog;
	struct perfring_image_id *list =
		perfring_arena_grow(&reading->arena, catalog->image_ids, recording->image_id_count,
				    &catalog->image_id_capacity, sizeof(*image));

	if (!list)
		return perfring_out_of_memory(reading);
	list[recording->image_id_count++] = *image;
	recording->image_ids = catalog->image_ids = list;
	return 0;
}

int perfring_add_property(struct perfring_reading *reading, const char *name, const char *value)
{
	struct perfring_recording *recording = &reading->reader->recording;
	struct perfring_catalog *catalog = &reading->catalog;
	struct perfring_property *list =
		perfring_arena_grow(&reading->arena, catalog->properties, recording->property_count,
				    &catalog->property_capacity, sizeof(*list));

	if (!list)
		return perfring_out_of_memory(reading);
	list[recording->property_count++] = (struct perfring_property){ name, value };
	recording->properties = catalog->properties = list;
	return 0;
}

void perfring_set_arch(struct perfring_reading *reading, const char *name)
{
	reading->reader->recording.arch = name;
	reading->reader->arch = perfring_arch_from_name(name);
}
