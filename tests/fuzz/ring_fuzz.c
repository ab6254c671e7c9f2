/* SPDX-License-Identifier: MIT */
/* A ring whose producer writes anything, and moves the head anywhere. */
#include <assert.h>
#include <perfring/backward_ring.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"

static const struct perfring_event event = {
	.attr = { .sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME |
				 PERFRING_SAMPLE_CALLCHAIN,
		  .sample_id_all = 1 },
};

static void expect_the_rings_bytes(const struct perfring_ring *ring,
				   const struct perfring_record *record)
{
	const uint32_t offset = (ring->position - record->size) % ring->size;
	const uint32_t first =
		record->size < ring->size - offset ? record->size : ring->size - offset;

	assert(!memcmp(record->data, ring->data + offset, first));
	assert(!memcmp((const uint8_t *)record->data + first, ring->data, record->size - first));
}

static void read_batch(struct perfring_ring *ring)
{
	uint32_t left = perfring_ring_acquire(ring);
	struct perfring_record record;

	while (perfring_ring_next(ring, &record) > 0) {
		assert(record.size >= 8 && record.size <= left);
		left -= record.size;
		expect_the_rings_bytes(ring, &record);
		touch_record(&record, 0);
	}
	perfring_ring_release(ring);
	assert(*ring->tail == *ring->head);
}

/* The same bytes, as if they had been written backward down to `head`. */
static void walk_backward(struct perfring_ring ring, struct perfring_ring_control *control,
			  uint64_t head, uint32_t written)
{
	struct perfring_backward_walk walk;
	struct perfring_record record;
	uint32_t left = written < ring.size ? written : ring.size;

	control->data_head = head;
	ring.position = (uint32_t)head + written;
	perfring_backward_acquire(&walk, &ring, written % 64);
	while (perfring_backward_peek(&walk, &ring, &record) > 0) {
		assert(record.size >= 8 && record.size <= left);
		left -= record.size;
		touch_record(&record, 0);
		perfring_backward_advance(&walk);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perfring_ring_control *control;
	struct perfring_ring ring;
	struct ring_input input;
	size_t ring_size;
	void *scratch;

	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	ring_size = 8U << input.size_order % 14;
	control = calloc(1, sizeof(*control) + ring_size);
	scratch = input.scratch_size ? malloc(input.scratch_size) : NULL;
	assert(control);
	control->data_offset = sizeof(*control) + (uint64_t)input.offset_error;
	control->data_size = ring_size + (uint64_t)input.size_error;
	control->data_head = control->data_tail = input.tail;
	for (size_t i = 0; i < size - sizeof(input); i++)
		((uint8_t *)(control + 1))[(input.tail + i) & (ring_size - 1)] =
			data[sizeof(input) + i];

	if (!perfring_ring_init(&ring, control, sizeof(*control) + ring_size, &event, scratch,
				input.scratch_size)) {
		walk_backward(ring, control, input.tail, (uint32_t)input.batches[0]);
		for (size_t i = 0; i < PERFRING_ARRAY_SIZE(input.batches); i++) {
			control->data_head += input.batches[i];
			read_batch(&ring);
		}
	}
	free(scratch);
	free(control);
	return 0;
}
