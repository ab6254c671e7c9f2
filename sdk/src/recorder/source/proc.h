/* SPDX-License-Identifier: MIT */
/* The start of a stage that puts records from /proc before one that it holds. */
#ifndef PERFRING_RECORDER_SOURCE_PROC_H
#define PERFRING_RECORDER_SOURCE_PROC_H

#include "linux/targets/proc.h"
#include "recorder/setup.h"

struct perfring_proc_stage {
	struct perfring_stage stage;
	struct perfring_status *status;
	const struct perfring_sampler *sampler;
	/* Says which records to leave out. It may wait, and may be NULL. */
	bool (*leaves_out)(struct perfring_proc_stage *self, const struct perfring_record *record);

	bool is_describing, has_record;
	int task;
	struct perfring_record record;
	struct perfring_proc proc;
};

/* As perfring_add_stage(). */
void *perfring_add_proc_stage(struct perfring_setup *setup, size_t size,
			      int (*next)(struct perfring_stage *stage,
					  struct perfring_record *record));

/* Begins on enum perfring_proc_topic of a target, or of one process or thread. */
void perfring_describe_target(struct perfring_proc_stage *self,
			      const struct perfring_target *target, unsigned int topics,
			      uint64_t time);
void perfring_describe_task(struct perfring_proc_stage *self, uint32_t task, bool is_process,
			    unsigned int topics, uint64_t time);

/* As a stage's next(), while is_describing. Returns 0 once that is over. */
int perfring_next_description(struct perfring_proc_stage *self, struct perfring_record *record);

#endif
