/* SPDX-License-Identifier: MIT */
/* The events that were asked for, and the kinds of event. */
#ifndef PERFRING_LINUX_EVENTS_H
#define PERFRING_LINUX_EVENTS_H

#include <perfring/config.h>
#include <perfring/diagnosis.h>
#include <perfring/event.h>

#include "base/arena.h"
#include "linux/targets/cpus.h"

#define PERFRING_EVENTS_MAX 64U
#define PERFRING_PMU_ROOT "/sys/bus/event_source/devices"

/* The upper half of a generic event's config may hold the type of the PMU that is to count it. */
#define PERFRING_PMU_TYPE_SHIFT 32

static inline bool perfring_is_generic(const struct perfring_attr *attr)
{
	return attr->type == PERFRING_TYPE_HARDWARE || attr->type == PERFRING_TYPE_HW_CACHE;
}

/* Where a generic event cannot name its PMU, as on Arm before Linux 6.6, its CPU selects one. */
static inline bool perfring_drop_pmu_type(struct perfring_attr *attr)
{
	if (!PERFRING_CONFIG_EVENTS || !perfring_is_generic(attr) ||
	    !(attr->config >> PERFRING_PMU_TYPE_SHIFT))
		return false;
	attr->config = (uint32_t)attr->config;
	return true;
}

static inline bool perfring_is_tracepoint(const struct perfring_attr *attr)
{
	return PERFRING_CONFIG_TRACEPOINTS && attr->type == PERFRING_TYPE_TRACEPOINT;
}

static inline bool perfring_is_hardware(const struct perfring_attr *attr)
{
	return attr->type != PERFRING_TYPE_SOFTWARE && attr->type != PERFRING_TYPE_BREAKPOINT &&
	       !perfring_is_tracepoint(attr);
}

/* An event that lists no CPUs may run on any. */
static inline bool perfring_event_has_cpu(const struct perfring_event *event, uint32_t cpu)
{
	if (!PERFRING_CONFIG_EVENTS)
		return true;
	for (uint32_t i = 0; i < event->cpu_count; i++)
		if (event->cpus[i] == cpu)
			return true;
	return !event->cpu_count;
}

struct perfring_event_list {
	struct perfring_event *events;
	uint32_t count;
	uint64_t most_precise; /* a bit for each event whose precise_ip may be lowered (:P) */
	/* Each event's place in the text. Its copies on other kinds of core have the same. */
	uint8_t written_as[PERFRING_EVENTS_MAX];
	struct perfring_tracepoint **tracepoints; /* see perfring_tracepoint_of() */
};

/* A build that cannot name events has just one, and so needs no loop over them. */
static inline uint32_t perfring_count_of(const struct perfring_event_list *list)
{
	return PERFRING_CONFIG_EVENTS ? list->count : 1;
}

#endif
