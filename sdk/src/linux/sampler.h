/* SPDX-License-Identifier: MIT */
/*
 * The open events: a descriptor for each event, thread and CPU, and a ring of samples for each CPU.
 *
 * Maps, names, forks and exits have a second ring on each CPU, so that no flood of samples can
 * crowd them out. The first event's shadows write there: dummy events that pass for it in the file.
 */
#ifndef PERFRING_LINUX_SAMPLER_H
#define PERFRING_LINUX_SAMPLER_H

#include <perfring/config.h>
#include <perfring/ring.h>
#include <sys/resource.h>

#include "linux/event_syntax.h"

/* As a thread: whatever runs on the CPU. */
#define PERFRING_ANY_THREAD (-1)

struct perfring_cpu_ring {
	struct perfring_ring ring;
	void *mapping;	       /* NULL until an event is open on this CPU */
	uint64_t next_time;    /* for the merge by time: of its oldest record */
	uint64_t fired;	       /* a bit for each event that has put a sample here */
	uint64_t time_enabled; /* of the shadow, at the last look for lost CPUs */
	uint32_t round_end;    /* for that merge: where its records of this round end */
	uint32_t disabled_ms;  /* the first ring's: see perfring_sampler_time() */
	int fd;
	uint16_t cpu;
	bool is_sideband : 1;
	bool is_used : 1;	/* maps and names are followed on CPUs that are not sampled too */
	bool offline : 1;	/* at the start; for a target of CPUs, while its events are dead */
	bool has_stand_ins : 1; /* its records go through perfring_restore_ids() */
};

struct perfring_descriptor {
	int fd;	       /* -1 until its CPU comes online */
	uint32_t ring; /* the index of its CPU's */
};

/* What a read of a descriptor gives. What its read_format lacks is 0. */
struct perfring_totals {
	uint64_t count, time_enabled, time_running, lost;
};

struct perfring_sampler {
	struct perfring_event_list list;
	struct perfring_cpu_ring *rings; /* each CPU's of samples, and then each one's sideband */
	uint32_t cpu_count, ring_count;
	size_t ring_size, sideband_size;
	uint32_t dump_size; /* of each sample's stack. Unless they are stored, the events do not say
			       so. */
	bool overwrites;    /* the rings of samples are written backward, and wake nobody */
	int cgroup_fd;	    /* or -1 */
	void *scratch;	    /* PERFRING_RECORD_MAX bytes */
	int epoll_fd;
	bool keeps_spare_fds;
	bool lacks_cloexec; /* the kernel refuses PERF_FLAG_FD_CLOEXEC */
	bool skipped_cpu;   /* an offline one refused an event */

	int *threads; /* ascending */
	uint32_t thread_count, thread_capacity;
	/* Each event has a row, of thread_capacity times its rings, of which id_count are in use.
	 */
	struct perfring_descriptor *descriptors;
	uint64_t *ids;
	uint32_t polled;	 /* descriptors whose task still lives */
	uint64_t lost_by_closed; /* the drops of descriptors that were replaced */

	/* What the last failure was about: an event that did not open, or else a ring. */
	struct perfring_event *refused;
	bool member_refused; /* that event was to join a group */
	bool ring_refused;
};

/* A smaller ring would drop every sample that has a stack dump, or all but one a step. */
static inline size_t perfring_ring_size_min(const struct perfring_sampler *sampler)
{
	return PERFRING_CONFIG_STACK_DUMPS ? 4UL * sampler->dump_size : 0;
}

static inline void perfring_ask_for_dumps(struct perfring_attr *attr, uint32_t size)
{
	attr->sample_type |= PERFRING_SAMPLE_REGS_USER | PERFRING_SAMPLE_STACK_USER;
	attr->sample_regs_user |= PERFRING_TARGET_DUMP_REGISTERS;
	attr->sample_stack_user = size;
	attr->exclude_callchain_user = true;
}

static inline bool perfring_is_backward(const struct perfring_sampler *sampler,
					const struct perfring_cpu_ring *ring)
{
	return PERFRING_CONFIG_FLIGHT && sampler->overwrites && !ring->is_sideband;
}

/* They go with event->ids. */
static inline struct perfring_descriptor *
perfring_descriptors_of(const struct perfring_sampler *sampler, const struct perfring_event *event)
{
	return sampler->descriptors + (event->ids - sampler->ids);
}

/* Takes the rest of the arena for the threads. Returns false if it has no room for one. */
bool perfring_sampler_take_memory(struct perfring_sampler *sampler, struct perfring_arena *arena);

/*
 * Opens every event on a thread, unless they are open. Returns 0; -ESRCH if the thread has ended;
 * -ENOBUFS if there is no room for it; or the errno of a refusal.
 */
int perfring_sampler_add_thread(struct perfring_sampler *sampler, int thread);

/*
 * Opens one event, and connects it to the ring. `*fd` is the caller's to close
 * unless it is negative, also after a failure. Returns 0 or a negative errno.
 */
int perfring_sampler_open(struct perfring_sampler *sampler, struct perfring_event *event,
			  int thread, struct perfring_cpu_ring *ring, int leader_fd, int *fd);

/* Adds a descriptor of the ring to the poll set. Returns 0 or a negative errno. */
int perfring_sampler_poll(struct perfring_sampler *sampler, const struct perfring_cpu_ring *ring,
			  int fd);

/* Uses the scratch. Returns false, with zeros, if there is nothing to read. */
bool perfring_sampler_read(const struct perfring_sampler *sampler,
			   const struct perfring_event *event, int fd,
			   struct perfring_totals *reading);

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

/* For events that have a clockid: its ns now, or when they were disabled. */
uint64_t perfring_sampler_time(const struct perfring_sampler *sampler);

/* All the records that the kernel has dropped, told of or not; 0 before Linux 6.0. */
uint64_t perfring_sampler_lost(const struct perfring_sampler *sampler);

/* Leaves it with no threads. A forked child has the descriptors, but not the mappings. */
void perfring_sampler_close(struct perfring_sampler *sampler, bool unmap);

/* Whether `count` more descriptors would leave the program enough of its own. */
bool perfring_can_spare_fds(uint32_t count);

/* If this fails, the open that passes the limit says so. */
static inline void perfring_raise_fd_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

#endif
