/* SPDX-License-Identifier: MIT */
/* The parts that choose another target than the program itself. */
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
	const int error = perfring_command_fork(setup->command, setup->options->command);

	setup->sampler->target =
		(struct perfring_target){ PERFRING_TARGET_COMMAND, &setup->command->pid, 1, 1 };
	return error ? perfring_fail_errno(&setup->status->diagnosis, error, "cannot fork") : 0;
}
#endif

#if PERFRING_CONFIG_ATTACH
int perfring_add_tasks(struct perfring_setup *setup)
{
	const struct perfring_recorder_options *options = setup->options;

	return perfring_target_tasks(&setup->sampler->target, options->pids, options->pid_count,
				     options->tids, options->tid_count, &setup->arena,
				     &setup->status->diagnosis);
}

/* A name is looked for in the perf_event hierarchy of cgroup v1, and then in that of v2. */
static int open_cgroup(struct perfring_sampler *sampler, const char *name)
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
