/* SPDX-License-Identifier: MIT */
/* The flight recorder: it keeps the past, freezes it at a trigger, and has it dumped. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/diagnose.h"
#include "recorder/store/past.h"

/* What a ring is sized for: a sample's fixed fields, and the frames of a usual stack. */
#define SAMPLE_SIZE 56U
#define CALLCHAIN_SIZE (24U * 8)
/* And a busy CPU's switches: one out and one in for each. */
#define SWITCH_SIZE (2ULL * 40)
#define SCHED_SWITCH_SIZE 640ULL /* with options.sched: its stack, a wake-up and an interrupt */
#define SWITCHES_A_SECOND 5000U

/* With nothing to flush, a tick only makes sure that a dump could still be written. */
#define IDLE_TICK_MS 10000U

#define LATE_READING_NS (10ULL * PERFRING_NS_PER_MS)

struct flight {
	struct perfring_series_state series;
	struct perfring_past past;
	uint32_t age_ms; /* since the last dump */

	/* The first trigger takes is_frozen, notes the time, and says so. The flags are atomic. */
	uint32_t is_frozen, has_frozen_time;
	uint64_t frozen_time;
};

PERFRING_STATIC_ASSERT(sizeof(struct flight) + 8 <=
		       PERFRING_SERIES_MEMORY(0, 0, 0) - PERFRING_MACHINE_MEMORY(0, 0, 0));
PERFRING_STATIC_ASSERT(sizeof(struct perfring_past_cpu) <= 512);

static struct flight *flight_of(struct perfring_store *store)
{
	return (struct flight *)perfring_series_of(store);
}

static void pause_rings(const struct perfring_sampler *sampler, bool paused)
{
	for (uint32_t i = 0; sampler->overwrites && i < sampler->cpu_count; i++)
		if (sampler->rings[i].mapping)
			ioctl(sampler->rings[i].fd, PERF_EVENT_IOC_PAUSE_OUTPUT,
			      (unsigned long)paused);
}

static void freeze(struct perfring_store *store)
{
	struct flight *flight = flight_of(store);

	pause_rings(flight->past.sampler, true);
	if (!__atomic_exchange_n(&flight->is_frozen, true, __ATOMIC_SEQ_CST)) {
		flight->frozen_time = perfring_sampler_time(flight->past.sampler);
		__atomic_store_n(&flight->has_frozen_time, true, __ATOMIC_RELEASE);
	}
}

/* Paused rings tell nothing of the time since the trigger, however late the dump is. */
static uint64_t end_of_past(const struct flight *flight)
{
	return flight->past.sampler->overwrites &&
			       __atomic_load_n(&flight->has_frozen_time, __ATOMIC_ACQUIRE)
		       ? flight->frozen_time
		       : 0;
}

/* Paused rings have nothing new for a trigger that came during the dump. */
static void thaw(struct flight *flight)
{
	struct perfring_status *status = flight->series.file->status;

	status->is_triggered = false;
	flight->age_ms = 0;
	if (flight->past.sampler->overwrites)
		__atomic_store_n(&status->triggers, false, __ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&flight->has_frozen_time, false, __ATOMIC_ACQUIRE))
		__atomic_store_n(&flight->is_frozen, false, __ATOMIC_SEQ_CST);
	pause_rings(flight->past.sampler, false);
}

static int write_past(struct flight *flight)
{
	const struct perfring_sampler *sampler = flight->past.sampler;
	const struct perfring_event *event = sampler->list.events;

	pause_rings(sampler, true);
	if (PERFRING_CONFIG_SWITCH_EVENTS && event->attr.context_switch) {
		const uint64_t end = end_of_past(flight);
		uint64_t room[PERFRING_SMALL_RECORD_WORDS];
		const struct perfring_record mark = perfring_make_time_mark(
			room, event, end ? end : perfring_sampler_time(sampler));

		perfring_past_add(&flight->past, &mark);
	}
	return perfring_past_dump(&flight->past);
}

static int dump(void *context)
{
	struct flight *flight = context;
	int error = write_past(flight);

	if (!error)
		error = perfring_series_end(&flight->series);
	thaw(flight);
	return error;
}

static int ask_to_dump(struct flight *flight)
{
	const int error = perfring_series_settle(&flight->series);

	return error ? error : perfring_ask(flight->series.file->status, dump, flight);
}

/* After a dump that has failed or filled the storage, there is no other. */
static bool can_dump(const struct flight *flight)
{
	const struct perfring_file_store *file = flight->series.file;

	return !file->is_open && !file->status->is_over && !file->status->error;
}

static int put(struct perfring_store *store, const struct perfring_record *record)
{
	struct flight *flight = flight_of(store);
	const uint64_t end = end_of_past(flight);

	if (perfring_is_marker(record))
		return 0;
	/* No trigger can pause an emitter. What it has from later would push the window on. */
	if (end && record->type == PERFRING_RECORD_SAMPLE && can_dump(flight) &&
	    perfring_origin_of(record)->time > end + PERFRING_NS_PER_MS)
		return ask_to_dump(flight);
	/* The clock counts on while the rings are paused, and that time is not the dump's. */
	if (end && record->type == PERFRING_RECORD_READ &&
	    perfring_sampler_time(flight->past.sampler) > end + LATE_READING_NS)
		return 0;
	perfring_past_add(&flight->past, record);
	return 0;
}

static int tick(struct perfring_store *store, uint32_t elapsed_ms)
{
	struct flight *flight = flight_of(store);
	struct perfring_series_state *series = &flight->series;
	struct perfring_status *status = series->file->status;
	int result;

	flight->age_ms += elapsed_ms;
	series->unchecked_ms += elapsed_ms;
	if (status->is_triggered && can_dump(flight))
		return ask_to_dump(flight);
	if (series->options.interval_ms && flight->age_ms >= series->options.interval_ms &&
	    perfring_past_has_news(&flight->past)) {
		flight->age_ms = 0;
		freeze(store);
		__atomic_store_n(&status->triggers, true, __ATOMIC_SEQ_CST);
	}
	result = perfring_series_tick(series);
	return result ? result : perfring_series_settle(series);
}

static int end(struct perfring_store *store)
{
	struct flight *flight = flight_of(store);
	const bool is_triggered = flight->series.file->status->is_triggered;
	int error = 0;

	if (is_triggered && can_dump(flight))
		return ask_to_dump(flight);
	if (!flight->series.options.dump_at_finish || !can_dump(flight)) {
		perfring_past_discard(&flight->past);
		return perfring_series_finish(&flight->series, false);
	}
	error = perfring_series_settle(&flight->series);
	if (error)
		return error;
	error = write_past(flight);
	perfring_keep_first(&error, perfring_series_finish(&flight->series, true));
	return error;
}

/* Of one CPU. An event with a period has no known rate, and gets the default's share. */
static uint64_t bytes_a_ms(const struct perfring_setup *setup)
{
	const struct perfring_sampler *sampler = setup->sampler;
	uint64_t size =
		sampler->list.events->attr.context_switch ? SWITCHES_A_SECOND * SWITCH_SIZE : 0;

	if (setup->options->sched && !sampler->stack_size)
		size += SWITCHES_A_SECOND * SCHED_SWITCH_SIZE;
	perfring_for_each_event(event, sampler) {
		const struct perfring_attr *attr = &event->attr;
		const uint64_t rate = attr->freq ? attr->sample_freq : PERFRING_DEFAULT_FREQUENCY;

		size += (rate < 100000 ? rate : 100000) *
			(SAMPLE_SIZE + attr->sample_stack_user +
			 (attr->sample_type & PERFRING_SAMPLE_CALLCHAIN ? CALLCHAIN_SIZE : 0));
	}
	return size / 1000 + 1;
}

static void size_rings(const struct perfring_setup *setup, uint32_t window_ms)
{
	struct perfring_sampler *sampler = setup->sampler;
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	uint64_t size = bytes_a_ms(setup) * window_ms;

	if (size > PERFRING_RING_SIZE_MAX)
		size = PERFRING_RING_SIZE_MAX;
	if (size > sampler->ring_size)
		sampler->ring_size =
			perfring_ring_mapping_size((size_t)size, page_size) - page_size;
}

static int begin(struct perfring_store *store, struct perfring_setup *setup)
{
	const struct perfring_sampler *sampler = setup->sampler;

	if (sampler->overwrites)
		setup->status->summary.window_ms =
			(uint32_t)(sampler->ring_size / bytes_a_ms(setup));
	perfring_series_describe(perfring_series_of(store), setup);
	return 0;
}

static int add(struct perfring_setup *setup)
{
	const struct perfring_recorder_options *options = setup->options;
	struct flight *flight = (struct flight *)options->series->state;
	struct perfring_sampler *sampler = setup->sampler;
	struct perfring_past *past = &flight->past;
	int error;

	if (PERFRING_CONFIG_EVENTS &&
	    (options->clock == PERFRING_CLOCK_REALTIME || options->clock == PERFRING_CLOCK_TAI))
		return perfring_reject(&setup->status->diagnosis,
				       "a change of the date would empty a flight recorder's "
				       "window: choose a monotonic clock, or boottime");
	past->cpus =
		perfring_arena_take(&flight->series.spare, sampler->cpu_count, sizeof(*past->cpus));
	error = perfring_series_add(&flight->series, setup);
	if (error)
		return error;
	past->series = &flight->series;
	past->sampler = sampler;
	past->history.events = sampler->list.events;
	setup->store->begin = begin;
	setup->store->put = put;
	setup->store->tick = tick;
	setup->store->trigger = freeze;
	setup->store->end = end;
	flight->series.options.dump_at_finish |= setup->command->is_used;

	/* The window is sized for one rate. */
	sampler->changes_period = false;
	sampler->overwrites = !setup->observer;
	if (sampler->overwrites && !options->ring_size)
		size_rings(setup, flight->series.options.window_ms);
	if (sampler->overwrites && !setup->tick_ms)
		setup->tick_ms = IDLE_TICK_MS;
	return 0;
}

int perfring_flight_init(struct perfring_series *series,
			 const struct perfring_series_options *options, void *memory,
			 size_t memory_size)
{
	const size_t size = options && options->history_size ? options->history_size / 8 * 8
							     : PERFRING_FLIGHT_HISTORY_DEFAULT;
	struct perfring_history *history;
	const int error = size < PERFRING_HISTORY_SIZE_MIN
				  ? -EINVAL
				  : perfring_series_init(series, add, sizeof(struct flight),
							 options, memory, memory_size);

	if (error)
		return error;
	history = &((struct flight *)series->state)->past.history;
	history->size = size;
	history->bytes = perfring_arena_take(&series->state->spare, 1, size);
	return history->bytes ? 0 : -ENOMEM;
}
