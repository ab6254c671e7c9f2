/* SPDX-License-Identifier: MIT */
/* A verb's unwinder, and what it tells the user of the stacks that it could not follow. */
#ifndef PERFRING_TOOL_STACKS_H
#define PERFRING_TOOL_STACKS_H

#include <perfring/unwinder.h>

#include "tool.h"

/* Starts as zero, and must not move. */
struct stacks {
	bool is_live;
	bool warns_at_once; /* of each image that lacks tables, as it is read */

	struct perfring_unwinder unwinder;
	struct blame {
		char *path;
		enum perfring_stack_end end;
		uint64_t stacks;
	} blames[32];
	size_t blame_count, warnings;
};

/* For perfring_machine_options.unwinder. NULL in a build with none. */
struct perfring_unwinder *stacks_start(struct stacks *stacks);

/* Counts them by cause, and names images and remedies. With `only_cut`, it is silent if all are
 * whole. */
void stacks_say(const struct stacks *stacks, bool only_cut);

#endif
