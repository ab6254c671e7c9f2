/* SPDX-License-Identifier: MIT */
/* A set of task ids in fixed room. It may forget one, which then is only described again. */
#ifndef PERFRING_RECORDER_SOURCE_KNOWN_TASKS_H
#define PERFRING_RECORDER_SOURCE_KNOWN_TASKS_H

#include <perfring/compiler.h>
#include <perfring/config.h>

#define PERFRING_KNOWN_TASKS_WAYS 4U

/* It starts as zeros. */
struct perfring_known_tasks {
	uint32_t ids[PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_COMMAND ? 256 : 8]
		    [PERFRING_KNOWN_TASKS_WAYS];
};

bool perfring_is_known(const struct perfring_known_tasks *known, uint32_t id);
void perfring_set_known(struct perfring_known_tasks *known, uint32_t id, bool is_known);

#endif
