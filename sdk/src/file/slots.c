/* SPDX-License-Identifier: MIT */
#include "file/slots.h"

#include <perfring/config.h>
#include <string.h>

/* Slots beyond this size would only make a write take longer to free its room. */
#define SLOT_SIZE_MAX (1U << 28)

/* Shares out the buffer up to the payloads. All the slots are empty. */
static void lay_out(struct perfring_writer *writer, size_t count)
{
	size_t size;

	count = count < 1 ? 1 : count < PERFRING_SINK_DEPTH ? count : PERFRING_SINK_DEPTH;
	size = (size_t)(writer->payloads - writer->buffer) / count / 8 * 8;
	writer->slot_count = (uint32_t)count;
	writer->slot_size = size < SLOT_SIZE_MAX ? (uint32_t)size : SLOT_SIZE_MAX;
	writer->slot = writer->buffer;
}

/* A recorder that makes no large records may have a smaller buffer than the public calls take. */
static size_t usual_count(const struct perfring_writer *writer)
{
	return writer->buffer_size < PERFRING_WRITER_BUFFER_MIN
		       ? 2
		       : writer->buffer_size / PERFRING_RECORD_MAX;
}

void perfring_slots_init(struct perfring_writer *writer, void *buffer, size_t size)
{
	writer->buffer = buffer;
	writer->buffer_size = size;
	writer->payloads = writer->buffer + size;
	lay_out(writer, usual_count(writer));
}

bool perfring_slots_set_aside(struct perfring_writer *writer, uint64_t size)
{
	uint8_t *const end = writer->buffer + writer->buffer_size;

	if (size > writer->buffer_size / 2 || size > INT32_MAX)
		return false;
	if (writer->payloads > end - size) {
		perfring_slots_reclaim(writer, 0);
		writer->payloads = end - size;
		lay_out(writer, usual_count(writer));
	}
	return true;
}

static uint32_t current_slot(const struct perfring_writer *writer)
{
	return (writer->oldest + writer->in_flight) % writer->slot_count;
}

void perfring_slots_submit(struct perfring_writer *writer)
{
	struct perfring_write *write = &writer->writes[current_slot(writer)];

	if (!writer->filled || writer->error)
		return;
	*write = (struct perfring_write){
		.data = writer->slot,
		.size = writer->filled,
		.offset = writer->offset,
	};
	writer->offset += writer->filled;
	writer->filled = 0;
	writer->in_flight++;
	writer->slot = NULL;
	writer->sink->submit(writer->sink, write);
}

/* The bytes of whole records among a write's first `size`. */
static uint32_t whole_records(const struct perfring_write *write, uint32_t size)
{
	uint32_t whole = 0;

	while (size - whole >= sizeof(struct perfring_header)) {
		const struct perfring_header *header =
			(const void *)((const uint8_t *)write->data + whole);

		if (!header->size || header->size % 8 || header->size > size - whole)
			break;
		whole += header->size;
	}
	return whole;
}

/* Notes how far the file is right, and where its table could go if it can grow no more. */
static void note_outcome(struct perfring_writer *writer, const struct perfring_write *write)
{
	const bool has_records = writer->sink->seekable && write->offset >= writer->data_offset;

	writer->error = write->error;
	if (PERFRING_CONFIG_METADATA && writer->in_trace && writer->sink->seekable)
		return;
	writer->stored =
		write->offset + (has_records && write->error ? whole_records(write, write->written)
							     : write->written);
	if (!has_records)
		return;
	if (write->written >= writer->table_size)
		writer->next_table_place =
			write->offset + whole_records(write, write->written - writer->table_size);
	/* It may take several small writes to store that much behind a record. */
	if (write->offset + write->written >= writer->next_table_place + writer->table_size) {
		writer->table_place = writer->next_table_place;
		if (writer->next_table_place < write->offset)
			writer->next_table_place = write->offset;
	}
}

void perfring_slots_reclaim(struct perfring_writer *writer, uint32_t in_flight)
{
	struct perfring_sink *sink = writer->sink;

	while (writer->in_flight) {
		struct perfring_write *write = &writer->writes[writer->oldest];

		if (sink->ended && !sink->ended(sink, write, writer->in_flight > in_flight))
			break;
		/* What was written behind a failed write lies behind a hole. */
		if (PERFRING_CONFIG_SERIES && writer->earlier_in_flight) {
			writer->earlier_in_flight--;
			writer->error = writer->error ? writer->error : write->error;
		} else if (!writer->error) {
			note_outcome(writer, write);
		}
		writer->oldest = (writer->oldest + 1) % writer->slot_count;
		writer->in_flight--;
	}
	/* Start over when idle: a recording that storage keeps up with touches few pages. */
	if (!writer->in_flight && !writer->filled)
		writer->oldest = 0;
	if (writer->in_flight < writer->slot_count)
		writer->slot = writer->buffer + (size_t)current_slot(writer) * writer->slot_size;
}

int perfring_slots_make_room(struct perfring_writer *writer, uint32_t size, bool wait)
{
	if (writer->slot && size > writer->slot_size - writer->filled)
		perfring_slots_submit(writer);
	/* If the payloads leave the slots too small for the largest record, use fewer. */
	if (size > writer->slot_size && !writer->error) {
		perfring_slots_reclaim(writer, wait ? 0 : writer->slot_count);
		if (writer->in_flight)
			return -EAGAIN;
		lay_out(writer, (size_t)(writer->payloads - writer->buffer) / PERFRING_RECORD_MAX);
	}
	if (!writer->slot)
		perfring_slots_reclaim(writer, writer->slot_count - wait);
	if (writer->error)
		return writer->error;
	return writer->slot ? 0 : -EAGAIN;
}

void perfring_slots_append(struct perfring_writer *writer, const void *data, size_t size)
{
	while (size && !perfring_slots_make_room(writer, 1, true)) {
		const uint32_t room = writer->slot_size - writer->filled;
		const uint32_t part = size < room ? (uint32_t)size : room;

		if (data) {
			memcpy(writer->slot + writer->filled, data, part);
			data = (const uint8_t *)data + part;
		} else {
			memset(writer->slot + writer->filled, 0, part);
		}
		writer->filled += part;
		size -= part;
	}
}
