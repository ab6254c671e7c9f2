/* SPDX-License-Identifier: MIT */
/* The open events: a descriptor for each event, thread and CPU, and a ring for each CPU. */
#ifndef PERFRING_LINUX_SAMPLER_H
#define PERFRING_LINUX_SAMPLER_H

#include <perfring/config.h>
#include <perfring/ring.h>

#include "linux/event_syntax.h"

/* As a thread: whatever runs on the CPU. */
#define PERFRING_ANY_THREAD (-1)

struct perfring_cpu_ring {
	struct perfring_ring ring;
	void *mapping; /* NULL until an event is open on this CPU */
	/* For the merge by time: its oldest record, and where its records of this round end. */
	uint64_t next_time;
	uint32_t round_end;
	int fd;
	uint16_t cpu;
	bool sampled; /* otherwise only its maps and names are followed */
};

struct perfring_sampler {
	struct perfring_event_list list;
	const struct perfring_event *tracker; /* the event that reports maps and names */
	struct perfring_cpu_ring *rings;
	uint32_t ring_count;
	size_t ring_size;
	void *scratch; /* PERFRING_RECORD_MAX bytes */
	int epoll_fd;
	bool keeps_spare_fds;

	int *threads; /* ascending */
	uint32_t thread_count, thread_capacity;
	/* Each event has a row of thread_capacity * ring_count, of which id_count are in use. */
	int *fds;
	uint64_t *ids;
	uint32_t polled; /* descriptors whose task still lives */

	/* What the last failure was about: an event that did not open, or else a ring. */
	struct perfring_event *refused;
	bool member_refused; /* that event was to join a group */
	bool ring_refused;
};

/* A smaller ring would drop every sample that has a stack dump, or all but one a step. */
static inline size_t perfring_ring_size_min(const struct perfring_sampler *sampler)
{
	return PERFRING_CONFIG_STACK_DUMPS ? 4UL * sampler->list.events->attr.sample_stack_user : 0;
}

/* Takes the rest of the arena for the threads. Returns false if it has no room for one. */
bool perfring_sampler_take_memory(struct perfring_sampler *sampler, struct perfring_arena *arena);

/*
 * Opens every event on a thread, unless they are open. Returns 0; -ESRCH if the thread has ended;
 * -ENOBUFS if there is no room for it; or the errno of a refusal.
 */
int perfring_sampler_add_thread(struct perfring_sampler *sampler, int thread);

/* Stops polling a descriptor whose task has ended. Its ring may still be fed by others. */
void perfring_sampler_hang_up(struct perfring_sampler *sampler, int fd);

/* For a record of the ring, where events have PERFRING_SAMPLE_IDENTIFIER. */
static inline uint64_t perfring_identifier_of(const struct perfring_record *record)
{
	const perfring_word *words = record->data;

	return words[record->type == PERFRING_RECORD_SAMPLE ? 1 : record->size / 8 - 1];
}

/* The event that wrote a record of the ring. */
const struct perfring_event *perfring_sampler_event_of(const struct perfring_sampler *sampler,
						       const struct perfring_record *record);

void perfring_sampler_disable(const struct perfring_sampler *sampler);

/* All the records that the kernel has dropped, told of or not; 0 before Linux 6.0. */
uint64_t perfring_sampler_lost(const struct perfring_sampler *sampler);

/* Leaves it with no threads. A forked child has the descriptors, but not the mappings. */
void perfring_sampler_close(struct perfring_sampler *sampler, bool unmap);

/* Whether `count` more descriptors would leave the program enough of its own. */
bool perfring_can_spare_fds(uint32_t count);

#endif
