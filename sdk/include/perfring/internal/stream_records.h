/* SPDX-License-Identifier: MIT */
/* The state of a stream (<perfring/stream.h>), and the records that it sends. */
#ifndef PERFRING_INTERNAL_STREAM_RECORDS_H
#define PERFRING_INTERNAL_STREAM_RECORDS_H

#include <perfring/tracing_data.h>

PERFRING_BEGIN_DECLS

#define PERFRING_STREAM_PID 1U

struct perfring_stream {
	struct perfring_output out;
	const struct perfring_emitter *emitter;
	uint32_t dropped; /* as last sent */
};

/* What the kernel's records end with here, all zero: pid and tid, time, id. */
#define PERFRING_STREAM_TRAILER 24U
/* The size in perf 6.1, which refuses a larger one. */
#define PERFRING_STREAM_ATTR_SIZE 128U

/* Sends a record of `size` bytes, of which the first `filled` are given and the rest are zero. */
__attribute__((noinline, unused)) static void
perfring_stream_put(struct perfring_stream *stream, const void *start, size_t filled, size_t size)
{
	perfring_output_put(&stream->out, start, filled);
	for (; filled < size; filled++)
		perfring_output_put(&stream->out, "", 1);
}

static inline void perfring_stream_put_attr(struct perfring_stream *stream,
					    struct perfring_attr *attr, uint64_t id)
{
	static const struct perfring_header header = {
		PERFRING_RECORD_ATTR, 0, sizeof(header) + PERFRING_STREAM_ATTR_SIZE + sizeof(id)
	};

	attr->size = PERFRING_STREAM_ATTR_SIZE;
	perfring_output_put(&stream->out, &header, sizeof(header));
	perfring_output_put(&stream->out, attr, PERFRING_STREAM_ATTR_SIZE);
	perfring_output_put(&stream->out, &id, sizeof(id));
}

/* A kernel's map gives one symbol's address, by which readers tell whether the image has moved. */
extern const uint8_t perfring_base __attribute__((weak));
const uint8_t perfring_base = 0;

/* All 4 GiB, so that code in RAM and in other banks is named too. */
static inline void perfring_stream_put_map(struct perfring_stream *stream, const void *note)
{
	static const char name[] = "[kernel.kallsyms]perfring_base";
	const size_t name_room = 32 + PERFRING_STREAM_TRAILER;
	uint64_t room[sizeof(struct perfring_record_mmap2) / 8] = { 0 };
	struct perfring_record_mmap2 *map = (struct perfring_record_mmap2 *)room;

	map->header.type = PERFRING_RECORD_MMAP2;
	map->header.misc = PERFRING_MODE_KERNEL;
	map->header.size = (uint16_t)(sizeof(room) + name_room);
	map->pid = PERFRING_KERNEL_PID;
	map->len = UINT32_MAX;
	map->pgoff = (uintptr_t)&perfring_base;
	map->prot = 5; /* read and execute */
	if (note) {
		/* Its words: the owner's size, the id's size, the type, "GNU", the id. */
		const uint32_t *words = (const uint32_t *)note;

		map->header.misc |= PERFRING_MISC_MMAP_BUILD_ID;
		map->build_id.size =
			(uint8_t)(words[1] < PERFRING_BUILD_ID_MAX ? words[1]
								   : PERFRING_BUILD_ID_MAX);
		__builtin_memcpy(map->build_id.bytes, words + 4, map->build_id.size);
	}
	perfring_output_put(&stream->out, room, sizeof(room));
	perfring_stream_put(stream, name, sizeof(name), name_room);
}

static inline void perfring_stream_put_name(struct perfring_stream *stream, const char *name)
{
	static const struct {
		struct perfring_header header;
		uint32_t pid, tid;
	} comm = { { PERFRING_RECORD_COMM, 0, sizeof(comm) + 16 + PERFRING_STREAM_TRAILER },
		   PERFRING_STREAM_PID,
		   PERFRING_STREAM_PID };
	size_t length = 0;

	while (length < 15 && name[length])
		length++;
	perfring_output_put(&stream->out, &comm, sizeof(comm));
	perfring_stream_put(stream, name, length, comm.header.size - sizeof(comm));
}

/* perf script names an event before it has the tracing data, and would keep "unknown". */
static inline void perfring_stream_put_event_name(struct perfring_stream *stream,
						  const struct perfring_layout *layout)
{
	struct perfring_output measure = { NULL, NULL, 0 };
	struct {
		struct perfring_header header;
		uint64_t kind, id;
	} update = { { PERFRING_RECORD_EVENT_UPDATE, 0, 0 },
		     PERFRING_UPDATE_NAME,
		     PERFRING_LAYOUT_FIRST_ID + layout->number };
	uint32_t room;

	perfring_output_text(&measure, layout->system);
	perfring_output_text(&measure, layout->name);
	room = (measure.size + (uint32_t)sizeof(":") + 7) & ~7U;
	update.header.size = (uint16_t)(sizeof(update) + room);
	perfring_output_put(&stream->out, &update, sizeof(update));
	perfring_output_text(&stream->out, layout->system);
	perfring_output_text(&stream->out, ":");
	perfring_output_text(&stream->out, layout->name);
	perfring_stream_put(stream, "", 1, room - measure.size - 1);
}

static inline void perfring_stream_put_formats(struct perfring_output *out,
					       const struct perfring_layout *const *layouts,
					       uint32_t count)
{
	perfring_tracing_begin(out, count);
	for (uint32_t i = 0; i < count; i++)
		perfring_tracing_layout(out, layouts[i]);
	perfring_tracing_end(out);
}

/* Sends the first record of `unread` bytes at `position`. Returns its size, or 0 for damage. */
static inline uint32_t perfring_stream_put_record(struct perfring_stream *stream, uint32_t position,
						  uint32_t unread)
{
	const uint32_t ring_size = stream->emitter->size;
	const uint8_t *const data = perfring_emitter_data(stream->emitter);
	struct perfring_header header = *(
		const struct perfring_header *)(const void *)(data + (position & (ring_size - 8)));
	const uint32_t body = (position + 8) & (ring_size - 8), body_size = header.size - 8U;
	const uint32_t before_wrap = body_size < ring_size - body ? body_size : ring_size - body;

	if (!header.size || header.size % 8 || header.size > unread || unread > ring_size)
		return 0;
	if (header.type == PERFRING_RECORD_SAMPLE)
		header.misc = PERFRING_MODE_KERNEL;
	perfring_output_put(&stream->out, &header, sizeof(header));
	if (before_wrap)
		perfring_output_put(&stream->out, data + body, before_wrap);
	if (before_wrap < body_size)
		perfring_output_put(&stream->out, data, body_size - before_wrap);
	return header.size;
}

PERFRING_END_DECLS

#endif
