/* SPDX-License-Identifier: MIT */
#include "support/fake_ring.h"

#include <string.h>

#include "support/guarded.h"
#include "support/test.h"

#define BODIES 4093U

static uint8_t noise[PERFRING_RECORD_MAX + BODIES];

static uint32_t *half_of(uint64_t *count, bool high)
{
	return (uint32_t *)count + (high != PERFRING_BIG_ENDIAN);
}

void fake_ring_open(struct fake_ring *ring)
{
	const uint32_t page = ring->page_size ? ring->page_size : 4096;
	void *scratch = ring->scratch_size ? guarded_memory(ring->scratch_size) : NULL;

	test_random_fill(noise, sizeof(noise));
	ring->control = guarded_memory(page + ring->size);
	ring->data = (uint8_t *)ring->control + page;
	test_random_fill(ring->data, ring->size);
	ring->control->data_offset = page;
	ring->control->data_size = ring->size;
	fake_ring_publish(ring, 0);
	ring->control->data_tail = ring->control->data_head;
	ck_assert_int_eq(perfring_ring_init(&ring->reader, ring->control, page + ring->size, NULL,
					    scratch, ring->scratch_size),
			 0);
}

/* In two halves, as a 32-bit reader may see a 64-bit kernel's store. */
void fake_ring_publish(struct fake_ring *ring, uint32_t size)
{
	ring->head += size;
	*half_of(&ring->control->data_head, true) =
		ring->head_is_32_bit ? 0 : (uint32_t)(ring->head >> 32);
	__atomic_store_n(half_of(&ring->control->data_head, false), (uint32_t)ring->head,
			 __ATOMIC_RELEASE);
}

bool fake_ring_write(struct fake_ring *ring, const void *record, uint32_t size)
{
	const uint32_t tail =
		__atomic_load_n(half_of(&ring->control->data_tail, false), __ATOMIC_ACQUIRE);
	const uint32_t offset = (uint32_t)(ring->head % ring->size);
	const uint32_t first = size < ring->size - offset ? size : ring->size - offset;

	/* The kernel's CIRC_SPACE(), which keeps one byte free. */
	if (size > (tail - offset - 1) % ring->size)
		return false;
	memcpy(ring->data + offset, record, first);
	memcpy(ring->data, (const uint8_t *)record + first, size - first);
	fake_ring_publish(ring, size);
	return true;
}

bool fake_ring_put(struct fake_ring *ring, uint32_t number, uint32_t size)
{
	static struct {
		struct perfring_header header;
		uint8_t body[PERFRING_RECORD_MAX];
	} record;

	record.header = (struct perfring_header){ number, (uint16_t)~number, (uint16_t)size };
	memcpy(record.body, noise + number % BODIES, size - 8);
	return fake_ring_write(ring, &record, size);
}

bool fake_record_is_intact(const struct perfring_record *record, uint32_t number, uint32_t size)
{
	return record->type == number && record->misc == (uint16_t)~number &&
	       record->size == size && (uintptr_t)record->data % 8 == 0 &&
	       record->header->type == number && record->header->size == size &&
	       memcmp(record->header + 1, noise + number % BODIES, size - 8) == 0;
}
