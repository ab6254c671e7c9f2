/* SPDX-License-Identifier: MIT */
/* Records come in time order, so any one of them can be the first of the next file. */
#include "linux/series.h"

#define WATERMARK_MAX (32U * 1024)

/* Files can keep their size only if records may wait for storage, so the rings wake us early. */
static int plan(struct perfring_series_state *series, struct perfring_session *session,
		const struct perfring_recorder_options *options)
{
	const struct perfring_sampler *sampler = &session->sampler;
	const uint32_t watermark = (uint32_t)(sampler->ring_size / 16);

	(void)options;
	for (uint32_t i = 0; series->options.size && i < sampler->list.count; i++) {
		struct perfring_attr *attr = &sampler->list.events[i].attr;

		attr->watermark = true;
		attr->wakeup_watermark = watermark < WATERMARK_MAX ? watermark : WATERMARK_MAX;
	}
	return perfring_series_plan(series, session);
}

/* A file whose head is over the size still gets half that size in samples. */
static bool has_its_size(const struct perfring_series_state *series)
{
	const uint64_t size = perfring_writer_size(&series->session->writer);
	const uint64_t wanted = series->options.size;

	return wanted && series->samples && size >= wanted &&
	       size >= series->head_size + wanted / 2;
}

/* A size ends a file only once there is a sample for the next. */
static bool is_due(const struct perfring_series_state *series, bool has_sample)
{
	const uint32_t interval_ms = series->options.interval_ms;

	return !series->session->storage.is_full &&
	       (__atomic_load_n(&series->triggered, __ATOMIC_RELAXED) ||
		(interval_ms && series->age_ms >= interval_ms) ||
		(has_sample && has_its_size(series)));
}

/* Returns -EBUSY while the file must go on, because storage is busy with an earlier one. */
static int rotate(struct perfring_series_state *series, bool has_sample, bool wait)
{
	struct perfring_session *session = series->session;
	int error;

	if (!session->file_is_closed && !series->replaying && is_due(series, has_sample)) {
		error = perfring_series_end(series, wait);
		if (error)
			return error == -EAGAIN ? -EBUSY : error;
		__atomic_store_n(&series->triggered, false, __ATOMIC_RELAXED);
	}
	error = session->file_is_closed ? perfring_series_begin(series, wait) : 0;
	return error ? error : perfring_series_replay(series, wait);
}

/* With less than this in each ring, the next wake-up comes in time to change our mind. */
static bool rings_can_wait(const struct perfring_session *session)
{
	const struct perfring_sampler *sampler = &session->sampler;

	return perfring_rings_hold_at_most(sampler, sampler->list.events->attr.watermark ? 2 : 4) &&
	       (!perfring_has_emitter(session) || perfring_own_ring_can_wait(&session->own->ring));
}

static int take(struct perfring_series_state *series, const struct perfring_record *record,
		bool wait)
{
	struct perfring_session *session = series->session;
	/* The last records of a recording, such as its EXITs, are worth no file of their own. */
	const bool is_sample = record->type == PERFRING_RECORD_SAMPLE;
	const bool may_rotate = is_sample || series->replaying || session->file_is_closed;
	int error = may_rotate ? rotate(series, is_sample, wait) : 0;

	if (error == -EBUSY)
		error = rings_can_wait(session) ? -EAGAIN : 0;
	if (!error)
		error = perfring_series_store(series, record, wait);
	if (!error && !is_sample)
		perfring_series_follow(series, record);
	return error;
}

static int step(struct perfring_series_state *series, uint64_t elapsed_ms)
{
	/* Storage that is always behind would put a trigger off for good. */
	const bool was_triggered = !series->session->stalled &&
				   __atomic_exchange_n(&series->triggered, false, __ATOMIC_RELAXED);
	int error = perfring_series_settle(series, false);

	/* What the rings hold now came before the tick or the trigger. */
	if (!error || error == -EAGAIN)
		error = perfring_move_records(series->session, elapsed_ms);
	if (series->samples)
		series->age_ms += elapsed_ms;
	if (was_triggered)
		__atomic_store_n(&series->triggered, true, __ATOMIC_RELAXED);
	if (!error)
		error = rotate(series, false, false);
	if (!error)
		error = perfring_series_settle(series, false);
	return error == -EBUSY ? -EAGAIN : error;
}

static int finish(struct perfring_series_state *series)
{
	struct perfring_session *session = series->session;
	int error = session->error && session->file_is_closed ? 0 : perfring_drain_last(session);
	int close_error;

	if (!error && !session->file_is_closed)
		error = perfring_mark_time(session, perfring_sampler_time(&session->sampler));
	close_error = perfring_series_close(series, false);
	return error ? error : close_error;
}

static void trigger(struct perfring_series_state *series)
{
	__atomic_store_n(&series->triggered, true, __ATOMIC_RELAXED);
}

int perfring_rotation_init(struct perfring_series *series,
			   const struct perfring_series_options *options, void *memory,
			   size_t memory_size)
{
	static const struct perfring_series_kind rotation = {
		.plan = plan,
		.check_path = perfring_series_check_path,
		.describe = perfring_series_describe,
		.take = take,
		.step = step,
		.finish = finish,
		.trigger = trigger,
	};

	return perfring_series_init(series, &rotation, sizeof(struct perfring_series_state),
				    options, memory, memory_size);
}
