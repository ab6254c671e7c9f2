/* SPDX-License-Identifier: MIT */
/* A recording's tracing data. It stays in the recorder's memory, for each file of a series. */
#include <perfring/tracing_data.h>

#include "base/diagnose.h"
#include "base/procfs.h"
#include "linux/events/tracepoint.h"
#include "recorder/setup.h"

#define STRINGS_MAX (64UL * 1024)

/* The data grows in what is left of the arena. Bytes that do not fit are only counted. */
struct draft {
	struct perfring_output out;
	struct perfring_arena room;
	bool points_to_strings;
};

static void store(const void *bytes, size_t size, void *context)
{
	struct draft *draft = context;

	if (draft->out.size + size <= draft->room.left)
		memcpy(draft->room.next + draft->out.size, bytes, size);
}

/* A tracepoint that is recorded twice is described once. */
static bool needs_format(const struct perfring_event_list *list, uint32_t index)
{
	if (!PERFRING_CONFIG_TRACEPOINTS || !perfring_tracepoint_of(list, index))
		return false;
	for (uint32_t i = 0; i < index; i++)
		if (perfring_tracepoint_of(list, i) &&
		    list->events[i].attr.config == list->events[index].attr.config)
			return false;
	return true;
}

static int put_kernel_format(struct draft *draft, const struct perfring_tracepoint *tracepoint,
			     struct perfring_diagnosis *diagnosis)
{
	size_t start;
	int length;

	perfring_tracing_system(&draft->out, tracepoint->system, 1);
	start = draft->out.size + sizeof(uint64_t);
	if (start >= draft->room.left)
		return -ENOMEM;
	length = perfring_tracepoint_read_format(tracepoint, (char *)draft->room.next + start,
						 draft->room.left - start, diagnosis);
	if (length < 0)
		return length;
	if (strstr((char *)draft->room.next + start, "\tfield:const char *"))
		draft->points_to_strings = true;
	/* If the text was cut, so will be the data's end. */
	perfring_output_u64(&draft->out, (uint64_t)length);
	draft->out.size += (uint32_t)length;
	return 0;
}

/* As perfring_tracing_end(), but with the printk formats, which give those strings by address. */
static void end_with_strings(struct draft *draft)
{
	const size_t start = draft->out.size + 2 * sizeof(uint32_t);
	size_t size = start < draft->room.left ? draft->room.left - start : 0;

	if (size)
		size = perfring_tracepoints_read_strings((char *)draft->room.next + start,
							 size < STRINGS_MAX ? size : STRINGS_MAX);
	perfring_output_u32(&draft->out, 0);
	perfring_output_u32(&draft->out, (uint32_t)size);
	draft->out.size += (uint32_t)size;
	perfring_output_u64(&draft->out, 0);
}

int perfring_add_tracing_data(struct perfring_setup *setup)
{
	const struct perfring_layout *const *layouts = setup->layouts;
	const struct perfring_event_list *list = &setup->sampler->list;
	struct perfring_arena *arena = &setup->arena;
	struct draft draft = { .out = { store, &draft, 0 } };
	struct perfring_bytes *features;
	uint32_t layout_count = 0, kernel_count = 0;
	int error = 0;

	while (PERFRING_CONFIG_EMITTER && layouts && layouts[layout_count])
		layout_count++;
	for (uint32_t i = 0; i < list->count; i++)
		kernel_count += needs_format(list, i);
	if (!kernel_count && !layout_count)
		return 0;
	features = perfring_arena_zeros(arena, PERFRING_FEATURE_COUNT, sizeof(*features));
	if (!features)
		return -ENOMEM;
	draft.room = *arena;

	perfring_tracing_begin(&draft.out, kernel_count + layout_count);
	for (uint32_t i = 0; PERFRING_CONFIG_TRACEPOINTS && !error && i < list->count; i++)
		if (needs_format(list, i))
			error = put_kernel_format(&draft, perfring_tracepoint_of(list, i),
						  &setup->status->diagnosis);
	for (uint32_t i = 0; i < layout_count; i++)
		perfring_tracing_layout(&draft.out, layouts[i]);
	if (PERFRING_CONFIG_TRACEPOINTS && draft.points_to_strings)
		end_with_strings(&draft);
	else
		perfring_tracing_end(&draft.out);
	if (error || !perfring_arena_take(arena, draft.out.size, 1))
		return error ? error : -ENOMEM;

	features[PERFRING_FEATURE_TRACING_DATA] =
		(struct perfring_bytes){ draft.room.next, draft.out.size };
	setup->recording.features = features;
	return 0;
}
