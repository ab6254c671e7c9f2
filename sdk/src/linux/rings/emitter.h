/* SPDX-License-Identifier: MIT */
/*
 * Reads the program's own records from an emitter's shared ring, which it does not trust: each is
 * copied, and only then checked.
 *
 * They come out in time order. A writer reads the clock and then reserves, so a later time that was
 * read before its reservation is a moment of its emit too, and may take the place of its own.
 */
#ifndef PERFRING_LINUX_RINGS_EMITTER_H
#define PERFRING_LINUX_RINGS_EMITTER_H

#include <perfring/spans.h>

/* A place in the shared ring or in a thread ring. */
struct perfring_own_cursor {
	const uint8_t *data;
	uint32_t size;
	uint32_t position, end; /* of the batch */
	bool is_in_damage;	/* each stretch of that counts once */
};

struct perfring_own_ring {
	struct perfring_emitter emitter;
	const struct perfring_layout *const *layouts;
	uint32_t layout_count;
	/* Room for the largest layout's record. It lasts until the next peek. */
	struct perfring_layout_sample *next;
	uint32_t next_layout;
	bool has_next;

	struct perfring_own_cursor at;
	uint32_t reserved; /* at the last look; what follows was reserved after look_time */
	uint32_t dropped;  /* the writers' count at that look */
	uint64_t look_time;
	uint64_t horizon; /* no record that is still to come is older */

	uint64_t lost; /* the caller's to clear */
	bool met_damage;
	bool head_is_wild; /* each stretch of that counts once */
};

static inline void perfring_own_count_damage(struct perfring_own_ring *ring, bool is_new)
{
	ring->lost += is_new;
	ring->met_damage = true;
}

/*
 * Moves a cursor to its next sound record, and counts what it passes as the ring's loss. Returns
 * the index of the record's layout, with its start copied; or -1 at the batch's end.
 */
int perfring_own_seek(struct perfring_own_ring *ring, struct perfring_own_cursor *at,
		      struct perfring_layout_sample *start);

/* Copies the rest of that record to behind its start, and moves past it. */
void perfring_own_copy_fields(struct perfring_own_cursor *at, struct perfring_layout_sample *start);

/* Passes over what was emitted or dropped until `now`, in ns. The first four fields are set. */
void perfring_own_ring_start(struct perfring_own_ring *ring, uint64_t now);

/* Extends the batch to all that the writers show. */
void perfring_own_ring_look(struct perfring_own_ring *ring, uint64_t (*clock)(void));

/* Returns whether the batch has another record, which is then `next` until it is taken. */
bool perfring_own_ring_peek(struct perfring_own_ring *ring);

static inline void perfring_own_ring_take(struct perfring_own_ring *ring)
{
	ring->has_next = false;
}

/* Leaves that record in the ring, so that `next` may hold another. It must not be released yet. */
static inline void perfring_own_ring_put_back(struct perfring_own_ring *ring)
{
	ring->at.position -= ring->next->header.size;
	ring->has_next = false;
}

/* Whether the writers have used at most a quarter of the ring by now. */
static inline bool perfring_own_ring_can_wait(const struct perfring_own_ring *ring)
{
	const uint32_t *reserved = &ring->emitter.control->counts.reserved;

	return __atomic_load_n(reserved, __ATOMIC_RELAXED) - ring->at.position <=
	       ring->emitter.size / 4;
}

/* Gives the room of all that was peeked at back to the writers. */
void perfring_own_ring_release(const struct perfring_own_ring *ring);

#endif
