/* SPDX-License-Identifier: MIT */
/* Names the threads that emit but are not sampled, of which the kernel tells nothing. */
#include "recorder/source/known_tasks.h"
#include "recorder/source/proc.h"

struct writers {
	struct perfring_proc_stage proc;
	struct perfring_known_tasks named;
};
PERFRING_STATIC_ASSERT(sizeof(struct writers) <= PERFRING_PROC_STAGE_SIZE);

static void name_writer(struct writers *self, const struct perfring_origin *writer)
{
	const struct perfring_target *target = &self->proc.sampler->target;
	const bool has_maps = perfring_is_known(&self->named, writer->pid);

	if ((int32_t)writer->pid <= 0 || (int32_t)writer->tid <= 0 ||
	    (target->kind == PERFRING_TARGET_SELF && writer->pid == (uint32_t)*target->ids) ||
	    perfring_is_known(&self->named, writer->tid))
		return;
	perfring_describe_task(&self->proc, has_maps ? writer->tid : writer->pid, !has_maps,
			       PERFRING_PROC_NAMES | (has_maps ? 0 : PERFRING_PROC_MAPS),
			       writer->time);
	perfring_set_known(&self->named, writer->pid, true);
	perfring_set_known(&self->named, writer->tid, true);
}

static void follow(struct writers *self, const struct perfring_record *record)
{
	const struct perfring_sampler *sampler = self->proc.sampler;
	const struct perfring_attr *attr = &sampler->list.events->attr;

	if (record->type == PERFRING_RECORD_COMM)
		perfring_set_known(&self->named, record->comm->tid, true);
	/* The kernel tells of a fork even if it will tell nothing more of that child. */
	else if (record->type == PERFRING_RECORD_FORK)
		perfring_set_known(&self->named, record->task->tid,
				   attr->inherit && !attr->inherit_thread &&
					   !sampler->has_children);
	else if (record->event >= sampler->list.events + sampler->list.count)
		name_writer(self, perfring_origin_of(record));
}

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct writers *self = (struct writers *)stage;
	int result;

	if (!stage->holds) {
		result = perfring_peek(stage);
		if (result <= 0)
			return result;
		follow(self, &stage->held);
	}
	result = perfring_next_description(&self->proc, record);
	return result ? result : perfring_pass(stage, record);
}

int perfring_add_writers(struct perfring_setup *setup)
{
	return perfring_targets_cpus(&setup->sampler->target) ||
			       perfring_add_proc_stage(setup, sizeof(struct writers), next)
		       ? 0
		       : -ENOMEM;
}
