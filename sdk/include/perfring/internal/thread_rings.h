/* SPDX-License-Identifier: MIT */
/*
 * The writers' side of an emitter's thread rings: a ring for each Linux thread that emits, while a
 * recorder reads. tests/model/thread_rings.pml checks this protocol.
 *
 * A thread holds a ring for the length of one emit, by writing its id there. It comes back to the
 * same ring until that is full or taken, and then looks for another. So one thread can fill them
 * all, an idle one ties up none, and a signal handler takes a second. A thread that is stopped or
 * killed in an emit keeps nothing from the reader, which frees its ring once it has died.
 */
#ifndef PERFRING_INTERNAL_THREAD_RINGS_H
#define PERFRING_INTERNAL_THREAD_RINGS_H

#include <perfring/emitter.h>

PERFRING_BEGIN_DECLS

/* Positions count bytes. Only the holder writes the head and the anchor. */
struct perfring_thread_ring {
	uint32_t owner; /* the last writer's tid times two, plus PERFRING_RING_HELD */
	uint32_t head, tail, unused;
	/* The clock, and the CPU's counter just after it. Records count their ticks from there. */
	uint64_t anchor_time, anchor_ticks;
	uint8_t apart_from_the_next[96];
} PERFRING_WIRE;
PERFRING_ASSERT_SIZE(perfring_thread_ring, PERFRING_THREAD_RING_HEADER);

#define PERFRING_RING_HELD 1U

/* Their headers come first, and then their data. */
static inline struct perfring_thread_ring *
perfring_thread_ring_at(const struct perfring_emitter *emitter, uint32_t index)
{
	return (struct perfring_thread_ring *)(void *)((uint8_t *)emitter->control +
						       emitter->thread_rings) +
	       index;
}

static inline uint8_t *perfring_thread_ring_data(const struct perfring_emitter *emitter,
						 uint32_t index, uint32_t shift)
{
	return (uint8_t *)perfring_thread_ring_at(emitter, PERFRING_THREAD_RINGS_MAX) +
	       ((size_t)index << shift);
}

/* How many there are if each has 2^shift bytes; 0 if that cannot be. */
static inline uint32_t perfring_thread_ring_count(const struct perfring_emitter *emitter,
						  uint32_t shift)
{
	const uint32_t count = shift >= 4 && shift < 32 ? emitter->size >> shift : 0;

	return emitter->thread_rings && count <= PERFRING_THREAD_RINGS_MAX ? count : 0;
}

static inline uint32_t perfring_thread_ring_used(const struct perfring_thread_ring *ring)
{
	/* Orders our writes after the reader's use of what was there. */
	return PERFRING_ATOMIC_LOAD(&ring->head, __ATOMIC_RELAXED) -
	       PERFRING_ATOMIC_LOAD(&ring->tail, __ATOMIC_ACQUIRE);
}

/* Passes the head and the anchor on to the next holder. */
static inline void perfring_thread_ring_leave(struct perfring_thread_ring *ring, uint32_t tid)
{
	PERFRING_ATOMIC_STORE(&ring->owner, 2 * tid, __ATOMIC_RELEASE);
}

/* Shows the reader a record. */
static inline void perfring_thread_ring_commit(struct perfring_thread_ring *ring, uint32_t end,
					       uint32_t tid)
{
	PERFRING_ATOMIC_STORE(&ring->head, end, __ATOMIC_RELEASE);
	perfring_thread_ring_leave(ring, tid);
}

/* Takes the ring if it still has that owner, which does not hold it, and is not too full. */
static inline bool perfring_thread_ring_take(struct perfring_thread_ring *ring, uint32_t owner,
					     uint32_t tid, uint32_t used_max)
{
	if (!perfring_compare_swap(&ring->owner, owner, 2 * tid + PERFRING_RING_HELD))
		return false;
	if (perfring_thread_ring_used(ring) <= used_max)
		return true;
	perfring_thread_ring_leave(ring, tid);
	return false;
}

/*
 * Takes a ring from `first` on: an empty one if it can, or else any that has room. Returns its
 * index; PERFRING_RINGS_FULL; or PERFRING_RINGS_HELD if what is short is rings, not room.
 */
#define PERFRING_RINGS_FULL (-1)
#define PERFRING_RINGS_HELD (-2)

static inline int perfring_thread_ring_find(const struct perfring_emitter *emitter, uint32_t count,
					    uint32_t first, uint32_t tid, uint32_t used_max)
{
	uint32_t held = 0;

	for (uint32_t i = 0; i < 2 * count; i++) {
		const uint32_t index = (first + i) & (count - 1);
		struct perfring_thread_ring *ring = perfring_thread_ring_at(emitter, index);
		const uint32_t owner = PERFRING_ATOMIC_LOAD(&ring->owner, __ATOMIC_RELAXED);

		if (perfring_thread_ring_used(ring) > (i < count ? 0 : used_max))
			continue;
		if (!(owner & PERFRING_RING_HELD) &&
		    perfring_thread_ring_take(ring, owner, tid, used_max))
			return (int)index;
		held += i >= count;
	}
	return 2 * held >= count ? PERFRING_RINGS_HELD : PERFRING_RINGS_FULL;
}

/* Copies to a position of a ring of `ring_size` bytes, around its end if need be. */
static inline void perfring_thread_ring_put(uint8_t *data, uint32_t ring_size, uint32_t position,
					    const void *bytes, uint32_t size)
{
	const uint32_t offset = position & (ring_size - 1);
	const uint32_t before_wrap = size < ring_size - offset ? size : ring_size - offset;

	__builtin_memcpy(data + offset, bytes, before_wrap);
	__builtin_memcpy(data, (const uint8_t *)bytes + before_wrap, size - before_wrap);
}

PERFRING_END_DECLS

#endif
