/* SPDX-License-Identifier: MIT */
/*
 * A file is whole at every moment, because only its header ever changes:
 *
 *	header | ids | attrs | feature payloads | padding | records ... | feature table
 *
 * perf looks for the table where the header says that the data ends. A checkpoint is a
 * FINISHED_ROUND with the table as its body, and the header points just behind its first 8 bytes.
 * A commit moves the header to one, or to the last table, once that is on storage.
 */
#include "file/commit.h"

#include <string.h>

#include "file/chunks.h"
#include "file/metadata.h"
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

/* With PERFRING_PUT_DATA for the header, which is safe after a failed write too, it waits. */
static void commit(struct perfring_writer *writer, uint64_t data_end, uint32_t features,
		   enum perfring_write_kind kind)
{
	const enum perfring_write_kind steps[] = { PERFRING_SYNC_DATA, kind, PERFRING_SYNC_DATA };
	const struct perfring_file_header header = header_for(writer, data_end, features);

	/* A sink must cancel it after a failed write, but need not be asked to if we know of one.
	 */
	perfring_slots_reclaim(writer, writer->slot_count);
	if (kind == PERFRING_PUT_ORDERED && writer->error)
		return;
	memcpy(writer->header, &header, sizeof(header));
	writer->committing = data_end + writer->table_size;
	for (size_t i = 0; i < COMMIT_STEPS && !writer->commit_failed; i++) {
		if (writer->durable || steps[i] == kind)
			begin_step(writer, steps[i]);
		if (kind == PERFRING_PUT_DATA)
			end_steps(writer, true);
	}
	if (!writer->name_is_synced)
		perfring_writer_sync_name(writer);
}

static void put_marker(struct perfring_writer *writer, uint32_t body_size)
{
	const bool ends_trust = body_size && !writer->sink->hides_old_blocks;
	const struct perfring_header marker = { PERFRING_RECORD_FINISHED_ROUND,
						ends_trust ? PERFRING_CHECKPOINT_DOUBTS_TAIL : 0,
						(uint16_t)(MARKER_SIZE + body_size) };

	perfring_slots_append(writer, &marker, sizeof(marker));
}

/* Sends the table off. Returns where it lies. */
static uint64_t put_table(struct perfring_writer *writer)
{
	const uint64_t place = writer->offset + writer->filled;

	perfring_slots_append(writer, writer->table, writer->table_size);
	perfring_slots_submit(writer);
	return place;
}

static int make_room_for_table(struct perfring_writer *writer, bool wait)
{
	const int error = perfring_unstage(writer, wait);

	return error ? error
		     : perfring_slots_make_room(writer, MARKER_SIZE + writer->table_size, wait);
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
	perfring_file_preamble(writer, recording, true);
	header = header_for(writer, writer->data_offset + (durable ? MARKER_SIZE : 0),
			    durable ? writer->feature_mask : 0);
	perfring_slots_append(writer, &header, sizeof(header));
	perfring_file_preamble(writer, recording, false);
	if (durable) {
		put_marker(writer, writer->table_size);
		put_table(writer);
	}
	perfring_slots_submit(writer);
	writer->committing = writer->committed = writer->offset;

	if (PERFRING_CONFIG_METADATA) {
		struct encoder out = { .writer = writer, .recording = recording };

		perfring_put_first_records(&out);
	}
}

int perfring_writer_checkpoint(struct perfring_writer *writer)
{
	int error = writer->durable ? perfring_writer_settle(writer, false) : -EAGAIN;

	if (error)
		return error == -EAGAIN ? -EBUSY : error;
	error = make_room_for_table(writer, false);
	if (error)
		return error;
	put_marker(writer, writer->table_size);
	commit(writer, put_table(writer), writer->feature_mask, PERFRING_PUT_ORDERED);
	return 0;
}

static uint64_t put_last_table(struct perfring_writer *writer)
{
	/* perf takes an empty data section for an unfinished one. */
	if (writer->offset + writer->filled == writer->data_offset)
		put_marker(writer, 0);
	return put_table(writer);
}

#if PERFRING_CONFIG_SERIES
int perfring_writer_end(struct perfring_writer *writer, bool wait)
{
	const int error = make_room_for_table(writer, wait);

	if (!error)
		commit(writer, put_last_table(writer), writer->feature_mask, PERFRING_PUT_ORDERED);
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
	/* The first record's header goes first, or a cut could leave a sample with a table in it.
	 */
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
	if (put_table_over_records(writer)) {
		writer->stored = writer->table_place + writer->table_size;
		commit(writer, writer->table_place, writer->feature_mask, PERFRING_PUT_DATA);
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
		commit(writer, data_end, writer->feature_mask, PERFRING_PUT_DATA);
	end_steps(writer, true);
	if (writer->durable && !writer->error)
		writer->synced = writer->committed;
	return writer->error;
}
