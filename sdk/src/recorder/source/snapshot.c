/* SPDX-License-Identifier: MIT */
/*
 * Describes what the kernel has not: all that was there at the start, once the events are on so
 * that nothing falls between the two; and after a gap, each process at its next sample.
 */
#include <perfring/map_anchor.h>

#include "recorder/source/gaps.h"
#include "recorder/source/proc.h"

#define ANEW (PERFRING_PROC_UNMAPS | PERFRING_PROC_NAMES | PERFRING_PROC_MAPS)

struct snapshot {
	struct perfring_proc_stage proc;
	struct perfring_gaps gaps;
	void (*describe_all)(struct snapshot *self);
	uint32_t described_edges, last_pid;
	bool is_foreign; /* that process */
	bool is_starting;
	bool drains_at_start;
	bool has_followed; /* the record that is held */
};
PERFRING_STATIC_ASSERT(sizeof(struct snapshot) <= PERFRING_PROC_STAGE_SIZE);

/* /proc tells of the present. What a record in the rings will change was different before. */
static bool is_too_new(struct perfring_proc_stage *proc, const struct perfring_record *record)
{
	return record->type == PERFRING_RECORD_MMAP2 && !perfring_map_anchor_of(record) &&
	       perfring_sampler_will_remap(proc->sampler, record->mmap2);
}

static bool is_foreign_or_too_new(struct perfring_proc_stage *proc,
				  const struct perfring_record *record)
{
	struct snapshot *self = (struct snapshot *)proc;

	if (record->comm->pid != self->last_pid) {
		self->last_pid = record->comm->pid;
		self->is_foreign = !perfring_target_covers(&proc->sampler->target, self->last_pid);
	}
	return self->is_foreign || is_too_new(proc, record);
}

/* Samples in backward rings do not come by here, and by a dump their processes may have ended. */
static void describe_all(struct snapshot *self)
{
	static const struct perfring_target everything = { .kind = PERFRING_TARGET_CPUS };
	struct perfring_proc_stage *proc = &self->proc;

	self->described_edges = proc->status->gap_edges;
	self->last_pid = 0;
	proc->leaves_out = is_foreign_or_too_new;
	/* The newest sample so far may still be from the gap. */
	perfring_describe_target(proc, &everything, ANEW, ++proc->status->time);
}

__attribute__((cold)) static void follow(struct snapshot *self,
					 const struct perfring_record *record)
{
	const uint32_t edges = self->proc.status->gap_edges;
	const uint32_t pid = perfring_gaps_follow(&self->gaps, edges, record);

	if (pid) {
		self->proc.leaves_out = is_too_new;
		perfring_describe_task(&self->proc, pid, true,
				       edges & 1 ? PERFRING_PROC_UNMAPS : ANEW,
				       perfring_origin_of(record)->time);
	} else if (perfring_overwrites(self->proc.sampler) && !(edges & 1) &&
		   edges != self->described_edges) {
		self->describe_all(self);
	}
}

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct snapshot *self = (struct snapshot *)stage;
	int result;

	for (;;) {
		result = perfring_next_description(&self->proc, record);
		if (result)
			return result;
		if (self->is_starting) {
			self->is_starting = false;
			self->proc.status->summary.notes |= self->proc.proc.notes;
			if (!self->drains_at_start)
				return 0;
		}
		result = perfring_peek(stage);
		if (result <= 0)
			return result;
		if (self->has_followed || !self->proc.status->gap_edges)
			break;
		self->has_followed = true;
		follow(self, &stage->held);
	}
	self->has_followed = false;
	return perfring_pass(stage, record);
}

__attribute__((cold)) static int start(struct perfring_stage *stage, struct perfring_setup *setup)
{
	struct snapshot *self = (struct snapshot *)stage;
	unsigned int topics = PERFRING_PROC_NAMES | PERFRING_PROC_MAPS;

	perfring_for_each_event(event, setup->sampler)
		if (!event->attr.exclude_kernel)
			topics |= PERFRING_PROC_KERNEL;
	/* A timer counts time in the kernel for the code that entered it. */
	if (perfring_uses_timer(setup->options))
		topics &= ~(unsigned int)PERFRING_PROC_KERNEL;
	perfring_describe_target(&self->proc, &setup->sampler->target, topics, 0);
	self->is_starting = true;
	/* A busy system has filled the rings by then, and would lose the start of a command. */
	self->drains_at_start =
		perfring_targets_cpus(&setup->sampler->target) && !setup->options->series;
	return 0;
}

int perfring_add_snapshot(struct perfring_setup *setup)
{
	struct perfring_stage *stage =
		perfring_add_proc_stage(setup, sizeof(struct snapshot), next);

	if (!stage)
		return -ENOMEM;
	stage->start = start;
	return 0;
}

/* For a flight recorder. It comes right behind the stage. */
int perfring_add_eager_snapshots(struct perfring_setup *setup)
{
	((struct snapshot *)setup->source)->describe_all = describe_all;
	return 0;
}
