/* SPDX-License-Identifier: MIT */
/* The writer's public calls, and the way of a record into its buffer. */
#include <perfring/aux_ring.h>
#include <perfring/config.h>
#include <perfring/sample.h>
#include <perfring/writer.h>
#include <string.h>

#include "base/arena.h"
#include "file/chunks.h"
#include "file/commit.h"
#include "file/preamble.h"

static int write_out(struct perfring_writer *writer)
{
	perfring_slots_submit(writer);
	perfring_slots_reclaim(writer, 0);
	return writer->error;
}

static int open_pipe_form(struct perfring_writer *writer,
			  const struct perfring_recording *recording)
{
	int error;

	if (!PERFRING_CONFIG_PIPE_FORM)
		return -ESPIPE;
	perfring_start_stream(writer, recording);
	error = perfring_pipe_preamble(writer, recording);
	return writer->error ? write_out(writer) : error;
}

void perfring_writer_init(struct perfring_writer *writer, struct perfring_sink *sink, void *buffer,
			  size_t buffer_size)
{
	*writer = (struct perfring_writer){ .sink = sink };
	perfring_slots_init(writer, buffer, buffer_size);
}

int perfring_writer_start(struct perfring_writer *writer,
			  const struct perfring_recording *recording)
{
	if (!writer->sink->seekable)
		return open_pipe_form(writer, recording);
	perfring_writer_begin(writer, recording);
	return write_out(writer);
}

int perfring_writer_open(struct perfring_writer *writer, struct perfring_sink *sink,
			 const struct perfring_recording *recording, void *memory,
			 size_t memory_size)
{
	if (memory_size < PERFRING_WRITER_BUFFER_MIN)
		return -ENOMEM;
	if ((uintptr_t)memory % 8 || !recording->event_count)
		return -EINVAL;
	perfring_writer_init(writer, sink, memory, memory_size);
	if (PERFRING_CONFIG_METADATA)
		perfring_writer_use_metadata(writer);
	perfring_writer_use_trimming(writer);
	if (PERFRING_CONFIG_AUX_RING && recording->aux_info) {
		if (recording->aux_info->word_count > PERFRING_AUX_INFO_WORDS_MAX)
			return -E2BIG;
		writer->has_aux_info = true;
	}
	return perfring_writer_start(writer, recording);
}

/* Copies a sample without the unused part of its stack copy. Returns its new size. */
static uint32_t copy_trimmed(uint8_t *copy, const struct perfring_record *record,
			     const struct perfring_sample *sample)
{
	const uint8_t *source = record->data;
	const uint32_t start = (uint32_t)(sample->stack.data - source);
	const uint32_t valid = sample->stack.size, room = (uint32_t)perfring_align8(valid);
	/* An empty stack copy has no word for its valid size. */
	const uint32_t rest =
		start + (uint32_t)perfring_align8(sample->stack_room) + (room ? 0 : 8);

	memcpy(copy, source, start + valid);
	((perfring_word *)(void *)(copy + start))[-1] = room;
	memset(copy + start + valid, 0, room - valid);
	memcpy(copy + start + room, source + rest, record->size - rest);
	return start + room + record->size - rest;
}

static bool has_stack_copy(const struct perfring_record *record, struct perfring_sample *sample)
{
	return record->type == PERFRING_RECORD_SAMPLE && record->event &&
	       record->event->attr.sample_type & PERFRING_SAMPLE_STACK_USER &&
	       !perfring_sample_decode(record, sample) && sample->stack_room;
}

/* Returns the copy's size, or 0 for a record with nothing to trim. */
static uint32_t trim(uint8_t *copy, const struct perfring_record *record)
{
	struct perfring_sample sample;

	return has_stack_copy(record, &sample) ? copy_trimmed(copy, record, &sample) : 0;
}

void perfring_writer_use_trimming(struct perfring_writer *writer)
{
	writer->trim = PERFRING_CONFIG_STACK_DUMPS ? trim : NULL;
}

/* Returns the copy's size. */
static uint32_t copy_record(const struct perfring_writer *writer, uint8_t *copy,
			    const struct perfring_record *record)
{
	uint32_t size =
		PERFRING_CONFIG_STACK_DUMPS && writer->trim ? writer->trim(copy, record) : 0;

	if (!size) {
		size = record->size;
		memcpy(copy, record->data, size);
	}
	*(struct perfring_header *)(void *)copy =
		(struct perfring_header){ record->type, record->misc, (uint16_t)size };
	return size;
}

static int stage(struct perfring_writer *writer, const struct perfring_record *record, bool wait)
{
	struct perfring_compressor *compressor = writer->compressor;
	const int error =
		compressor->staged + record->size > PERFRING_CHUNK_SIZE && compressor->staged
			? compressor->pack_chunk(writer, wait)
			: writer->error;

	if (error)
		return error;
	compressor->staged += copy_record(writer, compressor->stage + compressor->staged, record);
	if (perfring_tells_of_tasks(record->type))
		compressor->frame_misc = PERFRING_CHUNK_IS_FRAME;
	return 0;
}

static int add(struct perfring_writer *writer, const struct perfring_record *record, bool wait)
{
	const uint32_t size = record->size;

	if (size > PERFRING_RECORD_SIZE_LIMIT)
		return -EMSGSIZE;
	if (!size || size % 8)
		return -EINVAL;
	if (PERFRING_CONFIG_METADATA && (record->type == PERFRING_RECORD_TRACING_DATA ||
					 record->type == PERFRING_RECORD_AUXTRACE))
		return -EINVAL;
	if (PERFRING_CONFIG_COMPRESSOR && writer->compressor)
		return stage(writer, record, wait);
	if (!writer->slot || size > writer->slot_size - writer->filled || writer->error) {
		const int error = perfring_slots_make_room(writer, size, wait);

		if (error)
			return error;
	}
	writer->filled += copy_record(writer, writer->slot + writer->filled, record);
	return 0;
}

int perfring_writer_try_add(struct perfring_writer *writer, const struct perfring_record *record)
{
	return add(writer, record, false);
}

int perfring_writer_add(struct perfring_writer *writer, const struct perfring_record *record)
{
	return add(writer, record, true);
}

#if PERFRING_CONFIG_METADATA
/* The trace is `first`, and then as much of `rest` as makes the record's size. */
static int add_trace(struct perfring_writer *writer, struct perfring_record_auxtrace record,
		     const void *first, size_t first_size, const void *rest)
{
	const size_t size = (size_t)record.size;

	record.header.size = sizeof(record);
	record.size += -size % 8;

	/* It goes out alone, as other writes are taken to start with a record. */
	if (perfring_unstage(writer, true) || write_out(writer))
		return writer->error;
	writer->in_trace = true;
	perfring_slots_append(writer, &record, sizeof(record));
	perfring_slots_append(writer, first, first_size);
	perfring_slots_append(writer, rest, size - first_size);
	perfring_slots_append(writer, NULL, -size % 8);
	if (!write_out(writer))
		writer->stored = writer->offset;
	writer->in_trace = false;
	return writer->error;
}

int perfring_writer_add_trace(struct perfring_writer *writer,
			      const struct perfring_record_auxtrace *record, const void *trace,
			      size_t size)
{
	if (record->header.type != PERFRING_RECORD_AUXTRACE || record->size != size ||
	    (size && !trace))
		return -EINVAL;
	return add_trace(writer, *record, trace, size, NULL);
}
#endif

#if PERFRING_CONFIG_AUX_RING
int perfring_writer_add_aux(struct perfring_writer *writer, const struct perfring_aux_piece *piece,
			    const struct perfring_aux_origin *origin)
{
	const struct perfring_bytes *parts = piece->parts;
	const struct perfring_record_auxtrace record = {
		.header.type = PERFRING_RECORD_AUXTRACE,
		.size = (uint64_t)parts[0].size + parts[1].size,
		.offset = piece->offset,
		.reference = origin->reference,
		.index = origin->index,
		.tid = (uint32_t)origin->tid,
		.cpu = (uint32_t)origin->cpu,
	};

	/* perf refuses a file whose trace has no AUXTRACE_INFO before it. */
	if (!writer->has_aux_info)
		return -EINVAL;
	return add_trace(writer, record, parts[0].data, parts[0].size, parts[1].data);
}
#endif

int perfring_writer_flush(struct perfring_writer *writer)
{
	/* While storage is stalled, slots that go out nearly empty would waste the buffer. */
	(void)perfring_writer_settle(writer, false);
	if (!writer->in_flight) {
		(void)perfring_unstage(writer, false);
		perfring_slots_submit(writer);
		perfring_slots_reclaim(writer, writer->slot_count);
	}
	return writer->error;
}

int perfring_writer_close(struct perfring_writer *writer)
{
	if (!PERFRING_CONFIG_PIPE_FORM || writer->sink->seekable)
		return perfring_writer_close_file(writer);
	(void)perfring_unstage(writer, true);
	return write_out(writer);
}
