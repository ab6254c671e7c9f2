/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_INTERNAL_TIMER_GATE_H
#define PERFRING_INTERNAL_TIMER_GATE_H

#include <perfring/compiler.h>

/*
 * What a timer's signal points to. A thread may be preempted on its way into the handler for any
 * length of time, so this lies in the recorder itself, which outlasts its memory.
 */
struct perfring_timer_gate {
	struct perfring_timer_handler *handler;
	uint32_t state; /* atomic */
};

#endif
