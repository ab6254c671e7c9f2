/* SPDX-License-Identifier: MIT */
/* The kernel's side of a ring, in guarded memory, with a reader on it. */
#ifndef TESTS_SUPPORT_FAKE_RING_H
#define TESTS_SUPPORT_FAKE_RING_H

#include <perfring/ring.h>

struct fake_ring {
	/* Set these before fake_ring_open(). */
	uint32_t size;
	uint32_t page_size; /* 0 means 4096 */
	uint32_t scratch_size;
	uint64_t head;
	bool head_is_32_bit;

	struct perfring_ring_control *control;
	uint8_t *data;
	struct perfring_ring reader;
};

/* The data starts out as noise. */
void fake_ring_open(struct fake_ring *ring);

/* Moves the head on by `size` bytes. */
void fake_ring_publish(struct fake_ring *ring, uint32_t size);

/* Copies a record in and publishes it. Returns false if there is no room. */
bool fake_ring_write(struct fake_ring *ring, const void *record, uint32_t size);

/* The same for a record whose every byte follows from `number`. One thread at a time. */
bool fake_ring_put(struct fake_ring *ring, uint32_t number, uint32_t size);
bool fake_record_is_intact(const struct perfring_record *record, uint32_t number, uint32_t size);

#endif
