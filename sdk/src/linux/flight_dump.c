/* SPDX-License-Identifier: MIT */
/* Chooses a dump's window, and merges the backward rings with the history by time. */
#include "linux/flight.h"

#include <string.h>

/* A reader holds about two rounds in order to sort them. */
#define ROUND_SIZE (256U * 1024)

/* What a file takes before its first record, less its ids. */
#define HEAD_SIZE (10U * 1024)

static uint64_t time_of(const struct perfring_record *record)
{
	return perfring_origin_of(record)[1];
}

/* Shows a CPU's oldest record, and notes its time. A ring that has changed under us ends there. */
static bool peek_ring(struct perfring_flight *flight, uint32_t cpu, struct perfring_record *record)
{
	struct perfring_session *session = flight->series.session;
	struct perfring_cpu_ring *ring = &session->sampler.rings[cpu];

	flight->cpus[cpu].next_time = UINT64_MAX;
	if (perfring_backward_peek(&flight->cpus[cpu].walk, &ring->ring, record) <= 0)
		return false;
	perfring_identify(session, ring, record);
	flight->cpus[cpu].next_time = time_of(record);
	if (record->type == PERFRING_RECORD_SAMPLE)
		ring->fired |= 1ULL << (record->event - session->sampler.list.events) % 64;
	return true;
}

static void raise_to(uint64_t *time, uint64_t other)
{
	if (other > *time)
		*time = other;
}

/* Starts a CPU's walk. The window holds only the time for which every CPU has all its samples. */
static void survey_ring(struct perfring_flight *flight, uint32_t cpu, uint64_t *start,
			uint64_t *newest)
{
	struct perfring_session *session = flight->series.session;
	struct perfring_cpu_ring *ring = &session->sampler.rings[cpu];
	struct perfring_backward_walk *walk = &flight->cpus[cpu].walk;
	/* A sample with the kernel's longest callchain is under 2 KiB, without its dump. */
	const uint32_t margin = 2 * (2048 + session->sampler.list.events->attr.sample_stack_user);
	struct perfring_record record;

	flight->cpus[cpu].next_time = UINT64_MAX;
	if (!perfring_is_backward(&session->sampler, ring) || !ring->mapping)
		return;
	perfring_backward_acquire(walk, &ring->ring, margin);
	/* Any event may have been among what is overwritten. */
	if (walk->lapped)
		ring->fired = UINT64_MAX;
	if (walk->depth &&
	    perfring_backward_peek_at(walk, &ring->ring, walk->marks[0], &record) > 0) {
		perfring_identify(session, ring, &record);
		raise_to(newest, time_of(&record));
	}
	if (peek_ring(flight, cpu, &record) && walk->lapped)
		raise_to(start, flight->cpus[cpu].next_time);
}

static void survey_history(const struct perfring_flight *flight, uint64_t *newest)
{
	struct perfring_history copy = flight->history;
	struct perfring_record record;

	for (; perfring_history_peek(&copy, &record); perfring_history_pop(&copy, &record))
		if (record.type == PERFRING_RECORD_SAMPLE)
			raise_to(newest, time_of(&record));
}

/* As a source, beside the CPUs' numbers. */
#define HISTORY UINT32_MAX

static bool peek_oldest(struct perfring_flight *flight, uint32_t *source,
			struct perfring_record *record)
{
	uint64_t time =
		perfring_history_peek(&flight->history, record) ? time_of(record) : UINT64_MAX;

	*source = HISTORY;
	for (uint32_t cpu = 0; cpu < flight->series.session->sampler.cpu_count; cpu++) {
		if (flight->cpus[cpu].next_time < time) {
			time = flight->cpus[cpu].next_time;
			*source = cpu;
		}
	}
	return *source == HISTORY ? time != UINT64_MAX : peek_ring(flight, *source, record);
}

static void advance(struct perfring_flight *flight, uint32_t source, struct perfring_record *record)
{
	if (source == HISTORY) {
		perfring_flight_forget(flight, record);
	} else {
		perfring_backward_advance(&flight->cpus[source].walk);
		peek_ring(flight, source, record);
	}
}

/* At least the bytes that the file would take with all that is left. Compression is not counted on.
 */
static uint64_t size_of_dump(struct perfring_flight *flight)
{
	struct perfring_series_state *series = &flight->series;
	const struct perfring_sampler *sampler = &series->session->sampler;
	struct perfring_history copy = flight->history;
	struct perfring_record record;
	uint64_t size = HEAD_SIZE;

	for (uint32_t i = 0; i < series->recording.event_count; i++)
		size += 512 + 16ULL * sampler->list.events[i].id_count;
	if (series->recording.features)
		size += series->recording.features[PERFRING_FEATURE_TRACING_DATA].size;
	memset(&series->replay, 0, offsetof(struct perfring_replay, words));
	while (perfring_replay_next(&series->replay, &series->ledger, sampler->list.events,
				    &record))
		size += record.size;
	for (; perfring_history_peek(&copy, &record); perfring_history_pop(&copy, &record))
		size += record.size;
	for (uint32_t cpu = 0; cpu < sampler->cpu_count; cpu++)
		if (flight->cpus[cpu].walk.depth)
			size += flight->cpus[cpu].walk.end - flight->cpus[cpu].walk.marks[0];
	return size + size / 256;
}

/* Where storage is short, the oldest gives way: the moments before the trigger are what counts. */
static void trim_to_storage(struct perfring_flight *flight)
{
	struct perfring_session *session = flight->series.session;
	uint64_t size = size_of_dump(flight);
	struct perfring_record record;
	uint32_t source;

	perfring_storage_measure(session);
	flight->fills_storage = size > session->storage.size_limit;
	while (size > session->storage.size_limit && peek_oldest(flight, &source, &record)) {
		/* Maps and names only move to the replay. */
		if (source != HISTORY || record.type == PERFRING_RECORD_SAMPLE)
			size -= record.size;
		advance(flight, source, &record);
	}
}

bool perfring_dump_has_news(const struct perfring_flight *flight)
{
	const struct perfring_sampler *sampler = &flight->series.session->sampler;
	uint64_t newest = 0;

	for (uint32_t cpu = 0; sampler->overwrites && cpu < sampler->cpu_count; cpu++) {
		struct perfring_ring look = sampler->rings[cpu].ring;

		if (sampler->rings[cpu].mapping && perfring_ring_acquire(&look))
			return true;
	}
	survey_history(flight, &newest);
	return newest;
}

void perfring_dump_prepare(struct perfring_flight *flight)
{
	struct perfring_series_state *series = &flight->series;
	const uint64_t window = series->options.window_ms * 1000000ULL;
	struct perfring_record record;
	uint64_t newest = 0, start;
	uint32_t source;

	flight->round_size = 0;
	start = flight->forgotten_time;
	for (uint32_t cpu = 0; cpu < series->session->sampler.cpu_count; cpu++)
		survey_ring(flight, cpu, &start, &newest);
	survey_history(flight, &newest);
	if (window && start && start + window > newest && start > flight->last_dump_time)
		series->session->summary->notes |= PERFRING_NOTE_WINDOW_CUT;
	if (window && newest > window)
		raise_to(&start, newest - window);
	raise_to(&flight->last_dump_time, newest);
	raise_to(&flight->last_dump_time, flight->newest_time);

	/* What /proc told at the start has no time. The replay will have all that is forgotten. */
	while (peek_oldest(flight, &source, &record) &&
	       (!time_of(&record) || time_of(&record) < start))
		advance(flight, source, &record);
	trim_to_storage(flight);
	series->recording.first_sample_time = series->recording.last_sample_time = newest;
	if (peek_oldest(flight, &source, &record) && time_of(&record) < newest)
		series->recording.first_sample_time = time_of(&record);
}

void perfring_dump_discard(struct perfring_flight *flight)
{
	struct perfring_record record;
	uint64_t start = 0, newest = 0;

	for (uint32_t cpu = 0; cpu < flight->series.session->sampler.cpu_count; cpu++) {
		survey_ring(flight, cpu, &start, &newest);
		while (!flight->cpus[cpu].walk.lapped && flight->cpus[cpu].next_time != UINT64_MAX)
			advance(flight, cpu, &record);
	}
}

/* What is left of the history is the future of the record that is being dumped. */
static bool will_exec_or_end(const struct perfring_flight *flight, uint32_t pid)
{
	struct perfring_history copy = flight->history;
	struct perfring_record record;

	for (; perfring_history_peek(&copy, &record); perfring_history_pop(&copy, &record))
		if ((record.type == PERFRING_RECORD_COMM && record.comm->pid == pid &&
		     record.misc & PERFRING_MISC_COMM_EXEC) ||
		    (record.type == PERFRING_RECORD_EXIT && record.task->tid == pid))
			return true;
	return false;
}

/* Returns as perfring_repair_names(). /proc is no use for a program that has gone since. */
static int repair_names(struct perfring_flight *flight, const struct perfring_record *record)
{
	struct perfring_session *session = flight->series.session;
	const uint32_t pid = perfring_first_half(*perfring_origin_of(record));

	if (!flight->gap_time || record->type != PERFRING_RECORD_SAMPLE ||
	    time_of(record) < flight->gap_time || !perfring_may_lack_names(session, record))
		return 0;
	return perfring_repair_names(session, record, !will_exec_or_end(flight, pid));
}

/* Returns 1 if the record must be looked at again. */
static int write_from_ring(struct perfring_flight *flight, uint32_t cpu,
			   const struct perfring_record *record, bool wait)
{
	struct perfring_session *session = flight->series.session;
	const int result = repair_names(flight, record);

	if (result || perfring_is_unwanted(session, &session->sampler.rings[cpu], record))
		return result;
	return perfring_series_store(&flight->series, record, wait);
}

static int end_round_if_long(struct perfring_flight *flight, bool wait)
{
	static const struct perfring_header marker = { PERFRING_RECORD_FINISHED_ROUND, 0, 8 };
	const struct perfring_record round = perfring_record_at(&marker, NULL);
	int error;

	if (flight->round_size < ROUND_SIZE)
		return 0;
	/* A watchdog may well strike in the middle of a dump. */
	error = perfring_fits(flight->series.session, flight->series.session->writer.table_size)
			? perfring_writer_checkpoint(&flight->series.session->writer)
			: -EBUSY;
	if (error == -EBUSY || error == -EAGAIN)
		error = perfring_store(flight->series.session, &round, wait);
	if (!error)
		flight->round_size = 0;
	return error;
}

int perfring_dump_write(struct perfring_flight *flight, bool wait)
{
	struct perfring_record record;
	uint32_t source;
	int error;

	while (!(error = end_round_if_long(flight, wait)) &&
	       peek_oldest(flight, &source, &record)) {
		error = source == HISTORY ? perfring_series_store(&flight->series, &record, wait)
					  : write_from_ring(flight, source, &record, wait);
		if (error < 0)
			break;
		if (error)
			continue;
		flight->round_size += record.size;
		advance(flight, source, &record);
	}
	if (!error && flight->fills_storage)
		perfring_storage_declare_full(flight->series.session);
	return error;
}
