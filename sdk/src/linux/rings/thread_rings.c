/* SPDX-License-Identifier: MIT */
#include "linux/rings/thread_rings.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/procfs.h"

/* A smaller ring would keep its writer moving, and leave much of its room unused. */
#define RING_SIZE_MIN 1024U
#define RECORDS_MIN 4U

/*
 * Nothing waits for a ring that is held, so there is no hurry while others are left. And a writer
 * in another pid namespace seems dead all along.
 */
#define HELD_TOO_LONG_NS PERFRING_NS_PER_S
#define INQUIRY_INTERVAL_NS (20ULL * PERFRING_NS_PER_MS)

/* No anchor is further ahead of the clock. */
#define LEAD_MAX_NS (2ULL * PERFRING_NS_PER_MS)

static struct perfring_thread_ring *ring_at(const struct perfring_thread_rings *rings,
					    uint32_t index)
{
	return perfring_thread_ring_at(&rings->shared->emitter, index);
}

static struct perfring_emitter_reader *notice_of(const struct perfring_thread_rings *rings)
{
	return &rings->shared->emitter.control->reader;
}

void perfring_thread_rings_init(struct perfring_thread_rings *rings,
				struct perfring_own_ring *shared, uint32_t largest)
{
	const uint32_t size = shared->emitter.size;
	const uint32_t least =
		MAX(size / PERFRING_THREAD_RINGS_MAX, MAX(RING_SIZE_MIN, RECORDS_MIN * largest));

	rings->shared = shared;
	while (1U << rings->shift < MIN(least, size))
		rings->shift++;
	rings->counts_ticks = shared->emitter.thread_rings && perfring_ticks_are_usable();
	if (rings->counts_ticks)
		perfring_tick_rate_measure(&rings->rate, perfring_now());
}

/* Each look repeats it, in case a writer has overwritten it. */
static void tell_writers(const struct perfring_thread_rings *rings, uint32_t shift)
{
	struct perfring_emitter_reader *notice = notice_of(rings);

	if (notice->tick_limit != rings->rate.limit)
		__atomic_store_n(&notice->tick_limit, rings->rate.limit, __ATOMIC_RELAXED);
	if (notice->open_shift != shift)
		__atomic_store_n(&notice->open_shift, shift, __ATOMIC_RELEASE);
}

/* Orders our reads of the records before the next writes there. */
static void release(const struct perfring_thread_rings *rings, uint32_t index)
{
	uint32_t *tail = &ring_at(rings, index)->tail;

	if (*tail != rings->cursors[index].at.position)
		__atomic_store_n(tail, rings->cursors[index].at.position, __ATOMIC_RELEASE);
}

void perfring_thread_rings_open(struct perfring_thread_rings *rings)
{
	const struct perfring_emitter *emitter = &rings->shared->emitter;
	struct perfring_emitter_reader *notice = notice_of(rings);
	const uint32_t earlier_shift = notice->shift;

	/* An emit of the last recording may still be under way, so the rings stay as they were. */
	if (perfring_thread_ring_count(emitter, earlier_shift))
		rings->shift = earlier_shift;
	rings->count = perfring_thread_ring_count(emitter, rings->shift);
	if (!rings->count)
		return;
	if (rings->shift != earlier_shift)
		memset(ring_at(rings, 0), 0, rings->count * sizeof(struct perfring_thread_ring));
	notice->shift = rings->shift;
	for (uint32_t i = 0; i < rings->count; i++) {
		const uint32_t head = __atomic_load_n(&ring_at(rings, i)->head, __ATOMIC_ACQUIRE);

		rings->cursors[i].at = (struct perfring_own_cursor){
			.data = perfring_thread_ring_data(emitter, i, rings->shift),
			.size = 1U << rings->shift,
			.position = head,
			.end = head,
		};
		release(rings, i);
	}
	if (rings->counts_ticks)
		perfring_tick_rate_measure(&rings->rate, perfring_now());
	tell_writers(rings, rings->shift);
}

void perfring_thread_rings_close(struct perfring_thread_rings *rings)
{
	if (rings->count)
		tell_writers(rings, 0);
}

/* Moves to the ring's next record, and notes its time. One that cannot be true is due at once. */
static void seek(struct perfring_thread_rings *rings, uint32_t index)
{
	struct perfring_thread_cursor *cursor = &rings->cursors[index];
	struct perfring_layout_sample start;

	if (perfring_own_seek(rings->shared, &cursor->at, &start) < 0) {
		rings->ready &= ~(1ULL << index);
		release(rings, index);
		return;
	}
	rings->ready |= 1ULL << index;
	cursor->next_time = start.stamp.time + perfring_ticks_to_ns(&rings->rate, start.padding);
	if (cursor->next_time > rings->seen_time + LEAD_MAX_NS)
		cursor->next_time = 0;
}

static void find_oldest(struct perfring_thread_rings *rings)
{
	uint64_t oldest = UINT64_MAX;

	for (uint64_t left = rings->ready; left; left &= left - 1) {
		const uint32_t index = (uint32_t)__builtin_ctzll(left);

		if (rings->cursors[index].next_time < oldest) {
			oldest = rings->cursors[index].next_time;
			rings->oldest = index;
		}
	}
}

static void look_at_ring(struct perfring_thread_rings *rings, uint32_t index)
{
	const struct perfring_thread_ring *ring = ring_at(rings, index);
	struct perfring_thread_cursor *cursor = &rings->cursors[index];
	const uint32_t owner = __atomic_load_n(&ring->owner, __ATOMIC_RELAXED);
	const uint32_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);

	if (owner != cursor->holder || head != cursor->at.end)
		cursor->held_since = rings->look_time;
	cursor->holder = owner & PERFRING_RING_HELD ? owner : 0;
	/* Writers go on from wherever the head is, so we must too. */
	if ((head - cursor->at.position) % 8 || head - cursor->at.position > cursor->at.size ||
	    head - cursor->at.position < cursor->at.end - cursor->at.position) {
		perfring_own_count_damage(rings->shared, true);
		cursor->at.position = head;
	}
	cursor->at.end = head;
	rings->waiting += head - cursor->at.position;
}

static void name_suspects(struct perfring_thread_rings *rings)
{
	uint64_t held = 0, held_too_long = 0;

	if (rings->look_time - rings->inquiry_time < INQUIRY_INTERVAL_NS)
		return;
	for (uint32_t i = 0; i < rings->count; i++) {
		if (!rings->cursors[i].holder)
			continue;
		held |= 1ULL << i;
		if (rings->look_time - rings->cursors[i].held_since >= HELD_TOO_LONG_NS)
			held_too_long |= 1ULL << i;
	}
	rings->suspects =
		4U * (uint32_t)__builtin_popcountll(held) >= rings->count ? held : held_too_long;
}

void perfring_thread_rings_look(struct perfring_thread_rings *rings)
{
	rings->look_time = perfring_now();
	if (!rings->count)
		return;
	if (rings->counts_ticks)
		perfring_tick_rate_measure(&rings->rate, rings->look_time);
	tell_writers(rings, rings->shift);
	rings->waiting = 0;
	for (uint32_t i = 0; i < rings->count; i++)
		look_at_ring(rings, i);
	rings->seen_time = perfring_now();
	for (uint32_t i = 0; i < rings->count; i++)
		seek(rings, i);
	find_oldest(rings);
	name_suspects(rings);
}

int perfring_thread_rings_take(struct perfring_thread_rings *rings, uint64_t time,
			       struct perfring_layout_sample *to)
{
	struct perfring_own_cursor *at = &rings->cursors[rings->oldest].at;
	const int layout = perfring_own_seek(rings->shared, at, to);

	if (layout >= 0) {
		perfring_own_copy_fields(at, to);
		to->stamp.time = time;
		to->padding = 0;
	}
	seek(rings, rings->oldest);
	find_oldest(rings);
	return layout;
}

void perfring_thread_rings_reclaim(struct perfring_thread_rings *rings)
{
	for (uint64_t left = rings->suspects; left; left &= left - 1) {
		const uint32_t index = (uint32_t)__builtin_ctzll(left);
		const uint32_t holder = rings->cursors[index].holder;

		if (perfring_has_exited(holder / 2))
			perfring_compare_swap(&ring_at(rings, index)->owner, holder, 0);
	}
	rings->suspects = 0;
	/* From its end: on a slow board, the next inquiry would otherwise be due at once. */
	rings->inquiry_time = perfring_now();
}
