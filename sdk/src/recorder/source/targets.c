/* SPDX-License-Identifier: MIT */
/* The parts that choose another target than the program itself. */
#include <fcntl.h>
#include <string.h>

#include "base/diagnose.h"
#include "linux/rings/hotplug.h"
#include "recorder/setup.h"

/* A flight recorder has no other reason to tick. */
#define CPU_TICK_MS 2000U

#if PERFRING_CONFIG_COMMAND
/* It is forked early, so that it has neither our descriptors nor our raised limit. */
int perfring_add_command(struct perfring_setup *setup)
{
	int error;

	if (!setup->options->command[0])
		return perfring_reject(&setup->status->diagnosis, "the command is empty");
	error = perfring_command_fork(setup->command, setup->options->command);
	setup->sampler->target =
		(struct perfring_target){ PERFRING_TARGET_COMMAND, &setup->command->pid, 1, 1 };
	return error ? perfring_fail_errno(&setup->status->diagnosis, error, "cannot fork") : 0;
}
#endif

#if PERFRING_CONFIG_ATTACH
int perfring_add_cpu_list(struct perfring_setup *setup)
{
	return perfring_sampler_choose_cpus(setup->sampler, setup->options->cpus, &setup->cpus);
}

int perfring_add_tasks(struct perfring_setup *setup)
{
	const struct perfring_recorder_options *options = setup->options;
	struct perfring_diagnosis *diagnosis = &setup->status->diagnosis;
	struct perfring_target *target = &setup->sampler->target;
	int error;

	if (options->system_wide || options->cgroup)
		return perfring_reject(
			diagnosis,
			"give the whole system or a cgroup, or some processes, not both");
	error = perfring_target_tasks(target, options->pids, options->pid_count, options->tids,
				      options->tid_count, &setup->arena, diagnosis);
	return error ? error : perfring_target_check(target, diagnosis);
}

static int open_below(const char *root, const char *name)
{
	const int folder = open(root, O_PATH | O_CLOEXEC);
	int fd = folder;

	name += strspn(name, "/");
	if (folder >= 0)
		fd = openat(folder, *name ? name : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	fd = fd < 0 ? -errno : fd;
	perfring_close(folder);
	return fd;
}

/* A name is looked for in the perf_event hierarchy of cgroup v1, and then in that of v2. */
static int open_cgroup(struct perfring_sampler *sampler, const char *name)
{
	static const char root[] = "/sys/fs/cgroup";
	const bool is_folder = !strncmp(name, root, strlen(root));
	int fd = open_below(is_folder ? "/" : "/sys/fs/cgroup/perf_event", name);

	if (fd < 0 && !is_folder)
		fd = open_below(root, name);
	if (fd < 0 && !is_folder)
		fd = open_below("/sys/fs/cgroup/unified", name);
	if (fd < 0 && name[0] == '/')
		fd = open_below("/", name);
	sampler->cgroup_fd = fd;
	return fd < 0 ? perfring_fail_errno(sampler->diagnosis, fd, "no cgroup %s in %s", name,
					    root)
		      : 0;
}

/* The stage that looks for CPUs that have come back, at the end of a round in which it ticked. */
struct cpu_watch {
	struct perfring_stage stage;
	struct perfring_status *status;
	struct perfring_hotplug hotplug;
	bool has_looked;
};
PERFRING_STATIC_ASSERT(sizeof(struct cpu_watch) <= PERFRING_STAGE_SIZE);

static int look_for_cpus(void *context)
{
	struct cpu_watch *watch = context;

	/* Nothing has told of the maps that were made there before now. */
	if (perfring_hotplug_revive(&watch->hotplug))
		watch->status->gap_edges += 2;
	watch->has_looked = true;
	return 0;
}

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct cpu_watch *watch = (struct cpu_watch *)stage;
	const int result = perfring_peek(stage);

	if (result <= 0)
		return result;
	if (perfring_is_marker(&stage->held) && watch->status->elapsed_ms && !watch->has_looked)
		return perfring_ask(watch->status, look_for_cpus, watch);
	watch->has_looked = false;
	return perfring_pass(stage, record);
}

static int start(struct perfring_stage *stage, struct perfring_setup *setup)
{
	perfring_sampler_reserve_ids(setup->sampler);
	perfring_hotplug_watch(&((struct cpu_watch *)stage)->hotplug);
	if (setup->tick_ms > CPU_TICK_MS && !setup->options->flush_interval_ms)
		setup->tick_ms = CPU_TICK_MS;
	return 0;
}

int perfring_add_cpus(struct perfring_setup *setup)
{
	struct cpu_watch *watch = perfring_add_stage(setup, sizeof(*watch), next);

	setup->sampler->target = (struct perfring_target){ .kind = PERFRING_TARGET_CPUS };
	if (!watch || perfring_hotplug_init(&watch->hotplug, setup->sampler, &setup->arena))
		return -ENOMEM;
	watch->status = setup->status;
	watch->stage.start = start;
	return setup->options->cgroup ? open_cgroup(setup->sampler, setup->options->cgroup) : 0;
}
#endif
