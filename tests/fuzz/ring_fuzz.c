/* SPDX-License-Identifier: MIT */
/* A ring whose producer writes anything, and moves the head anywhere. */
#include <assert.h>
#include <perfring/aux_ring.h>
#include <perfring/backward_ring.h>
#include <perfring/bpf_ring.h>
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

static uint64_t head_step(const struct ring_input *input, size_t batch)
{
	return input->batches[batch] + ((uint64_t)input->leaps[batch] << input->leap_order % 64);
}

/* The same bytes, as a BPF ring. */
static void read_as_bpf(const struct ring_input *input, const uint8_t *bytes, uint32_t size)
{
	perfring_wide_position consumer = input->tail, producer = input->tail;
	uint8_t *data = malloc(2UL * size);
	const struct perfring_bpf_memory memory = { &consumer, &producer, data, size, false };
	struct perfring_bpf_ring ring;
	struct perfring_bytes record;

	assert(data);
	memcpy(data, bytes, size);
	memcpy(data + size, bytes, size);
	if (perfring_bpf_ring_init(&ring, &memory))
		abort();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(input->batches); i++) {
		const uint64_t busy = ring.busy, damaged = ring.damaged;
		uint32_t left;
		int result;

		producer += head_step(input, i);
		left = perfring_bpf_ring_acquire(&ring);
		while ((result = perfring_bpf_ring_next(&ring, &record)) > 0) {
			assert(left <= size && record.size + 8ULL <= left);
			left -= record.size + 8;
			touch_bytes(record.data, record.size);
		}
		perfring_bpf_ring_release(&ring);
		assert(ring.damaged == damaged + (result < 0));
		assert(consumer == producer || ring.busy > busy);
	}
	free(data);
}

/* And as an AUX area. */
static void read_as_aux(const struct ring_input *input, struct perfring_ring_control *control,
			uint32_t size, enum perfring_aux_mode mode)
{
	struct perfring_aux_piece piece;
	struct perfring_aux_ring ring;

	control->aux_head = control->aux_tail = input->tail;
	if (perfring_aux_ring_init(&ring, control, control + 1, size, mode))
		abort();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(input->batches); i++) {
		uint64_t unread;

		control->aux_head += head_step(input, i);
		unread = perfring_aux_ring_acquire(&ring);
		if (perfring_aux_ring_next(&ring, &piece) > 0) {
			assert(unread <= size &&
			       piece.parts[0].size + piece.parts[1].size == unread);
			touch_bytes(piece.parts[0].data, piece.parts[0].size);
			touch_bytes(piece.parts[1].data, piece.parts[1].size);
		}
		perfring_aux_ring_release(&ring);
		assert(mode == PERFRING_AUX_SNAPSHOT ? !ring.damaged
						     : control->aux_tail == control->aux_head);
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
	read_as_bpf(&input, (const uint8_t *)(control + 1), (uint32_t)ring_size);
	read_as_aux(&input, control, (uint32_t)ring_size, PERFRING_AUX_STREAM);
	read_as_aux(&input, control, (uint32_t)ring_size, PERFRING_AUX_SNAPSHOT);
	free(scratch);
	free(control);
	return 0;
}
