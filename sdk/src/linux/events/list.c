/* SPDX-License-Identifier: MIT */
/* The events that this machine has. Each name goes through the parser before it is offered. */
#include <perfring/counters.h>
#include <stdio.h>

#include "base/diagnose.h"
#include "base/event_names.h"
#include "base/procfs.h"
#include "linux/events/pmu.h"
#include "linux/events/syntax.h"

/* A cache event's config has a byte for each. */
#define CACHES 7U
#define CACHE_OPERATIONS 3U
#define CACHE_RESULTS 2U

struct listing {
	void (*visit)(const struct perfring_listed_event *event, void *context);
	void *context, *memory;
	size_t memory_size;
	struct perfring_diagnosis *diagnosis;
};

static int try_generic(const struct listing *listing, const char *kind, uint32_t type,
		       uint64_t config)
{
	struct perfring_attr attr = { .type = type, .config = config };
	char name[PERFRING_EVENT_NAME_SIZE];
	const struct perfring_counters_options options = { .events = name,
							   .allow_unsupported = true };
	struct perfring_counters counters;
	int error;

	perfring_event_name_of(&attr, name);
	if (!perfring_event_name_parse(&attr, perfring_span_of(name)))
		return 0;
	error = perfring_counters_open_with(&counters, &options, listing->memory,
					    listing->memory_size);
	if (error) {
		*listing->diagnosis = counters.diagnosis;
		return error;
	}
	perfring_counters_close(&counters);
	for (uint32_t i = 0; i < counters.count; i++) {
		const struct perfring_counter *counter = &counters.counter[i];
		const struct perfring_listed_event event = { name, kind, counter->unit,
							     counter->scale };

		if (counter->supported) {
			listing->visit(&event, listing->context);
			break;
		}
	}
	return 0;
}

static int list_generic(const struct listing *listing)
{
	int error = 0;

	/* The two that are left out carry records, and count nothing. */
	for (uint32_t i = 0; !error && i <= PERFRING_SW_CGROUP_SWITCHES; i++)
		if (i != PERFRING_SW_DUMMY && i != PERFRING_SW_BPF_OUTPUT)
			error = try_generic(listing, "software", PERFRING_TYPE_SOFTWARE, i);
	for (uint32_t i = 0; !error && i <= PERFRING_HW_REF_CPU_CYCLES; i++)
		error = try_generic(listing, "hardware", PERFRING_TYPE_HARDWARE, i);
	for (uint32_t cache = 0; cache < CACHES; cache++)
		for (uint32_t i = 0; !error && i < CACHE_OPERATIONS * CACHE_RESULTS; i++)
			error = try_generic(listing, "cache", PERFRING_TYPE_HW_CACHE,
					    cache | i / CACHE_RESULTS << 8 |
						    i % CACHE_RESULTS << 16);
	return error;
}

/* One that lacks a term's value, or whose files make no sense, is not offered. */
static int try_named(const struct listing *listing, const struct perfring_pmu *pmu,
		     const char *alias)
{
	struct perfring_arena arena = perfring_arena_over(listing->memory, listing->memory_size);
	char name[2 * NAME_MAX + 3], terms[PERFRING_PMU_ALIAS_SIZE];
	struct perfring_listed_event event = { .name = name, .kind = "pmu" };
	struct perfring_diagnosis ignored = { 0 };
	struct perfring_event_list list;
	int error;

	if (!perfring_pmu_alias(pmu, perfring_span_of(alias), terms, sizeof(terms)))
		return 0;
	(void)snprintf(name, sizeof(name), "%s/%s/", pmu->name, alias);
	error = perfring_events_parse(&list, name, pmu->root, &arena, &ignored);
	if (error == -ENOMEM)
		return perfring_fail(listing->diagnosis, error, "too little memory to list %s",
				     name);
	if (error)
		return 0;
	event.unit = list.events->unit;
	event.scale = list.events->scale > 0 ? list.events->scale : 1;
	listing->visit(&event, listing->context);
	return 0;
}

static int list_pmu(const struct listing *listing, const struct perfring_pmu *pmu)
{
	uint64_t buffer[128];
	struct perfring_scan scan = perfring_scan_open(
		perfring_open_path("%s/%s/events", pmu->root, pmu->name), buffer, sizeof(buffer));
	const char *alias;
	int error = 0;

	while (!error && (alias = perfring_scan_name(&scan)))
		error = try_named(listing, pmu, alias);
	perfring_scan_close(&scan);
	return error;
}

int perfring_events_list(void (*visit)(const struct perfring_listed_event *event, void *context),
			 void *context, struct perfring_diagnosis *diagnosis, void *memory,
			 size_t memory_size)
{
	const struct listing listing = { visit, context, memory, memory_size, diagnosis };
	struct perfring_scan scan;
	struct perfring_pmu pmu;
	uint64_t buffer[128];
	const char *name;
	int error;

	*diagnosis = (struct perfring_diagnosis){ 0 };
	error = list_generic(&listing);
	scan = perfring_scan_open(perfring_open_path(PERFRING_PMU_ROOT), buffer, sizeof(buffer));
	while (!error && (name = perfring_scan_name(&scan)))
		if (perfring_pmu_find(&pmu, PERFRING_PMU_ROOT, perfring_span_of(name)))
			error = list_pmu(&listing, &pmu);
	perfring_scan_close(&scan);
	return error;
}
