/* SPDX-License-Identifier: MIT */
/* What the recorder's own calls keep, at the start of the caller's memory. No stage keeps it. */
#ifndef PERFRING_RECORDER_STATE_H
#define PERFRING_RECORDER_STATE_H

#include "linux/rings/sampler.h"
#include "linux/targets/command.h"
#include "recorder/loop.h"

struct perfring_recorder_state {
	int owner; /* the process that started it */
	int timer_fd;
	uint32_t tick_ms;
	uint32_t elapsed_ms; /* that the loop has not been told of */
	uint32_t ticks_left; /* until the duration is over; 0 if there is none */
	bool busy;	     /* in a call, whose handlers must not make another */
	struct perfring_command command;
	struct perfring_loop loop;
	struct perfring_sampler sampler;
	/* A stage's mapping that a forked child does not get, but the one for a dump needs. */
	void *unforked;
	size_t unforked_size;
};
PERFRING_STATIC_ASSERT(sizeof(struct perfring_recorder_state) <= PERFRING_LOOP_SIZE);

/* recorder.c: whether it records, or has stopped and is not finished. From any thread. */
bool perfring_recorder_is_live(struct perfring_recorder *recorder);

/* start.c: puts the parts together and starts sampling. After a failure too, close it. */
int perfring_state_open(struct perfring_recorder *recorder,
			const struct perfring_recorder_options *options,
			const struct perfring_parts *parts, struct perfring_arena arena);

/* Ends the command, and closes all that is open. A forked child only closes its descriptors. */
void perfring_state_close(struct perfring_recorder_state *state, bool is_forked);

#endif
