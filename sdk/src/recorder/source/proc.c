/* SPDX-License-Identifier: MIT */
#include "recorder/source/proc.h"

void perfring_describe_target(struct perfring_proc_stage *self,
			      const struct perfring_target *target, unsigned int topics,
			      uint64_t time)
{
	perfring_proc_begin(&self->proc, target, topics, self->sampler->list.events, time);
	self->is_describing = true;
}

void perfring_describe_task(struct perfring_proc_stage *self, uint32_t task, bool is_process,
			    unsigned int topics, uint64_t time)
{
	self->task = (int)task;
	perfring_describe_target(
		self,
		&(struct perfring_target){ PERFRING_TARGET_TASKS, &self->task, is_process, 1 },
		topics, time);
}

/* Reading a process's maps waits for whoever is changing them. */
static int read_next(void *context)
{
	struct perfring_proc_stage *self = context;

	do
		self->is_describing = perfring_proc_next(&self->proc, &self->record);
	while (self->is_describing && self->leaves_out && self->leaves_out(self, &self->record));
	self->has_record = self->is_describing;
	return 0;
}

int perfring_next_description(struct perfring_proc_stage *self, struct perfring_record *record)
{
	if (!self->is_describing)
		return 0;
	if (!self->has_record)
		return perfring_ask(self->status, read_next, self);
	self->has_record = false;
	*record = self->record;
	return 1;
}

static int close_stage(struct perfring_stage *stage)
{
	struct perfring_proc_stage *self = (struct perfring_proc_stage *)stage;

	if (self->is_describing)
		perfring_proc_end(&self->proc);
	return 0;
}

void *perfring_add_proc_stage(struct perfring_setup *setup, size_t size,
			      int (*next)(struct perfring_stage *stage,
					  struct perfring_record *record))
{
	struct perfring_proc_stage *self = perfring_add_stage(setup, size, next);

	if (self) {
		self->stage.close = close_stage;
		self->status = setup->status;
		self->sampler = setup->sampler;
	}
	return self;
}
