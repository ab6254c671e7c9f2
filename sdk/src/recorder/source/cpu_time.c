/* SPDX-License-Identifier: MIT */
/*
 * Each new task starts with a whole period to count down, so one that ends sooner is never sampled.
 *
 * This stage notes the CPU time that the kernel has counted, in READ records, from which a reader
 * tells how much no sample covers. Unless a rate was chosen, it also shortens the period while
 * tasks are short.
 */
#include <string.h>

#include "base/clock.h"
#include "base/event_names.h"
#include "recorder/setup.h"

/* A task that ends leaves up to one period unsampled. */
#define PERIODS_A_TASK 16U
/* The rate follows the mean of at least this many. */
#define TASKS_MIN 8U
/* A task keeps the rate that it starts with, however long it lives. These bound what that costs. */
#define SPEED_UP_MAX 16U
#define PERIOD_MIN_NS 100000U

/* A reading interrupts each CPU that runs the target. */
#define READING_INTERVAL_MIN_NS 50000000U

struct cpu_time {
	struct perfring_stage stage;
	struct perfring_status *status;
	struct perfring_sampler *sampler;
	struct perfring_event *event;

	uint64_t count, reading_time;
	uint64_t stamp; /* the reading's place among the records */
	bool is_read;	/* for the marker that is held */
	bool is_told;	/* in a record */
	bool has_news;	/* since the last reading, tasks have ended or samples were lost */

	uint64_t usual_period, least_period; /* ns */
	uint64_t period, period_before, change_time;
	uint64_t exits, count_before; /* since the period was last chosen */
	uint64_t made[PERFRING_SMALL_RECORD_WORDS];
};
PERFRING_STATIC_ASSERT(sizeof(struct cpu_time) <= PERFRING_STAGE_SIZE);

static uint64_t period_for(const struct cpu_time *cpu, uint64_t task_time)
{
	const long rate_limit = perfring_sysctl("perf_event_max_sample_rate", 0);
	/* Close to its limit, the kernel would throttle the event. */
	const uint64_t unthrottled = rate_limit > 0 ? 1250000000U / (unsigned long)rate_limit : 0;
	uint64_t period = task_time / PERIODS_A_TASK;

	period = period > cpu->least_period ? period : cpu->least_period;
	period = period > unthrottled ? period : unthrottled;
	return period < cpu->usual_period / 4 * 3 ? period : cpu->usual_period;
}

static void follow_tasks(struct cpu_time *cpu)
{
	const uint64_t spent = cpu->count > cpu->count_before ? cpu->count - cpu->count_before : 0;
	uint64_t period;

	if (cpu->exits < TASKS_MIN && spent < cpu->usual_period * TASKS_MIN * PERIODS_A_TASK)
		return;
	period = period_for(cpu, cpu->exits ? spent / cpu->exits : spent);
	cpu->count_before = cpu->count;
	cpu->exits = 0;
	if (period > cpu->period / 4 * 3 && period < cpu->period / 3 * 4)
		return;
	cpu->change_time = perfring_sampler_newest_time(cpu->sampler);
	perfring_sampler_set_period(cpu->sampler, cpu->event, period);
	cpu->period_before = cpu->period;
	cpu->period = period;
	cpu->status->summary.notes |= PERFRING_NOTE_SHORT_TASKS;
}

/* The round that is ending is the last of its file. */
static bool ends_file(const struct cpu_time *cpu)
{
	return cpu->stage.held.type == PERFRING_RECORD_LAST_ROUND ||
	       (PERFRING_CONFIG_SERIES && cpu->status->is_triggered);
}

__attribute__((cold)) static int read_count(void *context)
{
	struct cpu_time *cpu = context;

	cpu->count = perfring_sampler_total(cpu->sampler, cpu->event, NULL).count;
	cpu->reading_time = perfring_now();
	/* The count includes samples that are still in the rings, so it belongs behind those. */
	cpu->stamp = ends_file(cpu) && !perfring_overwrites(cpu->sampler)
			     ? 0
			     : perfring_sampler_newest_time(cpu->sampler);
	cpu->is_read = true;
	cpu->is_told = cpu->has_news = false;
	if (cpu->sampler->changes_period && !cpu->status->is_ending)
		follow_tasks(cpu);
	return 0;
}

/* The threads that we attached to take a new period too, but their samples go on giving the old. */
static void correct_period(struct cpu_time *cpu, struct perfring_record *record)
{
	const uint64_t before = PERFRING_SAMPLE_IDENTIFIER | (PERFRING_SAMPLE_READ - 1) |
				PERFRING_SAMPLE_ID | PERFRING_SAMPLE_CPU |
				PERFRING_SAMPLE_STREAM_ID;
	const struct perfring_origin *origin = perfring_origin_of(record);
	const uint64_t period = origin->time > cpu->change_time ? cpu->period : cpu->period_before;
	perfring_word *copy;

	if (period == cpu->usual_period ||
	    perfring_threads_find(&cpu->sampler->threads, (int)origin->tid) < 0)
		return;
	copy = memmove(cpu->sampler->scratch, record->data, record->size);
	record->data = copy;
	/* A word for each field before the period. The compiler's popcount would link 94 bytes. */
	for (uint64_t fields = cpu->event->attr.sample_type & before; fields; fields &= fields - 1)
		copy++;
	copy[1] = period;
}

static void follow(struct cpu_time *cpu, struct perfring_record *record)
{
	if (record->type == PERFRING_RECORD_SAMPLE && record->event == cpu->event) {
		correct_period(cpu, record);
	} else if (record->type == PERFRING_RECORD_EXIT) {
		cpu->has_news = true;
		cpu->exits++;
	} else if (record->type == PERFRING_RECORD_LOST ||
		   record->type == PERFRING_RECORD_THROTTLE) {
		cpu->has_news = true;
		if (cpu->period < cpu->usual_period)
			cpu->least_period = 2 * cpu->period;
	}
}

static bool needs_reading(const struct cpu_time *cpu)
{
	if (ends_file(cpu))
		return cpu->has_news || cpu->stage.held.type == PERFRING_RECORD_LAST_ROUND;
	/* A dump leaves out the first record, which has no time. */
	if (perfring_overwrites(cpu->sampler) && !cpu->reading_time && cpu->status->time)
		return true;
	if (cpu->status->elapsed_ms ? !cpu->has_news && cpu->period == cpu->usual_period
				    : !cpu->has_news || cpu->exits < TASKS_MIN)
		return false;
	return perfring_now() - cpu->reading_time >= READING_INTERVAL_MIN_NS;
}

/* Whether the reading goes before the record that is held. The next round has all before it. */
static bool is_due(const struct cpu_time *cpu)
{
	if (!perfring_is_marker(&cpu->stage.held))
		return perfring_origin_of(&cpu->stage.held)->time > cpu->stamp;
	return !cpu->is_read || ends_file(cpu) || perfring_overwrites(cpu->sampler);
}

static int next(struct perfring_stage *stage, struct perfring_record *record)
{
	struct cpu_time *cpu = (struct cpu_time *)stage;
	const int result = perfring_peek(stage);

	if (result <= 0)
		return result;
	if (!cpu->is_told && is_due(cpu)) {
		cpu->is_told = true;
		*record = perfring_make_reading(
			cpu->made, cpu->event, PERFRING_READING_OF_EVENT, cpu->count,
			cpu->stamp > cpu->status->time ? cpu->stamp : cpu->status->time);
		return 1;
	}
	if (perfring_is_marker(&stage->held) && !cpu->is_read && needs_reading(cpu))
		return perfring_ask(cpu->status, read_count, cpu);
	cpu->is_read = false;
	if (!perfring_is_marker(&stage->held))
		follow(cpu, &stage->held);
	return perfring_pass(stage, record);
}

/* Only now is it known where the events lie, and what rate the kernel allows. */
__attribute__((cold)) static int start(struct perfring_stage *stage, struct perfring_setup *setup)
{
	struct cpu_time *cpu = (struct cpu_time *)stage;

	cpu->event = setup->sampler->list.events;
	if (!cpu->sampler->changes_period)
		return 0;
	cpu->period = cpu->period_before = cpu->usual_period =
		1000000000U / (uint32_t)cpu->event->attr.sample_freq;
	cpu->least_period = cpu->period / SPEED_UP_MAX > PERIOD_MIN_NS ? cpu->period / SPEED_UP_MAX
								       : PERIOD_MIN_NS;
	return 0;
}

int perfring_add_cpu_time(struct perfring_setup *setup)
{
	const struct perfring_attr *attr = &setup->sampler->list.events->attr;
	struct cpu_time *cpu;

	if (perfring_targets_cpus(&setup->sampler->target) || !perfring_is_clock(attr) ||
	    attr->sample_type & PERFRING_SAMPLE_READ || perfring_uses_timer(setup->options))
		return 0;
	cpu = perfring_add_stage(setup, sizeof(*cpu), next);
	if (!cpu)
		return -ENOMEM;
	cpu->stage.start = start;
	cpu->status = setup->status;
	cpu->sampler = setup->sampler;
	setup->sampler->changes_period =
		!attr->sample_period && !setup->options->frequency && !setup->options->period;
	return 0;
}
