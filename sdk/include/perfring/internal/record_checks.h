/* SPDX-License-Identifier: MIT */
/* The parts of perfring_record_is_whole() that are particular to a type. */
#ifndef PERFRING_INTERNAL_RECORD_CHECKS_H
#define PERFRING_INTERNAL_RECORD_CHECKS_H

#include <perfring/record.h>

PERFRING_BEGIN_DECLS

static inline bool perfring_string_is_whole(const char *text, uint32_t room)
{
	while (room)
		if (!text[--room])
			return true;
	return false;
}

/* Whether the set of CPUs at `map` lies within `room` bytes. */
static inline bool perfring_cpu_map_is_whole(const void *map, uint32_t room)
{
	const struct perfring_cpu_list *list = (const struct perfring_cpu_list *)map;
	const struct perfring_cpu_mask *mask = (const struct perfring_cpu_mask *)map;

	if (room < sizeof(*list))
		return false;
	switch (list->encoding) {
	case PERFRING_CPU_MAP_LIST:
		return sizeof(*list) + list->count * sizeof(list->cpus[0]) <= room;
	case PERFRING_CPU_MAP_MASK:
		return room >= sizeof(*mask) && (mask->word_size == 4 || mask->word_size == 8) &&
		       sizeof(*mask) - 4 + (mask->count + 1UL) * mask->word_size <= room;
	case PERFRING_CPU_MAP_RANGE:
		return room >= sizeof(struct perfring_cpu_range);
	default:
		return false;
	}
}

static inline bool perfring_update_is_whole(const struct perfring_record_event_update *update,
					    uint32_t room)
{
	switch (update->kind) {
	case PERFRING_UPDATE_UNIT:
	case PERFRING_UPDATE_NAME:
		return perfring_string_is_whole(update->data, room);
	case PERFRING_UPDATE_SCALE:
		return room >= sizeof(double);
	case PERFRING_UPDATE_CPUS:
		return perfring_cpu_map_is_whole(update->data, room);
	default:
		return true;
	}
}

/* `room` counts from `time`, where the formats part. */
static inline bool
perfring_auxtrace_error_is_whole(const struct perfring_record_auxtrace_error *error, uint32_t room)
{
	if (error->format == 0)
		return perfring_string_is_whole((const char *)&error->time, room);
	if (error->format == 1)
		return room > 8 && perfring_string_is_whole(error->message, room - 8);
	return room >= sizeof(*error) - offsetof(struct perfring_record_auxtrace_error, time) &&
	       perfring_string_is_whole(error->message, sizeof(error->message));
}

static inline bool
perfring_bpf_metadata_is_whole(const struct perfring_record_bpf_metadata *metadata, uint32_t room)
{
	const struct perfring_bpf_metadata_entry *entry = metadata->entries;

	if (metadata->count > room / sizeof(*entry))
		return false;
	for (; entry < metadata->entries + metadata->count; entry++)
		if (!perfring_string_is_whole(entry->key, sizeof(entry->key)) ||
		    !perfring_string_is_whole(entry->value, sizeof(entry->value)))
			return false;
	return perfring_string_is_whole(metadata->program, sizeof(metadata->program));
}

PERFRING_END_DECLS

#endif
