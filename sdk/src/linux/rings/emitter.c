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
	__atomic_store_n(perfring_low_half(&ring->emitter.control->ring.data_tail), ring->position,
			 __ATOMIC_RELEASE);
}

void perfring_own_ring_start(struct perfring_own_ring *ring, uint64_t now)
{
	ring->position = ring->end = ring->reserved = load_head(ring) / 8 * 8;
	ring->look_time = ring->horizon = now;
	perfring_own_ring_take(ring);
	perfring_own_ring_release(ring);
	ring->dropped = perfring_emitter_dropped(&ring->emitter);
}

static void count_damage(struct perfring_own_ring *ring, bool is_new)
{
	ring->lost += is_new;
	ring->met_damage = true;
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
	is_wild = head % 8 || head - ring->position >= ring->emitter.size ||
		  head - ring->position > ring->reserved - ring->position;
	if (is_wild)
		count_damage(ring, !ring->head_is_wild);
	else
		ring->end = head;
	ring->head_is_wild = is_wild;

	/* A count that runs backward, or faster than once a nanosecond, has been overwritten. */
	if (dropped - ring->dropped > INT32_MAX ||
	    dropped - ring->dropped > ring->look_time - last_look_time + COARSEST_CLOCK_NS)
		count_damage(ring, true);
	else
		ring->lost += dropped - ring->dropped;
	ring->dropped = dropped;
}

static void copy_out(const struct perfring_own_ring *ring, void *to, uint32_t position,
		     uint32_t size)
{
	const uint8_t *data = perfring_emitter_data(&ring->emitter);
	const uint32_t offset = position & (ring->emitter.size - 1);
	const uint32_t before_wrap = ring->emitter.size - offset;

	memcpy(to, data + offset, size < before_wrap ? size : before_wrap);
	if (size > before_wrap)
		memcpy((uint8_t *)to + before_wrap, data, size - before_wrap);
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

static bool find_layout(struct perfring_own_ring *ring, const struct perfring_layout_sample *sample)
{
	for (uint32_t i = 0; i < ring->layout_count; i++) {
		const struct perfring_layout *layout = ring->layouts[i];

		if (PERFRING_LAYOUT_FIRST_ID + layout->number == sample->id) {
			ring->next_layout = i;
			return sample->header.size == PERFRING_LAYOUT_RECORD_SIZE(layout->size);
		}
	}
	return false;
}

/* Moves past a record, and copies it if it is sound; or past a word of damage. */
static void read_on(struct perfring_own_ring *ring)
{
	const uint32_t position = ring->position, unread = ring->end - position;
	struct perfring_layout_sample start;

	if (unread >= sizeof(start))
		copy_out(ring, &start, position, sizeof(start));
	if (unread < sizeof(start) || !starts_record(&start, unread)) {
		count_damage(ring, !ring->is_in_damage);
		ring->is_in_damage = true;
		ring->position += 8;
		return;
	}
	ring->is_in_damage = false;
	ring->position += start.header.size;
	if (!find_layout(ring, &start)) {
		count_damage(ring, true);
		return;
	}
	if (start.stamp.time > ring->horizon)
		ring->horizon =
			start.stamp.time < ring->look_time ? start.stamp.time : ring->look_time;
	start.stamp.time = ring->horizon;
	*ring->next = start;
	ring->has_next = true;
	copy_out(ring, ring->next + 1, position + (uint32_t)sizeof(start),
		 start.header.size - (uint32_t)sizeof(start));
}

bool perfring_own_ring_peek(struct perfring_own_ring *ring)
{
	while (!ring->has_next && ring->position != ring->end)
		read_on(ring);
	if (ring->has_next)
		return true;
	if (ring->position == ring->reserved)
		ring->horizon = ring->look_time;
	return false;
}
