/* SPDX-License-Identifier: MIT */
/* A record's way from a ring or from /proc to the writer and the handlers. It is counted there. */
#include <string.h>

#include "base/diagnose.h"
#include "file/chunks.h"
#include "linux/series.h"
#include "symbol/unwind/calls.h"

static void count(struct perfring_summary *summary, const struct perfring_record *record)
{
	if (record->type == PERFRING_RECORD_SAMPLE)
		summary->samples++;
	else if (record->type == PERFRING_RECORD_LOST)
		summary->lost += record->lost->lost;
	else if (record->type == PERFRING_RECORD_LOST_SAMPLES)
		summary->lost += record->lost_samples->lost;
	else if (record->type == PERFRING_RECORD_THROTTLE)
		summary->throttles++;
}

bool perfring_fits(const struct perfring_session *session, uint32_t size)
{
	const struct perfring_writer *writer = &session->writer;

	return writer->offset + writer->filled + perfring_staged(writer) + size <=
	       session->storage.size_limit;
}

/* What is staged will shrink, and other programs may have freed room. */
static int look_for_room(struct perfring_session *session, uint32_t size, bool wait)
{
	const int error = perfring_unstage(&session->writer, wait);

	if (error || session->storage.is_full)
		return error;
	perfring_storage_measure(session);
	if (!perfring_fits(session, size))
		perfring_storage_declare_full(session);
	return 0;
}

int perfring_store(struct perfring_session *session, const struct perfring_record *record,
		   bool wait)
{
	int error = 0;

	if (session->sink) {
		if (!perfring_fits(session, record->size))
			error = look_for_room(session, record->size, wait);
		if (error || session->storage.is_full)
			return error;
		error = wait ? perfring_writer_add(&session->writer, record)
			     : perfring_writer_try_add(&session->writer, record);
		session->has_unsafe_records = true;
	}
	if (!error)
		count(session->summary, record);
	return error;
}

static void call_handler(struct perfring_session *session, const struct perfring_record *record)
{
	int error = 0;

	if (session->storage.is_full || (!(PERFRING_CONFIG_LIVE_HANDLERS && session->handlers) &&
					 !(PERFRING_CONFIG_UNWINDER && session->unwinder)))
		return;
	if (PERFRING_CONFIG_MACHINE && session->machine)
		error = session->machine->dispatch(session->machine, session->handlers, record,
						   session->context);
	else if (PERFRING_CONFIG_LIVE_HANDLERS && session->handlers)
		error = perfring_dispatch(session->handlers, record, session->context);
	if (error >= 0)
		return;
	/* The last drain still completes the file, but calls no handler. */
	session->handlers = NULL;
	session->error = perfring_fail_errno(session->diagnosis, error, "a handler failed");
}

int perfring_emit(struct perfring_session *session, struct perfring_record record, bool wait)
{
	const bool unwinds =
		PERFRING_CONFIG_UNWINDER && session->unwinder &&
		record.type == PERFRING_RECORD_SAMPLE &&
		!(perfring_has_emitter(session) && record.event >= session->own->events);
	int error =
		PERFRING_CONFIG_UNWINDER && unwinds ? perfring_unwind_sample(session, &record) : 0;

	if (error)
		return error;
	if (record.type == PERFRING_RECORD_MMAP2)
		record = perfring_identify_map(&session->map_identifier, record, session->draft);
	if (PERFRING_CONFIG_UNWINDER && session->is_loading_tables) {
		if (!session->machine->dispatch(session->machine, NULL, &record, NULL))
			perfring_load_tables_of(session, &record);
		return 0;
	}
	error = PERFRING_CONFIG_SERIES && session->series
			? session->series->kind->take(session->series, &record, wait)
			: perfring_store(session, &record, wait);
	if (error)
		return error;
	if (unwinds && !session->storage.is_full)
		session->unwinder->calls->count(session->unwinder);
	if (perfring_has_emitter(session))
		perfring_own_follow(session, &record);
	call_handler(session, &record);
	if (PERFRING_CONFIG_UNWINDER && session->unwinder)
		perfring_load_tables_of(session, &record);
	return 0;
}

static int emit_draft(struct perfring_session *session, size_t size, const char *name,
		      uint64_t time, bool wait)
{
	const struct perfring_event *event = session->sampler.list.events;
	struct perfring_header *header = (void *)session->draft;
	char *tail = (char *)session->draft + size;
	const size_t length = name ? strnlen(name, PATH_MAX - 1) : 0;
	const size_t name_size = perfring_align8(length + !!name);
	const size_t tail_size = name_size + perfring_trailer_size(&event->attr);

	/* A trailer of zeros belongs to the first event, and at the start sorts before all else. */
	memset(tail, 0, tail_size);
	if (name)
		memcpy(tail, name, length);
	header->size = (uint16_t)(size + tail_size);
	session->draft[(size + name_size) / 8 + 1] = time;
	return perfring_emit(session, perfring_record_at(header, event), wait);
}

int perfring_emit_draft(struct perfring_session *session, size_t size, const char *name)
{
	const bool is_repair = PERFRING_REPAIRS_NAMES && session->repair_time;

	return emit_draft(session, size, name,
			  is_repair ? session->repair_time : session->newest_time, !is_repair);
}

int perfring_emit_loss(struct perfring_session *session, uint64_t lost, bool wait)
{
	*(struct perfring_record_lost *)(void *)session->draft = (struct perfring_record_lost){
		.header.type = PERFRING_RECORD_LOST,
		.id = session->sampler.list.events->ids[0],
		.lost = lost,
	};
	return emit_draft(session, sizeof(struct perfring_record_lost), NULL, session->newest_time,
			  wait);
}

/* It repeats the idle task's name, which changes nothing for any reader. */
int perfring_mark_time(struct perfring_session *session, uint64_t time)
{
	if (!PERFRING_CONFIG_SWITCH_EVENTS || !session->sampler.list.events->attr.context_switch ||
	    session->error)
		return 0;
	/* The program's own records go on after a stop, and readers may be past that time. */
	if (perfring_has_emitter(session) && !session->sampler.overwrites &&
	    time < session->newest_time)
		time = session->newest_time;
	*(struct perfring_record_comm *)(void *)session->draft =
		(struct perfring_record_comm){ .header.type = PERFRING_RECORD_COMM };
	return emit_draft(session, sizeof(struct perfring_record_comm), "swapper", time, true);
}

static int checkpoint(struct perfring_session *session)
{
	int error;

	if (session->ms_since_checkpoint < session->checkpoint_interval_ms ||
	    !session->has_unsafe_records || session->file_is_closed ||
	    !perfring_fits(session, session->writer.table_size))
		return -EBUSY;
	error = perfring_writer_checkpoint(&session->writer);
	if (!error) {
		session->ms_since_checkpoint = 0;
		session->has_unsafe_records = false;
	}
	return error;
}

/* A round that found nothing is a round too, so a checkpoint may end it. */
int perfring_end_round(struct perfring_session *session, bool wait)
{
	static const struct perfring_header marker = { PERFRING_RECORD_FINISHED_ROUND, 0, 8 };
	const struct perfring_record round = perfring_record_at(&marker, NULL);
	const int error = wait ? -EBUSY : checkpoint(session);

	if (!error)
		call_handler(session, &round);
	if (error != -EBUSY)
		return error;
	return session->round_has_records ? perfring_emit(session, round, wait) : 0;
}
