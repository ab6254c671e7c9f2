/* SPDX-License-Identifier: MIT */
/*
 * The timers' signal handler, which writes a sample of the kernel's layout into an emitter's ring.
 * It takes none of the program's locks, and so may interrupt anything.
 */
#ifndef PERFRING_LINUX_TIMER_HANDLER_H
#define PERFRING_LINUX_TIMER_HANDLER_H

#include <perfring/diagnosis.h>
#include <perfring/emitter.h>
#include <perfring/internal/timer_gate.h>

#include "linux/timer/own_maps.h"

/* It starts as zeros. The caller fills in the first group of fields. */
struct perfring_timer_handler {
	struct perfring_emitter ring;
	const struct perfring_event *event;
	const struct perfring_own_maps *maps;
	const uint32_t *is_disabled; /* atomic */
	uint64_t period;	     /* ns */
	uint32_t stack_size;	     /* of a copy, or 0 */
	uint32_t pid;
	int signal;
	int wake_fd; /* an eventfd */

	int memory_fd; /* or -1; the caller's to close */
	uint32_t sample_size;
	uint32_t wants_look;	   /* atomic: the maps may have changed, or the ring fills up */
	uint32_t disabled_periods; /* atomic: that have passed since sampling was stopped */
};

/*
 * Takes the signal and opens the gate, whose address the timers are to send with it. Returns 0, or
 * a negative errno with the diagnosis.
 */
int perfring_timer_handler_open(struct perfring_timer_handler *handler,
				struct perfring_timer_gate *gate,
				struct perfring_diagnosis *diagnosis);

/* Once the timers are deleted. Waits for handlers that run; later ones only read the gate. */
void perfring_timer_handler_close(const struct perfring_timer_handler *handler,
				  struct perfring_timer_gate *gate);

#endif
