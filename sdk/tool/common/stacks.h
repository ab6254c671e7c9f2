/* SPDX-License-Identifier: MIT */
/* A verb's unwinder, and what it tells the user of the stacks that it could not follow. */
#ifndef PERFRING_TOOL_STACKS_H
#define PERFRING_TOOL_STACKS_H

#include <perfring/unwinder.h>

#include "common/tool.h"

#define UNWIND_TABLE_FLAGS "-funwind-tables -fasynchronous-unwind-tables"

/* Starts as zero, and must not move. */
struct stacks {
	/* The verb may set these before the start. */
	bool is_live;
	bool can_keep_dumps; /* --keep-dumps is a remedy that the user has not taken */
	void (*on_tables)(const struct perfring_image *image, unsigned int percent, void *context);
	void *context;

	struct perfring_unwinder unwinder;
	struct blame {
		char *path;
		enum perfring_stack_end end;
		uint64_t stacks;
	} blames[32];
	size_t blame_count;
	char *warned[4]; /* paths */
};

/* For perfring_machine_options.unwinder. NULL in a build with none. */
struct perfring_unwinder *stacks_start(struct stacks *stacks);

/* For an unwinder that a profiler makes. Copy that into `unwinder` before stacks_say(). */
struct perfring_unwinder_options stacks_options(struct stacks *stacks);

/* Whether it is worth telling the user that this image lacks tables. */
bool stacks_matter_in(const struct perfring_image *image);

/* From now on, names the first few images that lack tables as they are read or cut stacks. */
void stacks_warn_at_once(struct stacks *stacks);

/* Counts stacks by cause, with images and remedies. `only_cut` is silent if all are whole. */
void stacks_say(const struct stacks *stacks, bool only_cut);

#endif
