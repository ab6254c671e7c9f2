/* SPDX-License-Identifier: MIT */
/* A flight recorder between its dumps, and the order of a dump's steps. */
#include "linux/flight.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "linux/clock.h"

/* Linux 4.7's, which an older toolchain lacks. */
#define IOC_PAUSE_OUTPUT _IOW('$', 9, uint32_t)

/* What a ring is sized for: a sample's fixed fields, and the frames of a usual stack. */
#define SAMPLE_SIZE 56U
#define CALLCHAIN_SIZE (24U * 8)
/* And a busy CPU's switches: one out and one in for each. */
#define SWITCH_SIZE (2ULL * 40)
#define SWITCHES_A_SECOND 5000U

/* With nothing to flush, ticks only notice a CPU's return, or a command's end before Linux 5.3. */
#define IDLE_TICK_MS 2000U
#define NO_TICK_MS (24U * 3600 * 1000)

PERFRING_STATIC_ASSERT(sizeof(struct perfring_flight) <=
		       PERFRING_SERIES_MEMORY(0, 0, 0) - PERFRING_MACHINE_MEMORY(0, 0, 0));
PERFRING_STATIC_ASSERT(sizeof(struct perfring_flight_cpu) <= 512);

static struct perfring_flight *flight_of(struct perfring_series_state *series)
{
	return (struct perfring_flight *)series;
}

/* An event with a period has no known rate. It gets the default's share. */
static void size_rings(struct perfring_sampler *sampler, uint32_t window_ms)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	uint64_t size = 0;

	for (uint32_t i = 0; i < sampler->list.count; i++) {
		const struct perfring_attr *attr = &sampler->list.events[i].attr;
		const uint64_t rate = attr->freq ? attr->sample_freq : PERFRING_DEFAULT_FREQUENCY;

		size += (rate < 100000 ? rate : 100000) *
			(SAMPLE_SIZE + attr->sample_stack_user +
			 (attr->sample_type & PERFRING_SAMPLE_CALLCHAIN ? CALLCHAIN_SIZE : 0));
	}
	if (sampler->list.events->attr.context_switch)
		size += SWITCHES_A_SECOND * SWITCH_SIZE;
	size = (size / 1000 + 1) * window_ms;
	if (size > PERFRING_RING_SIZE_MAX)
		size = PERFRING_RING_SIZE_MAX;
	if (size > sampler->ring_size)
		sampler->ring_size =
			perfring_ring_mapping_size((size_t)size, page_size) - page_size;
}

static int plan(struct perfring_series_state *series, struct perfring_session *session,
		const struct perfring_recorder_options *options)
{
	struct perfring_flight *flight = flight_of(series);
	struct perfring_sampler *sampler = &session->sampler;
	int error;

	if (PERFRING_CONFIG_EVENTS && perfring_clock_can_be_set(options->clock))
		return perfring_reject(session->diagnosis,
				       "a change of the date would empty a flight recorder's "
				       "window: choose a monotonic clock, or boottime");
	flight->cpus =
		perfring_arena_take(&series->spare, sampler->cpu_count, sizeof(*flight->cpus));
	error = perfring_series_plan(series, session);
	if (error)
		return error;
	flight->history.events = sampler->list.events;
	series->options.dump_at_finish |= session->runs_command;
	session->file_is_closed = true;
	sampler->overwrites = !session->unwinder && !options->handlers;
	if (sampler->overwrites && !options->ring_size)
		size_rings(sampler, series->options.window_ms);
	return 0;
}

static void describe(struct perfring_series_state *series,
		     const struct perfring_recording *recording)
{
	struct perfring_session *session = series->session;
	const bool must_look = session->target == PERFRING_TARGET_CPUS ||
			       (session->runs_command && session->command.exit_fd < 0);

	if (session->sampler.overwrites)
		session->tick_ms = must_look ? IDLE_TICK_MS : NO_TICK_MS;
	perfring_series_describe(series, recording);
}

void perfring_flight_forget(struct perfring_flight *flight, const struct perfring_record *oldest)
{
	if (perfring_origin_of(oldest)[1] > flight->forgotten_time)
		flight->forgotten_time = perfring_origin_of(oldest)[1];
	if (oldest->type != PERFRING_RECORD_SAMPLE)
		perfring_series_follow(&flight->series, oldest);
	perfring_history_pop(&flight->history, oldest);
}

static int take(struct perfring_series_state *series, const struct perfring_record *record,
		bool wait)
{
	struct perfring_flight *flight = flight_of(series);
	struct perfring_record oldest;

	(void)wait;
	if (!record->event)
		return 0;
	/* These are from /proc, for a sample of the dump. They cannot go on after a stall. */
	if (flight->is_dumping) {
		perfring_series_follow(series, record);
		return perfring_series_store(series, record, true);
	}
	if (perfring_origin_of(record)[1] > flight->newest_time)
		flight->newest_time = perfring_origin_of(record)[1];
	while (!perfring_history_push(&flight->history, record) &&
	       perfring_history_peek(&flight->history, &oldest))
		perfring_flight_forget(flight, &oldest);
	return 0;
}

/* No trigger can pause the emitter. What it has from later would push the window on. */
static uint64_t end_of_the_past(const struct perfring_flight *flight)
{
	const uint64_t rounding_ns = 1000000;

	return flight->series.session->sampler.overwrites &&
			       __atomic_load_n(&flight->has_frozen_time, __ATOMIC_ACQUIRE)
		       ? flight->frozen_time + rounding_ns
		       : UINT64_MAX;
}

/* The history never stalls. */
static int drain(struct perfring_flight *flight, bool for_dump)
{
	struct perfring_session *session = flight->series.session;
	int error;

	if (perfring_has_emitter(session)) {
		session->own->is_flushing = for_dump;
		session->own->until = end_of_the_past(flight);
	}
	error = perfring_drain(session, true);
	/* Samples that do not pass through the drain get their repair in a dump. */
	if (session->lacks_names && session->sampler.overwrites) {
		flight->gap_time = flight->newest_time;
		session->lacks_names = false;
	}
	return error;
}

static void pause_rings(const struct perfring_sampler *sampler, bool paused)
{
	for (uint32_t i = 0; sampler->overwrites && i < sampler->cpu_count; i++)
		if (sampler->rings[i].mapping)
			ioctl(sampler->rings[i].fd, IOC_PAUSE_OUTPUT, (unsigned long)paused);
}

/* The flag comes second: a dump that has seen it may resume the rings at any moment. */
static void trigger(struct perfring_series_state *series)
{
	struct perfring_flight *flight = flight_of(series);

	pause_rings(&series->session->sampler, true);
	if (!__atomic_exchange_n(&flight->is_frozen, true, __ATOMIC_SEQ_CST)) {
		flight->frozen_time = perfring_sampler_time(&series->session->sampler);
		__atomic_store_n(&flight->has_frozen_time, true, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&series->triggered, true, __ATOMIC_SEQ_CST);
}

/* Paused rings tell nothing of the time since the trigger, however late the dump is. */
static uint64_t take_end_time(struct perfring_flight *flight)
{
	const struct perfring_sampler *sampler = &flight->series.session->sampler;
	uint64_t time = perfring_sampler_time(sampler);

	if (__atomic_exchange_n(&flight->has_frozen_time, false, __ATOMIC_ACQUIRE)) {
		if (sampler->overwrites)
			time = flight->frozen_time;
		__atomic_store_n(&flight->is_frozen, false, __ATOMIC_SEQ_CST);
	}
	return time;
}

static int begin_dump(struct perfring_flight *flight, bool wait)
{
	struct perfring_series_state *series = &flight->series;
	struct perfring_session *session = series->session;
	int error = perfring_series_settle(series, wait);

	if (error)
		return error;
	__atomic_store_n(&series->triggered, false, __ATOMIC_SEQ_CST);
	pause_rings(&session->sampler, true);
	error = drain(flight, true);
	if (!error)
		error = perfring_mark_time(session, take_end_time(flight));
	if (error)
		return error;
	perfring_dump_prepare(flight);
	/* The last dump's writes have all ended, so there is room. */
	error = perfring_series_begin(series, true);
	flight->is_dumping = !error;
	return error;
}

static int write_dump(struct perfring_flight *flight, bool wait)
{
	const int error = perfring_series_replay(&flight->series, wait);

	return error ? error : perfring_dump_write(flight, wait);
}

static int continue_dump(struct perfring_flight *flight, bool wait)
{
	struct perfring_series_state *series = &flight->series;
	const struct perfring_sampler *sampler = &series->session->sampler;
	int error = write_dump(flight, wait);

	if (!error)
		error = perfring_series_end(series, wait);
	if (error)
		return error;
	/* Paused rings have nothing new for a trigger that came meanwhile. */
	if (sampler->overwrites) {
		__atomic_store_n(&series->triggered, false, __ATOMIC_SEQ_CST);
		take_end_time(flight);
	}
	pause_rings(sampler, false);
	flight->is_dumping = series->session->stalled = false;
	return 0;
}

static int dump_if_triggered(struct perfring_flight *flight, bool wait)
{
	int error = 0;

	if (!flight->is_dumping && __atomic_load_n(&flight->series.triggered, __ATOMIC_SEQ_CST))
		error = begin_dump(flight, wait);
	return error || !flight->is_dumping ? error : continue_dump(flight, wait);
}

static int step(struct perfring_series_state *series, uint64_t elapsed_ms)
{
	struct perfring_flight *flight = flight_of(series);
	int error, drain_error;

	series->age_ms += elapsed_ms;
	if (series->options.interval_ms && series->age_ms >= series->options.interval_ms &&
	    !flight->is_dumping && perfring_dump_has_news(flight))
		trigger(series);
	error = dump_if_triggered(flight, false);
	/* Nothing may enter the history while a dump reads it. */
	series->session->stalled = flight->is_dumping;
	if (flight->is_dumping || (error && error != -EAGAIN))
		return error;
	if (!error)
		error = perfring_series_settle(series, false);
	drain_error = drain(flight, false);
	return drain_error ? drain_error : error;
}

static int finish(struct perfring_series_state *series)
{
	struct perfring_flight *flight = flight_of(series);
	struct perfring_session *session = series->session;
	bool is_last = false;
	int error, close_error;

	perfring_sampler_disable(&session->sampler);
	error = session->error ? 0 : dump_if_triggered(flight, true);
	if (!error && !session->error && !session->storage.is_full &&
	    series->options.dump_at_finish) {
		is_last = true;
		error = perfring_drain_last(session);
		if (!error)
			error = begin_dump(flight, true);
		if (!error)
			error = write_dump(flight, true);
	}
	if (!is_last)
		perfring_dump_discard(flight);
	close_error = perfring_series_close(series, is_last);
	return error ? error : close_error;
}

int perfring_flight_init(struct perfring_series *series,
			 const struct perfring_series_options *options, void *memory,
			 size_t memory_size)
{
	static const struct perfring_series_kind kind = {
		.plan = plan,
		.check_path = perfring_series_check_path,
		.describe = describe,
		.take = take,
		.step = step,
		.finish = finish,
		.trigger = trigger,
	};
	const size_t history_size = options && options->history_size
					    ? options->history_size / 8 * 8
					    : PERFRING_FLIGHT_HISTORY_DEFAULT;
	struct perfring_history *history;
	const int error =
		history_size < PERFRING_HISTORY_SIZE_MIN
			? -EINVAL
			: perfring_series_init(series, &kind, sizeof(struct perfring_flight),
					       options, memory, memory_size);

	if (error)
		return error;
	history = &flight_of(series->state)->history;
	history->size = history_size;
	history->bytes = perfring_arena_take(&series->state->spare, 1, history_size);
	return history->bytes ? 0 : -ENOMEM;
}
