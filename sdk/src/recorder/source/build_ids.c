/* SPDX-License-Identifier: MIT */
/* Gives each map the means to tell its file from another build, where the kernel has not. */
#include "base/mapped_inode.h"
#include "linux/targets/build_id.h"
#include "recorder/setup.h"

struct build_ids {
	struct perfring_stage stage;
	struct perfring_status *status;
	struct perfring_map_identifier identifier;
	uint64_t map[PERFRING_MAP_RECORD_MAX / 8];
};
PERFRING_STATIC_ASSERT(sizeof(struct build_ids) <= PERFRING_MAP_STAGE_SIZE);

static int identify(void *context)
{
	struct build_ids *self = context;

	self->stage.held = perfring_identify_map(&self->identifier, &self->stage.held, self->map);
	return 0;
}

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct build_ids *self = (struct build_ids *)stage;
	int result;

	/* perf would take such a map for the file's first, and unwind by the wrong addresses. */
	while ((result = perfring_peek(stage)) > 0 && stage->held.type == PERFRING_RECORD_MMAP2 &&
	       perfring_is_inode_probe(stage->held.mmap2))
		stage->holds = false;
	if (result <= 0)
		return result;
	if (stage->held.type == PERFRING_RECORD_MMAP2 && stage->held.data != self->map &&
	    perfring_needs_identity(&self->identifier, &stage->held))
		return perfring_ask(self->status, identify, self);
	return perfring_pass(stage, record);
}

int perfring_add_build_ids(struct perfring_setup *setup)
{
	struct build_ids *self = perfring_add_stage(setup, sizeof(*self), next);

	if (!self)
		return -ENOMEM;
	self->status = setup->status;
	perfring_map_identifier_start(&self->identifier);
	return 0;
}
