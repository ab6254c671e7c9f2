/* SPDX-License-Identifier: MIT */
/* What the caller's options to a recorder mean, and whether they make sense. */
#ifndef PERFRING_LINUX_OPTIONS_H
#define PERFRING_LINUX_OPTIONS_H

#include <perfring/recorder.h>

#include "base/arena.h"

#define PERFRING_DEFAULT_STACK_DUMP_SIZE 8192U

enum perfring_target {
	PERFRING_TARGET_SELF,
	PERFRING_TARGET_COMMAND,
	PERFRING_TARGET_TASKS, /* options.pids and options.tids */
	PERFRING_TARGET_CPUS,
};

static inline bool perfring_dumps_stacks(const struct perfring_recorder_options *options)
{
	return PERFRING_CONFIG_STACK_DUMPS && options->call_graph >= PERFRING_CALL_GRAPH_DWARF;
}

static inline uint32_t perfring_dump_size_of(const struct perfring_recorder_options *options)
{
	if (!perfring_dumps_stacks(options))
		return 0;
	return options->stack_dump_size ? (uint32_t)perfring_align8(options->stack_dump_size)
					: PERFRING_DEFAULT_STACK_DUMP_SIZE;
}

static inline enum perfring_target
perfring_target_of(const struct perfring_recorder_options *options)
{
	if (PERFRING_CONFIG_ATTACH && (options->pid_count || options->tid_count))
		return PERFRING_TARGET_TASKS;
	if (PERFRING_CONFIG_ATTACH && (options->system_wide || options->cpus || options->cgroup))
		return PERFRING_TARGET_CPUS;
	return PERFRING_CONFIG_COMMAND && options->command ? PERFRING_TARGET_COMMAND
							   : PERFRING_TARGET_SELF;
}

/* Returns 0, or an error with its diagnosis. */
int perfring_check_options(const struct perfring_recorder_options *options,
			   struct perfring_diagnosis *diagnosis);

#endif
