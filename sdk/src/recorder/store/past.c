/* SPDX-License-Identifier: MIT */
/* Chooses a dump's window, and merges the backward rings with the history by time. */
#include "recorder/store/past.h"

#include <string.h>

#include "base/clock.h"
#include "linux/rings/filter.h"
#include "linux/rings/mend.h"

/* A reader holds about two rounds in order to sort them. */
#define ROUND_SIZE (256U * 1024)

/* What a file takes before its first record, less its ids. */
#define HEAD_SIZE (10U * 1024)

/* A tracepoint's sample with 48 frames. */
#define UNWOUND_SIZE 512U

/* As a source, beside the CPUs' numbers. */
#define HISTORY UINT32_MAX

static uint64_t time_of(const struct perfring_record *record)
{
	return perfring_origin_of(record)->time;
}

static void raise_to(uint64_t *time, uint64_t other)
{
	if (other > *time)
		*time = other;
}

static void forget(struct perfring_past *past, const struct perfring_record *oldest)
{
	raise_to(&past->forgotten_time, time_of(oldest));
	if (oldest->type != PERFRING_RECORD_SAMPLE && oldest->type != PERFRING_RECORD_READ &&
	    oldest->type != PERFRING_RECORD_LOST)
		raise_to(&past->table_time, time_of(oldest));
	past->forgotten_edges = perfring_history_tag_of(oldest);
	perfring_series_follow(past->series, oldest);
	perfring_history_pop(&past->history, oldest);
}

void perfring_past_add(struct perfring_past *past, const struct perfring_record *record)
{
	struct perfring_record oldest;

	raise_to(&past->newest_time, time_of(record));
	if (record->type == PERFRING_RECORD_SAMPLE)
		raise_to(&past->newest_sample_time, time_of(record));
	while (!perfring_history_push(&past->history, record,
				      past->series->file->status->gap_edges) &&
	       perfring_history_peek(&past->history, &oldest))
		forget(past, &oldest);
}

bool perfring_past_has_news(const struct perfring_past *past)
{
	return past->newest_sample_time ||
	       (past->sampler->overwrites && perfring_sampler_newest_time(past->sampler));
}

/* Shows a CPU's oldest record, and notes its time. A ring that has changed under us ends there. */
static bool peek_ring(struct perfring_past *past, uint32_t cpu, struct perfring_record *record)
{
	struct perfring_cpu_ring *ring = &past->sampler->rings[cpu];
	struct perfring_backward_walk *walk = &past->cpus[cpu].walk;

	past->cpus[cpu].next_time = UINT64_MAX;
	while (perfring_backward_seek_with(walk, &ring->ring, perfring_mending_size,
					   past->sampler) > 0) {
		const uint32_t start = walk->marks[walk->depth - 1];

		if (perfring_backward_peek_at(walk, &ring->ring, start, record) > 0) {
			perfring_sampler_identify(past->sampler, ring, record);
		} else if (!perfring_mend_sample(past->sampler, &ring->ring, start, walk->end,
						 record)) {
			perfring_backward_advance(walk);
			continue;
		}
		past->cpus[cpu].next_time = time_of(record);
		return true;
	}
	return false;
}

/* Starts a CPU's walk. The window holds only the time for which every CPU has all its samples. */
static void survey_ring(struct perfring_past *past, uint32_t cpu, uint64_t *start)
{
	struct perfring_cpu_ring *ring = &past->sampler->rings[cpu];
	struct perfring_backward_walk *walk = &past->cpus[cpu].walk;
	/* A sample with the kernel's longest callchain is under 2 KiB, without its stack copy. */
	const uint32_t margin = 2 * (2048 + past->sampler->stack_size);
	struct perfring_record record;

	past->cpus[cpu].next_time = UINT64_MAX;
	walk->depth = 0;
	if (!past->sampler->overwrites || !ring->mapping)
		return;
	perfring_backward_acquire_with(walk, &ring->ring, margin, perfring_mending_size,
				       past->sampler);
	/* Any event may have been among what is overwritten. */
	if (walk->lapped)
		ring->fired = UINT64_MAX;
	if (peek_ring(past, cpu, &record) && walk->lapped)
		raise_to(start, past->cpus[cpu].next_time);
}

static bool peek_oldest(struct perfring_past *past, uint32_t *source,
			struct perfring_record *record)
{
	uint64_t time =
		perfring_history_peek(&past->history, record) ? time_of(record) : UINT64_MAX;

	*source = HISTORY;
	for (uint32_t cpu = 0; cpu < past->sampler->cpu_count; cpu++) {
		if (past->cpus[cpu].next_time < time) {
			time = past->cpus[cpu].next_time;
			*source = cpu;
		}
	}
	return *source == HISTORY ? time != UINT64_MAX : peek_ring(past, *source, record);
}

static void advance(struct perfring_past *past, uint32_t source, struct perfring_record *record)
{
	if (source == HISTORY) {
		forget(past, record);
	} else {
		perfring_backward_advance(&past->cpus[source].walk);
		peek_ring(past, source, record);
	}
}

/* What a record will take in the file. For a stack copy that is unwound, that is an estimate. */
static uint32_t stored_size(const struct perfring_past *past, uint32_t size)
{
	return past->series->unwind && size > PERFRING_WAIT_COPY_SIZE ? UNWOUND_SIZE : size;
}

static uint64_t stored_size_of_ring(const struct perfring_past *past, uint32_t cpu)
{
	const struct perfring_backward_walk *walk = &past->cpus[cpu].walk;
	const struct perfring_ring *ring = &past->sampler->rings[cpu].ring;
	uint64_t total = 0;

	if (!past->series->unwind)
		return walk->end - walk->marks[0];
	for (uint32_t at = walk->marks[0], size;
	     at != walk->end && (size = perfring_mending_size(past->sampler, ring, at, walk->end));
	     at += size)
		total += stored_size(past, size);
	return total;
}

/* At least the bytes of a file with all that is left. Compression is not counted on. */
static uint64_t size_of_dump(struct perfring_past *past)
{
	struct perfring_series_state *series = past->series;
	const struct perfring_recording *recording = &series->recording;
	struct perfring_history copy = past->history;
	struct perfring_record record;
	uint64_t size = HEAD_SIZE;

	for (uint32_t i = 0; i < recording->event_count; i++)
		size += 512 + 16ULL * recording->events[i].id_count;
	if (recording->features)
		size += 2 * recording->features[PERFRING_FEATURE_TRACING_DATA].size;
	memset(&series->replay, 0, offsetof(struct perfring_replay, words));
	while (perfring_replay_next(&series->replay, &series->processes, recording->events,
				    &record))
		size += record.size;
	for (; perfring_history_peek(&copy, &record); perfring_history_pop(&copy, &record))
		size += record.size;
	for (uint32_t cpu = 0; cpu < past->sampler->cpu_count; cpu++)
		if (past->cpus[cpu].walk.depth)
			size += stored_size_of_ring(past, cpu);
	return size + size / 256;
}

/* Where storage is short, the oldest gives way: the moments before the trigger are what counts. */
static bool trim_to_storage(struct perfring_past *past)
{
	uint64_t size = size_of_dump(past), room;
	struct perfring_record record;
	uint32_t source;

	if (past->series->file->storage.memory_cap)
		perfring_series_make_room(past->series, size + 2 * HEAD_SIZE);
	room = perfring_file_store_room(past->series->file);
	if (size <= room)
		return false;
	while (size > room && peek_oldest(past, &source, &record)) {
		/* Maps and names only move to the replay. */
		if (source != HISTORY || record.type == PERFRING_RECORD_SAMPLE)
			size -= source == HISTORY ? record.size : stored_size(past, record.size);
		advance(past, source, &record);
	}
	return true;
}

/* Leaves only the window. Returns the time of its newest sample. */
static uint64_t choose_window(struct perfring_past *past, uint64_t end)
{
	const uint64_t window = (uint64_t)past->series->options.window_ms * PERFRING_NS_PER_MS;
	uint64_t newest = past->newest_sample_time, start = past->forgotten_time;
	struct perfring_record record;
	uint32_t source;

	if (past->sampler->overwrites)
		raise_to(&newest, perfring_sampler_newest_time(past->sampler));
	if (newest > end)
		newest = end;
	for (uint32_t cpu = 0; cpu < past->sampler->cpu_count; cpu++)
		survey_ring(past, cpu, &start);
	if (window && start && start + window > newest && start > past->last_dump_time)
		past->series->file->status->summary.notes |= PERFRING_NOTE_WINDOW_CUT;
	if (window && newest > window)
		raise_to(&start, newest - window);
	raise_to(&past->last_dump_time, newest);
	raise_to(&past->last_dump_time, past->newest_time);
	past->newest_sample_time = 0;

	/* What /proc told at the start has no time. The replay will have all that is forgotten. */
	while (peek_oldest(past, &source, &record) &&
	       (!time_of(&record) || time_of(&record) < start))
		advance(past, source, &record);
	return newest;
}

static int write_record(struct perfring_past *past, const struct perfring_record *record)
{
	struct perfring_series_state *series = past->series;
	struct perfring_record stored = *record;
	int result = series->unwind ? series->unwind(series, &stored) : 0;

	if (!result)
		result = perfring_file_store_write(series->file, &stored);
	if (!result)
		perfring_series_count(series, &stored);
	raise_to(&past->written_time, time_of(record));
	return result < 0 ? result : 0;
}

/*
 * A sample that has not passed the stages may lie in a gap. `settled` is a number of edges that no
 * longer counts, since the process table has been described anew after it.
 */
static int write_in_turn(struct perfring_past *past, uint32_t source,
			 const struct perfring_record *record, uint32_t settled)
{
	const uint32_t edges =
		source == HISTORY ? perfring_history_tag_of(record) : past->forgotten_edges;
	uint64_t room[PERFRING_SMALL_RECORD_WORDS];
	struct perfring_record unmap;
	uint32_t pid;
	int error;

	if (source != HISTORY &&
	    !perfring_filter_passes(past->sampler, &past->sampler->rings[source], record))
		return 0;
	pid = perfring_gaps_follow(&past->gaps, edges - settled, record);
	if (!pid || source == HISTORY)
		return write_record(past, record);
	unmap = perfring_make_unmap(room, pid, past->series->recording.events, time_of(record));
	error = write_record(past, &unmap);
	return error ? error : write_record(past, record);
}

static int write_window(struct perfring_past *past, uint64_t end)
{
	const uint32_t settled = past->forgotten_edges & ~1U;
	struct perfring_record record;
	uint32_t source, round_size = 0;
	int error = 0;

	past->gaps.edges = 0;
	while (!error && peek_oldest(past, &source, &record) && time_of(&record) <= end) {
		error = write_in_turn(past, source, &record, settled);
		round_size += stored_size(past, record.size);
		advance(past, source, &record);
		/* A watchdog may well strike in the middle of a dump. */
		if (!error && round_size >= ROUND_SIZE) {
			error = perfring_file_store_checkpoint(past->series->file);
			round_size = 0;
		}
	}
	return error;
}

/* Times never go back in a dump, so one that has gone further needs none. */
static int write_mark(struct perfring_past *past, uint64_t time)
{
	uint64_t room[PERFRING_SMALL_RECORD_WORDS];
	const struct perfring_record mark =
		perfring_make_time_mark(room, past->series->recording.events, time);

	return time > past->written_time ? write_record(past, &mark) : 0;
}

int perfring_past_dump(struct perfring_past *past, uint64_t end, uint64_t mark)
{
	struct perfring_recording *recording = &past->series->recording;
	struct perfring_file_store *file = past->series->file;
	const uint64_t newest = choose_window(past, end);
	const bool fills_storage = trim_to_storage(past);
	struct perfring_record oldest;
	uint32_t source;
	int error;

	recording->first_sample_time = recording->last_sample_time = newest;
	if (peek_oldest(past, &source, &oldest) && time_of(&oldest) < newest)
		recording->first_sample_time = time_of(&oldest);
	error = perfring_series_begin(past->series, true);
	if (!error)
		error = write_window(past, end);
	if (!error)
		error = write_mark(past, mark);
	if (!error && fills_storage)
		error = perfring_file_store_declare_full(file);
	return error < 0 ? error : 0;
}

void perfring_past_discard(struct perfring_past *past)
{
	struct perfring_record record;
	uint64_t start = 0;

	for (uint32_t cpu = 0; cpu < past->sampler->cpu_count; cpu++) {
		survey_ring(past, cpu, &start);
		while (past->cpus[cpu].next_time != UINT64_MAX && !past->cpus[cpu].walk.lapped)
			advance(past, cpu, &record);
	}
}
