/* SPDX-License-Identifier: MIT */
#include <poll.h>
#include <string.h>
#include <time.h>

#include "base/diagnose.h"
#include "linux/session.h"

/* A writer that stays this long between its reserve and its commit is taken for dead. */
#define PATIENCE_NS 1000000000U
#define PATIENCE_AT_THE_END_MS 250

#define NAMING_TURN_NS 100000000U

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

static int check_layout(const struct perfring_own_ring *ring, uint32_t index,
			struct perfring_diagnosis *diagnosis)
{
	const struct perfring_layout *layout = ring->layouts[index];
	const size_t size = PERFRING_LAYOUT_RECORD_SIZE(layout->size);

	if (size > ring->emitter.record_max || size >= ring->emitter.size)
		return perfring_reject(diagnosis,
				       "a record of %s:%s has %u bytes, too many for the emitter's "
				       "memory: see PERFRING_EMITTER_MEMORY()",
				       layout->system, layout->name, (unsigned int)size);
	for (uint32_t i = 0; i < index; i++)
		if (ring->layouts[i]->number == layout->number)
			return perfring_reject(diagnosis, "%s:%s and %s:%s both have the number %u",
					       ring->layouts[i]->system, ring->layouts[i]->name,
					       layout->system, layout->name,
					       (unsigned int)layout->number);
	return 0;
}

static int make_event(struct perfring_event *event, const struct perfring_layout *layout,
		      struct perfring_arena *arena)
{
	char *name =
		perfring_arena_take(arena, strlen(layout->system) + strlen(layout->name) + 2, 1);
	uint64_t *id = perfring_arena_take(arena, 1, sizeof(*id));

	if (!name || !id)
		return -ENOMEM;
	stpcpy(stpcpy(stpcpy(name, layout->system), ":"), layout->name);
	*id = PERFRING_LAYOUT_FIRST_ID + layout->number;
	*event = (struct perfring_event){ .name = name, .ids = id, .id_count = 1 };
	perfring_layout_attr(layout, &event->attr);
	event->attr.size = sizeof(event->attr);
	event->attr.use_clockid = true;
	event->attr.clockid = CLOCK_MONOTONIC;
	return 0;
}

int perfring_own_plan(struct perfring_session *session,
		      const struct perfring_recorder_options *options, struct perfring_arena *arena)
{
	struct perfring_event_list *list = &session->sampler.list;
	struct perfring_own_records *own = perfring_arena_take(arena, 1, sizeof(*own));
	struct perfring_own_ring ring = { .emitter = *options->emitter,
					  .layouts = options->layouts };
	struct perfring_event *events;
	uint32_t largest = 0;
	int error = 0;

	for (; !error && ring.layouts[ring.layout_count]; ring.layout_count++) {
		error = check_layout(&ring, ring.layout_count, session->diagnosis);
		if (ring.layouts[ring.layout_count]->size > largest)
			largest = ring.layouts[ring.layout_count]->size;
	}
	if (error)
		return error;
	events = perfring_arena_take(arena, list->count + ring.layout_count, sizeof(*events));
	ring.next = perfring_arena_take(arena, 1, PERFRING_LAYOUT_RECORD_SIZE(largest));
	if (!own || !events || !ring.next)
		return -ENOMEM;

	list->events = memcpy(events, list->events, list->count * sizeof(*events));
	*own = (struct perfring_own_records){ .ring = ring,
					      .events = events + list->count,
					      .until = UINT64_MAX };
	for (uint32_t i = 0; !error && i < ring.layout_count; i++)
		error = make_event(&own->events[i], ring.layouts[i], arena);
	session->own = own;
	return error;
}

void perfring_own_start(struct perfring_session *session)
{
	struct perfring_own_records *own = session->own;

	/* perf wants all events to agree on it, and only now is it known what the kernel allows. */
	for (uint32_t i = 0; i < own->ring.layout_count; i++)
		own->events[i].attr.read_format = session->sampler.list.events->attr.read_format;
	perfring_own_ring_start(&own->ring, now());
}

static uint32_t *place_of(struct perfring_own_records *own, uint32_t tid)
{
	return &own->named[tid % PERFRING_ARRAY_SIZE(own->named)];
}

void perfring_own_follow(struct perfring_session *session, const struct perfring_record *record)
{
	const struct perfring_attr *attr = &session->sampler.list.events->attr;
	/* The kernel tells of a fork even if it will tell nothing more of that child. */
	const bool follows_forks =
		attr->inherit && !attr->inherit_thread && !session->drops_children;
	struct perfring_own_records *own = session->own;

	if (record->type == PERFRING_RECORD_COMM)
		*place_of(own, record->comm->tid) = record->comm->tid;
	else if (record->type == PERFRING_RECORD_FORK)
		*place_of(own, record->task->tid) = follows_forks ? record->task->tid : 0;
}

static bool lacks_name(struct perfring_session *session, const struct perfring_stamp *stamp)
{
	const uint32_t named = *place_of(session->own, stamp->tid);

	if (session->target == PERFRING_TARGET_CPUS ||
	    (session->target == PERFRING_TARGET_SELF && stamp->pid == (uint32_t)session->owner))
		return false;
	/* Two that share a place take turns, though not for every record. */
	return (int32_t)stamp->pid > 0 && (int32_t)stamp->tid > 0 && named != stamp->tid &&
	       (!named || stamp->time - session->own->last_naming_time >= NAMING_TURN_NS);
}

/* The kernel tells nothing of a writer that is not sampled. */
static int name_writer(struct perfring_session *session, const struct perfring_stamp *stamp)
{
	struct perfring_own_records *own = session->own;
	const bool has_maps = *place_of(own, stamp->pid) == stamp->pid;
	int error;

	session->repair_time = stamp->time;
	error = has_maps ? perfring_snapshot_name(session, (int)stamp->pid, (int)stamp->tid)
			 : perfring_snapshot_process(session, (int)stamp->pid);
	session->repair_time = 0;
	/* After a stall, it starts over. */
	*place_of(own, stamp->pid) = error && !has_maps ? 0 : stamp->pid;
	*place_of(own, stamp->tid) = error ? 0 : stamp->tid;
	if (!error)
		own->last_naming_time = stamp->time;
	return error;
}

void perfring_own_look(struct perfring_own_records *own)
{
	perfring_own_ring_look(&own->ring, now);
}

uint64_t perfring_own_next_time(struct perfring_own_records *own)
{
	const bool has_next = perfring_own_ring_peek(&own->ring);

	perfring_own_ring_release(&own->ring);
	return has_next && own->ring.horizon <= own->until ? own->ring.horizon : UINT64_MAX;
}

int perfring_own_move(struct perfring_session *session, bool sheds, bool wait)
{
	struct perfring_own_ring *ring = &session->own->ring;
	const struct perfring_record record =
		perfring_record_at(ring->next, &session->own->events[ring->next_layout]);
	int error = 0;

	if (!sheds && lacks_name(session, &ring->next->stamp))
		error = name_writer(session, &ring->next->stamp);
	if (!sheds && !error)
		error = perfring_emit(session, record, wait);
	if (error)
		return error;
	ring->lost += sheds;
	if (ring->horizon > session->newest_time)
		session->newest_time = ring->horizon;
	perfring_own_ring_take(ring);
	session->round_has_records = true;
	return 1;
}

int perfring_own_tell_loss(struct perfring_session *session, bool wait)
{
	struct perfring_own_records *own = session->own;
	struct perfring_own_ring *ring = &own->ring;
	int error;

	/* No record comes from behind a dead writer, so the drops there have only our time. */
	if (ring->end != own->stuck_end || !own->stuck_since) {
		own->stuck_end = ring->end;
		own->stuck_since = ring->end == ring->reserved ? 0 : ring->look_time;
	} else if (ring->look_time - own->stuck_since >= PATIENCE_NS) {
		ring->met_damage = true;
		if (ring->look_time > session->newest_time)
			session->newest_time = ring->look_time;
	}
	error = ring->lost ? perfring_emit_loss(session, ring->lost, wait) : 0;
	if (ring->met_damage)
		session->summary->notes |= PERFRING_NOTE_EMITTER_DAMAGED;
	if (!error)
		ring->lost = 0;
	return error;
}

bool perfring_own_is_behind(const struct perfring_own_records *own, uint64_t time)
{
	const struct perfring_own_ring *ring = &own->ring;

	return ring->horizon < time && !own->is_flushing &&
	       ring->look_time - ring->horizon < PATIENCE_NS;
}

void perfring_own_end_round(struct perfring_own_records *own)
{
	own->last_round_end = now();
}

/* Writers that go on emitting have lost nothing: the recording ends with what is reserved now. */
bool perfring_own_await_writers(struct perfring_own_records *own)
{
	struct perfring_own_ring *ring = &own->ring;
	uint32_t due;

	own->is_flushing = true;
	own->until = UINT64_MAX;
	perfring_own_look(own);
	due = ring->reserved - ring->position;
	for (int ms = 0; ring->end - ring->position < due; ms++) {
		if (ms == PATIENCE_AT_THE_END_MS)
			return false;
		poll(NULL, 0, 1);
		perfring_own_look(own);
	}
	return true;
}
