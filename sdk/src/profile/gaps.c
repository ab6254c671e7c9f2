/* SPDX-License-Identifier: MIT */
/* A LOST record says when a ring had room again. The loss began behind its last record before. */
#include "profile/gaps.h"

#include <perfring/layout.h>

/* A ring has at least a page, so one that gave less than this in a round was not full. */
#define FULL_RING_MIN 2048U

struct ring {
	uint64_t cpu;
	uint64_t last_time;
	uint64_t round, size; /* the last in which it gave records, and their bytes */
};

static struct ring *ring_of(struct perfring_gaps *gaps, uint64_t cpu)
{
	return perfring_index_get(&gaps->rings, &cpu, sizeof(cpu), sizeof(struct ring));
}

static bool add_gap(struct perfring_gaps *gaps, uint64_t start, uint64_t end)
{
	struct perfring_gap *list = perfring_with_room(gaps->list, gaps->count, sizeof(*list));

	if (!list)
		return false;
	gaps->list = list;
	list[gaps->count++] = (struct perfring_gap){ start < end ? start : end, end };
	return true;
}

/* It may be of any ring that was full: in the last round, or when that was last heard of. */
static bool add_loss_of_any_ring(struct perfring_gaps *gaps)
{
	const struct ring *rings = gaps->rings.items;
	uint64_t start = gaps->last_round_start;

	gaps->has_loss_of_any_ring = true;
	for (uint32_t i = 0; i < gaps->rings.count; i++)
		if (rings[i].size >= FULL_RING_MIN && rings[i].last_time < start)
			start = rings[i].last_time;
	return add_gap(gaps, start, gaps->newest + 1);
}

static bool add_loss(struct perfring_gaps *gaps, const struct perfring_sample *trailer)
{
	const struct ring *ring;

	/* What a recorder adds itself names no task or CPU, and perhaps no time. */
	if (!trailer->time || !(trailer->fields & PERFRING_SAMPLE_CPU) ||
	    (!trailer->tid && !trailer->cpu))
		return add_loss_of_any_ring(gaps);
	ring = ring_of(gaps, trailer->cpu);
	return ring && add_gap(gaps, ring->last_time, trailer->time);
}

static bool note_record(struct perfring_gaps *gaps, const struct perfring_record *record,
			const struct perfring_sample *sample)
{
	struct ring *ring;

	if (!gaps->round_start || sample->time < gaps->round_start)
		gaps->round_start = sample->time;
	/* A program's own records come through no CPU's ring. */
	if (!(sample->fields & PERFRING_SAMPLE_CPU) || sample->id >= PERFRING_LAYOUT_FIRST_ID)
		return true;
	ring = ring_of(gaps, sample->cpu);
	if (!ring)
		return false;
	ring->size = (ring->round == gaps->round ? ring->size : 0) + record->size;
	ring->round = gaps->round;
	ring->last_time = sample->time;
	return true;
}

bool perfring_gaps_add(struct perfring_gaps *gaps, const struct perfring_record *record,
		       const struct perfring_sample *sample)
{
	perfring_tally_add(&gaps->tally, record, sample);
	if (sample->time > gaps->newest && sample->time != UINT64_MAX)
		gaps->newest = sample->time;
	if (record->type == PERFRING_RECORD_LOST)
		return add_loss(gaps, sample);
	/* Maps and names may have a ring of their own, and prove nothing about this one. */
	if (record->type == PERFRING_RECORD_SAMPLE || perfring_is_switch(record))
		return note_record(gaps, record, sample);
	if (record->type == PERFRING_RECORD_FINISHED_ROUND && gaps->round_start) {
		gaps->round++;
		gaps->last_round_start = gaps->round_start;
		gaps->round_start = 0;
	}
	return true;
}

static int by_start(const void *one, const void *other)
{
	const struct perfring_gap *a = one, *b = other;

	return (a->start > b->start) - (a->start < b->start);
}

bool perfring_gaps_finish(struct perfring_gaps *gaps)
{
	uint32_t last = 0;

	if (gaps->tally.lost_by_counters > gaps->tally.lost_in_rings && !add_loss_of_any_ring(gaps))
		return false;
	if (!gaps->count)
		return true;
	qsort(gaps->list, gaps->count, sizeof(*gaps->list), by_start);
	for (uint32_t i = 1; i < gaps->count; i++) {
		if (gaps->list[i].start > gaps->list[last].end)
			gaps->list[++last] = gaps->list[i];
		else if (gaps->list[i].end > gaps->list[last].end)
			gaps->list[last].end = gaps->list[i].end;
	}
	gaps->count = last + 1;
	return true;
}

uint64_t perfring_gaps_whole_until(const struct perfring_gaps *gaps, uint64_t time)
{
	uint32_t next = 0;

	for (uint32_t end = gaps->count; next < end;) {
		const uint32_t middle = next + (end - next) / 2;

		if (gaps->list[middle].end <= time)
			next = middle + 1;
		else
			end = middle;
	}
	if (next == gaps->count)
		return UINT64_MAX;
	return gaps->list[next].start > time ? gaps->list[next].start : time;
}

void perfring_gaps_free(struct perfring_gaps *gaps)
{
	free(gaps->list);
	perfring_index_free(&gaps->rings);
}
