/* SPDX-License-Identifier: MIT */
/*
 * perfring_recorder_dump() can count on no other thread, lock or stack, and may have interrupted
 * the loop itself. So a child process writes the dump, from its copy of the recorder. Whatever
 * becomes of the child, the recorder is as it was.
 */
#ifndef PERFRING_RECORDER_DUMP_H
#define PERFRING_RECORDER_DUMP_H

#include "recorder/state.h"
#include "recorder/store/flight.h"

struct perfring_dump_job {
	struct perfring_recorder *recorder;
	uint32_t late_ms;	       /* since the call, which the window must not lose */
	bool skips_stages;	       /* one of them has crashed an earlier child */
	perfring_ring_position *tails; /* room for one of each ring */
};

/* The child's main(), for a job. Returns 0 or a positive errno; EFAULT if it has crashed. */
int perfring_dump_in_child(void *argument);

#endif
