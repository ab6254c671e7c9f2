/* SPDX-License-Identifier: MIT */
/* Moves records from the rings to the writer and the handlers, and counts them on the way. */
#include <string.h>

#include "base/diagnose.h"
#include "linux/build_id.h"
#include "linux/session.h"

static void count(struct perfring_session *session, const struct perfring_record *record)
{
	struct perfring_summary *summary = session->summary;

	if (record->type == PERFRING_RECORD_SAMPLE) {
		summary->samples++;
	} else if (record->type == PERFRING_RECORD_LOST) {
		summary->lost += record->lost->lost;
		session->lost_in_rings += record->lost->lost;
	} else if (record->type == PERFRING_RECORD_LOST_SAMPLES) {
		summary->lost += record->lost_samples->lost;
	} else if (record->type == PERFRING_RECORD_THROTTLE) {
		summary->throttles++;
	}
}

static bool lacks_build_id(const struct perfring_record *record)
{
	const unsigned int needs_none = PERFRING_MISC_MMAP_BUILD_ID | PERFRING_MISC_MMAP_DATA;

	return record->type == PERFRING_RECORD_MMAP2 && !(record->misc & needs_none) &&
	       perfring_record_mode(record) == PERFRING_MODE_USER;
}

/* With -EAGAIN, nothing has happened to the record. */
static int emit(struct perfring_session *session, struct perfring_record record, bool wait)
{
	int error;

	if (lacks_build_id(&record) && record.size <= sizeof(session->draft)) {
		memmove(session->draft, record.data, record.size);
		perfring_build_id_from_file((void *)session->draft);
		record = perfring_record_at(session->draft, record.event);
	}
	if (session->sink) {
		error = wait ? perfring_writer_add(&session->writer, &record)
			     : perfring_writer_try_add(&session->writer, &record);
		if (error)
			return error;
	}
	count(session, &record);
	if (!PERFRING_CONFIG_LIVE_HANDLERS || !session->handlers)
		return 0;

	error = PERFRING_CONFIG_MACHINE && session->machine
			? session->machine->dispatch(session->machine, session->handlers, &record,
						     session->context)
			: perfring_dispatch(session->handlers, &record, session->context);
	if (error >= 0)
		return 0;
	/* The last drain still completes the file, but calls no handler. */
	session->handlers = NULL;
	session->error = perfring_fail_errno(session->diagnosis, error, "a handler failed");
	return 0;
}

int perfring_emit_draft(struct perfring_session *session, size_t size, const char *name)
{
	const struct perfring_event *event = session->sampler.list.events;
	struct perfring_header *header = (void *)session->draft;
	char *tail = (char *)session->draft + size;
	const size_t length = name ? strnlen(name, PATH_MAX - 1) : 0;
	/* A trailer of zeros belongs to the first event, and at the start sorts before all else. */
	const size_t tail_size =
		perfring_align8(length + !!name) + perfring_trailer_size(&event->attr);

	memset(tail, 0, tail_size);
	if (name)
		memcpy(tail, name, length);
	header->size = (uint16_t)(size + tail_size);
	if (PERFRING_CONFIG_ATTACH)
		session->draft[(header->size - perfring_trailer_size(&event->attr)) / 8 + 1] =
			session->newest_time;
	return emit(session, perfring_record_at(header, event), true);
}

/* Every record has its task and then its time: behind a sample's id and ip, or as its trailer. */
static const perfring_word *origin_of(const struct perfring_record *record)
{
	const perfring_word *words = record->data;

	if (record->type == PERFRING_RECORD_SAMPLE)
		return words +
		       (record->event->attr.sample_type & PERFRING_SAMPLE_IDENTIFIER ? 3 : 2);
	return words + perfring_record_body_size(record) / 8;
}

static bool is_twin(struct perfring_session *session, const struct perfring_record *record,
		    const perfring_word *origin)
{
	const struct perfring_event_list *list = &session->sampler.list;
	const struct perfring_twin twin = {
		.thread = perfring_second_half(origin[0]),
		.source =
			session->next_ring * list->count + (uint32_t)(record->event - list->events),
		.id = (uint32_t)perfring_identifier_of(record),
		.since = perfring_twin_time(origin[1]),
	};

	if (record->type == PERFRING_RECORD_FORK)
		perfring_twins_forget(&session->twins, record->task->tid, twin.since);
	return perfring_twins_repeat(&session->twins, twin,
				     session->sampler.ring_count * list->count);
}

static bool is_unwanted(struct perfring_session *session, const struct perfring_record *record)
{
	const perfring_word *origin = origin_of(record);

	/* It counts for the whole ring, whichever task came next. */
	if (record->type == PERFRING_RECORD_LOST)
		return false;
	if (session->drops_children && perfring_first_half(origin[0]) != (uint32_t)session->owner)
		return true;
	return session->drops_twins && is_twin(session, record, origin);
}

static int peek(const struct perfring_session *session, struct perfring_cpu_ring *cpu,
		struct perfring_record *record)
{
	const int result = perfring_ring_peek(&cpu->ring, record);

	if (result > 0 && PERFRING_CONFIG_ATTACH && cpu->has_stand_ins)
		perfring_restore_ids(session, cpu, record);
	else if (result > 0 && session->sampler.list.count > 1)
		record->event = perfring_sampler_event_of(&session->sampler, record);
	return result;
}

/* Keeps what silence.c and hotplug.c need to know of a record that has left its ring. */
static void remember(struct perfring_session *session, struct perfring_cpu_ring *cpu,
		     const struct perfring_record *record)
{
	if (PERFRING_CONFIG_EVENTS && record->type == PERFRING_RECORD_SAMPLE)
		cpu->fired |= 1ULL << (record->event - session->sampler.list.events) % 64;
	if (PERFRING_CONFIG_EVENTS && record->type == PERFRING_RECORD_FORK)
		session->forks++;
	if (PERFRING_CONFIG_ATTACH && session->stand_ins &&
	    origin_of(record)[1] > session->newest_time)
		session->newest_time = origin_of(record)[1];
}

/* Moves the oldest record of the ring that session->next_ring names. Returns 1, 0 or an error. */
static int move_record(struct perfring_session *session, struct perfring_cpu_ring *cpu, bool wait)
{
	struct perfring_record record;
	int result = peek(session, cpu, &record);

	if (result <= 0)
		return result;
	result = (session->drops_children || session->drops_twins) && is_unwanted(session, &record)
			 ? 0
			 : emit(session, record, wait);
	if (result)
		return result;
	remember(session, cpu, &record);
	perfring_ring_advance(&cpu->ring, &record);
	session->round_has_records = true;
	return 1;
}

static int drain_in_turn(struct perfring_session *session, bool wait)
{
	for (; session->next_ring < session->sampler.ring_count; session->next_ring++) {
		struct perfring_cpu_ring *cpu = &session->sampler.rings[session->next_ring];
		struct perfring_ring *ring = &cpu->ring;
		int result;

		if (!cpu->mapping)
			continue;
		/* Finish a batch before the next, or a busy CPU would keep a slow output to itself.
		 */
		if (ring->position == ring->end)
			perfring_ring_acquire(ring);
		while ((result = move_record(session, cpu, wait)) > 0)
			;
		perfring_ring_release(ring);
		if (result)
			return result;
	}
	return 0;
}

static void note_next_time(const struct perfring_session *session, struct perfring_cpu_ring *cpu)
{
	struct perfring_record record;
	const int result = cpu->mapping ? peek(session, cpu, &record) : 0;

	/* A damaged ring goes first, so that its error is seen. */
	if (result > 0)
		cpu->next_time = origin_of(&record)[1];
	else
		cpu->next_time = result ? 0 : UINT64_MAX;
}

/* Sets session->next_ring to the one with the oldest record. Returns false once the round is done.
 */
static bool choose_oldest(struct perfring_session *session)
{
	const struct perfring_cpu_ring *rings = session->sampler.rings;
	bool due = false;

	session->next_ring = 0;
	for (uint32_t i = 0; i < session->sampler.ring_count; i++) {
		if (rings[i].next_time < rings[session->next_ring].next_time)
			session->next_ring = i;
		due |= rings[i].next_time != UINT64_MAX &&
		       (int32_t)(rings[i].round_end - rings[i].ring.position) > 0;
	}
	return due;
}

/*
 * Merges the rings where they lie. A round is what a first look at each finds. What caused any of
 * that, such as a map on another CPU, was written before it, and so a second look finds it.
 */
static int drain_by_time(struct perfring_session *session, bool wait)
{
	struct perfring_cpu_ring *const rings = session->sampler.rings;
	struct perfring_cpu_ring *const end = rings + session->sampler.ring_count;
	int result = 1;

	/* A round that a stall broke off keeps its end, or a slow output would never see one. */
	for (struct perfring_cpu_ring *cpu = rings; cpu < end; cpu++)
		if (cpu->mapping && !session->round_has_records)
			cpu->round_end = cpu->ring.position + perfring_ring_acquire(&cpu->ring);
	for (struct perfring_cpu_ring *cpu = rings; cpu < end; cpu++) {
		if (cpu->mapping)
			perfring_ring_acquire(&cpu->ring);
		note_next_time(session, cpu);
	}
	while (result > 0 && choose_oldest(session)) {
		struct perfring_cpu_ring *cpu = &rings[session->next_ring];

		/* A handler that reads symbols takes a while, so give each record's room back. */
		result = move_record(session, cpu, wait);
		perfring_ring_release(&cpu->ring);
		note_next_time(session, cpu);
	}
	return result < 0 ? result : 0;
}

/* Readers sort by time up to the last round's end, so a round takes in every ring. */
static int drain_round(struct perfring_session *session, bool wait)
{
	static const struct perfring_header round = { PERFRING_RECORD_FINISHED_ROUND, 0, 8 };
	int error = PERFRING_CONFIG_MACHINE && session->machine ? drain_by_time(session, wait)
								: drain_in_turn(session, wait);

	if (error)
		return error;
	error = session->round_has_records ? emit(session, perfring_record_at(&round, NULL), wait)
					   : 0;
	if (error)
		return error;
	session->round_has_records = false;
	session->next_ring = 0;
	return 0;
}

int perfring_drain(struct perfring_session *session, bool wait)
{
	/* Rings that filled up during a stall will wake nobody, so they get a round at once. */
	int error = session->stalled ? drain_round(session, wait) : 0;

	if (!error)
		error = drain_round(session, wait);
	session->stalled = error == -EAGAIN;
	return error;
}

static bool has_full_ring(const struct perfring_sampler *sampler)
{
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		struct perfring_ring look = sampler->rings[i].ring;

		if (sampler->rings[i].mapping && perfring_ring_acquire(&look) > look.size / 8 * 7)
			return true;
	}
	return false;
}

/* While a group has inherited copies, a read of it gives the last copy's drops, which are none. */
static bool reads_give_all_drops(const struct perfring_event_list *list)
{
	for (uint32_t i = 0; PERFRING_CONFIG_EVENTS && i < list->count; i++)
		if (list->events[i].attr.inherit &&
		    list->events[i].attr.read_format & PERFRING_FORMAT_GROUP)
			return false;
	return list->events->attr.read_format & PERFRING_FORMAT_LOST;
}

/* The kernel tells of drops only ahead of the next record that fits. At the end there is none. */
int perfring_drain_last(struct perfring_session *session)
{
	const struct perfring_sampler *sampler = &session->sampler;
	uint64_t lost;
	int error;

	perfring_sampler_disable(sampler);
	if (!reads_give_all_drops(&sampler->list) && has_full_ring(sampler))
		session->summary->notes |= PERFRING_NOTE_LAST_LOSS_UNCOUNTED;
	error = perfring_drain(session, true);
	lost = perfring_sampler_lost(sampler);
	if (error || lost <= session->lost_in_rings)
		return error;

	*(struct perfring_record_lost *)(void *)session->draft = (struct perfring_record_lost){
		.header.type = PERFRING_RECORD_LOST,
		.id = sampler->tracker->ids[0],
		.lost = lost - session->lost_in_rings,
	};
	return perfring_emit_draft(session, sizeof(struct perfring_record_lost), NULL);
}
