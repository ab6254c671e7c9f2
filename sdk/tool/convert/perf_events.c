/* SPDX-License-Identifier: MIT */
/* Makes events that perf accepts, and can tell apart. */
#include <inttypes.h>
#include <perfring/branch_counts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "convert/perf.h"

/* The bits up to and including this one. */
#define UP_TO(bit) (2 * (bit)-1)

struct id_owner {
	uint64_t id;
	uint32_t event;
};

static int compare_ids(const void *one, const void *other)
{
	const struct id_owner *a = one, *b = other;

	return (a->id > b->id) - (a->id < b->id);
}

static int compare_owners(const void *one, const void *other)
{
	const struct id_owner *a = one, *b = other;

	return a->id != b->id ? compare_ids(a, b) : (int)a->event - (int)b->event;
}

const struct perfring_event *event_with_id(const struct rewriting *rewriting, uint64_t id)
{
	const struct id_owner key = { .id = id };
	const struct id_owner *owner =
		bsearch(&key, rewriting->owners, rewriting->owner_count, sizeof(key), compare_ids);

	return owner ? &rewriting->events[owner->event] : NULL;
}

/* An id that several events claim is the first one's, as in the reader. To perf, so is id 0. */
static void index_ids(struct rewriting *rewriting)
{
	const uint32_t count = rewriting->recording.event_count;
	struct id_owner *owners;
	size_t total = 0;

	for (uint32_t i = 0; i < count; i++)
		total += rewriting->events[i].id_count;
	owners = resized(rewriting->owners, total + 1, sizeof(*owners));
	total = 0;
	for (uint32_t i = 0; i < count; i++)
		for (uint32_t k = 0; k < rewriting->events[i].id_count; k++)
			if (!i || rewriting->events[i].ids[k])
				owners[total++] =
					(struct id_owner){ rewriting->events[i].ids[k], i };
	qsort(owners, total, sizeof(*owners), compare_owners);

	rewriting->owners = owners;
	rewriting->owner_count = 0;
	for (size_t i = 0; i < total; i++)
		if (!i || owners[i].id != owners[rewriting->owner_count - 1].id)
			owners[rewriting->owner_count++] = owners[i];
}

/* Each of several events gets an id, if it has none. */
static void copy_ids(struct rewriting *rewriting)
{
	const uint32_t count = rewriting->recording.event_count;
	uint64_t spare = 0;

	index_ids(rewriting);
	for (struct perfring_event *event = rewriting->events; event < rewriting->events + count;
	     event++) {
		uint64_t *ids = allocated(calloc(event->id_count + 1UL, sizeof(*ids)));
		uint32_t kept = 0;

		for (uint32_t i = 0; i < event->id_count; i++)
			if (event_with_id(rewriting, event->ids[i]) == event)
				ids[kept++] = event->ids[i];
		while (!kept && count > 1)
			if (!event_with_id(rewriting, ++spare))
				ids[kept++] = spare;
		event->ids = ids;
		event->id_count = kept;
	}
	index_ids(rewriting);
}

/* Equal for events whose id has one place in their samples, and one in their trailers. */
static int id_place(const struct perfring_attr *attr)
{
	const uint64_t before = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME |
				PERFRING_SAMPLE_ADDR;
	const uint64_t behind = PERFRING_SAMPLE_STREAM_ID | PERFRING_SAMPLE_CPU;

	if (attr->sample_type & PERFRING_SAMPLE_IDENTIFIER)
		return 0;
	if (!(attr->sample_type & PERFRING_SAMPLE_ID))
		return -1;
	return 8 * __builtin_popcountll(attr->sample_type & before) +
	       __builtin_popcountll(attr->sample_type & behind);
}

static void agree_on_id_place(struct perfring_event *events, uint32_t count)
{
	bool agree = true, trailers = false;

	for (uint32_t i = 0; i < count; i++) {
		agree = agree && id_place(&events[i].attr) >= 0 &&
			id_place(&events[i].attr) == id_place(&events->attr);
		trailers = trailers || events[i].attr.sample_id_all;
	}
	for (uint32_t i = 0; i < count; i++) {
		events[i].attr.sample_id_all = trailers;
		if (!agree && count > 1)
			events[i].attr.sample_type |= PERFRING_SAMPLE_IDENTIFIER;
	}
}

/* perf 6.1 refuses an attr that is larger than its own, and takes no names with unknown bits. */
static void drop_newer_settings(struct rewriting *rewriting, struct perfring_attr *attr)
{
	const uint64_t fields = UP_TO(PERFRING_SAMPLE_WEIGHT_STRUCT);
	const uint64_t formats = UP_TO(PERFRING_FORMAT_LOST);
	const uint64_t branches = UP_TO(PERFRING_BRANCH_COUNTERS);

	leave_out(rewriting, attr->config3 != 0, "config3 of events");
	leave_out(rewriting, attr->config4 != 0, "config4 of events");
	leave_out(rewriting, attr->aux_start_paused || attr->aux_pause || attr->aux_resume,
		  "aux_action of events");
	leave_out(rewriting,
		  attr->reserved_flags || attr->reserved || attr->reserved_aux ||
			  attr->sample_type & ~fields & ~PERFRING_SAMPLE_BRANCH_EVENT_IDS ||
			  attr->read_format & ~formats || attr->branch_sample_type & ~branches,
		  "unknown flags of events");
	attr->config3 = attr->config4 = 0;
	attr->aux_start_paused = attr->aux_pause = attr->aux_resume = false;
	attr->reserved_flags = 0;
	attr->reserved = 0;
	attr->reserved_aux = 0;
	attr->sample_type &= fields;
	attr->read_format &= formats;
	attr->branch_sample_type &= branches;
	/* The samples get their deferred frames. */
	attr->defer_callchain = attr->defer_output = false;
}

static bool has_format(const struct perfring_recording *recording, uint64_t tracepoint)
{
	const struct perfring_bytes *formats = &recording->features[PERFRING_FEATURE_TRACING_DATA];
	char line[32];

	snprintf(line, sizeof(line), "\nID: %" PRIu64 "\n", tracepoint);
	return formats->data && memmem(formats->data, formats->size, line, strlen(line));
}

static void drop_refused_settings(struct rewriting *rewriting, struct perfring_attr *attr)
{
	if (attr->sample_type & PERFRING_SAMPLE_READ && !(attr->read_format & PERFRING_FORMAT_ID)) {
		leave_out(rewriting, 1,
			  "counts in the samples of events that read them without ids");
		attr->sample_type &= ~PERFRING_SAMPLE_READ;
	}
	if (attr->type == PERFRING_TYPE_TRACEPOINT &&
	    !has_format(&rewriting->recording, attr->config)) {
		leave_out(rewriting, 1,
			  "the type of tracepoints with no format; they are raw events");
		attr->type = PERFRING_TYPE_RAW;
	}
}

/* perf finds a sample's branch counters only through the description of its group. */
static void describe_counting_groups(struct rewriting *rewriting,
				     const struct perfring_recording *input)
{
	struct perfring_event *events = rewriting->events;
	const uint32_t count = input->event_count;
	bool described = false;

	for (uint32_t i = 0; i < count; i++)
		described = described || events[i].group_size;
	for (uint32_t i = 0, size; !described && i < count && events->group_size < count; i++) {
		if (rewriting->has_branch_counts[i]) {
			const uint32_t leader =
				perfring_branch_group(input, &input->events[i], &size);

			events[leader].group_size = size;
		}
	}
	for (uint32_t leader = 0, end; leader < count; leader = end) {
		bool counts = false;

		end = leader + (events[leader].group_size ? events[leader].group_size : 1);
		for (uint32_t i = leader; i < end; i++)
			counts = counts ||
				 events[i].attr.branch_sample_type & PERFRING_BRANCH_COUNTERS;
		for (uint32_t i = leader; i < end; i++) {
			events[i].group_counts_branches = counts;
			events[i].group_size = i == leader ? end - leader : 0;
		}
		if (counts && !rewriting->recording.branch_counter_width) {
			rewriting->recording.branch_counter_width = PERFRING_BRANCH_COUNT_WIDTH;
			rewriting->recording.branch_counter_count = PERFRING_BRANCH_EVENT_SLOTS;
		}
	}
}

void plan_events(struct rewriting *rewriting, const struct perfring_recording *input)
{
	struct perfring_event *events = allocated(calloc(input->event_count, sizeof(*events)));

	memcpy(events, input->events, input->event_count * sizeof(*events));
	rewriting->recording.events = rewriting->events = events;
	for (uint32_t i = 0; i < input->event_count; i++) {
		drop_newer_settings(rewriting, &events[i].attr);
		drop_refused_settings(rewriting, &events[i].attr);
	}
	agree_on_id_place(events, input->event_count);
	copy_ids(rewriting);
	describe_counting_groups(rewriting, input);
}
