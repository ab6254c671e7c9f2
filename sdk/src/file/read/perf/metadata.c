/* SPDX-License-Identifier: MIT */
/* The records that describe a recording, rather than belong to it. */
#include <math.h>
#include <perfring/cpu_map.h>
#include <string.h>

#include "file/read/perf/perf.h"

static int apply_attr(struct perfring_reading *reading, const struct perfring_record *record)
{
	const uint32_t size =
		record->attr->attr.size ? record->attr->attr.size : PERFRING_ATTR_SIZE_MIN;
	const uint8_t *bytes = record->data;
	struct perfring_event *event;
	int error = perfring_add_event(reading, &record->attr->attr, size, &event);

	for (size_t at = sizeof(struct perfring_header) + size; !error && at + 8 <= record->size;
	     at += 8) {
		uint64_t id;

		memcpy(&id, bytes + at, sizeof(id));
		error = perfring_add_id(reading, event, id);
	}
	reading->perf->unsettled = true;
	return error;
}

static int apply_feature(struct perfring_reading *reading, const struct perfring_record *record)
{
	const uint32_t size = record->size - (uint32_t)sizeof(*record->feature);
	const uint64_t feature = record->feature->feature;

	/* An empty one beyond the writer's last feature marks the end, whatever it means now. */
	if (feature >= PERFRING_FEATURE_COUNT || (!size && feature > PERFRING_FEATURE_STAT))
		return 0;
	/* Like a file, a pipe has each once. */
	if (reading->features[feature].data)
		return 0;
	return perfring_copy_feature(reading, (uint32_t)feature, record->feature->payload, size);
}

static int apply_build_id(struct perfring_reading *reading, const struct perfring_record *record)
{
	const struct perfring_record_build_id *stored = record->build_id;
	struct perfring_image_id image = {
		.path = perfring_arena_string(&reading->arena, stored->filename,
					      strlen(stored->filename)),
		.mode = perfring_record_mode(record),
		.pid = stored->pid,
		.id.size = record->misc & PERFRING_MISC_BUILD_ID_SIZE ? stored->size
								      : PERFRING_BUILD_ID_MAX,
	};

	memcpy(image.id.bytes, stored->bytes, image.id.size);
	return image.path ? perfring_add_image_id(reading, &image)
			  : perfring_out_of_memory(reading);
}

static int update_cpus(struct perfring_reading *reading, struct perfring_event *event,
		       const void *map)
{
	uint32_t count = 0, place = 0;
	uint16_t *cpus;

	while (perfring_cpu_map_next(map, &place) >= 0)
		count++;
	cpus = perfring_arena_take(&reading->arena, count, sizeof(*cpus));
	if (!cpus)
		return perfring_out_of_memory(reading);
	place = 0;
	for (uint32_t i = 0; i < count; i++)
		cpus[i] = (uint16_t)perfring_cpu_map_next(map, &place);
	event->cpus = cpus;
	event->cpu_count = count;
	return 0;
}

static int apply_update(struct perfring_reading *reading,
			const struct perfring_record_event_update *update)
{
	struct perfring_event *event = perfring_event_with_id(reading, update->id);
	const char *text;

	if (!event && (reading->reader->recording.event_count == 1 ||
		       (reading->reader->recording.event_count && !update->id)))
		event = reading->catalog.events;
	if (!event) {
		perfring_warn(reading, "an EVENT_UPDATE was left out: no event has its id");
		return 0;
	}
	if (update->kind == PERFRING_UPDATE_SCALE) {
		memcpy(&event->scale, update->data, sizeof(event->scale));
		event->scale = isfinite(event->scale) ? event->scale : 0;
	}
	if (update->kind == PERFRING_UPDATE_CPUS)
		return update_cpus(reading, event, update->data);
	if (update->kind != PERFRING_UPDATE_NAME && update->kind != PERFRING_UPDATE_UNIT)
		return 0;

	text = perfring_arena_string(&reading->arena, update->data, strlen(update->data));
	if (!text)
		return perfring_out_of_memory(reading);
	if (update->kind == PERFRING_UPDATE_NAME)
		perfring_name_event(reading, event, text);
	else
		event->unit = *text ? text : NULL;
	return 0;
}

int perfring_apply_metadata(struct perfring_reading *reading, const struct perfring_record *record)
{
	switch (record->type) {
	case PERFRING_RECORD_ATTR:
		return apply_attr(reading, record);
	case PERFRING_RECORD_FEATURE:
		return apply_feature(reading, record);
	case PERFRING_RECORD_BUILD_ID:
		return apply_build_id(reading, record);
	case PERFRING_RECORD_EVENT_UPDATE:
		return apply_update(reading, record->event_update);
	case PERFRING_RECORD_EVENT_TYPE:
		return perfring_name_events_by_config(
			reading, PERFRING_ANY_TYPE, record->event_type->config,
			record->event_type->name,
			strnlen(record->event_type->name,
				record->size - sizeof(*record->event_type)));
	default:
		return 0;
	}
}
