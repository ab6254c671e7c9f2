/* SPDX-License-Identifier: MIT */
#include "linux/rings/emitter.h"

#include <string.h>

#define COARSEST_CLOCK_NS 10000000U
#define RAW_START offsetof(struct perfring_layout_sample, common_type)

static uint32_t load_head(const struct perfring_own_ring *ring)
{
	return __atomic_load_n(perfring_low_half(&ring->emitter.control->ring.data_head),
			       __ATOMIC_ACQUIRE);
}

void perfring_own_ring_release(const struct perfring_own_ring *ring)
{
	__atomic_store_n(perfring_low_half(&ring->emitter.control->ring.data_tail),
			 ring->at.position, __ATOMIC_RELEASE);
}

void perfring_own_ring_start(struct perfring_own_ring *ring, uint64_t now)
{
	ring->at.data = perfring_emitter_data(&ring->emitter);
	ring->at.size = ring->emitter.size;
	ring->at.position = ring->at.end = ring->reserved = load_head(ring) / 8 * 8;
	ring->look_time = ring->horizon = now;
	perfring_own_ring_take(ring);
	perfring_own_ring_release(ring);
	ring->dropped = perfring_emitter_dropped(&ring->emitter);
}

/* In this order, what is shown is older than the look, and what is not reserved yet is younger. */
void perfring_own_ring_look(struct perfring_own_ring *ring, uint64_t (*clock)(void))
{
	const uint32_t head = load_head(ring), dropped = perfring_emitter_dropped(&ring->emitter);
	const uint64_t last_look_time = ring->look_time;
	bool is_wild;

	ring->look_time = clock();
	ring->reserved = __atomic_load_n(&ring->emitter.control->counts.reserved, __ATOMIC_SEQ_CST);
	/* Past what was reserved lie the records of the last lap. */
	is_wild = head % 8 || head - ring->at.position >= ring->emitter.size ||
		  head - ring->at.position > ring->reserved - ring->at.position;
	if (is_wild)
		perfring_own_count_damage(ring, !ring->head_is_wild);
	else
		ring->at.end = head;
	ring->head_is_wild = is_wild;

	/* A count that runs backward, or faster than once a nanosecond, has been overwritten. */
	if (dropped - ring->dropped > INT32_MAX ||
	    dropped - ring->dropped > ring->look_time - last_look_time + COARSEST_CLOCK_NS)
		perfring_own_count_damage(ring, true);
	else
		ring->lost += dropped - ring->dropped;
	ring->dropped = dropped;
}

static inline void copy_out(const struct perfring_own_cursor *at, void *to, uint32_t position,
			    uint32_t size)
{
	const uint32_t offset = position & (at->size - 8);
	const uint32_t before_wrap = at->size - offset;

	if (size <= before_wrap) {
		memcpy(to, at->data + offset, size);
	} else {
		memcpy(to, at->data + offset, before_wrap);
		memcpy((uint8_t *)to + before_wrap, at->data, size - before_wrap);
	}
}

/* Its fields repeat each other, so that other bytes hardly pass for one. */
static bool starts_record(const struct perfring_layout_sample *sample, uint32_t unread)
{
	const uint64_t number = sample->id - PERFRING_LAYOUT_FIRST_ID;
	const uint32_t size = sample->header.size;

	return sample->header.type == PERFRING_RECORD_SAMPLE &&
	       sample->header.misc == PERFRING_MODE_USER && size >= sizeof(*sample) &&
	       size <= unread && size % 8 == 0 && sample->raw_size == size - RAW_START &&
	       number <= PERFRING_LAYOUT_COUNTER &&
	       sample->common_type == PERFRING_LAYOUT_CONFIG(number);
}

static int find_layout(const struct perfring_own_ring *ring,
		       const struct perfring_layout_sample *sample)
{
	for (uint32_t i = 0; i < ring->layout_count; i++) {
		const struct perfring_layout *layout = ring->layouts[i];

		if (PERFRING_LAYOUT_FIRST_ID + layout->number == sample->id)
			return sample->header.size == PERFRING_LAYOUT_RECORD_SIZE(layout->size)
				       ? (int)i
				       : -1;
	}
	return -1;
}

int perfring_own_seek(struct perfring_own_ring *ring, struct perfring_own_cursor *at,
		      struct perfring_layout_sample *start)
{
	while (at->position != at->end) {
		const uint32_t unread = at->end - at->position;
		int layout;

		if (unread >= sizeof(*start))
			copy_out(at, start, at->position, sizeof(*start));
		if (unread < sizeof(*start) || !starts_record(start, unread)) {
			perfring_own_count_damage(ring, !at->is_in_damage);
			at->is_in_damage = true;
			at->position += 8;
			continue;
		}
		at->is_in_damage = false;
		layout = find_layout(ring, start);
		if (layout >= 0)
			return layout;
		perfring_own_count_damage(ring, true);
		at->position += start->header.size;
	}
	return -1;
}

void perfring_own_copy_fields(struct perfring_own_cursor *at, struct perfring_layout_sample *start)
{
	copy_out(at, start + 1, at->position + (uint32_t)sizeof(*start),
		 start->header.size - (uint32_t)sizeof(*start));
	at->position += start->header.size;
}

static void read_next(struct perfring_own_ring *ring)
{
	struct perfring_stamp *stamp = &ring->next->stamp;
	const int layout = perfring_own_seek(ring, &ring->at, ring->next);

	if (layout < 0)
		return;
	perfring_own_copy_fields(&ring->at, ring->next);
	if (stamp->time > ring->horizon)
		ring->horizon = stamp->time < ring->look_time ? stamp->time : ring->look_time;
	stamp->time = ring->horizon;
	ring->next_layout = (uint32_t)layout;
	ring->has_next = true;
}

bool perfring_own_ring_peek(struct perfring_own_ring *ring)
{
	if (!ring->has_next)
		read_next(ring);
	if (ring->has_next)
		return true;
	if (ring->at.position == ring->reserved)
		ring->horizon = ring->look_time;
	return false;
}
