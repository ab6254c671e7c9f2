/* SPDX-License-Identifier: MIT */
/* The flight recorder: it keeps the past, freezes it at a trigger, and has it dumped. */
#include "recorder/store/flight.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/diagnose.h"
#include "base/thread.h"
#include "linux/sink/uring.h"
#include "recorder/rates.h"

/* What a ring is sized for: a sample's fixed fields, and the frames of a usual stack. */
#define SAMPLE_SIZE 56U
#define CALLCHAIN_SIZE (24U * 8)
/* And a busy CPU's switches: one out and one in for each. */
#define SWITCH_SIZE (2ULL * 40)
#define SCHED_SWITCH_SIZE 640ULL /* with options.sched: its stack, a wake-up and an interrupt */

/* With nothing to flush, a tick only makes sure that a dump could still be written. */
#define IDLE_TICK_MS 10000U

#define LATE_READING_NS (10ULL * PERFRING_NS_PER_MS)

/* A record that is emitted just before a trigger may have a time just after it. */
#define STAMP_ERROR_NS 10000U

PERFRING_STATIC_ASSERT(sizeof(struct perfring_flight) + 8 <=
		       PERFRING_SERIES_MEMORY(0, 0, 0) - PERFRING_MACHINE_MEMORY(0, 0, 0));
PERFRING_STATIC_ASSERT(sizeof(struct perfring_past_cpu) <= 512);

static void pause_rings(const struct perfring_sampler *sampler, bool paused)
{
	for (uint32_t i = 0; sampler->overwrites && i < sampler->cpu_count; i++)
		if (sampler->rings[i].mapping)
			ioctl(sampler->rings[i].fd, PERF_EVENT_IOC_PAUSE_OUTPUT,
			      (unsigned long)paused);
}

/* The time comes first: a thread may be held up at any point, and the rings are whole up to it. */
void perfring_flight_freeze(struct perfring_store *store)
{
	struct perfring_flight *flight = perfring_flight_of(store);
	const struct perfring_sampler *sampler = flight->past.sampler;
	const struct perfring_attr *attr = &sampler->list.events->attr;
	const uint64_t now =
		__atomic_load_n(&sampler->disabled_ms, __ATOMIC_ACQUIRE)
			? perfring_sampler_time(sampler)
			: perfring_clock_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC);

	if (!__atomic_exchange_n(&flight->is_frozen, true, __ATOMIC_SEQ_CST)) {
		flight->frozen_time = now;
		__atomic_store_n(&flight->has_frozen_time, true, __ATOMIC_RELEASE);
	}
	pause_rings(sampler, true);
}

/* 0 if there was no trigger, or one that came while the last dump was written. */
static uint64_t frozen_time_of(const struct perfring_flight *flight)
{
	return __atomic_load_n(&flight->has_frozen_time, __ATOMIC_ACQUIRE) ? flight->frozen_time
									   : 0;
}

/* Paused rings tell nothing of the time since the trigger, however late the dump is. */
static uint64_t end_of_past(const struct perfring_flight *flight)
{
	const uint64_t time = frozen_time_of(flight);

	return flight->past.sampler->overwrites && time ? time + STAMP_ERROR_NS : 0;
}

void perfring_flight_resume(struct perfring_flight *flight)
{
	if (__atomic_exchange_n(&flight->has_frozen_time, false, __ATOMIC_ACQUIRE))
		__atomic_store_n(&flight->is_frozen, false, __ATOMIC_SEQ_CST);
	pause_rings(flight->past.sampler, false);
}

/* Paused rings have nothing new for a trigger that came during the dump. */
void perfring_flight_thaw(struct perfring_flight *flight)
{
	struct perfring_status *status = flight->series.file->status;

	status->is_triggered = false;
	flight->age_ms = 0;
	if (flight->past.sampler->overwrites)
		__atomic_store_n(&status->triggers, false, __ATOMIC_SEQ_CST);
	perfring_flight_resume(flight);
}

static int write_past(struct perfring_flight *flight)
{
	const struct perfring_sampler *sampler = flight->past.sampler;
	const struct perfring_attr *attr = &sampler->list.events->attr;
	const bool has_switches = PERFRING_CONFIG_SWITCH_EVENTS && attr->context_switch;

	pause_rings(sampler, true);
	/* Its children have dated files too. */
	if (__atomic_load_n(&flight->dump_edges, __ATOMIC_RELAXED))
		perfring_dated_files_find(&flight->series.dated);
	return perfring_past_dump(&flight->past,
				  attr->use_clockid && end_of_past(flight) ? end_of_past(flight)
									   : UINT64_MAX,
				  has_switches ? frozen_time_of(flight) : 0);
}

static int dump(void *context)
{
	struct perfring_flight *flight = context;
	int error = write_past(flight);

	if (!error)
		error = perfring_series_end(&flight->series);
	/* A child's one dump is its last, and the rings are the parent's to resume. */
	if (flight->series.is_in_child)
		flight->series.file->status->is_over = true;
	else
		perfring_flight_thaw(flight);
	return error;
}

static int ask_to_dump(struct perfring_flight *flight)
{
	const int error = perfring_series_settle(&flight->series);

	return error ? error : perfring_ask(flight->series.file->status, dump, flight);
}

/* After a dump that has failed or filled the storage, there is no other. */
static bool can_dump(const struct perfring_flight *flight)
{
	const struct perfring_file_store *file = flight->series.file;

	return !file->is_open && !file->status->is_over && !file->status->error;
}

static int put(struct perfring_store *store, const struct perfring_record *record)
{
	struct perfring_flight *flight = perfring_flight_of(store);
	const uint64_t end = end_of_past(flight);

	if (perfring_is_marker(record))
		return 0;
	/* No trigger can pause an emitter. What it has from later would push the window on. */
	if (end && record->type == PERFRING_RECORD_SAMPLE && can_dump(flight) &&
	    perfring_origin_of(record)->time > end)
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
	struct perfring_flight *flight = perfring_flight_of(store);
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
		perfring_flight_freeze(store);
		__atomic_store_n(&status->triggers, true, __ATOMIC_SEQ_CST);
	}
	result = perfring_series_tick(series);
	return result ? result : perfring_series_settle(series);
}

static int end(struct perfring_store *store)
{
	struct perfring_flight *flight = perfring_flight_of(store);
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

/* Of one CPU. */
static uint64_t bytes_a_ms(const struct perfring_setup *setup)
{
	const struct perfring_sampler *sampler = setup->sampler;
	uint64_t size = sampler->list.events->attr.context_switch
				? PERFRING_SWITCHES_A_SECOND * SWITCH_SIZE
				: 0;

	if (setup->options->sched && !sampler->stack_size)
		size += PERFRING_SWITCHES_A_SECOND * SCHED_SWITCH_SIZE;
	perfring_for_each_event(event, sampler) {
		const struct perfring_attr *attr = &event->attr;
		const uint64_t rate =
			perfring_samples_a_second(attr->freq ? attr->sample_freq : 0,
						  attr->sample_period, perfring_is_clock(attr));

		size += rate *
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

static void allow_faults(void *is_done)
{
	perfring_allow_fault_signals();
	__atomic_store_n((bool *)is_done, true, __ATOMIC_RELEASE);
}

/* A crash on the sink's thread must reach the program's handler, which may want a dump. */
static void allow_faults_in_sink(struct perfring_uring_sink *uring)
{
	bool is_done = false;

	perfring_uring_sink_call(uring, allow_faults, &is_done);
	while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
		poll(NULL, 0, 1);
}

static int begin(struct perfring_store *store, struct perfring_setup *setup)
{
	const struct perfring_sampler *sampler = setup->sampler;

	if (sampler->overwrites)
		setup->status->summary.window_ms =
			(uint32_t)(sampler->ring_size / bytes_a_ms(setup));
	if (PERFRING_CONFIG_IO_URING && store->uring)
		allow_faults_in_sink(store->uring);
	perfring_series_describe(perfring_series_of(store), setup);
	return 0;
}

static int add(struct perfring_setup *setup)
{
	const struct perfring_recorder_options *options = setup->options;
	struct perfring_flight *flight = (struct perfring_flight *)options->series->state;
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
	setup->store->trigger = perfring_flight_freeze;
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
	const int error =
		size < PERFRING_HISTORY_SIZE_MIN
			? -EINVAL
			: perfring_series_init(series, add, sizeof(struct perfring_flight), options,
					       memory, memory_size);

	if (error)
		return error;
	history = &((struct perfring_flight *)series->state)->past.history;
	history->size = size;
	history->bytes = perfring_arena_take(&series->state->spare, 1, size);
	return history->bytes ? 0 : -ENOMEM;
}
