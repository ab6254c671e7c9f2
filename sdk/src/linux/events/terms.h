/* SPDX-License-Identifier: MIT */
/* The terms between an event's slashes, as in cpu/event=0x3c,edge,period=1000/. */
#ifndef PERFRING_LINUX_EVENT_TERMS_H
#define PERFRING_LINUX_EVENT_TERMS_H

#include <perfring/diagnosis.h>

#include "linux/events/pmu.h"

struct perfring_event_draft {
	struct perfring_event *event;
	struct perfring_span text;	/* the event as it was written, for messages */
	struct perfring_span name;	/* the same, until a term names it */
	struct perfring_span alias;	/* the PMU's named event that it starts from, or empty */
	const struct perfring_pmu *pmu; /* NULL for an event that needs no sysfs */
	struct perfring_arena *arena;
	struct perfring_diagnosis *diagnosis;
};

/*
 * Applies the terms to the event, and with a PMU also its type, unit, scale and CPUs.
 * Returns as perfring_events_parse() does.
 */
int perfring_event_apply_terms(struct perfring_event_draft *draft, struct perfring_span terms);

#endif
