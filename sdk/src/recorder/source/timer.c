/* SPDX-License-Identifier: MIT */
/* The rounds of the timers' stage. */
#include "recorder/source/timer.h"

#include <sys/param.h>

static uint32_t head_of(const struct perfring_emitter *ring)
{
	return __atomic_load_n(perfring_low_half(&ring->control->ring.data_head), __ATOMIC_ACQUIRE);
}

/* One that wraps is still in one piece behind the ring's end, where it was written. */
static struct perfring_record sample_at(const struct perfring_timer_handler *handler,
					uint32_t position)
{
	const struct perfring_emitter *ring = &handler->ring;

	return perfring_record_at(perfring_emitter_data(ring) + (position & (ring->size - 1)),
				  handler->event);
}

void perfring_timer_stop(struct perfring_timer *timer)
{
	if (!timer->gate)
		return;
	perfring_own_threads_delete_timers(&timer->mapping->threads);
	perfring_timer_handler_close(&timer->mapping->handler, timer->gate);
	timer->gate = NULL;
}

static void read_cpu_time(struct perfring_timer *timer)
{
	const struct perfring_timer_handler *handler = &timer->mapping->handler;
	const uint64_t cpu = perfring_own_threads_cpu_time(&timer->mapping->threads);
	const uint64_t outside =
		timer->cpu_at_start +
		__atomic_load_n(&handler->disabled_periods, __ATOMIC_RELAXED) * handler->period;

	if (cpu > outside + timer->cpu)
		timer->cpu = cpu - outside;
}

/* In this order, a thread that has ended has no later sample, and the maps are newer than all. */
static int look(void *context)
{
	struct perfring_timer *timer = context;
	struct perfring_timer_mapping *mapping = timer->mapping;
	struct perfring_timer_handler *handler = &mapping->handler;
	const uint32_t ms = (uint32_t)(perfring_now() / PERFRING_NS_PER_MS);

	timer->is_last_round = timer->status->is_ending;
	if (timer->is_last_round) {
		perfring_timer_stop(timer);
	} else if (ms - timer->threads_ms >= TIMER_LOOK_MS / 2) {
		timer->threads_ms = ms;
		perfring_own_threads_look(&mapping->threads);
	}
	__atomic_store_n(&handler->wants_look, false, __ATOMIC_SEQ_CST);
	timer->look_time = perfring_clock_ns(handler->event->attr.clockid);
	read_cpu_time(timer);
	timer->end = head_of(&handler->ring);
	for (uint32_t at = timer->position; at != timer->end; at += handler->sample_size) {
		const struct perfring_record sample = sample_at(handler, at);

		perfring_own_threads_note_sample(&mapping->threads,
						 (int)perfring_origin_of(&sample)->tid);
	}
	perfring_own_threads_read_names(&mapping->threads);
	if (timer->position != timer->end || timer->has_emitter)
		perfring_own_maps_look(&mapping->maps, (uint32_t)(timer->cpu / PERFRING_NS_PER_MS));
	timer->phase++;
	return 0;
}

/* A step may come at any time. An emitter's records would overtake samples that were left. */
static bool begins_round(struct perfring_timer *timer)
{
	struct perfring_timer_handler *handler = &timer->mapping->handler;
	struct perfring_status *status = timer->status;

	if (PERFRING_CONFIG_SERIES)
		status->is_triggered |= __atomic_exchange_n(&status->triggers, 0, __ATOMIC_SEQ_CST);
	return status->elapsed_ms || status->is_ending || status->is_triggered ||
	       __atomic_load_n(&handler->wants_look, __ATOMIC_RELAXED) ||
	       (timer->has_emitter && head_of(&handler->ring) != timer->position);
}

static int read_new_map(void *context)
{
	struct perfring_timer *timer = context;

	timer->has_map =
		perfring_own_maps_next_new(&timer->mapping->maps, timer->status->time, &timer->map);
	return 0;
}

static int next_new_map(struct perfring_timer *timer, struct perfring_record *record)
{
	if (!timer->mapping->maps.has_news)
		return 0;
	if (!timer->has_map)
		return perfring_ask(timer->status, read_new_map, timer);
	timer->has_map = false;
	*record = timer->map;
	return 1;
}

static bool next_sample(struct perfring_timer *timer, struct perfring_record *record)
{
	const struct perfring_timer_handler *handler = &timer->mapping->handler;
	struct perfring_origin *origin;

	/* Orders the use of the sample before this one ahead of the handlers' next writes there. */
	__atomic_store_n(perfring_low_half(&handler->ring.control->ring.data_tail), timer->position,
			 __ATOMIC_RELEASE);
	if (timer->position == timer->end)
		return false;
	*record = sample_at(handler, timer->position);
	/* A handler reads the clock before it reserves, so another may pass it. */
	origin = (void *)(perfring_emitter_data(&handler->ring) +
			  (timer->position & (handler->ring.size - 1)) +
			  8UL * perfring_origin_index(record));
	origin->time = timer->status->time = MAX(origin->time, timer->status->time);
	timer->position += handler->sample_size;
	return true;
}

static bool next_loss(struct perfring_timer *timer, struct perfring_record *record)
{
	const struct perfring_timer_handler *handler = &timer->mapping->handler;
	const uint32_t lost = perfring_emitter_dropped(&handler->ring) - timer->dropped;

	timer->dropped += lost;
	if (lost)
		*record =
			perfring_make_lost(timer->made, handler->event, lost, timer->status->time);
	return lost;
}

static struct perfring_record make_reading(struct perfring_timer *timer)
{
	timer->told_cpu = timer->cpu;
	timer->status->time = MAX(timer->status->time, timer->look_time);
	return perfring_make_reading(timer->made, timer->mapping->handler.event,
				     PERFRING_READING_OF_TIMERS, timer->cpu, timer->status->time);
}

/* As a stage's next(), but 0 means that the phase is over. */
static int next_of_phase(struct perfring_timer *timer, struct perfring_record *record)
{
	struct perfring_timer_mapping *mapping = timer->mapping;
	const uint64_t time = timer->status->time;

	switch (timer->phase) {
	case TIMER_BETWEEN_ROUNDS:
		if (begins_round(timer))
			return 0;
		break;
	case TIMER_LOOK:
		return perfring_ask(timer->status, look, timer);
	case TIMER_GONE_MAPS:
		return perfring_own_maps_next_gone(&mapping->maps, timer->made, time, record);
	case TIMER_NEW_MAPS:
		return next_new_map(timer, record);
	case TIMER_NAMES:
		return perfring_own_threads_next_name(&mapping->threads, timer->made, time, record);
	case TIMER_SAMPLES:
		return next_sample(timer, record);
	case TIMER_EXITS:
		return perfring_own_threads_next_exit(&mapping->threads, timer->made, time, record);
	case TIMER_LOSSES:
		return next_loss(timer, record);
	case TIMER_READING:
		if (timer->cpu - timer->told_cpu <
		    (timer->is_last_round ? 1 : mapping->handler.period))
			return 0;
		*record = make_reading(timer);
		return 1;
	case TIMER_FIRST_READING:
		timer->phase = TIMER_BETWEEN_ROUNDS;
		*record = make_reading(timer);
		return 1;
	case TIMER_MARKER:
		break;
	}
	*record = perfring_round_marker();
	if (timer->is_last_round)
		record->type = PERFRING_RECORD_LAST_ROUND;
	else
		timer->phase = TIMER_BETWEEN_ROUNDS;
	return 1;
}

int perfring_timer_next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct perfring_timer *timer = (struct perfring_timer *)stage;
	int result;

	while (!(result = next_of_phase(timer, record)))
		timer->phase++;
	return result;
}

/* An emitter's stage has just set is_pressed for its own ring, which must not be undone. */
void perfring_timer_wake(struct perfring_stage *stage)
{
	struct perfring_timer *timer = (struct perfring_timer *)stage;
	const struct perfring_emitter *ring = &timer->mapping->handler.ring;

	timer->status->is_pressed = (timer->has_emitter && timer->status->is_pressed) ||
				    head_of(ring) - timer->position > ring->size / 4;
}
