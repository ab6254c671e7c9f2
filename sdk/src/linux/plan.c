/* SPDX-License-Identifier: MIT */
/* From the caller's options to the lists of CPUs, events and rings. Nothing is opened here. */
#include <string.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "base/procfs.h"
#include "linux/cpus.h"
#include "linux/session.h"
#include "linux/tracepoint.h"

#define DEFAULT_DUMP_RING_SIZE (512UL * 1024)
#define SIDEBAND_SIZE_MIN (64UL * 1024)

const char perfring_default_event[] = "cpu-clock";

static int choose_cpus(struct perfring_cpus *chosen, const char *text,
		       const struct perfring_cpus *present, const struct perfring_cpus *online,
		       struct perfring_diagnosis *diagnosis)
{
	bool any_online = false;

	if (!perfring_cpus_parse(chosen, text))
		return perfring_reject(diagnosis, "'%s' is no list of CPUs, such as 0,2-3", text);
	for (uint32_t cpu = 0; cpu < chosen->end; cpu++) {
		if (!perfring_cpus_has(chosen, cpu))
			continue;
		/* With all of them offline, nothing would show that the events can be opened. */
		any_online |= perfring_cpus_has(online, cpu);
		if (!perfring_cpus_has(present, cpu) || (cpu == chosen->end - 1 && !any_online))
			return perfring_fail(diagnosis, -ENODEV, "CPU %u is not online", cpu);
	}
	return 0;
}

/* An offline CPU gets its place too: memory cannot be had later. */
static int plan_cpus(struct perfring_session *session, const char *chosen_text,
		     struct perfring_cpus *chosen, struct perfring_arena *arena)
{
	struct perfring_sampler *sampler = &session->sampler;
	struct perfring_cpus present, online;
	struct perfring_cpu_ring *ring;

	perfring_cpus_present(&present);
	perfring_cpus_online(&online);
	*chosen = present;
	if (PERFRING_CONFIG_ATTACH && chosen_text) {
		const int error =
			choose_cpus(chosen, chosen_text, &present, &online, session->diagnosis);

		if (error)
			return error;
	}
	if (!present.count)
		return perfring_fail(session->diagnosis, -ENODEV,
				     "cannot list the CPUs: mount /sys");

	ring = sampler->rings = perfring_arena_take(arena, present.count, 2 * sizeof(*ring));
	if (!ring)
		return -ENOMEM;
	sampler->cpu_count = present.count;
	sampler->ring_count = 2 * present.count;
	for (uint32_t cpu = 0; cpu < present.end; cpu++) {
		if (!perfring_cpus_has(&present, cpu))
			continue;
		*ring = (struct perfring_cpu_ring){
			.cpu = (uint16_t)cpu,
			.is_used = perfring_cpus_has(chosen, cpu),
			.offline = !perfring_cpus_has(&online, cpu),
		};
		ring[present.count] = *ring;
		ring[present.count].is_sideband = ring[present.count].is_used = true;
		ring++;
	}
	session->cpus_available = present.end;
	session->cpus_online = online.count;
	return 0;
}

static int list_events(struct perfring_session *session, const char *text,
		       const struct perfring_cpus *chosen, struct perfring_arena *arena)
{
	struct perfring_event_list *list = &session->sampler.list;

	if (PERFRING_CONFIG_EVENTS && text) {
		struct perfring_event_list parsed;
		const int error = perfring_events_parse_for(&parsed, text, PERFRING_PMU_ROOT,
							    chosen, arena, session->diagnosis);

		if (!error)
			*list = parsed;
		return error;
	}
	list->events = perfring_arena_take(arena, 1, sizeof(*list->events));
	if (!list->events)
		return -ENOMEM;
	list->events[list->count++] = (struct perfring_event){
		.name = perfring_default_event,
		.attr = { .type = PERFRING_TYPE_SOFTWARE, .config = PERFRING_SW_CPU_CLOCK },
	};
	return 0;
}

static void plan_rings(struct perfring_sampler *sampler,
		       const struct perfring_recorder_options *options)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	size_t size = options->ring_size;

	sampler->dump_size = perfring_dump_size_of(options);
	if (!size)
		size = perfring_dumps_stacks(options) ? DEFAULT_DUMP_RING_SIZE
						      : PERFRING_DEFAULT_RING_SIZE;
	if (size < perfring_ring_size_min(sampler))
		size = perfring_ring_size_min(sampler);
	sampler->ring_size = perfring_ring_mapping_size(size, page_size) - page_size;
	size = sampler->ring_size / 4 > SIDEBAND_SIZE_MIN ? sampler->ring_size / 4
							  : SIDEBAND_SIZE_MIN;
	sampler->sideband_size = size > page_size ? size : page_size;
}

/* A name is looked for in the perf_event hierarchy of cgroup v1, and then in that of v2. */
static int open_cgroup(struct perfring_session *session, const char *name)
{
	static const char root[] = "/sys/fs/cgroup";
	const bool is_folder = !strncmp(name, root, strlen(root));
	int fd = is_folder ? perfring_open_path("%s/", name)
			   : perfring_open_path("%s/perf_event/%s/", root, name);

	if (fd < 0 && !is_folder)
		fd = perfring_open_path("%s/%s/", root, name);
	if (fd < 0 && !is_folder)
		fd = perfring_open_path("%s/unified/%s/", root, name);
	if (fd < 0 && name[0] == '/')
		fd = perfring_open_path("%s/", name);
	session->sampler.cgroup_fd = fd;
	return fd < 0 ? perfring_fail_errno(session->diagnosis, fd, "no cgroup %s in %s", name,
					    root)
		      : 0;
}

static int plan_stand_ins(struct perfring_session *session, struct perfring_arena *arena)
{
	const size_t count = (size_t)session->sampler.ring_count * session->sampler.list.count;

	session->stand_ins = perfring_arena_take(arena, count, sizeof(*session->stand_ins));
	if (!session->stand_ins)
		return -ENOMEM;
	memset(session->stand_ins, 0, count * sizeof(*session->stand_ins));
	return 0;
}

int perfring_plan(struct perfring_session *session, const struct perfring_recorder_options *options,
		  struct perfring_arena *arena)
{
	struct perfring_cpus chosen;
	int error = plan_cpus(session, options->cpus, &chosen, arena);

	if (!error)
		error = list_events(session, options->events, &chosen, arena);
	if (PERFRING_CONFIG_TRACEPOINTS && !error)
		error = perfring_tracepoints_keep_filters(&session->sampler.list, options->filters,
							  options->filter_count, arena,
							  session->diagnosis);
	if (PERFRING_CONFIG_EMITTER && !error && options->emitter)
		error = perfring_own_plan(session, options, arena);
	if (PERFRING_CONFIG_ATTACH && !error && options->cgroup)
		error = open_cgroup(session, options->cgroup);
	if (error)
		return error;
	perfring_plan_attrs(session, options);
	plan_rings(&session->sampler, options);
	return PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_CPUS
		       ? plan_stand_ins(session, arena)
		       : 0;
}
