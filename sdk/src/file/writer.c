/* SPDX-License-Identifier: MIT */
/*
 * The file form is laid out so that only its header ever changes:
 *
 *	header | ids | attrs | feature payloads | padding | records ... | feature table
 */
#include <perfring/config.h>
#include <perfring/sample.h>
#include <perfring/writer.h>
#include <string.h>

#include "base/arena.h"
#include "file/layout.h"
#include "file/metadata.h"
#include "file/preamble.h"
#include "file/slots.h"

/* Call it with nothing in flight. Returns the sink's error. */
static int write_now(struct perfring_sink *sink, const void *data, uint32_t size, uint64_t offset)
{
	struct perfring_write write = { .data = data, .size = size, .offset = offset };

	sink->submit(sink, &write);
	if (sink->ended)
		sink->ended(sink, &write, true);
	return write.error;
}

static int write_header(struct perfring_writer *writer, uint64_t data_size, uint32_t features)
{
	const struct perfring_file_header header = {
		.magic = PERFRING_FILE_MAGIC,
		.size = sizeof(header),
		.attr_size = writer->attr_size,
		.attrs = writer->attrs,
		.data = { writer->data_offset, data_size },
		.features = { features },
	};

	return write_now(writer->sink, &header, sizeof(header), 0);
}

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
	error = perfring_pipe_preamble(writer, recording);
	return writer->error ? write_out(writer) : error;
}

int perfring_writer_open(struct perfring_writer *writer, struct perfring_sink *sink,
			 const struct perfring_recording *recording, void *buffer,
			 size_t buffer_size)
{
	*writer = (struct perfring_writer){ .sink = sink };
	if (buffer_size < PERFRING_WRITER_BUFFER_MIN || (uintptr_t)buffer % 8 ||
	    !recording->event_count)
		return -EINVAL;
	perfring_slots_init(writer, buffer, buffer_size);
	if (!sink->seekable)
		return open_pipe_form(writer, recording);

	writer->offset = sizeof(struct perfring_file_header);
	perfring_file_preamble(writer, recording);
	if (!write_out(writer))
		writer->error = write_header(writer, 0, 0);
	if (PERFRING_CONFIG_METADATA) {
		struct encoder out = { .writer = writer, .recording = recording };

		perfring_put_first_records(&out);
		return write_out(writer);
	}
	return writer->error;
}

/* Copies a sample without the unused part of its stack dump. Returns its new size. */
static uint32_t copy_trimmed(uint8_t *copy, const struct perfring_record *record,
			     const struct perfring_sample *sample)
{
	const uint8_t *source = record->data;
	const uint32_t start = (uint32_t)(sample->stack.data - source);
	const uint32_t valid = sample->stack.size, room = (uint32_t)perfring_align8(valid);
	/* An empty dump has no word for its valid size. */
	const uint32_t rest =
		start + (uint32_t)perfring_align8(sample->stack_room) + (room ? 0 : 8);

	memcpy(copy, source, start + valid);
	((perfring_word *)(void *)(copy + start))[-1] = room;
	memset(copy + start + valid, 0, room - valid);
	memcpy(copy + start + room, source + rest, record->size - rest);
	return start + room + record->size - rest;
}

static bool has_stack_dump(const struct perfring_record *record, struct perfring_sample *sample)
{
	return record->type == PERFRING_RECORD_SAMPLE && record->event &&
	       record->event->attr.sample_type & PERFRING_SAMPLE_STACK_USER &&
	       !perfring_sample_decode(record, sample) && sample->stack_room;
}

static int add(struct perfring_writer *writer, const struct perfring_record *record, bool wait)
{
	struct perfring_sample sample;
	uint32_t size = record->size;
	uint8_t *copy;

	if (size > PERFRING_RECORD_SIZE_LIMIT)
		return -EMSGSIZE;
	if (!size || size % 8)
		return -EINVAL;
	if (PERFRING_CONFIG_METADATA && (record->type == PERFRING_RECORD_TRACING_DATA ||
					 record->type == PERFRING_RECORD_AUXTRACE))
		return -EINVAL;
	if (!writer->slot || size > writer->slot_size - writer->filled || writer->error) {
		const int error = perfring_slots_make_room(writer, size, wait);

		if (error)
			return error;
	}

	copy = writer->slot + writer->filled;
	if (PERFRING_CONFIG_STACK_DUMPS && has_stack_dump(record, &sample))
		size = copy_trimmed(copy, record, &sample);
	else
		memcpy(copy, record->data, size);
	*(struct perfring_header *)(void *)copy =
		(struct perfring_header){ record->type, record->misc, (uint16_t)size };
	writer->filled += size;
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
int perfring_writer_add_trace(struct perfring_writer *writer,
			      const struct perfring_record_auxtrace *record, const void *trace,
			      size_t size)
{
	struct perfring_record_auxtrace copy = *record;

	if (record->header.type != PERFRING_RECORD_AUXTRACE || record->size != size ||
	    (size && !trace))
		return -EINVAL;
	copy.header.size = sizeof(copy);
	copy.size += -size % 8;

	/* It goes out alone, as other writes are taken to start with a record. */
	if (write_out(writer))
		return writer->error;
	writer->in_trace = true;
	perfring_slots_append(writer, &copy, sizeof(copy));
	perfring_slots_append(writer, trace, size);
	perfring_slots_append(writer, NULL, -size % 8);
	if (!write_out(writer))
		writer->stored = writer->offset;
	writer->in_trace = false;
	return writer->error;
}
#endif

int perfring_writer_flush(struct perfring_writer *writer)
{
	/* While storage is stalled, slots that go out nearly empty would waste the buffer. */
	perfring_slots_reclaim(writer, writer->slot_count);
	if (!writer->in_flight) {
		perfring_slots_submit(writer);
		perfring_slots_reclaim(writer, writer->slot_count);
	}
	return writer->error;
}

/* Overwrites only what is stored already, which even a full disk allows. */
static void close_after_error(struct perfring_writer *writer, uint64_t data_end)
{
	const uint64_t place = writer->table_place;
	bool has_table = false;

	if (writer->stored < data_end)
		data_end = writer->stored;
	if (place > writer->data_offset) {
		data_end = place;
		has_table = !write_now(writer->sink, writer->table, writer->table_size, place);
	}
	writer->stored = data_end + (has_table ? writer->table_size : 0);
	(void)write_header(writer, data_end - writer->data_offset,
			   has_table ? writer->feature_mask : 0);
}

int perfring_writer_close(struct perfring_writer *writer)
{
	static const struct perfring_header round = { PERFRING_RECORD_FINISHED_ROUND, 0, 8 };
	uint64_t data_end;

	if (!writer->sink->seekable)
		return write_out(writer);

	/* perf takes an empty data section for an unfinished one. */
	if (perfring_writer_size(writer) == writer->data_offset)
		perfring_slots_append(writer, &round, sizeof(round));
	data_end = writer->offset + writer->filled;
	perfring_slots_append(writer, writer->table, writer->table_size);

	if (write_out(writer))
		close_after_error(writer, data_end);
	else
		writer->error =
			write_header(writer, data_end - writer->data_offset, writer->feature_mask);
	return writer->error;
}
