/* SPDX-License-Identifier: MIT */
#include "linux/events/core_pmus.h"

#include "base/event_names.h"
#include "base/procfs.h"
#include "linux/events/events.h"

/* Only a core PMU has this file. */
static bool read_cpus(const struct perfring_pmu *pmu, struct perfring_cpus *cpus)
{
	const int fd = perfring_open_path("%s/%s/cpus", pmu->root, pmu->name);
	char text[1024];

	return perfring_read_line(fd, text, sizeof(text)) > 0 && perfring_cpus_parse(cpus, text);
}

static void insert(struct perfring_core_pmus *cores, const struct perfring_pmu *pmu)
{
	uint32_t place = cores->count++;

	for (; place && cores->pmus[place - 1].type > pmu->type; place--)
		cores->pmus[place] = cores->pmus[place - 1];
	cores->pmus[place] = *pmu;
}

static void list(struct perfring_core_pmus *cores)
{
	uint64_t buffer[128];
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path("%s", cores->root), buffer, sizeof(buffer));
	struct perfring_cpus cpus;
	struct perfring_pmu pmu;
	const char *name;

	while (cores->count < PERFRING_CORE_PMUS_MAX && (name = perfring_scan_name(&scan)))
		if (perfring_pmu_find(&pmu, cores->root, perfring_span_of(name)) &&
		    read_cpus(&pmu, &cpus))
			insert(cores, &pmu);
	perfring_scan_close(&scan);
	if (cores->count == 1)
		cores->count = 0;
	cores->listed = true;
}

bool perfring_core_pmus_share(struct perfring_core_pmus *cores, struct perfring_span name)
{
	struct perfring_attr attr = { 0 };
	const bool known = perfring_event_name_parse(&attr, name);
	char terms[PERFRING_PMU_ALIAS_SIZE];

	if (known && !perfring_is_hardware(&attr))
		return false;
	if (!cores->listed)
		list(cores);
	for (uint32_t i = 0; !known && i < cores->count; i++)
		if (!perfring_pmu_alias(&cores->pmus[i], name, terms, sizeof(terms)))
			return false;
	return cores->count;
}

uint32_t perfring_core_pmus_named(const struct perfring_core_pmus *cores, struct perfring_span name)
{
	char terms[PERFRING_PMU_ALIAS_SIZE];

	for (uint32_t i = 0; i < cores->count; i++)
		if (perfring_span_is(name, cores->pmus[i].name) ||
		    perfring_pmu_alias(&cores->pmus[i], name, terms, sizeof(terms)))
			return 1U << i;
	return 0;
}

static bool serves(const struct perfring_pmu *pmu, const struct perfring_cpus *cpus)
{
	struct perfring_cpus own;

	if (read_cpus(pmu, &own))
		for (uint32_t cpu = 0; cpu < own.end; cpu++)
			if (perfring_cpus_has(&own, cpu) && perfring_cpus_has(cpus, cpu))
				return true;
	return false;
}

uint32_t perfring_core_pmus_serving(const struct perfring_core_pmus *cores,
				    const struct perfring_cpus *cpus)
{
	uint32_t serving = 0;

	for (uint32_t i = 0; i < cores->count; i++)
		if (!cpus || serves(&cores->pmus[i], cpus))
			serving |= 1U << i;
	return serving;
}

int perfring_core_pmu_bind(const struct perfring_pmu *core, struct perfring_event *event,
			   struct perfring_arena *arena)
{
	if (event->cpu_count)
		return 0;
	if (perfring_is_generic(&event->attr))
		event->attr.config |= (uint64_t)core->type << PERFRING_PMU_TYPE_SHIFT;
	else if (event->attr.type == PERFRING_TYPE_RAW)
		event->attr.type = core->type;
	return perfring_pmu_read_cpus(core, event, arena);
}
