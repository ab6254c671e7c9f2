/* SPDX-License-Identifier: MIT */
/* Takes the rings' records in rounds: ring by ring, or merged by time. */
#include <string.h>

#include "linux/session.h"

/* The largest record of a sideband ring is a map. */
#define SIDEBAND_RECORD_MAX (sizeof(struct perfring_record_mmap2) + PATH_MAX + 64)

#define REPAIR_TURN_NS 100000000U

static bool is_drained_live(const struct perfring_session *session,
			    const struct perfring_cpu_ring *cpu)
{
	return cpu->mapping && !perfring_is_backward(&session->sampler, cpu);
}

static int peek(const struct perfring_session *session, struct perfring_cpu_ring *cpu,
		struct perfring_record *record)
{
	const int result = perfring_ring_peek(&cpu->ring, record);

	if (result > 0 && ((PERFRING_CONFIG_ATTACH && cpu->has_stand_ins) ||
			   perfring_count_of(&session->sampler.list) > 1))
		perfring_identify(session, cpu, record);
	return result;
}

/* Returns the bytes that wait. The kernel's word of a drop may come much later. */
static uint32_t acquire(struct perfring_session *session, struct perfring_cpu_ring *cpu)
{
	const uint32_t waiting =
		is_drained_live(session, cpu) ? perfring_ring_acquire(&cpu->ring) : 0;

	if (PERFRING_REPAIRS_NAMES && cpu->is_sideband && waiting > cpu->ring.size / 2 &&
	    waiting + SIDEBAND_RECORD_MAX > cpu->ring.size) {
		session->lacks_names = true;
		session->summary->notes |= PERFRING_NOTE_NAMES_LOST;
		memset(session->described, 0, sizeof(session->described));
	}
	return waiting;
}

static uint32_t *place_of(struct perfring_session *session, uint32_t pid)
{
	return &session->described[pid % PERFRING_ARRAY_SIZE(session->described)];
}

bool perfring_may_lack_names(struct perfring_session *session, const struct perfring_record *sample)
{
	const perfring_word *origin = perfring_origin_of(sample);
	const uint32_t pid = perfring_first_half(origin[0]), described = *place_of(session, pid);

	/* Two that share a place take turns, though not for every sample. */
	return (int32_t)pid > 0 && described != pid &&
	       (!described || origin[1] - session->last_repair_time >= REPAIR_TURN_NS);
}

/* A process whose maps the kernel has dropped would have no names for the rest of its life. */
int perfring_repair_names(struct perfring_session *session, const struct perfring_record *sample,
			  bool is_unchanged)
{
	const perfring_word *origin = perfring_origin_of(sample);
	const uint32_t pid = perfring_first_half(origin[0]);
	int error;

	session->last_repair_time = session->repair_time = origin[1];
	error = is_unchanged ? perfring_snapshot_process(session, (int)pid) : 0;
	session->repair_time = 0;
	if (!error)
		*place_of(session, pid) = pid;
	return error ? error : 1;
}

/* Keeps what others need to know of a record that has left its ring. */
static void remember(struct perfring_session *session, struct perfring_cpu_ring *cpu,
		     const struct perfring_record *record)
{
	if (record->type == PERFRING_RECORD_LOST)
		session->lost_in_rings += record->lost->lost;
	if (PERFRING_CONFIG_EVENTS && record->type == PERFRING_RECORD_SAMPLE)
		cpu->fired |= 1ULL << (record->event - session->sampler.list.events) % 64;
	if (PERFRING_CONFIG_EVENTS && record->type == PERFRING_RECORD_FORK)
		session->forks++;
	if (((PERFRING_CONFIG_ATTACH && session->stand_ins) || perfring_has_emitter(session)) &&
	    perfring_origin_of(record)[1] > session->newest_time)
		session->newest_time = perfring_origin_of(record)[1];
}

/* Moves the ring's oldest record, or counts it as lost. Returns 1, 0 or an error. */
static int move_record(struct perfring_session *session, struct perfring_cpu_ring *cpu, bool sheds,
		       bool wait)
{
	struct perfring_record record;
	int result = peek(session, cpu, &record);

	if (result <= 0)
		return result;
	/* /proc tells how a process is now, so ask only while the samples are fresh. */
	if (PERFRING_REPAIRS_NAMES && session->lacks_names && !session->stalled &&
	    record.type == PERFRING_RECORD_SAMPLE && perfring_may_lack_names(session, &record))
		return perfring_repair_names(session, &record, true);

	if ((session->drops_children || session->drops_twins) &&
	    perfring_is_unwanted(session, cpu, &record))
		;
	else if (sheds)
		session->shed += record.type == PERFRING_RECORD_LOST ? record.lost->lost : 1;
	else if ((result = perfring_emit(session, record, wait)))
		return result;
	remember(session, cpu, &record);
	perfring_ring_advance(&cpu->ring, &record);
	session->round_has_records = true;
	return 1;
}

static int move_batch(struct perfring_session *session, struct perfring_cpu_ring *cpu, bool wait)
{
	int result;

	if (!is_drained_live(session, cpu))
		return 0;
	while ((result = move_record(session, cpu, false, wait)) > 0)
		;
	perfring_ring_release(&cpu->ring);
	return result;
}

/* Maps and names are looked at last and moved first: no sample comes before what it needs. */
static int drain_in_turn(struct perfring_session *session, bool wait)
{
	struct perfring_sampler *sampler = &session->sampler;
	int error = 0;

	/* Finish a batch before the next, or a busy CPU would keep a slow output to itself. */
	if (perfring_has_emitter(session) && !session->round_has_records)
		perfring_own_look(session->own);
	for (uint32_t i = session->round_has_records ? sampler->cpu_count : 0;
	     i < sampler->ring_count; i++)
		acquire(session, &sampler->rings[i]);
	for (uint32_t i = sampler->ring_count; !error && i--;)
		error = move_batch(session, &sampler->rings[i], wait);
	while (perfring_has_emitter(session) && error >= 0 &&
	       perfring_own_next_time(session->own) != UINT64_MAX)
		error = perfring_own_move(session, false, wait);
	return PERFRING_CONFIG_EMITTER && error > 0 ? 0 : error;
}

static void note_next_time(const struct perfring_session *session, struct perfring_cpu_ring *cpu)
{
	struct perfring_record record;
	const int result = is_drained_live(session, cpu) ? peek(session, cpu, &record) : 0;

	/* A damaged ring goes first, so that its error is seen. */
	if (result > 0)
		cpu->next_time = perfring_origin_of(&record)[1];
	else
		cpu->next_time = result ? 0 : UINT64_MAX;
}

/* The ring with the oldest record, or NULL once the round is done. More may be `due` elsewhere. */
static struct perfring_cpu_ring *choose_oldest(const struct perfring_sampler *sampler, bool due)
{
	struct perfring_cpu_ring *oldest = sampler->rings;

	for (struct perfring_cpu_ring *cpu = oldest; cpu < sampler->rings + sampler->ring_count;
	     cpu++) {
		if (cpu->next_time <= oldest->next_time)
			oldest = cpu;
		due |= cpu->next_time != UINT64_MAX &&
		       (int32_t)(cpu->round_end - cpu->ring.position) > 0;
	}
	return due ? oldest : NULL;
}

bool perfring_rings_hold_at_most(const struct perfring_sampler *sampler, uint32_t share)
{
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		const struct perfring_ring *ring = &sampler->rings[i].ring;

		if (!perfring_is_backward(sampler, &sampler->rings[i]) &&
		    ring->end - ring->position > ring->size / share)
			return false;
	}
	return true;
}

/* Returns 1, 0 at the round's end, or an error. */
static int move_oldest(struct perfring_session *session, bool names_are_pressed, bool wait)
{
	const uint64_t own_time =
		perfring_has_emitter(session) ? perfring_own_next_time(session->own) : UINT64_MAX;
	struct perfring_cpu_ring *cpu = choose_oldest(&session->sampler, own_time != UINT64_MAX);
	int result;

	if (!cpu)
		return 0;
	if (perfring_has_emitter(session) && own_time < cpu->next_time)
		return perfring_own_move(session, names_are_pressed, wait);
	/* An older record may be half written. The kernel's wait for it while they have room. */
	if (perfring_has_emitter(session) && perfring_own_is_behind(session->own, cpu->next_time) &&
	    perfring_rings_hold_at_most(&session->sampler, 4))
		return 0;
	/* A handler that reads symbols takes a while, so give each record's room back. */
	result = move_record(session, cpu, names_are_pressed && !cpu->is_sideband, wait);
	perfring_ring_release(&cpu->ring);
	note_next_time(session, cpu);
	return result;
}

/*
 * Merges the rings where they lie. A round is what a first look at each finds. What caused any of
 * that, such as a map on another CPU, was written before it, and so a second look finds it.
 */
static int drain_by_time(struct perfring_session *session, bool wait)
{
	struct perfring_cpu_ring *const rings = session->sampler.rings;
	struct perfring_cpu_ring *const end = rings + session->sampler.ring_count;
	struct perfring_cpu_ring *cpu;
	bool names_are_pressed = false;
	int result;

	/* A round that a stall broke off keeps its end, or a slow output would never see one. */
	for (cpu = rings; cpu < end && !session->round_has_records; cpu++)
		cpu->round_end = cpu->ring.position + acquire(session, cpu);
	if (perfring_has_emitter(session) && !session->round_has_records)
		perfring_own_look(session->own);
	for (cpu = rings; cpu < end; cpu++) {
		const uint32_t waiting = acquire(session, cpu);

		/* Maps cannot overtake here, so the samples before them have to make way. */
		names_are_pressed |= session->stalled && !wait && cpu->is_sideband &&
				     waiting > cpu->ring.size / 4 * 3;
		note_next_time(session, cpu);
	}
	while ((result = move_oldest(session, names_are_pressed, wait)) > 0)
		;
	return result;
}

/*
 * At a round's end, readers pass all that came before the last one's. None of that may follow.
 * It is inline, like drain_last_with_own(), so that gcc -O0 too drops it if there is no emitter.
 */
static inline int end_round_with_own(struct perfring_session *session, bool wait)
{
	int error = perfring_own_tell_loss(session, wait);

	if (error || perfring_own_is_behind(session->own, session->own->last_round_end))
		return error;
	error = perfring_end_round(session, wait);
	if (!error)
		perfring_own_end_round(session->own);
	return error;
}

/* Readers sort by time up to the last round's end, so a round takes in every ring. */
static int drain_round(struct perfring_session *session, bool wait)
{
	const bool by_time = PERFRING_CONFIG_MACHINE && (session->machine || session->series);
	int error = by_time ? drain_by_time(session, wait) : drain_in_turn(session, wait);

	if (by_time && !error && session->shed) {
		error = perfring_emit_loss(session, session->shed, wait);
		if (!error)
			session->shed = 0;
	}
	if (!error)
		error = perfring_has_emitter(session) ? end_round_with_own(session, wait)
						      : perfring_end_round(session, wait);
	if (!error)
		session->round_has_records = false;
	return error;
}

int perfring_drain(struct perfring_session *session, bool wait)
{
	/* Rings that filled up during a stall will wake nobody, so they get a round at once. */
	int error = session->stalled ? drain_round(session, wait) : 0;

	if (!error) {
		session->stalled = false;
		error = drain_round(session, wait);
	}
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

/* What lies behind a record that was never committed is lost with it. */
static inline int drain_last_with_own(struct perfring_session *session)
{
	struct perfring_own_ring *ring = &session->own->ring;
	const bool is_whole = perfring_own_await_writers(session->own);
	const int error = perfring_drain(session, true);

	if (error || is_whole)
		return error;
	ring->lost += perfring_emitter_stranded(&ring->emitter);
	ring->met_damage |= ring->lost > 0;
	return perfring_own_tell_loss(session, true);
}

/* The kernel tells of drops only ahead of the next record that fits. At the end there is none. */
int perfring_drain_last(struct perfring_session *session)
{
	const struct perfring_sampler *sampler = &session->sampler;
	/* What backward rings drop during a dump lies outside any window. */
	const bool counts_drops = !PERFRING_CONFIG_FLIGHT || !sampler->overwrites;
	uint64_t lost;
	int error;

	perfring_sampler_disable(sampler);
	if (counts_drops && !reads_give_all_drops(&sampler->list) && has_full_ring(sampler))
		session->summary->notes |= PERFRING_NOTE_LAST_LOSS_UNCOUNTED;
	error = perfring_has_emitter(session) ? drain_last_with_own(session)
					      : perfring_drain(session, true);
	lost = counts_drops ? perfring_sampler_lost(sampler) : 0;
	if (error || lost <= session->lost_in_rings)
		return error;
	return perfring_emit_loss(session, lost - session->lost_in_rings, true);
}
