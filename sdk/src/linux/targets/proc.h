/* SPDX-License-Identifier: MIT */
/* The kernel reports only what changes. This makes the records for what is there, from /proc. */
#ifndef PERFRING_LINUX_TARGETS_PROC_H
#define PERFRING_LINUX_TARGETS_PROC_H

#include "base/make_record.h"
#include "linux/targets/kernel_map.h"
#include "linux/targets/target.h"

/* What to tell of, in this order. */
enum perfring_proc_topic {
	PERFRING_PROC_KERNEL = 1 << 0,
	PERFRING_PROC_UNMAPS = 1 << 1, /* see perfring_make_unmap() */
	PERFRING_PROC_NAMES = 1 << 2,
	PERFRING_PROC_MAPS = 1 << 3,
};

struct perfring_proc {
	uint32_t notes; /* enum perfring_note: what could not be read */

	/* The rest is proc.c's. */
	const struct perfring_event *event;
	uint64_t time;
	unsigned int topics, due; /* of all threads; left of this one */
	unsigned int kernel_records_left;
	struct perfring_kernel_map kernel;
	int thread;
	bool has_maps; /* a thread of this process has shown them */
	struct perfring_scan lines;
	struct perfring_thread_walk walk;
	uint64_t line[(PATH_MAX + 128) / 8];
	uint64_t record[PERFRING_MAP_RECORD_MAX / 8];
};

/* The records will be of that event and time. The target's ids must last until the end. */
void perfring_proc_begin(struct perfring_proc *proc, const struct perfring_target *target,
			 unsigned int topics, const struct perfring_event *event, uint64_t time);

/* Gives a record that lasts until the next call. After the last it ends, and returns false. */
bool perfring_proc_next(struct perfring_proc *proc, struct perfring_record *record);

/* For one that is left before its end. */
void perfring_proc_end(struct perfring_proc *proc);

#endif
