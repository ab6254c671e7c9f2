/* SPDX-License-Identifier: MIT */
/*
 * A file is whole at every moment, because only its header ever changes:
 *
 *	header | ids | attrs | feature payloads | padding | records ... | feature table | payloads
 *
 * perf looks for the table where the header says that the data ends. A checkpoint is a record with
 * a table of the first payloads as its body, and the header points at that body. A commit moves the
 * header to one, or to the last table, once that is on storage.
 *
 * Readers that never seek back, such as Perfetto, need the payloads again behind the last table.
 */
#include "file/commit.h"

#include <string.h>

#include "file/chunks.h"
#include "file/encoder.h"
#include "file/preamble.h"

#define MARKER_SIZE ((uint32_t)sizeof(struct perfring_header))

/* A sync, the header, and a sync. */
#define COMMIT_STEPS 3U
#define HEADER_STEP 1U

PERFRING_STATIC_ASSERT(sizeof(((struct perfring_writer *)0)->header) ==
		       sizeof(struct perfring_file_header));

static struct perfring_file_header header_for(const struct perfring_writer *writer,
					      uint64_t data_end, uint32_t features)
{
	return (struct perfring_file_header){
		.magic = PERFRING_FILE_MAGIC,
		.size = sizeof(struct perfring_file_header),
		.attr_size = writer->attr_size,
		.attrs = writer->attrs,
		.data = { writer->data_offset, data_end - writer->data_offset },
		.features = { features },
	};
}

static void begin_step(struct perfring_writer *writer, enum perfring_write_kind kind)
{
	struct perfring_write *step = &writer->steps[writer->steps_begun++];

	*step = (struct perfring_write){ .kind = kind };
	if (kind < PERFRING_SYNC_DATA) {
		step->data = writer->header;
		step->size = sizeof(writer->header);
	}
	writer->sink->submit(writer->sink, step);
}

/* Returns false while a step is under way. */
static bool end_steps(struct perfring_writer *writer, bool wait)
{
	struct perfring_sink *sink = writer->sink;

	for (; writer->steps_ended < writer->steps_begun; writer->steps_ended++) {
		struct perfring_write *step = &writer->steps[writer->steps_ended];

		if (sink->ended && !sink->ended(sink, step, wait))
			return false;
		if (step->size && !step->error)
			writer->committed = writer->committing;
		/* What had it cancelled tells of itself. */
		if (!step->error || step->error == -ECANCELED)
			continue;
		writer->commit_failed = true;
		if (!writer->error)
			writer->error = step->error;
	}
	if (writer->steps_begun >= COMMIT_STEPS && !writer->steps[HEADER_STEP].error &&
	    !writer->commit_failed && !(PERFRING_CONFIG_SERIES && writer->commits_earlier_file))
		writer->synced = writer->committed;
	writer->commits_earlier_file = false;
	writer->steps_begun = writer->steps_ended = 0;
	return true;
}

int perfring_writer_settle(struct perfring_writer *writer, bool wait)
{
	const bool ended = end_steps(writer, wait);

	perfring_slots_reclaim(writer, writer->slot_count);
	return writer->error || ended ? writer->error : -EAGAIN;
}

void perfring_writer_sync_name(struct perfring_writer *writer)
{
	if (writer->durable)
		begin_step(writer, PERFRING_SYNC_NAME);
	writer->name_is_synced = true;
}

/*
 * The features take `tail_size` bytes behind the data, or are left out with 0. With
 * PERFRING_PUT_DATA for the header, which is safe after a failed write too, it waits.
 */
static void commit(struct perfring_writer *writer, uint64_t data_end, uint32_t tail_size,
		   enum perfring_write_kind kind)
{
	const enum perfring_write_kind steps[] = { PERFRING_SYNC_DATA, kind, PERFRING_SYNC_DATA };
	const struct perfring_file_header header =
		header_for(writer, data_end, tail_size ? writer->feature_mask : 0);

	/* A sink cancels it after a failed write. If we know of one, we need not ask. */
	perfring_slots_reclaim(writer, writer->slot_count);
	if (kind == PERFRING_PUT_ORDERED && writer->error)
		return;
	memcpy(writer->header, &header, sizeof(header));
	writer->committing = data_end + tail_size;
	for (size_t i = 0; i < COMMIT_STEPS && !writer->commit_failed; i++) {
		if (writer->durable || steps[i] == kind)
			begin_step(writer, steps[i]);
		if (kind == PERFRING_PUT_DATA)
			end_steps(writer, true);
	}
	if (!writer->name_is_synced)
		perfring_writer_sync_name(writer);
}

static void put_marker(struct perfring_writer *writer)
{
	static const struct perfring_header marker = { PERFRING_RECORD_FINISHED_ROUND, 0,
						       MARKER_SIZE };

	perfring_slots_append(writer, &marker, sizeof(marker));
}

/* Adds a table, and with it `payload_size` bytes of payloads. Returns where it lies. */
static uint64_t put_table(struct perfring_writer *writer, uint32_t payload_size)
{
	const uint64_t place = writer->offset + writer->filled;
	const uint64_t shift =
		payload_size ? place + writer->table_size - writer->table->offset : 0;

	for (size_t i = 0; i < writer->table_size / sizeof(*writer->table); i++) {
		const struct perfring_section section = { writer->table[i].offset + shift,
							  writer->table[i].size };

		perfring_slots_append(writer, &section, sizeof(section));
	}
	perfring_slots_append(writer, writer->payloads, payload_size);
	return place;
}

/* Returns where its table lies. */
static uint64_t put_checkpoint(struct perfring_writer *writer)
{
	const struct perfring_header carrier = {
		PERFRING_RECORD_EVENT_TYPE,
		PERFRING_CHECKPOINT_MARK |
			(writer->sink->hides_old_blocks ? 0 : PERFRING_CHECKPOINT_DOUBTS_TAIL),
		(uint16_t)(perfring_checkpoint_size(writer) - MARKER_SIZE),
	};
	uint64_t place;

	put_marker(writer);
	perfring_slots_append(writer, &carrier, sizeof(carrier));
	place = put_table(writer, 0);
	/* Any padding but zeros, which would pass for a torn write. */
	for (uint32_t size = writer->table_size; size < PERFRING_CHECKPOINT_BODY_MIN;
	     size += MARKER_SIZE)
		put_marker(writer);
	perfring_slots_submit(writer);
	return place;
}

static int make_room(struct perfring_writer *writer, uint32_t size, bool wait)
{
	const int error = perfring_unstage(writer, wait);

	return error ? error : perfring_slots_make_room(writer, size, wait);
}

/* The payloads are kept for the file's end, unless they would crowd out the records. */
static void keep_payloads(struct perfring_writer *writer, uint64_t size, uint64_t max_size)
{
	const uint64_t least = writer->data_offset + 2 * perfring_checkpoint_size(writer);

	writer->payload_size = 0;
	if (max_size && max_size < least)
		writer->error = -EFBIG;
	else if ((!max_size || size <= (max_size - least) / 2) &&
		 perfring_slots_set_aside(writer, size))
		writer->payload_size = (uint32_t)size;
}

void perfring_writer_begin(struct perfring_writer *writer,
			   const struct perfring_recording *recording)
{
	const bool durable = writer->sink->syncs && !recording->without_checkpoints;
	struct perfring_file_header header;

	writer->durable = durable;
	writer->name_is_synced = false;
	writer->earlier_in_flight = writer->in_flight;
	writer->commits_earlier_file = writer->steps_begun;
	writer->synced = 0;
	writer->offset = writer->stored = writer->table_place = writer->next_table_place = 0;
	perfring_start_stream(writer, recording);

	/* With checkpoints, the very first write makes a whole file, which has no records. */
	keep_payloads(writer, perfring_file_preamble(writer, recording, true), recording->max_size);
	header = header_for(writer, writer->data_offset + (durable ? 2 * MARKER_SIZE : 0),
			    durable ? writer->feature_mask : 0);
	perfring_slots_append(writer, &header, sizeof(header));
	perfring_file_preamble(writer, recording, false);
	if (durable)
		put_checkpoint(writer);
	perfring_slots_submit(writer);
	writer->committing = writer->committed = writer->offset;

	if (PERFRING_CONFIG_METADATA && writer->put_first_records) {
		struct perfring_encoder out = { .writer = writer, .recording = recording };

		writer->put_first_records(&out);
	}
}

int perfring_writer_checkpoint(struct perfring_writer *writer)
{
	int error = writer->durable ? perfring_writer_settle(writer, false) : -EAGAIN;

	if (error)
		return error == -EAGAIN ? -EBUSY : error;
	error = make_room(writer, perfring_checkpoint_size(writer), false);
	if (error)
		return error;
	commit(writer, put_checkpoint(writer), writer->table_size, PERFRING_PUT_ORDERED);
	return 0;
}

static uint64_t put_last_table(struct perfring_writer *writer)
{
	uint64_t place;

	/* perf takes an empty data section for an unfinished one. */
	if (writer->offset + writer->filled == writer->data_offset)
		put_marker(writer);
	place = put_table(writer, writer->payload_size);
	perfring_slots_submit(writer);
	return place;
}

#if PERFRING_CONFIG_SERIES
int perfring_writer_end(struct perfring_writer *writer, bool wait)
{
	/* An end that outgrows a slot may wait, as such a head does. */
	const uint32_t size = perfring_end_size(writer);
	const int error = make_room(writer, size < writer->slot_size ? size : 1, wait);

	if (!error)
		commit(writer, put_last_table(writer), writer->table_size + writer->payload_size,
		       PERFRING_PUT_ORDERED);
	return error;
}
#endif

static bool overwrite_with_table(struct perfring_writer *writer, uint32_t size)
{
	struct perfring_sink *sink = writer->sink;
	struct perfring_write table = { .data = writer->table,
					.size = size,
					.offset = writer->table_place };

	sink->submit(sink, &table);
	if (sink->ended)
		sink->ended(sink, &table, true);
	return table.written == size;
}

/* Overwrites only what is stored already, which even a full disk allows, and no checkpoint. */
static bool put_table_over_records(struct perfring_writer *writer)
{
	if (writer->table_place <= writer->data_offset || writer->table_place < writer->committed)
		return false;
	/* Its header goes first, or a power cut could leave a sample holding a table. */
	if (writer->durable) {
		if (!overwrite_with_table(writer, MARKER_SIZE))
			return false;
		begin_step(writer, PERFRING_SYNC_DATA);
		end_steps(writer, true);
	}
	return !writer->commit_failed && overwrite_with_table(writer, writer->table_size);
}

static void close_after_error(struct perfring_writer *writer, uint64_t data_end)
{
	/* After a failed sync, nothing says which of the later writes storage has. */
	if (writer->stored < writer->data_offset || writer->commit_failed)
		return;
	/* What was stored of the last table and its payloads may have passed for records. */
	if (writer->table_place > data_end)
		writer->table_place = data_end;
	if (put_table_over_records(writer)) {
		writer->stored = writer->table_place + writer->table_size;
		commit(writer, writer->table_place, writer->table_size, PERFRING_PUT_DATA);
	} else if (!writer->durable) {
		writer->stored = writer->stored < data_end ? writer->stored : data_end;
		commit(writer, writer->stored, 0, PERFRING_PUT_DATA);
	}
}

int perfring_writer_close_file(struct perfring_writer *writer)
{
	uint64_t data_end;

	(void)perfring_unstage(writer, true);
	data_end = put_last_table(writer);
	perfring_slots_reclaim(writer, 0);
	end_steps(writer, true);
	if (writer->error)
		close_after_error(writer, data_end);
	else
		commit(writer, data_end, writer->table_size + writer->payload_size,
		       PERFRING_PUT_DATA);
	end_steps(writer, true);
	if (writer->durable && !writer->error)
		writer->synced = writer->committed;
	return writer->error;
}
