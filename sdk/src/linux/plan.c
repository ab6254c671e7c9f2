/* SPDX-License-Identifier: MIT */
/* From the caller's options to the events' attrs and the list of CPUs. Nothing is opened here. */
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "base/procfs.h"
#include "linux/cpus.h"
#include "linux/session.h"
#include "linux/tracepoint.h"

/* A sample with a stack dump is two hundred times as large. */
#define DEFAULT_DUMP_FREQUENCY 199U
#define DEFAULT_DUMP_RING_SIZE (512UL * 1024)
#define DEFAULT_STACK_DUMP_SIZE 8192U
#define SIDEBAND_SIZE_MIN (64UL * 1024)
#define STACK_DUMP_SIZE_MAX 65528U

const char perfring_default_event[] = "cpu-clock";

static bool dumps_stacks(const struct perfring_recorder_options *options)
{
	return PERFRING_CONFIG_STACK_DUMPS && options->call_graph >= PERFRING_CALL_GRAPH_DWARF;
}

static bool stores_dumps(const struct perfring_recorder_options *options)
{
	return dumps_stacks(options) &&
	       (options->call_graph == PERFRING_CALL_GRAPH_DWARF || options->keep_dumps);
}

static uint32_t dump_size_of(const struct perfring_recorder_options *options)
{
	if (!dumps_stacks(options))
		return 0;
	return options->stack_dump_size ? (uint32_t)perfring_align8(options->stack_dump_size)
					: DEFAULT_STACK_DUMP_SIZE;
}

enum perfring_target perfring_target_of(const struct perfring_recorder_options *options)
{
	if (PERFRING_CONFIG_ATTACH && (options->pid_count || options->tid_count))
		return PERFRING_TARGET_TASKS;
	if (PERFRING_CONFIG_ATTACH && (options->system_wide || options->cpus || options->cgroup))
		return PERFRING_TARGET_CPUS;
	return PERFRING_CONFIG_COMMAND && options->command ? PERFRING_TARGET_COMMAND
							   : PERFRING_TARGET_SELF;
}

static const char *missing_option(const struct perfring_recorder_options *options)
{
	if (!PERFRING_CONFIG_PIPE_FORM && options->fd)
		return "PIPE_FORM";
	if (!PERFRING_CONFIG_IO_URING && options->write_method == PERFRING_WRITE_URING)
		return "IO_URING";
	if (!PERFRING_CONFIG_LIVE_HANDLERS && options->handlers)
		return "LIVE_HANDLERS";
	if (!PERFRING_CONFIG_MACHINE && options->machine)
		return "MACHINE";
	if (!PERFRING_CONFIG_ATTACH && (options->pid_count || options->tid_count ||
					options->system_wide || options->cpus || options->cgroup))
		return "ATTACH";
	if (!PERFRING_CONFIG_COMPRESSOR && options->compressor)
		return "COMPRESSOR";
	if (!PERFRING_CONFIG_SERIES && options->series)
		return "SERIES";
	if (!PERFRING_CONFIG_EMITTER && (options->emitter || options->layouts))
		return "EMITTER";
	if (!PERFRING_CONFIG_COMMAND && options->command)
		return "COMMAND";
	if (!PERFRING_CONFIG_EVENTS && (options->events || options->branches))
		return "EVENTS";
	if (!PERFRING_CONFIG_TRACEPOINTS && options->filter_count)
		return "TRACEPOINTS";
	if (!PERFRING_CONFIG_STACK_DUMPS && options->call_graph >= PERFRING_CALL_GRAPH_DWARF)
		return "STACK_DUMPS";
	if (!PERFRING_CONFIG_UNWINDER && options->call_graph == PERFRING_CALL_GRAPH_UNWIND)
		return "UNWINDER";
	return NULL;
}

static bool all_positive(const int *ids, uint32_t count)
{
	while (count)
		if (!ids || ids[--count] <= 0)
			return false;
	return true;
}

static const char *contradiction(const struct perfring_recorder_options *options)
{
	const int outputs = !!options->path + !!options->fd + !!options->sink;

	if (outputs > 1 || (!outputs && !options->handlers))
		return "give one of path, fd and sink";
	/* One of our own descriptors would take its number, and get the recording. */
	if (PERFRING_CONFIG_PIPE_FORM && options->fd && fcntl(options->fd, F_GETFD) < 0)
		return "the output's descriptor is not open";
	if (options->buffer_size && options->buffer_size < PERFRING_WRITER_BUFFER_MIN)
		return "the write buffer needs at least 128 KiB";
	if (PERFRING_CONFIG_SERIES && options->series && !options->path)
		return "rotation and the flight recorder need a file's name";
	if (options->max_size && options->max_size < PERFRING_MAX_SIZE_MIN)
		return "a file's head takes more than that size: allow at least 10 KiB";
	if (options->ring_size > PERFRING_RING_SIZE_MAX)
		return "a ring holds at most 1 GiB";
	if (PERFRING_CONFIG_EMITTER &&
	    !options->emitter != !(options->layouts && *options->layouts))
		return "give an emitter and its layouts, or neither";
	if (PERFRING_CONFIG_EMITTER && options->emitter && !options->emitter->control)
		return "the emitter has no ring: call perfring_emitter_init() first";
	if (options->frequency && options->period)
		return "give a frequency or a period, not both";
	if (PERFRING_CONFIG_COMMAND && options->command && !options->command[0])
		return "the command is empty";
	if (perfring_target_of(options) == PERFRING_TARGET_TASKS) {
		if (options->system_wide || options->cgroup)
			return "give the whole system or a cgroup, or some processes, not both";
		if (!all_positive(options->pids, options->pid_count) ||
		    !all_positive(options->tids, options->tid_count))
			return "process and thread ids are positive";
	}
	if (PERFRING_CONFIG_UNWINDER && options->call_graph == PERFRING_CALL_GRAPH_UNWIND &&
	    (!options->machine || !options->machine->unwinder))
		return "unwinding needs a machine that has an unwinder";
	if (dumps_stacks(options) && options->stack_dump_size > STACK_DUMP_SIZE_MAX)
		return "a stack dump holds at most 65528 bytes";
	return NULL;
}

int perfring_check_options(const struct perfring_recorder_options *options,
			   struct perfring_diagnosis *diagnosis)
{
	const char *cause = missing_option(options);

	if (cause)
		return perfring_fail_configured_out(diagnosis, cause);
	cause = contradiction(options);
	if (cause)
		return perfring_reject(diagnosis, "%s", cause);
	if (dumps_stacks(options) && !PERFRING_TARGET_DUMP_REGISTERS && !options->user_registers)
		return perfring_fail(diagnosis, -EOPNOTSUPP,
				     "stack dumps need a register table, and this CPU has none");
	return 0;
}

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

static void set_rate(struct perfring_attr *attr, const struct perfring_recorder_options *options)
{
	if (perfring_is_tracepoint(attr) && !attr->sample_period && !options->period &&
	    !options->frequency)
		attr->sample_period = 1;
	if (!attr->sample_period) {
		attr->freq = !options->period;
		attr->sample_period = options->period ? options->period : options->frequency;
	}
	if (!attr->sample_period)
		attr->sample_freq =
			dumps_stacks(options) ? DEFAULT_DUMP_FREQUENCY : PERFRING_DEFAULT_FREQUENCY;
	/* With a PERIOD field, a software event ignores a fixed period and samples each time. */
	attr->sample_type &= ~PERFRING_SAMPLE_PERIOD;
	/* That suits a tracepoint: one that counts nanoseconds would give a sample for each. */
	if (attr->freq || (perfring_is_tracepoint(attr) && attr->sample_period == 1))
		attr->sample_type |= PERFRING_SAMPLE_PERIOD;
}

static void set_sample_fields(struct perfring_attr *attr,
			      const struct perfring_recorder_options *options)
{
	attr->sample_type |= options->sample_fields;
	if (perfring_is_tracepoint(attr))
		attr->sample_type |= PERFRING_SAMPLE_RAW;
	attr->sample_regs_user = options->user_registers;
	attr->sample_regs_intr = options->intr_registers;
	attr->branch_sample_type = options->branches;
	if (options->call_graph != PERFRING_CALL_GRAPH_NONE)
		attr->sample_type |= PERFRING_SAMPLE_CALLCHAIN;
	/* Newer kernels ask the same privilege for their frames as for their samples. */
	attr->exclude_callchain_kernel = PERFRING_CONFIG_EVENTS && attr->exclude_kernel;
	if (stores_dumps(options))
		perfring_ask_for_dumps(attr, dump_size_of(options));
	/* The registers that are stored are all that were taken. */
	if (dumps_stacks(options) && attr->sample_regs_user)
		attr->sample_regs_user |= PERFRING_TARGET_DUMP_REGISTERS;
	if (attr->sample_regs_user)
		attr->sample_type |= PERFRING_SAMPLE_REGS_USER;
	if (attr->sample_regs_intr)
		attr->sample_type |= PERFRING_SAMPLE_REGS_INTR;
	if (attr->branch_sample_type)
		attr->sample_type |= PERFRING_SAMPLE_BRANCH_STACK;
}

/* In a group whose leader's samples read all its counts (:S), the members only count. */
static void plan_group(struct perfring_event *leader, uint32_t size,
		       const struct perfring_recorder_options *options)
{
	const bool leader_reads = size > 1 && leader->attr.sample_type & PERFRING_SAMPLE_READ;

	for (uint32_t i = 0; i < size; i++) {
		struct perfring_attr *attr = &leader[i].attr;

		set_sample_fields(attr, options);
		set_rate(attr, options);
		if (PERFRING_CONFIG_EVENTS && options->branches & PERFRING_BRANCH_COUNTERS) {
			leader->group_size = size;
			leader[i].group_counts_branches = true;
		}
		if (leader_reads) {
			attr->read_format |= PERFRING_FORMAT_GROUP;
			attr->sample_type = leader->attr.sample_type;
		}
		if (leader_reads && i) {
			attr->freq = false;
			attr->sample_period = 0;
		}
	}
	/*
	 * Events on running tasks are opened enabled: a later ioctl can miss a thread that is being
	 * forked, which then stays silent for good.
	 */
	leader->attr.disabled = perfring_target_of(options) == PERFRING_TARGET_COMMAND;
	leader->attr.enable_on_exec = leader->attr.disabled;
}

static void plan_sideband(struct perfring_attr *first,
			  const struct perfring_recorder_options *options)
{
	first->mmap = true;
	first->mmap2 = true;
	/* perf finds a file's unwind tables only through the map of its first page. */
	first->mmap_data = options->sample_fields & PERFRING_SAMPLE_ADDR || stores_dumps(options);
	first->build_id = true;
	first->comm = true;
	first->comm_exec = true;
	first->task = true;
}

/* Switches come as fast as samples, and go to their ring. Each CPU's must come just once. */
static void plan_switches(struct perfring_event_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		list->events[i].attr.context_switch = list->written_as[i] == list->written_as[0];
}

/* They show that a CPU's events have died, and how long a PMU's event has run in vain. */
static bool needs_times(const struct perfring_session *session)
{
	const struct perfring_event_list *list = &session->sampler.list;

	for (uint32_t i = 0; PERFRING_CONFIG_EVENTS && i < list->count; i++)
		if (perfring_is_hardware(&list->events[i].attr))
			return true;
	return PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_CPUS;
}

static void plan_events(struct perfring_session *session,
			const struct perfring_recorder_options *options)
{
	struct perfring_event_list *list = &session->sampler.list;
	uint64_t fields = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME;
	uint64_t read_format = PERFRING_FORMAT_ID | PERFRING_FORMAT_LOST;

	plan_sideband(&list->events->attr, options);
	if (options->switch_events)
		plan_switches(list);
	if (perfring_event_count(session) > 1)
		fields |= PERFRING_SAMPLE_IDENTIFIER;
	/* Among switches, the CPU shows from when on a lost record may be missing. */
	if (session->target == PERFRING_TARGET_CPUS || options->cpus || options->switch_events)
		fields |= PERFRING_SAMPLE_CPU;
	for (uint32_t i = 0; PERFRING_CONFIG_TRACEPOINTS && i < list->count; i++)
		if (perfring_tracepoint_of(list, i))
			fields |= PERFRING_SAMPLE_CPU;
	if (needs_times(session))
		read_format |=
			PERFRING_FORMAT_TOTAL_TIME_ENABLED | PERFRING_FORMAT_TOTAL_TIME_RUNNING;

	for (uint32_t i = 0; i < list->count; i++) {
		struct perfring_attr *attr = &list->events[i].attr;

		attr->size = sizeof(*attr);
		attr->sample_type |= fields;
		attr->read_format = read_format;
		attr->sample_id_all = true;
		/* A clock that we can read too: for stamps, and to say when the last waits ended.
		 */
		if (options->switch_events || perfring_has_emitter(session)) {
			attr->use_clockid = true;
			attr->clockid = CLOCK_MONOTONIC;
		}
		attr->inherit = session->target != PERFRING_TARGET_CPUS;
		attr->inherit_thread =
			session->target == PERFRING_TARGET_SELF && !options->follow_forks;
	}
	for (uint32_t i = 0, size; i < list->count; i += size) {
		size = PERFRING_CONFIG_EVENTS && list->events[i].group_size
			       ? list->events[i].group_size
			       : 1;
		plan_group(&list->events[i], size, options);
	}
}

static void plan_rings(struct perfring_sampler *sampler,
		       const struct perfring_recorder_options *options)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	size_t size = options->ring_size;

	sampler->dump_size = dump_size_of(options);
	if (!size)
		size = dumps_stacks(options) ? DEFAULT_DUMP_RING_SIZE : PERFRING_DEFAULT_RING_SIZE;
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
	plan_events(session, options);
	plan_rings(&session->sampler, options);
	return PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_CPUS
		       ? plan_stand_ins(session, arena)
		       : 0;
}
