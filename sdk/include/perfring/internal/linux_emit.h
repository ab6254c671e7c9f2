/* SPDX-License-Identifier: MIT */
/*
 * An emit into a thread ring. Its stamp is an anchor, which is a reading of the clock, and the
 * ticks of the CPU's counter since then, which the reader converts.
 *
 * An anchor serves for a tenth of a millisecond. No slewing of the clock adds up in so short a
 * time, and a counter that a suspend has reset, or has let run on, is out of its range.
 */
#ifndef PERFRING_INTERNAL_LINUX_EMIT_H
#define PERFRING_INTERNAL_LINUX_EMIT_H

#include <perfring/internal/target_counter.h>
#include <perfring/internal/this_thread.h>
#include <perfring/internal/thread_rings.h>
#include <perfring/layout.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

PERFRING_BEGIN_DECLS

static inline uint64_t perfring_linux_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* The C library keeps the thread's id, and makes the name of its clock from that. */
static inline uint32_t perfring_tid_of(pthread_t thread)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(thread, &clock);
	return ~(uint32_t)clock >> 3;
}

/* The ids change in a fork. */
static inline void perfring_linux_identify(struct perfring_stamp *stamp)
{
	stamp->tid = perfring_tid_of(pthread_self());
	if (perfring_this_thread.tid != stamp->tid) {
		perfring_this_thread.self = (uintptr_t)pthread_self();
		perfring_this_thread.pid = (uint32_t)getpid();
		/* Far from those of the threads that started just before it. */
		perfring_this_thread.ring =
			stamp->tid * 0x9e3779b9U / (UINT32_MAX / PERFRING_THREAD_RINGS_MAX + 1);
		perfring_this_thread.tid = stamp->tid;
	}
	stamp->pid = perfring_this_thread.pid;
}

/* The most that an anchor is ahead of a clock that stands still between two ticks, in ns. */
#define PERFRING_ANCHOR_LEAD_MAX (1U << 20)

static inline uint32_t perfring_tick_limit(const struct perfring_emitter *emitter)
{
	return PERFRING_TARGET_READS_COUNTERS
		       ? PERFRING_ATOMIC_LOAD(&emitter->control->reader.tick_limit,
					      __ATOMIC_RELAXED)
		       : 0;
}

static inline void perfring_set_anchor(struct perfring_thread_ring *ring, uint32_t tick_limit)
{
	const uint64_t last = perfring_this_thread.anchor_time;
	const uint64_t before = tick_limit ? perfring_target_read_clock() : 0;
	uint64_t time = perfring_linux_time();
	const uint64_t after = tick_limit ? perfring_target_read_clock() : 0;

	/* Only their times keep a thread's records in order from one ring to the next. */
	if (last - time < PERFRING_ANCHOR_LEAD_MAX)
		time = last + 1;
	ring->anchor_time = perfring_this_thread.anchor_time = time;
	/* If we were interrupted, the two readings are no pair, and the next emit tries again. */
	ring->anchor_ticks = after - before <= tick_limit / 256 ? after : after - INT64_MAX;
}

static inline void perfring_thread_sample_fill(struct perfring_layout_sample *sample,
					       uint32_t number, uint32_t record_size, uintptr_t ip,
					       struct perfring_stamp stamp)
{
	sample->header.type = PERFRING_RECORD_SAMPLE;
	sample->header.misc = PERFRING_MODE_USER;
	sample->header.size = (uint16_t)record_size;
	perfring_layout_fill(sample, number, record_size, ip, stamp);
}

/* log2 of a thread ring's size; 0 if the rings are closed, or the record is too large. */
static inline uint32_t perfring_open_shift(const struct perfring_emitter *emitter,
					   uint32_t record_size)
{
	/* As in perfring_emitter_reserve(). */
	if (record_size > PERFRING_ATOMIC_LOAD(&emitter->record_max, __ATOMIC_ACQUIRE) ||
	    !emitter->thread_rings)
		return 0;
	/* The recorder has cleared the rings' headers before it sets this. */
	return PERFRING_ATOMIC_LOAD(&emitter->control->reader.open_shift, __ATOMIC_ACQUIRE) % 32;
}

/* The whole of an emit: it finds a ring, sets its anchor, and writes around its end if need be. */
__attribute__((noinline, unused)) static bool
perfring_emit_with_anchor(const struct perfring_emitter *emitter, uint32_t number,
			  const void *fields, uint32_t size, uintptr_t ip)
{
	const uint32_t record_size = (uint32_t)PERFRING_LAYOUT_RECORD_SIZE(size);
	const uint32_t shift = perfring_open_shift(emitter, record_size), ring_size = 1U << shift;
	const uint64_t zero = 0;
	struct perfring_layout_sample sample;
	struct perfring_thread_ring *ring;
	struct perfring_stamp stamp;
	uint32_t count, head;
	int index = PERFRING_RINGS_HELD;
	uint8_t *data;

	perfring_linux_identify(&stamp);
	count = record_size <= ring_size ? perfring_thread_ring_count(emitter, shift) : 0;
	if (count) {
		index = (int)(perfring_this_thread.ring & (count - 1));
		if (!perfring_thread_ring_take(perfring_thread_ring_at(emitter, (uint32_t)index),
					       2 * stamp.tid, stamp.tid, ring_size - record_size))
			index = perfring_thread_ring_find(emitter, count, (uint32_t)index,
							  stamp.tid, ring_size - record_size);
	}
	if (index == PERFRING_RINGS_FULL) {
		perfring_add_fetch(&emitter->control->counts.dropped, 1);
		return false;
	}
	if (index == PERFRING_RINGS_HELD) {
		stamp.time = perfring_linux_time();
		return perfring_emit_to_shared_ring(emitter, number, fields, size, ip, stamp);
	}

	ring = perfring_thread_ring_at(emitter, (uint32_t)index);
	data = perfring_thread_ring_data(emitter, (uint32_t)index, shift);
	head = PERFRING_ATOMIC_LOAD(&ring->head, __ATOMIC_RELAXED) & ~7U;
	perfring_set_anchor(ring, perfring_tick_limit(emitter));
	stamp.time = ring->anchor_time;
	perfring_thread_sample_fill(&sample, number, record_size, ip, stamp);
	perfring_thread_ring_put(data, ring_size, head + record_size - 8, &zero, 8);
	perfring_thread_ring_put(data, ring_size, head, &sample, sizeof(sample));
	perfring_thread_ring_put(data, ring_size, head + (uint32_t)sizeof(sample), fields, size);
	perfring_thread_ring_commit(ring, head + record_size, stamp.tid);
	perfring_this_thread.ring = (uint32_t)index;
	return true;
}

/* A call to memcpy() would take a fifth of the emit. */
static inline void perfring_copy_fields(uint8_t *to, const uint8_t *fields, uint32_t size)
{
	if (size >= 32 && size <= 64) {
		__builtin_memcpy(to, fields, 32);
		__builtin_memcpy(to + size - 32, fields + size - 32, 32);
	} else {
		__builtin_memcpy(to, fields, size);
	}
}

/* The short cut, for a thread that finds its ring as it has just left it. */
static inline bool perfring_linux_emit(const struct perfring_emitter *emitter, uint32_t number,
				       const void *fields, uint32_t size, uintptr_t ip)
{
	const uint32_t tid = perfring_tid_of((pthread_t)perfring_this_thread.self);
	const uint32_t record_size = (uint32_t)PERFRING_LAYOUT_RECORD_SIZE(size);
	const uint32_t shift = perfring_open_shift(emitter, record_size), ring_size = 1U << shift;
	const uint32_t index = perfring_this_thread.ring;
	struct perfring_layout_sample *sample;
	struct perfring_thread_ring *ring;
	struct perfring_stamp stamp;
	uint32_t head, offset, tick_limit;
	uint64_t ticks;

	if (record_size > ring_size || index >= emitter->size >> shift ||
	    tid != perfring_this_thread.tid)
		goto with_anchor;
	tick_limit = perfring_tick_limit(emitter);
	ring = perfring_thread_ring_at(emitter, index);
	if (!tick_limit || !perfring_thread_ring_take(ring, 2 * tid, tid, ring_size - record_size))
		goto with_anchor;
	ticks = perfring_target_read_clock() - ring->anchor_ticks;
	head = PERFRING_ATOMIC_LOAD(&ring->head, __ATOMIC_RELAXED);
	offset = head & (ring_size - 8);
	if (__builtin_expect(ticks >= tick_limit || offset + record_size > ring_size, 0)) {
		perfring_thread_ring_leave(ring, tid);
		goto with_anchor;
	}

	sample = (struct perfring_layout_sample *)(void *)(perfring_thread_ring_data(emitter, index,
										     shift) +
							   offset);
	stamp.pid = perfring_this_thread.pid;
	stamp.tid = tid;
	stamp.time = ring->anchor_time;
	((perfring_word *)sample)[record_size / 8 - 1] = 0;
	perfring_thread_sample_fill(sample, number, record_size, ip, stamp);
	sample->padding = (uint32_t)ticks;
	perfring_copy_fields((uint8_t *)(sample + 1), (const uint8_t *)fields, size);
	perfring_thread_ring_commit(ring, head + record_size, tid);
	perfring_this_thread.ring = index; /* a signal handler may have moved it */
	return true;

with_anchor:
	return perfring_emit_with_anchor(emitter, number, fields, size, ip);
}

PERFRING_END_DECLS

#endif
