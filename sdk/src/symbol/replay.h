/* SPDX-License-Identifier: MIT */
/* Turns a machine back into records: those that give another reader its living threads and maps. */
#ifndef PERFRING_SYMBOL_REPLAY_H
#define PERFRING_SYMBOL_REPLAY_H

#include <limits.h>
#include <perfring/machine.h>

/* It starts as zeros. The machine must not change until it is done. */
struct perfring_replay {
	uint32_t phase, bucket;
	struct perfring_task *task;
	struct perfring_process *process;
	uint32_t donor;	    /* the pid of the process from which that has anonymous code, or 0 */
	uint32_t name_size; /* of a map of the kernel that is still to be repeated, or 0 */
	uint64_t address;
	uint64_t words[(sizeof(struct perfring_record_mmap2) + PATH_MAX + 64) / 8];
};

/* False at the end. The record has a trailer of zeros for `event`, and lasts until the next. */
bool perfring_replay_next(struct perfring_replay *replay, struct perfring_machine *machine,
			  const struct perfring_event *event, struct perfring_record *record);

/* Ends the threads that no longer run here, whose EXIT must have been lost. */
void perfring_machine_forget_ended(struct perfring_machine *machine);

#endif
