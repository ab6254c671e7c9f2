/* SPDX-License-Identifier: MIT */
/* Turns perf's -e syntax into events. */
#ifndef PERFRING_LINUX_EVENT_SYNTAX_H
#define PERFRING_LINUX_EVENT_SYNTAX_H

#include "linux/events/events.h"

/*
 * Fills in each event's name, unit, scale, CPUs and group size, and of its attr only what the text
 * asks for: type and config, exclude bits, precise_ip, pinned, exclusive, a period or frequency of
 * its own, and PERFRING_SAMPLE_READ. An event takes at most 768 bytes of the arena, and its CPUs.
 *
 * With several kinds of core, an event that names none of their PMUs gets a copy for each, with a
 * name such as "cpu_atom/cycles/u". So does all of its group.
 *
 * A tracepoint's pattern becomes one event for each match, and each has a place of its own.
 *
 * Returns 0; -EINVAL with the diagnosis, for a text that names no event; another errno with it,
 * for a PMU whose sysfs files are of no use; or -ENOMEM without one.
 */
int perfring_events_parse(struct perfring_event_list *list, const char *text, const char *pmu_root,
			  struct perfring_arena *arena, struct perfring_diagnosis *diagnosis);

/* The same, but makes no copy for a kind of core that is not among `cpus`. NULL stands for all. */
int perfring_events_parse_for(struct perfring_event_list *list, const char *text,
			      const char *pmu_root, const struct perfring_cpus *cpus,
			      struct perfring_arena *arena, struct perfring_diagnosis *diagnosis);

#endif
