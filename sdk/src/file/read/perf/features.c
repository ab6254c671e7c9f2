/* SPDX-License-Identifier: MIT */
/* perf's feature sections. Each is checked and kept; some are also applied. */
#include <stdlib.h>
#include <string.h>

#include "file/read/fields.h"
#include "file/read/perf/perf.h"
#include "file/read/perf/simpleperf.h"
#include "file/read/perf/swap.h"

/* The layout is for perfring_take_layout(). A feature with none is opaque, or has code below. */
static const struct {
	const char *name, *layout;
} known[] = {
	[PERFRING_FEATURE_TRACING_DATA] = { "TRACING_DATA", NULL },
	[PERFRING_FEATURE_BUILD_ID] = { "BUILD_ID", NULL },
	[PERFRING_FEATURE_HOSTNAME] = { "HOSTNAME", "S" },
	[PERFRING_FEATURE_OSRELEASE] = { "OSRELEASE", "S" },
	[PERFRING_FEATURE_VERSION] = { "VERSION", "S" },
	[PERFRING_FEATURE_ARCH] = { "ARCH", "S" },
	[PERFRING_FEATURE_NRCPUS] = { "NRCPUS", "44" },
	[PERFRING_FEATURE_CPUDESC] = { "CPUDESC", "S" },
	[PERFRING_FEATURE_CPUID] = { "CPUID", "S" },
	[PERFRING_FEATURE_TOTAL_MEM] = { "TOTAL_MEM", "8" },
	[PERFRING_FEATURE_CMDLINE] = { "CMDLINE", "4(S)" },
	[PERFRING_FEATURE_EVENT_DESC] = { "EVENT_DESC", NULL },
	[PERFRING_FEATURE_CPU_TOPOLOGY] = { "CPU_TOPOLOGY", "4(S)4(S)?C(44)?4(S)C(4)" },
	[PERFRING_FEATURE_NUMA_TOPOLOGY] = { "NUMA_TOPOLOGY", "4(488S)" },
	[PERFRING_FEATURE_BRANCH_STACK] = { "BRANCH_STACK", "" },
	[PERFRING_FEATURE_PMU_MAPPINGS] = { "PMU_MAPPINGS", "4(4S)" },
	[PERFRING_FEATURE_GROUP_DESC] = { "GROUP_DESC", "4(S44)" },
	[PERFRING_FEATURE_AUXTRACE] = { "AUXTRACE", "*" },
	[PERFRING_FEATURE_STAT] = { "STAT", "" },
	[PERFRING_FEATURE_CACHE] = { "CACHE", "44(4444SSS)" },
	[PERFRING_FEATURE_SAMPLE_TIME] = { "SAMPLE_TIME", "88" },
	[PERFRING_FEATURE_MEM_TOPOLOGY] = { "MEM_TOPOLOGY", "888(888W(8))" },
	[PERFRING_FEATURE_CLOCKID] = { "CLOCKID", "8" },
	[PERFRING_FEATURE_DIR_FORMAT] = { "DIR_FORMAT", "8" },
	[PERFRING_FEATURE_BPF_PROG_INFO] = { "BPF_PROG_INFO", NULL },
	[PERFRING_FEATURE_BPF_BTF] = { "BPF_BTF", "4(44B)" },
	[PERFRING_FEATURE_COMPRESSED] = { "COMPRESSED", "44444" },
	[PERFRING_FEATURE_CPU_PMU_CAPS] = { "CPU_PMU_CAPS", "4(SS)" },
	[PERFRING_FEATURE_CLOCK_DATA] = { "CLOCK_DATA", "4488" },
	[PERFRING_FEATURE_HYBRID_TOPOLOGY] = { "HYBRID_TOPOLOGY", "4(SS)" },
	[PERFRING_FEATURE_PMU_CAPS] = { "PMU_CAPS", "4(4(SS)S)" },
	[PERFRING_FEATURE_CPU_DOMAIN_INFO] = { "CPU_DOMAIN_INFO", NULL },
	[PERFRING_FEATURE_E_MACHINE] = { "E_MACHINE", "44" },
	[PERFRING_FEATURE_CLN_SIZE] = { "CLN_SIZE", "4" },
};

#define HIPERF_FIRST_FEATURE 192U
#define HIPERF_STACK_TABLE 197U

const char *perfring_simpleperf_feature_name(uint32_t feature)
{
	static const char *const names[] = {
		"SIMPLEPERF_FILE",	   "SIMPLEPERF_META_INFO",
		"SIMPLEPERF_DEBUG_UNWIND", "SIMPLEPERF_DEBUG_UNWIND_FILE",
		"SIMPLEPERF_FILE2",	   "SIMPLEPERF_ETM_BRANCH_LIST",
		"SIMPLEPERF_INIT_MAP",
	};
	const uint32_t index = feature - PERFRING_SIMPLEPERF_FIRST_FEATURE;

	return index < PERFRING_ARRAY_SIZE(names) ? names[index] : NULL;
}

const char *perfring_feature_name(uint32_t feature)
{
	static const char *const hiperf[] = {
		"HIPERF_SYMBOLS", "HIPERF_COMMAND",	"HIPERF_TIME",	   "HIPERF_OFF_CPU",
		"HIPERF_DEVHOST", "HIPERF_STACK_TABLE", "HIPERF_COUNTERS",
	};

	if (feature - HIPERF_FIRST_FEATURE < PERFRING_ARRAY_SIZE(hiperf))
		return hiperf[feature - HIPERF_FIRST_FEATURE];
	return feature < PERFRING_ARRAY_SIZE(known) ? known[feature].name
						    : perfring_simpleperf_feature_name(feature);
}

void perfring_leave_out_feature(struct perfring_reading *reading, uint32_t feature,
				const char *cause)
{
	const char *name = perfring_feature_name(feature);

	perfring_warn(reading, "feature %u (%s) was left out: %s", feature, name ? name : "unknown",
		      cause);
}

int perfring_feature_room(struct perfring_reading *reading, uint32_t feature, uint64_t size,
			  uint8_t **room)
{
	/* Half, so that a large one does not take the memory that the records need. */
	if (size > PERFRING_RECORD_MAX && (size > reading->arena.left / 2 || size > UINT32_MAX)) {
		perfring_leave_out_feature(reading, feature,
					   "it is too large for the reader's memory");
		*room = NULL;
		return 0;
	}
	*room = perfring_arena_take(&reading->arena, 1, (size_t)size);
	return *room ? 0 : perfring_out_of_memory(reading);
}

/* The list is nearly always in the events' order, but where it has an id, that decides. */
static struct perfring_event *described_event(struct perfring_reading *reading, uint32_t index,
					      const uint8_t *ids)
{
	struct perfring_event *event = NULL, *owner;
	uint64_t id;

	if (index < reading->reader->recording.event_count)
		event = &reading->catalog.events[index];
	if (!ids)
		return event;
	id = perfring_load(ids, 8, false);
	owner = perfring_event_with_id(reading, id);
	return !owner || (event && event->id_count && event->ids[0] == id) ? event : owner;
}

/* Checks it, and with `reading` names the events. */
static void take_event_names(struct perfring_fields *fields, struct perfring_reading *reading)
{
	const uint32_t count = perfring_take_u32(fields), attr_size = perfring_take_u32(fields);

	for (uint32_t i = 0; i < count && !fields->overrun; i++) {
		uint8_t *attr = perfring_take_bytes(fields, attr_size);
		const uint32_t id_count = perfring_take_u32(fields);
		const char *name = perfring_take_string(fields);
		struct perfring_event *event =
			reading ? described_event(reading, i, id_count ? fields->next : NULL)
				: NULL;

		if (attr && fields->swap)
			perfring_swap_attr(attr, attr_size);
		perfring_take_layout(fields, "C(8)", id_count);
		if (event)
			perfring_name_event(reading, event, name);
	}
}

static void take_domains(struct perfring_fields *fields)
{
	const bool named = perfring_take_u32(fields) >= 17;

	perfring_take_u32(fields);
	while (fields->left >= 8 && !fields->overrun)
		perfring_take_layout(fields, named ? "44(4SSS)" : "44(4SS)", 0);
}

static void take_groups(struct perfring_fields *fields, struct perfring_reading *reading)
{
	const uint32_t events = reading->reader->recording.event_count;

	for (uint32_t count = perfring_take_u32(fields); count; count--) {
		perfring_take_string(fields);
		const uint32_t leader = perfring_take_u32(fields), size = perfring_take_u32(fields);

		if (leader < events && size <= events - leader)
			reading->catalog.events[leader].group_size = size;
	}
}

/* A kept feature has been checked, and is in our byte order. One that is absent reads as zeros. */
static struct perfring_fields fields_of(const struct perfring_reading *reading, uint32_t feature)
{
	const struct perfring_bytes *payload = &reading->features[feature];

	return (struct perfring_fields){ (uint8_t *)payload->data, payload->size, false, false };
}

void perfring_settle_events(struct perfring_reading *reading)
{
	struct perfring_fields names = fields_of(reading, PERFRING_FEATURE_EVENT_DESC);
	struct perfring_fields groups = fields_of(reading, PERFRING_FEATURE_GROUP_DESC);

	take_event_names(&names, reading);
	take_groups(&groups, reading);
	reading->perf->unsettled = false;
}

/*
 * They are BUILD_ID records, back to back. Before Linux 2.6.35 those had no pid, and a reader that
 * expects one finds the kernel's name without its first four letters.
 */
static int take_build_ids(struct perfring_fields *fields, struct perfring_reading *reading)
{
	const char *const kernel = memmem(fields->next, fields->left, "[kernel.kallsyms]", 17);
	int error = 0;
	bool has_pid = true;

	for (struct perfring_fields rest = *fields; kernel && rest.left >= 8;) {
		const uint64_t size = perfring_load(rest.next + 6, 2, rest.swap);

		has_pid = has_pid && kernel - (const char *)rest.next != 32;
		if (!size || !perfring_take_bytes(&rest, size))
			break;
	}
	while (!error && fields->left >= 8) {
		struct perfring_image_id image = { .pid = PERFRING_KERNEL_PID };
		struct perfring_fields entry;
		const uint8_t *id;
		uint64_t misc, size;

		perfring_take_u32(fields);
		misc = perfring_take_number(fields, 2);
		size = perfring_take_number(fields, 2);
		entry = (struct perfring_fields){ fields->next, (size_t)(size - 8), fields->swap,
						  false };
		if (!perfring_take_bytes(fields, size - 8))
			break;
		if (has_pid)
			image.pid = perfring_take_u32(&entry);
		id = perfring_take_bytes(&entry, sizeof(image.id));
		if (!id || !memchr(entry.next, '\0', entry.left) ||
		    (misc & PERFRING_MISC_BUILD_ID_SIZE &&
		     id[PERFRING_BUILD_ID_MAX] > PERFRING_BUILD_ID_MAX))
			return -EBADMSG;
		image.path = (const char *)entry.next;
		image.mode = (enum perfring_mode)(misc & PERFRING_MISC_MODE_MASK);
		image.id.size = misc & PERFRING_MISC_BUILD_ID_SIZE ? id[PERFRING_BUILD_ID_MAX]
								   : PERFRING_BUILD_ID_MAX;
		memcpy(image.id.bytes, id, image.id.size);
		error = perfring_add_image_id(reading, &image);
	}
	return error;
}

static int take_command_line(struct perfring_fields *fields, struct perfring_reading *reading)
{
	const uint32_t count = perfring_take_u32(fields);
	const char **words =
		perfring_arena_take(&reading->arena, (size_t)count + 1, sizeof(*words));

	if (!words)
		return perfring_out_of_memory(reading);
	for (uint32_t i = 0; i < count; i++)
		words[i] = perfring_take_string(fields);
	words[count] = NULL;
	reading->reader->recording.command_line = words;
	return 0;
}

/* As hiperf's command line is. A list's first number counts strings, of four bytes or more. */
static bool is_one_string(const struct perfring_fields *fields)
{
	return fields->left > 4 &&
	       perfring_load(fields->next, 4, fields->swap) == fields->left - 4 &&
	       !fields->next[fields->left - 1];
}

static int take_command_string(struct perfring_fields *fields, struct perfring_reading *reading)
{
	const char **words = perfring_arena_take(&reading->arena, 2, sizeof(*words));

	if (!words)
		return perfring_out_of_memory(reading);
	words[0] = perfring_take_string(fields);
	words[1] = NULL;
	reading->reader->recording.command_line = words;
	return 0;
}

static void take_pmu_abilities(struct perfring_fields *fields, struct perfring_recording *recording)
{
	for (uint32_t count = perfring_take_u32(fields); count; count--) {
		const char *name = perfring_take_string(fields),
			   *value = perfring_take_string(fields);

		if (!strcmp(name, "branch_counter_width"))
			recording->branch_counter_width = (uint32_t)strtoul(value, NULL, 10);
	}
}

/* Newer perfs call both x86 arches "x86", and tell them apart here. */
static void refine_arch(struct perfring_reading *reading)
{
	struct perfring_fields fields = fields_of(reading, PERFRING_FEATURE_E_MACHINE);
	const enum perfring_arch arch = perfring_arch_from_elf(perfring_take_u32(&fields));

	if (arch != PERFRING_ARCH_UNKNOWN)
		reading->reader->arch = arch;
}

static int describe_recording(struct perfring_reading *reading, uint32_t feature)
{
	struct perfring_recording *recording = &reading->reader->recording;
	struct perfring_fields fields = fields_of(reading, feature);
	const char **const strings[] = {
		[PERFRING_FEATURE_HOSTNAME] = &recording->hostname,
		[PERFRING_FEATURE_OSRELEASE] = &recording->os_release,
		[PERFRING_FEATURE_VERSION] = &recording->version,
		[PERFRING_FEATURE_CPUDESC] = &recording->cpu_description,
		[PERFRING_FEATURE_CPUID] = &recording->cpu_id,
	};

	switch (feature) {
	case PERFRING_FEATURE_ARCH:
		perfring_set_arch(reading, perfring_take_string(&fields));
		refine_arch(reading);
		break;
	case PERFRING_FEATURE_E_MACHINE:
		refine_arch(reading);
		break;
	case PERFRING_FEATURE_NRCPUS:
		recording->cpus_available = perfring_take_u32(&fields);
		recording->cpus_online = perfring_take_u32(&fields);
		break;
	case PERFRING_FEATURE_TOTAL_MEM:
		recording->memory_kib = perfring_take_u64(&fields);
		break;
	case PERFRING_FEATURE_CMDLINE:
		return take_command_line(&fields, reading);
	case PERFRING_FEATURE_EVENT_DESC:
	case PERFRING_FEATURE_GROUP_DESC:
		reading->perf->unsettled = true;
		break;
	case PERFRING_FEATURE_CPU_PMU_CAPS:
		take_pmu_abilities(&fields, recording);
		break;
	case PERFRING_FEATURE_PMU_CAPS:
		for (uint32_t count = perfring_take_u32(&fields); count; count--) {
			take_pmu_abilities(&fields, recording);
			perfring_take_string(&fields);
		}
		break;
	default:
		if (feature < PERFRING_ARRAY_SIZE(strings) && strings[feature])
			*strings[feature] = perfring_take_string(&fields);
	}
	return 0;
}

int perfring_apply_feature(struct perfring_reading *reading, uint32_t feature, uint8_t *payload,
			   uint32_t size)
{
	const char *layout = feature < PERFRING_ARRAY_SIZE(known) ? known[feature].layout : NULL;
	struct perfring_fields fields = { payload, size, reading->swap, false };
	int error = 0;

	/* A writer that had nothing to say may still set the bit. */
	if (!size && (!layout || *layout))
		return 0;
	if (feature == PERFRING_FEATURE_CMDLINE && is_one_string(&fields))
		return take_command_string(&fields, reading);
	if (layout) {
		perfring_take_layout(&fields, layout, reading->reader->recording.cpus_available);
	} else if (feature == PERFRING_FEATURE_TRACING_DATA) {
		error = perfring_apply_tracing_data(reading, payload, size);
	} else if (feature == PERFRING_FEATURE_BUILD_ID) {
		error = take_build_ids(&fields, reading);
	} else if (feature == PERFRING_FEATURE_EVENT_DESC) {
		take_event_names(&fields, NULL);
	} else if (feature == PERFRING_FEATURE_CPU_DOMAIN_INFO) {
		take_domains(&fields);
	} else if (reading->swap && perfring_take_u32(&fields)) { /* most list nothing */
		perfring_leave_out_feature(reading, feature, "we cannot change its byte order");
		return 0;
	}
	if (error == -EBADMSG || fields.overrun) {
		perfring_leave_out_feature(reading, feature, "it is damaged");
		return 0;
	}
	/* Without a pipe's padding, which perf would take for the next field of a file's. */
	reading->features[feature] =
		(struct perfring_bytes){ payload, layout ? size - (uint32_t)fields.left : size };
	if (feature == HIPERF_STACK_TABLE)
		perfring_warn(
			reading,
			"its call stacks are left out: record without hiperf's --dedup_stack");
	return error ? error : describe_recording(reading, feature);
}

int perfring_copy_feature(struct perfring_reading *reading, uint32_t feature, const void *payload,
			  uint32_t size)
{
	uint8_t *copy;
	const int error = perfring_feature_room(reading, feature, size, &copy);

	return copy ? perfring_apply_feature(reading, feature, memcpy(copy, payload, size), size)
		    : error;
}
