/* SPDX-License-Identifier: MIT */
/*
 * The flight recorder. Samples stay in the kernel's backward rings, unless they must pass through
 * us. All that does pass through waits in the history, and goes to the ledger only as it leaves
 * that. So the ledger is the state at the history's start, and the history has each fork, exec and
 * exit since: a dump names a process as it was at each sample, however it has changed or ended.
 */
#ifndef PERFRING_LINUX_FLIGHT_H
#define PERFRING_LINUX_FLIGHT_H

#include <perfring/backward_ring.h>

#include "linux/history.h"
#include "linux/series.h"

struct perfring_flight_cpu {
	struct perfring_backward_walk walk;
	uint64_t next_time; /* of its oldest record; UINT64_MAX if it has none */
};

struct perfring_flight {
	struct perfring_series_state series;
	struct perfring_history history;
	uint64_t forgotten_time; /* of the newest record that has left the history */
	uint64_t newest_time;	 /* of those that have entered it */
	uint64_t gap_time;	 /* unless 0, maps and names may have been dropped from then on */
	struct perfring_flight_cpu *cpus;

	/* The first trigger takes is_frozen, notes the time, and says so. The flags are atomic. */
	uint32_t is_frozen, has_frozen_time;
	uint64_t frozen_time;

	bool is_dumping, fills_storage;
	uint64_t last_dump_time; /* of the newest record that a dump has had */
	uint32_t round_size;	 /* bytes since the dump's last FINISHED_ROUND */
};

/* flight.c: moves the history's oldest record to the ledger. */
void perfring_flight_forget(struct perfring_flight *flight, const struct perfring_record *oldest);

/* flight_dump.c: whether a dump would have a sample or a switch. */
bool perfring_dump_has_news(const struct perfring_flight *flight);
/* The backward rings are paused, and the others drained. */
void perfring_dump_prepare(struct perfring_flight *flight);
/* Writes the dump's records to the file that has begun, or stops short with -EAGAIN. */
int perfring_dump_write(struct perfring_flight *flight, bool wait);
/* Passes over the samples that no dump will have, to learn which events have fired. */
void perfring_dump_discard(struct perfring_flight *flight);

#endif
