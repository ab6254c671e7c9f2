/* SPDX-License-Identifier: MIT */
/* Events by name. Their stage watches for one that never fires. */
#include "base/diagnose.h"
#include "linux/events/pmu.h"
#include "linux/events/tracepoint.h"
#include "linux/rings/never_fired.h"
#include "linux/rings/refusal.h"
#include "recorder/setup.h"

struct event_watch {
	struct perfring_stage stage;
	struct perfring_firing_check check;
};
PERFRING_STATIC_ASSERT(sizeof(struct event_watch) <= PERFRING_STAGE_SIZE);

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct perfring_firing_check *check = &((struct event_watch *)stage)->check;
	const int result = stage->upstream->next(stage->upstream, record);

	if (result > 0) {
		check->forks += record->type == PERFRING_RECORD_FORK;
		check->has_loss |= record->type == PERFRING_RECORD_LOST ||
				   record->type == PERFRING_RECORD_LOST_SAMPLES;
	}
	return result;
}

static int start(struct perfring_stage *stage, struct perfring_setup *setup)
{
	const struct perfring_sampler *sampler = setup->sampler;

	(void)stage;
	for (uint32_t i = 0; i < sampler->list.count; i++) {
		const struct perfring_event *event = &sampler->list.events[i];

		if (!event->id_count ||
		    perfring_descriptors_of(sampler, event)->ring >= sampler->cpu_count)
			return perfring_fail(sampler->diagnosis, -ENODEV,
					     "none of the chosen CPUs has the event %s",
					     event->name);
	}
	return 0;
}

/* Only now, since a flight recorder's samples pass no stage. */
static int judge(struct perfring_stage *stage)
{
	const struct perfring_firing_check *check = &((struct event_watch *)stage)->check;

	return check->sampler->is_disabled ? perfring_check_events_fired(check) : 0;
}

static int list_events(struct perfring_setup *setup)
{
	const struct perfring_recorder_options *options = setup->options;
	struct perfring_diagnosis *diagnosis = &setup->status->diagnosis;
	struct perfring_event_list list = setup->sampler->list;
	int error = 0;

	if (options->events)
		error = perfring_events_parse_for(&list, options->events, PERFRING_PMU_ROOT,
						  &setup->cpus, &setup->arena, diagnosis);
	if (PERFRING_CONFIG_TRACEPOINTS && !error)
		error = perfring_tracepoints_keep_filters(
			&list, options->filters, options->filter_count, &setup->arena, diagnosis);
	if (error)
		return error;
	setup->sampler->list = list;
	setup->recording.events = list.events;
	setup->recording.event_count = list.count;
	/* An emitter adds that itself, with its layouts. */
	return PERFRING_CONFIG_TRACEPOINTS && !options->emitter ? perfring_add_tracing_data(setup)
								: 0;
}

/* Members follow their leader. Where its samples read all their counts (:S), they only count. */
static void plan_group(struct perfring_event *leader, uint32_t size, bool counts_branches)
{
	const bool leader_reads = size > 1 && leader->attr.sample_type & PERFRING_SAMPLE_READ;

	if (counts_branches)
		leader->group_size = size;
	for (uint32_t i = 0; i < size; i++) {
		struct perfring_attr *attr = &leader[i].attr;

		leader[i].group_counts_branches = counts_branches;
		if (i)
			attr->disabled = attr->enable_on_exec = false;
		if (leader_reads) {
			attr->read_format |= PERFRING_FORMAT_GROUP;
			attr->sample_type = leader->attr.sample_type;
		}
		if (leader_reads && i) {
			attr->freq = false;
			attr->sample_period = 0;
		}
	}
}

static void plan_groups(struct perfring_setup *setup)
{
	const struct perfring_event_list *list = &setup->sampler->list;

	for (uint32_t i = 0, size; i < list->count; i += size) {
		size = list->events[i].group_size ? list->events[i].group_size : 1;
		plan_group(&list->events[i], size,
			   setup->options->branches & PERFRING_BRANCH_COUNTERS);
	}
}

int perfring_add_events(struct perfring_setup *setup)
{
	struct event_watch *watch = perfring_add_stage(setup, sizeof(*watch), next);
	struct perfring_summary *summary = &setup->status->summary;

	if (!watch)
		return -ENOMEM;
	watch->stage.start = start;
	watch->stage.close = judge;
	watch->check = (struct perfring_firing_check){ .sampler = setup->sampler,
						       .text = summary->silent,
						       .size = sizeof(summary->silent) };
	setup->plan_groups = plan_groups;
	setup->sampler->explain = perfring_explain_named_event;
	if (setup->options->branches & PERFRING_BRANCH_COUNTERS) {
		setup->recording.branch_counter_width =
			perfring_pmu_cpu_cap(PERFRING_PMU_ROOT, "branch_counter_width");
		setup->recording.branch_counter_count =
			perfring_pmu_cpu_cap(PERFRING_PMU_ROOT, "branch_counter_nr");
	}
	return list_events(setup);
}
