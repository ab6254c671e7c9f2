/* SPDX-License-Identifier: MIT */
/*
 * Merges the program's own records with the kernel's. Each layout is one more event, behind the
 * sampler's in the same array, that no descriptor backs.
 */
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diagnose.h"
#include "linux/rings/thread_rings.h"
#include "recorder/setup.h"

/* An emit wakes nobody, so the ring has to last from one tick to the next. */
#define TICK_MS 50U

/* How long other records wait for an uncommitted one in the shared ring. */
#define PATIENCE_NS 1000000000U
#define PATIENCE_AT_THE_END_MS 250

struct own_records {
	struct perfring_stage stage;
	struct perfring_status *status;
	const struct perfring_sampler *sampler;
	struct perfring_own_ring ring;
	struct perfring_event *events;
	struct perfring_thread_rings *threads;

	uint64_t passed_time;	 /* no record from a thread ring may be older */
	uint64_t round_time;	 /* of this round's first look, or 0 */
	uint64_t last_round_end; /* ns */
	uint64_t stuck_since;	 /* when a reservation at stuck_end was first seen open, or 0 */
	uint32_t stuck_end;
	bool has_awaited_writers;
	uint64_t made[PERFRING_SMALL_RECORD_WORDS];
};
PERFRING_STATIC_ASSERT(sizeof(struct own_records) <= PERFRING_STAGE_SIZE);
PERFRING_STATIC_ASSERT(sizeof(struct perfring_thread_rings) <= PERFRING_THREAD_RINGS_SIZE);

static void look(struct own_records *own)
{
	struct perfring_own_ring *ring = &own->ring;

	perfring_thread_rings_look(own->threads);
	perfring_own_ring_look(ring, perfring_now);
	/* No record comes from behind a dead writer, so the drops there have only our time. */
	if (ring->at.end != own->stuck_end || !own->stuck_since) {
		own->stuck_end = ring->at.end;
		own->stuck_since = ring->at.end == ring->reserved ? 0 : ring->look_time;
	} else if (ring->look_time - own->stuck_since >= PATIENCE_NS) {
		own->status->time = MAX(own->status->time, ring->look_time);
	}
}

static bool threads_can_wait(const struct own_records *own)
{
	return own->threads->waiting <= own->ring.emitter.size / 4;
}

/* This comes before the look at the kernel's rings, which so has all that is older. */
static void wake(struct perfring_stage *stage)
{
	struct own_records *own = (struct own_records *)stage;

	/* Writers that go on emitting have lost nothing: the recording ends with what was there. */
	if (!own->has_awaited_writers)
		look(own);
	if (!own->round_time)
		own->round_time = own->threads->look_time;
	own->status->is_pressed = !perfring_own_ring_can_wait(&own->ring) || !threads_can_wait(own);
}

/* Gives open reservations a moment. What lies behind one that stays open is lost with it. */
static int await_writers(void *context)
{
	struct own_records *own = context;
	struct perfring_own_ring *ring = &own->ring;
	const uint32_t due = ring->reserved - ring->at.position;

	for (int ms = 0; ring->at.end - ring->at.position < due && ms < PATIENCE_AT_THE_END_MS;
	     ms++) {
		poll(NULL, 0, 1);
		look(own);
	}
	if (ring->at.end - ring->at.position < due) {
		ring->lost += perfring_emitter_stranded(&ring->emitter);
		ring->met_damage |= ring->lost > 0;
	}
	own->has_awaited_writers = true;
	return 0;
}

/* Whether a record from before `time` may still come, and is worth waiting for. */
static bool is_behind(const struct own_records *own, uint64_t time)
{
	const struct perfring_own_ring *ring = &own->ring;

	return ring->horizon < time && !own->status->is_ending && !own->status->is_triggered &&
	       ring->look_time - ring->horizon < PATIENCE_NS;
}

/* An older record may be half written in the shared ring. The others wait while they have room. */
static bool must_wait(const struct own_records *own, uint64_t time)
{
	return is_behind(own, time) && threads_can_wait(own) &&
	       perfring_sampler_backlog(own->sampler) <= 25;
}

/* Copies it to ring.next. Returns the index of its layout, or -1 if there is none before `time`. */
static int take_oldest(struct own_records *own, uint64_t time)
{
	struct perfring_own_ring *ring = &own->ring;
	int layout = -1;

	while (layout < 0) {
		const uint64_t next_time = perfring_thread_rings_peek(own->threads);

		if (perfring_own_ring_peek(ring) && ring->horizon <= next_time &&
		    ring->horizon < time) {
			perfring_own_ring_take(ring);
			return (int)ring->next_layout;
		}
		if (ring->has_next)
			perfring_own_ring_put_back(ring);
		if (next_time >= time || must_wait(own, next_time))
			return -1;
		layout = perfring_thread_rings_take(own->threads, MAX(next_time, own->passed_time),
						    ring->next);
	}
	return layout;
}

/* The record lasts until the next call. */
static bool take_before(struct own_records *own, uint64_t time, struct perfring_record *record)
{
	const struct perfring_layout_sample *sample = own->ring.next;

	for (;; own->ring.lost++) {
		const int layout = take_oldest(own, time);

		perfring_own_ring_release(&own->ring);
		if (layout < 0)
			return false;
		own->passed_time = MAX(own->passed_time, sample->stamp.time);
		own->status->time = MAX(own->status->time, sample->stamp.time);
		*record = perfring_record_at(sample, &own->events[layout]);
		if (!own->status->sheds)
			return true;
	}
}

/* What follows must not be older than what has passed, but nor may its time become untrue. */
static void pass_time(struct own_records *own, uint64_t time)
{
	time = MIN(time, MIN(own->threads->look_time, perfring_thread_rings_peek(own->threads)));
	own->passed_time = MAX(own->passed_time, time);
}

static int reclaim_rings(void *threads)
{
	perfring_thread_rings_reclaim(threads);
	return 0;
}

static int end_round(struct own_records *own, struct perfring_record *record)
{
	const bool is_last = own->stage.held.type == PERFRING_RECORD_LAST_ROUND;
	struct perfring_own_ring *ring = &own->ring;

	if (is_last && !own->has_awaited_writers)
		return perfring_ask(own->status, await_writers, own);
	if (take_before(own, is_last ? UINT64_MAX : own->round_time + 1, record))
		return 1;
	if (own->threads->suspects)
		return perfring_ask(own->status, reclaim_rings, own->threads);
	if (ring->met_damage)
		own->status->summary.notes |= PERFRING_NOTE_EMITTER_DAMAGED;
	if (ring->lost) {
		*record = perfring_make_lost(own->made, own->sampler->list.events, ring->lost,
					     own->status->time);
		ring->lost = 0;
		return 1;
	}
	pass_time(own, own->round_time);
	own->round_time = 0;
	perfring_pass(&own->stage, record);
	/* At a marker, readers pass all that came before the last one. None of that may follow. */
	if (is_behind(own, own->last_round_end))
		return 0;
	own->last_round_end = perfring_now();
	return 1;
}

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct own_records *own = (struct own_records *)stage;
	const int result = perfring_peek(stage);
	uint64_t time;

	if (result <= 0)
		return result;
	if (perfring_is_marker(&stage->held))
		return end_round(own, record);
	time = perfring_origin_of(&stage->held)->time;
	if (time > own->threads->look_time)
		look(own);
	if (take_before(own, time, record))
		return 1;
	if (must_wait(own, time))
		return 0;
	pass_time(own, time);
	return perfring_pass(stage, record);
}

static int start(struct perfring_stage *stage, struct perfring_setup *setup)
{
	struct own_records *own = (struct own_records *)stage;

	/* perf wants all events to agree on it, and only now is it known what the kernel allows. */
	for (uint32_t i = 0; i < own->ring.layout_count; i++)
		own->events[i].attr.read_format = setup->sampler->list.events->attr.read_format;
	own->passed_time = perfring_now();
	perfring_own_ring_start(&own->ring, own->passed_time);
	perfring_thread_rings_open(own->threads);
	return 0;
}

static int close_rings(struct perfring_stage *stage)
{
	perfring_thread_rings_close(((struct own_records *)stage)->threads);
	return 0;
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

static int add_layouts(struct own_records *own, struct perfring_setup *setup)
{
	struct perfring_event_list *list = &setup->sampler->list;
	struct perfring_own_ring *ring = &own->ring;
	struct perfring_event *events;
	uint32_t largest = 0;
	int error = 0;

	for (; !error && ring->layouts[ring->layout_count]; ring->layout_count++) {
		error = check_layout(ring, ring->layout_count, &setup->status->diagnosis);
		if (ring->layouts[ring->layout_count]->size > largest)
			largest = ring->layouts[ring->layout_count]->size;
	}
	events = perfring_arena_take(&setup->arena, list->count + ring->layout_count,
				     sizeof(*events));
	ring->next = perfring_arena_take(&setup->arena, 1, PERFRING_LAYOUT_RECORD_SIZE(largest));
	own->threads = perfring_arena_zeros(&setup->arena, 1, sizeof(*own->threads));
	if (error || !events || !ring->next || !own->threads)
		return error ? error : -ENOMEM;
	perfring_thread_rings_init(own->threads, ring,
				   (uint32_t)PERFRING_LAYOUT_RECORD_SIZE(largest));
	own->stage.close = close_rings;

	setup->recording.events = list->events =
		memcpy(events, list->events, list->count * sizeof(*events));
	setup->recording.event_count += ring->layout_count;
	own->events = events + list->count;
	for (uint32_t i = 0; !error && i < ring->layout_count; i++)
		error = make_event(&own->events[i], ring->layouts[i], &setup->arena);
	return error ? error : perfring_add_tracing_data(setup);
}

/* The program's, and then those of spans if it wants them. NULL with no room. */
static const struct perfring_layout *const *list_layouts(struct perfring_setup *setup)
{
	const struct perfring_layout *const spans[] = { PERFRING_SPAN_LAYOUTS, NULL };
	const struct perfring_layout *const *given = setup->options->layouts;
	const struct perfring_layout **all;
	size_t count = 0;

	if (!setup->options->spans)
		return given;
	while (given && given[count])
		count++;
	all = perfring_arena_take(&setup->arena, count + PERFRING_ARRAY_SIZE(spans),
				  sizeof(void *));
	for (size_t i = 0; all && i < count + PERFRING_ARRAY_SIZE(spans); i++)
		all[i] = i < count ? given[i] : spans[i - count];
	return all;
}

int perfring_add_emitter(struct perfring_setup *setup)
{
	struct own_records *own = perfring_add_stage(setup, sizeof(*own), next);

	if (!setup->options->emitter->control)
		return perfring_reject(
			&setup->status->diagnosis,
			"the emitter has no ring: call perfring_emitter_init() first");
	setup->layouts = list_layouts(setup);
	if (!own || !setup->layouts)
		return -ENOMEM;
	own->stage.start = start;
	own->stage.wake = wake;
	own->status = setup->status;
	own->sampler = setup->sampler;
	own->ring.emitter = *setup->options->emitter;
	own->ring.layouts = setup->layouts;
	if (!setup->tick_ms)
		setup->tick_ms = TICK_MS;
	return add_layouts(own, setup);
}
