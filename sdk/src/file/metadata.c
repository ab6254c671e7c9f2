/* SPDX-License-Identifier: MIT */
#include "file/metadata.h"

#include <limits.h>
#include <perfring/config.h>
#include <stdio.h>

#include "base/arena.h"
#include "file/commit.h"

#define BODY_MAX (PERFRING_RECORD_SIZE_LIMIT - sizeof(struct perfring_header))
#define CLOCK_DATA_VERSION 1U

static struct perfring_bytes given(const struct perfring_encoder *out, uint32_t feature)
{
	const struct perfring_bytes *features = out->recording->features;

	return features ? features[feature] : (struct perfring_bytes){ NULL, 0 };
}

static bool put_given(struct perfring_encoder *out, uint32_t feature)
{
	const struct perfring_bytes payload = given(out, feature);

	put(out, payload.data, payload.size);
	return payload.data;
}

/* A record must not straddle two slots. */
static void start_record(struct perfring_encoder *out, uint32_t type, size_t body_size)
{
	body_size = perfring_align8(body_size);
	perfring_slots_make_room(out->writer,
				 (uint32_t)(sizeof(struct perfring_header) + body_size), true);
	put_header(out, type, body_size);
}

static void put_padded(struct perfring_encoder *out, const void *data, size_t size)
{
	put(out, data, size);
	put(out, NULL, -size % 8);
}

/* The feature and a pipe's records have one layout. perf has no room for a longer path. */
static bool put_image_ids(struct perfring_encoder *out)
{
	for (uint32_t i = 0; i < out->recording->image_id_count; i++) {
		const struct perfring_image_id *image = &out->recording->image_ids[i];
		const size_t length = strnlen(image->path, PATH_MAX - 8);
		struct perfring_record_build_id entry = {
			.header = { out->pipe ? PERFRING_RECORD_BUILD_ID : 0,
				    (uint16_t)(image->mode | PERFRING_MISC_BUILD_ID_SIZE),
				    (uint16_t)perfring_align8(sizeof(entry) + length + 1) },
			.pid = image->pid,
			.size = image->id.size,
		};

		memcpy(entry.bytes, image->id.bytes, sizeof(entry.bytes));
		put(out, &entry, sizeof(entry));
		put(out, image->path, length);
		put(out, NULL, entry.header.size - sizeof(entry) - length);
	}
	return out->recording->image_id_count;
}

static bool has_cap(struct perfring_bytes caps, const char *name)
{
	return caps.data && memmem(caps.data, caps.size, name, strlen(name) + 1);
}

static void put_cap(struct perfring_encoder *out, const char *name, uint32_t value)
{
	char text[12];

	(void)snprintf(text, sizeof(text), "%u", value);
	put_string(out, name);
	put_string(out, text);
}

/* Adds the geometry of the branch counters to caps that lack it. */
static bool put_cpu_caps(struct perfring_encoder *out)
{
	static const char width[] = "branch_counter_width";
	const struct perfring_recording *recording = out->recording;
	const struct perfring_bytes caps = given(out, PERFRING_FEATURE_CPU_PMU_CAPS);
	uint32_t count = 0;

	if (!recording->branch_counter_width || has_cap(caps, width) ||
	    has_cap(given(out, PERFRING_FEATURE_PMU_CAPS), width))
		return put_given(out, PERFRING_FEATURE_CPU_PMU_CAPS);
	if (caps.size >= sizeof(count))
		memcpy(&count, caps.data, sizeof(count));
	put_u32(out, count + 1 + !!recording->branch_counter_count);
	put_cap(out, width, recording->branch_counter_width);
	if (recording->branch_counter_count)
		put_cap(out, "branch_counter_nr", recording->branch_counter_count);
	if (count)
		put(out, caps.data + sizeof(count), caps.size - sizeof(count));
	return true;
}

static const struct perfring_aux_info *aux_info(const struct perfring_encoder *out)
{
	return PERFRING_CONFIG_AUX_RING ? out->recording->aux_info : NULL;
}

/* A reader that is told of no group has to guess whose counts a branch has. */
static bool leads_group(const struct perfring_event *event)
{
	return event->group_size > !event->group_counts_branches;
}

static bool put_groups(struct perfring_encoder *out)
{
	const struct perfring_recording *recording = out->recording;
	uint32_t count = 0;

	for (uint32_t i = 0; i < recording->event_count; i++)
		count += leads_group(&recording->events[i]);
	if (!count)
		return false;
	put_u32(out, count);
	for (uint32_t i = 0; i < recording->event_count; i++) {
		if (leads_group(&recording->events[i])) {
			put_string(out, "{anon_group}");
			put_u32(out, i);
			put_u32(out, recording->events[i].group_size);
		}
	}
	return true;
}

static bool has_branch_stacks(const struct perfring_recording *recording)
{
	for (uint32_t i = 0; i < recording->event_count; i++)
		if (recording->events[i].attr.sample_type & PERFRING_SAMPLE_BRANCH_STACK)
			return true;
	return false;
}

bool perfring_put_other_feature(struct perfring_encoder *out, uint32_t feature)
{
	const struct perfring_recording *recording = out->recording;

	switch (feature) {
	case PERFRING_FEATURE_TRACING_DATA:
		return !out->pipe && put_given(out, feature);
	case PERFRING_FEATURE_BUILD_ID:
		return !out->pipe && put_image_ids(out);
	case PERFRING_FEATURE_CPUDESC:
		return put_optional_string(out, recording->cpu_description) ||
		       put_given(out, feature);
	case PERFRING_FEATURE_CPUID:
		return put_optional_string(out, recording->cpu_id) || put_given(out, feature);
	case PERFRING_FEATURE_TOTAL_MEM:
		if (recording->memory_kib)
			put_u64(out, recording->memory_kib);
		return recording->memory_kib || put_given(out, feature);
	case PERFRING_FEATURE_CPU_TOPOLOGY:
		return recording->cpus_available && put_given(out, feature);
	case PERFRING_FEATURE_BRANCH_STACK:
		return has_branch_stacks(recording);
	case PERFRING_FEATURE_GROUP_DESC:
		return put_groups(out);
	case PERFRING_FEATURE_AUXTRACE:
		/* With an empty index, perf takes each trace as it comes. A pipe must have none. */
		if (out->pipe || !(given(out, feature).data || aux_info(out)))
			return false;
		put_u64(out, 0);
		return true;
	case PERFRING_FEATURE_CPU_PMU_CAPS:
		return put_cpu_caps(out);
	case PERFRING_FEATURE_SAMPLE_TIME:
		if (!recording->last_sample_time)
			return put_given(out, feature);
		put_u64(out, recording->first_sample_time);
		put_u64(out, recording->last_sample_time);
		return true;
	case PERFRING_FEATURE_CLOCKID:
		if (!recording->clock_resolution)
			return put_given(out, feature);
		put_u64(out, recording->clock_resolution);
		return true;
	case PERFRING_FEATURE_CLOCK_DATA:
		if (!recording->clock_resolution)
			return put_given(out, feature);
		put_u32(out, CLOCK_DATA_VERSION);
		put_u32(out, (uint32_t)recording->events->attr.clockid);
		put_u64(out, recording->wall_time);
		put_u64(out, recording->clock_time);
		return true;
	case PERFRING_FEATURE_NUMA_TOPOLOGY:
	case PERFRING_FEATURE_PMU_MAPPINGS:
	case PERFRING_FEATURE_STAT:
	case PERFRING_FEATURE_CACHE:
	case PERFRING_FEATURE_MEM_TOPOLOGY:
	case PERFRING_FEATURE_BPF_PROG_INFO:
	case PERFRING_FEATURE_BPF_BTF:
	case PERFRING_FEATURE_HYBRID_TOPOLOGY:
	case PERFRING_FEATURE_PMU_CAPS:
		return put_given(out, feature);
	default:
		return false;
	}
}

static void put_tracing_data(struct perfring_encoder *out)
{
	const struct perfring_bytes payload = given(out, PERFRING_FEATURE_TRACING_DATA);

	if (!payload.data)
		return;
	put_header(out, PERFRING_RECORD_TRACING_DATA, 8);
	put_u32(out, (uint32_t)perfring_align8(payload.size));
	put_u32(out, 0);
	put_padded(out, payload.data, payload.size);
}

/* No kernel has more CPUs than this, and a record holds them. */
static size_t cpu_list_size(uint32_t count)
{
	return count && count <= 16384 ? sizeof(struct perfring_cpu_list) + 2UL * count : 0;
}

static void put_cpu_list(struct perfring_encoder *out, const uint16_t *cpus, uint32_t count)
{
	const struct perfring_cpu_list list = { PERFRING_CPU_MAP_LIST, (uint16_t)count };

	put(out, &list, sizeof(list));
	put(out, cpus, count * sizeof(*cpus));
	put(out, NULL, -cpu_list_size(count) % 8);
}

/* To perf, id 0 is the first event. */
static void start_update(struct perfring_encoder *out, const struct perfring_event *event,
			 uint64_t kind, size_t size)
{
	start_record(out, PERFRING_RECORD_EVENT_UPDATE, 2 * sizeof(uint64_t) + size);
	put_u64(out, kind);
	put_u64(out, event->id_count ? event->ids[0] : 0);
}

static void put_text_update(struct perfring_encoder *out, const struct perfring_event *event,
			    uint64_t kind, const char *text)
{
	const size_t length = strnlen(text, BODY_MAX - 2 * sizeof(uint64_t) - 1);

	start_update(out, event, kind, length + 1);
	put(out, text, length);
	put(out, NULL, 8 - length % 8);
}

static void put_updates(struct perfring_encoder *out, const struct perfring_event *event)
{
	/* In a pipe, perf makes up a name at the attr, and no feature changes that. */
	if (out->pipe && event->name)
		put_text_update(out, event, PERFRING_UPDATE_NAME, event->name);
	if (event->unit)
		put_text_update(out, event, PERFRING_UPDATE_UNIT, event->unit);
	if (event->scale != 0 && event->scale != 1) {
		start_update(out, event, PERFRING_UPDATE_SCALE, sizeof(event->scale));
		put(out, &event->scale, sizeof(event->scale));
	}
	if (cpu_list_size(event->cpu_count)) {
		start_update(out, event, PERFRING_UPDATE_CPUS, cpu_list_size(event->cpu_count));
		put_cpu_list(out, event->cpus, event->cpu_count);
	}
}

static size_t most_entries(size_t entry_size)
{
	return (BODY_MAX - sizeof(uint64_t)) / entry_size;
}

static void put_array_record(struct perfring_encoder *out, uint32_t type, const void *entries,
			     size_t count, size_t entry_size)
{
	start_record(out, type, sizeof(uint64_t) + count * entry_size);
	put_u64(out, count);
	put(out, entries, count * entry_size);
}

static void put_maps(struct perfring_encoder *out)
{
	const struct perfring_recording *recording = out->recording;
	const size_t most_ids = most_entries(sizeof(*recording->id_index));

	for (size_t done = 0; done < recording->id_index_count; done += most_ids) {
		const size_t left = recording->id_index_count - done;

		put_array_record(out, PERFRING_RECORD_ID_INDEX, recording->id_index + done,
				 left < most_ids ? left : most_ids, sizeof(*recording->id_index));
	}
	/* perf heeds only one of each, and a part of the threads would mislead. */
	if (recording->thread_count &&
	    recording->thread_count <= most_entries(sizeof(*recording->threads)))
		put_array_record(out, PERFRING_RECORD_THREAD_MAP, recording->threads,
				 recording->thread_count, sizeof(*recording->threads));
	if (cpu_list_size(recording->cpu_count)) {
		start_record(out, PERFRING_RECORD_CPU_MAP, cpu_list_size(recording->cpu_count));
		put_cpu_list(out, recording->cpus, recording->cpu_count);
	}
}

static void put_aux_info(struct perfring_encoder *out)
{
	const struct perfring_aux_info *info = aux_info(out);

	if (!info)
		return;
	start_record(out, PERFRING_RECORD_AUXTRACE_INFO, (1 + info->word_count) * sizeof(uint64_t));
	put_u32(out, info->type);
	put_u32(out, 0);
	put(out, info->words, info->word_count * sizeof(uint64_t));
}

static void put_first_records(struct perfring_encoder *out)
{
	if (out->pipe) {
		put_tracing_data(out);
		put_image_ids(out);
	}
	for (uint32_t i = 0; i < out->recording->event_count; i++)
		if (!i || out->recording->events[i].id_count)
			put_updates(out, &out->recording->events[i]);
	put_maps(out);
	put_aux_info(out);
	/* A feature may have been left unpadded, and records are stored aligned. */
	if (out->writer->filled % 8)
		perfring_slots_submit(out->writer);
}

void perfring_put_name_record(struct perfring_encoder *out)
{
	const struct perfring_event *event = out->recording->events;
	const size_t length = strlen(event->name), padding = 8 - length % 8;
	const uint64_t update[] = { PERFRING_UPDATE_NAME, event->ids[0] };

	put_header(out, PERFRING_RECORD_EVENT_UPDATE, sizeof(update) + length + padding);
	put(out, update, sizeof(update));
	put(out, event->name, length);
	put(out, NULL, padding);
}

void perfring_writer_use_metadata(struct perfring_writer *writer)
{
	writer->put_other_feature = perfring_put_other_feature;
	writer->put_first_records = put_first_records;
}
