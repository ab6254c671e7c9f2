/* SPDX-License-Identifier: MIT */
/* A simulated PMU. Each byte of its trace follows from its offset, and none is 0. */
#ifndef TESTS_SUPPORT_FAKE_AUX_H
#define TESTS_SUPPORT_FAKE_AUX_H

#include <perfring/aux_ring.h>

struct fake_aux {
	struct perfring_ring_control *control;
	uint8_t *area;
	uint32_t size;
	uint64_t written;
	uint64_t head_mask; /* 32 bits for such a kernel; size - 1 for a head that hides laps */
};

static inline uint8_t fake_aux_byte(uint64_t offset)
{
	return (uint8_t)((uint32_t)offset % 251 + 1);
}

/* Whatever the tail says. */
static inline void fake_aux_write(struct fake_aux *fake, uint32_t count)
{
	for (; count; count--, fake->written++)
		fake->area[fake->written % fake->size] = fake_aux_byte(fake->written);
	fake->control->aux_head = fake->written & fake->head_mask;
}

/* At the kernel's own width. */
static inline uint64_t fake_aux_unreleased(const struct fake_aux *fake)
{
	return (fake->written - fake->control->aux_tail) & fake->head_mask;
}

#endif
