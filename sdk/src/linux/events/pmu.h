/* SPDX-License-Identifier: MIT */
/* What sysfs says about a PMU. Names must hold no slash. */
#ifndef PERFRING_LINUX_PMU_H
#define PERFRING_LINUX_PMU_H

#include <limits.h>
#include <perfring/event.h>

#include "base/arena.h"
#include "base/span.h"

/* Room for the terms of a named event. */
#define PERFRING_PMU_ALIAS_SIZE 512

struct perfring_pmu {
	const char *root;
	char name[NAME_MAX + 1];
	uint32_t type;
};

/* Where a term's value goes: its lowest bit into the lowest of `bits`, and so on. */
struct perfring_pmu_field {
	unsigned int word; /* 0 for attr.config, to 4 for attr.config4 */
	uint64_t bits;
};

bool perfring_pmu_find(struct perfring_pmu *pmu, const char *root, struct perfring_span name);

/* Finds the PMUs that have an event of this name, but at most two. Returns their number. */
int perfring_pmu_find_by_alias(struct perfring_pmu found[2], const char *root,
			       struct perfring_span alias);

/* Reads the terms that an event's name stands for. Returns false if the PMU has no such event. */
bool perfring_pmu_alias(const struct perfring_pmu *pmu, struct perfring_span alias, char *terms,
			size_t size);

/* For "config" to "config4", which every PMU has. Returns false for any other term. */
bool perfring_pmu_whole_word(struct perfring_span term, struct perfring_pmu_field *field);

/* Returns 0, -ENOENT if the PMU has no such term, or -EBADMSG if its format makes no sense. */
int perfring_pmu_field(const struct perfring_pmu *pmu, struct perfring_span term,
		       struct perfring_pmu_field *field);

/* Replaces the field's bits. Returns false if the value is too wide for them. */
bool perfring_pmu_field_set(struct perfring_attr *attr, struct perfring_pmu_field field,
			    uint64_t value);

/* Writes the PMU's terms with commas between. Returns false if it has none, or they do not fit. */
bool perfring_pmu_list_terms(const struct perfring_pmu *pmu, char *text, size_t size);

/* A number in the caps of the CPU's own PMU; 0 if it has none of that name. */
uint32_t perfring_pmu_cpu_cap(const char *root, const char *name);

/* These return 0, -ENOMEM, or -EBADMSG for a file that makes no sense. */
int perfring_pmu_read_unit(const struct perfring_pmu *pmu, struct perfring_span alias,
			   struct perfring_event *event, struct perfring_arena *arena);
int perfring_pmu_read_cpus(const struct perfring_pmu *pmu, struct perfring_event *event,
			   struct perfring_arena *arena);

#endif
