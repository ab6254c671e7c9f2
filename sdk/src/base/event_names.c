/* SPDX-License-Identifier: MIT */
#include "base/event_names.h"

#include <inttypes.h>
#include <stdio.h>

/* Each table is indexed by the kernel's number, and has a '|' between the names for it. */

static const char *const hardware_events[] = {
	[PERFRING_HW_CPU_CYCLES] = "cpu-cycles|cycles",
	[PERFRING_HW_INSTRUCTIONS] = "instructions",
	[PERFRING_HW_CACHE_REFERENCES] = "cache-references",
	[PERFRING_HW_CACHE_MISSES] = "cache-misses",
	[PERFRING_HW_BRANCH_INSTRUCTIONS] = "branch-instructions|branches",
	[PERFRING_HW_BRANCH_MISSES] = "branch-misses",
	[PERFRING_HW_BUS_CYCLES] = "bus-cycles",
	[PERFRING_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend|idle-cycles-frontend",
	[PERFRING_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend|idle-cycles-backend",
	[PERFRING_HW_REF_CPU_CYCLES] = "ref-cycles",
	NULL,
};

static const char *const software_events[] = {
	[PERFRING_SW_CPU_CLOCK] = "cpu-clock",
	[PERFRING_SW_TASK_CLOCK] = "task-clock",
	[PERFRING_SW_PAGE_FAULTS] = "page-faults|faults",
	[PERFRING_SW_CONTEXT_SWITCHES] = "context-switches|cs",
	[PERFRING_SW_CPU_MIGRATIONS] = "cpu-migrations|migrations",
	[PERFRING_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERFRING_SW_PAGE_FAULTS_MAJ] = "major-faults",
	[PERFRING_SW_ALIGNMENT_FAULTS] = "alignment-faults",
	[PERFRING_SW_EMULATION_FAULTS] = "emulation-faults",
	[PERFRING_SW_DUMMY] = "dummy",
	[PERFRING_SW_BPF_OUTPUT] = "bpf-output",
	[PERFRING_SW_CGROUP_SWITCHES] = "cgroup-switches",
	NULL,
};

enum {
	L1_DATA,
	L1_CODE,
	LAST_LEVEL,
	DATA_TLB,
	CODE_TLB,
	PREDICTOR,
	NODE
};
enum {
	LOAD,
	STORE,
	PREFETCH
};
enum {
	ACCESS,
	MISS
};

static const char *const caches[] = {
	[L1_DATA] = "L1-dcache|l1-d|l1d|L1-data",
	[L1_CODE] = "L1-icache|l1-i|l1i|L1-instruction",
	[LAST_LEVEL] = "LLC|L2",
	[DATA_TLB] = "dTLB|d-tlb|Data-TLB",
	[CODE_TLB] = "iTLB|i-tlb|Instruction-TLB",
	[PREDICTOR] = "branch|bpu|btb|bpc",
	[NODE] = "node",
	NULL,
};

static const char *const cache_operations[] = {
	[LOAD] = "load|loads|read",
	[STORE] = "store|stores|write",
	[PREFETCH] = "prefetch|prefetches|speculative-read|speculative-load",
	NULL,
};

static const char *const cache_results[] = {
	[ACCESS] = "refs|Reference|ops|access",
	[MISS] = "misses|miss",
	NULL,
};

/* attr.bp_type */
enum {
	BREAK_READ = 1,
	BREAK_WRITE = 2,
	BREAK_EXECUTE = 4
};

/* Takes a name of the table, which must end at a dash or the end. Returns its index, or -1. */
static int take_name(struct perfring_span *text, const char *const *table)
{
	for (int index = 0; table[index]; index++) {
		struct perfring_span names = perfring_span_of(table[index]);

		do {
			const struct perfring_span name = perfring_span_until(&names, "|");
			const size_t length = perfring_span_length(name);

			if (length <= perfring_span_length(*text) &&
			    !memcmp(text->at, name.at, length) &&
			    (text->at + length == text->end || text->at[length] == '-')) {
				text->at += length;
				return index;
			}
		} while (perfring_span_skip(&names, "|"));
	}
	return -1;
}

static int find_name(struct perfring_span name, const char *const *table)
{
	const int index = take_name(&name, table);

	return name.at == name.end ? index : -1;
}

/* A cache, then perhaps an operation and a result in either order. Returns the config, or -1. */
static int find_cache_event(struct perfring_span name)
{
	const int cache = take_name(&name, caches);
	int operation = -1, result = -1;

	if (cache < 0)
		return -1;
	while (perfring_span_skip(&name, "-")) {
		if (operation < 0 && (operation = take_name(&name, cache_operations)) >= 0)
			continue;
		if (result >= 0 || (result = take_name(&name, cache_results)) < 0)
			return -1;
	}
	if (operation < 0)
		operation = LOAD;
	if ((cache == L1_CODE && operation == STORE) ||
	    ((cache == CODE_TLB || cache == PREDICTOR) && operation != LOAD))
		return -1;
	return cache | operation << 8 | (result == MISS) << 16;
}

bool perfring_event_name_parse(struct perfring_attr *attr, struct perfring_span name)
{
	uint64_t raw;
	int config;

	if (perfring_span_length(name) > 1 && *name.at == 'r' &&
	    perfring_span_number((struct perfring_span){ name.at + 1, name.end }, 16, &raw)) {
		attr->type = PERFRING_TYPE_RAW;
		attr->config = raw;
		return true;
	}
	if ((config = find_name(name, hardware_events)) >= 0)
		attr->type = PERFRING_TYPE_HARDWARE;
	else if ((config = find_name(name, software_events)) >= 0)
		attr->type = PERFRING_TYPE_SOFTWARE;
	else if ((config = find_cache_event(name)) >= 0)
		attr->type = PERFRING_TYPE_HW_CACHE;
	else
		return false;
	attr->config = (uint64_t)config;
	return true;
}

/* The first of the names for a number; empty if the table has none. */
static struct perfring_span name_in(const char *const *table, uint64_t number)
{
	for (; *table && number; number--)
		table++;
	struct perfring_span names = perfring_span_of(*table ? *table : "");

	return perfring_span_until(&names, "|");
}

static int print_base_name(const struct perfring_attr *attr, char *name, size_t size)
{
	static const char *const accesses[] = { "loads", "stores", "prefetches", NULL };
	const uint8_t operation = (uint8_t)(attr->config >> 8),
		      result = (uint8_t)(attr->config >> 16);
	const struct perfring_span cache = name_in(caches, (uint8_t)attr->config);
	struct perfring_span known = perfring_span_of("");

	/* The upper half of a generic event's config may choose a PMU. */
	if (attr->type == PERFRING_TYPE_HARDWARE)
		known = (uint32_t)attr->config ? name_in(hardware_events, (uint32_t)attr->config)
					       : perfring_span_of("cycles");
	if (attr->type == PERFRING_TYPE_SOFTWARE)
		known = name_in(software_events, attr->config);
	if (perfring_span_length(known))
		return snprintf(name, size, "%.*s", PERFRING_SPAN_ARGS(known));

	known = name_in(result ? cache_operations : accesses, operation);
	if (attr->type == PERFRING_TYPE_HW_CACHE && perfring_span_length(cache) &&
	    perfring_span_length(known))
		return snprintf(name, size, "%.*s-%.*s%s", PERFRING_SPAN_ARGS(cache),
				PERFRING_SPAN_ARGS(known), result ? "-misses" : "");
	if (attr->type == PERFRING_TYPE_RAW)
		return snprintf(name, size, "raw 0x%" PRIx64, attr->config);
	if (attr->type == PERFRING_TYPE_TRACEPOINT)
		return snprintf(name, size, "tracepoint %" PRIu64, attr->config);
	return snprintf(name, size, "type %u config 0x%" PRIx64, attr->type, attr->config);
}

void perfring_event_name_of(const struct perfring_attr *attr, char name[PERFRING_EVENT_NAME_SIZE])
{
	const size_t length = (size_t)print_base_name(attr, name, PERFRING_EVENT_NAME_SIZE);
	const bool excludes = attr->exclude_user || attr->exclude_kernel;

	if (excludes || attr->precise_ip)
		(void)snprintf(name + length, PERFRING_EVENT_NAME_SIZE - length, ":%s%s%.*s",
			       excludes && !attr->exclude_kernel ? "k" : "",
			       excludes && !attr->exclude_user ? "u" : "", (int)attr->precise_ip,
			       "ppp");
}

struct perfring_span perfring_event_name_in_sysfs(struct perfring_span name)
{
	const int index = find_name(name, hardware_events);

	return index < 0 ? name : name_in(hardware_events, (uint64_t)index);
}

const char *perfring_breakpoint_parse(struct perfring_attr *attr, struct perfring_span text)
{
	uint64_t address, length = 0;
	uint32_t access = 0;

	if (!perfring_span_number(perfring_span_until(&text, "/:"), 10, &address))
		return "its address is no number";
	if (perfring_span_skip(&text, "/") &&
	    (!perfring_span_number(perfring_span_until(&text, ":"), 10, &length) || !length))
		return "its length is no number of bytes";
	for (perfring_span_skip(&text, ":"); text.at < text.end; text.at++)
		access |= *text.at == 'r'   ? BREAK_READ
			  : *text.at == 'w' ? BREAK_WRITE
					    : BREAK_EXECUTE;
	if (access > BREAK_EXECUTE)
		return "x cannot go with r or w";
	if (!length)
		length = access == BREAK_EXECUTE ? sizeof(long) : sizeof(uint32_t);

	attr->type = PERFRING_TYPE_BREAKPOINT;
	attr->bp_type = access ? access : BREAK_READ | BREAK_WRITE;
	attr->config1 = address;
	attr->config2 = length;
	attr->sample_period = 1;
	return NULL;
}
