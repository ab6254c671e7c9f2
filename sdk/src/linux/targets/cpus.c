/* SPDX-License-Identifier: MIT */
#include "linux/targets/cpus.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/procfs.h"

void perfring_cpus_add(struct perfring_cpus *cpus, uint32_t cpu)
{
	cpus->count += !perfring_cpus_has(cpus, cpu);
	cpus->bits[cpu / 8] |= (uint8_t)(1U << (cpu % 8));
	if (cpu >= cpus->end)
		cpus->end = cpu + 1;
}

/* Returns the text behind the number, or NULL. */
static const char *parse_cpu(const char *text, unsigned long *cpu)
{
	char *rest;

	*cpu = strtoul(text, &rest, 10);
	return *text >= '0' && *text <= '9' && *cpu < PERFRING_CPUS_MAX ? rest : NULL;
}

bool perfring_cpus_parse(struct perfring_cpus *cpus, const char *text)
{
	memset(cpus, 0, sizeof(*cpus));
	do {
		unsigned long first, last;

		text = parse_cpu(text, &first);
		last = first;
		if (text && *text == '-')
			text = parse_cpu(text + 1, &last);
		if (!text || last < first)
			return false;
		while (first <= last)
			perfring_cpus_add(cpus, (uint32_t)first++);
	} while (*text++ == ',');
	return !text[-1];
}

static bool read_list(struct perfring_cpus *cpus, const char *name)
{
	const int fd = perfring_open_path("/sys/devices/system/cpu/%s", name);
	char text[1024];

	return perfring_read_line(fd, text, sizeof(text)) > 0 && perfring_cpus_parse(cpus, text);
}

void perfring_cpus_online(struct perfring_cpus *cpus)
{
	cpu_set_t allowed;

	if (read_list(cpus, "online"))
		return;
	memset(cpus, 0, sizeof(*cpus));
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				perfring_cpus_add(cpus, cpu);
}

void perfring_cpus_present(struct perfring_cpus *cpus)
{
	if (!read_list(cpus, "present"))
		perfring_cpus_online(cpus);
}
