/* SPDX-License-Identifier: MIT */
#include "support/plot.h"

#include <perfring/spans.h>
#include <perfring/tracing_data.h>
#include <string.h>

#include "support/record_builder.h"
#include "support/test.h"

#define SWITCH_FIELDS(FIELD, ARRAY) \
	FIELD(int, prev_pid)        \
	FIELD(int, prev_prio) FIELD(int, prev_state) FIELD(int, next_pid) FIELD(int, next_prio)
#define WAKING_FIELDS(FIELD, ARRAY) FIELD(int, pid) FIELD(int, prio) FIELD(int, target_cpu)
#define IRQ_FIELDS(FIELD, ARRAY) FIELD(int, irq) ARRAY(char, name, 8)
#define SOFTIRQ_FIELDS(FIELD, ARRAY) FIELD(int, vec)

PERFRING_LAYOUT(sched, sched_switch, 1, SWITCH_FIELDS)
PERFRING_LAYOUT(sched, sched_waking, 2, WAKING_FIELDS)
PERFRING_LAYOUT(irq, irq_handler_entry, 3, IRQ_FIELDS)
PERFRING_LAYOUT(irq, irq_handler_exit, 4, IRQ_FIELDS)
PERFRING_LAYOUT(irq, softirq_entry, 5, SOFTIRQ_FIELDS)
PERFRING_LAYOUT(irq, softirq_exit, 6, SOFTIRQ_FIELDS)

static struct perfring_event events[PLOT_KINDS];
static char names[PLOT_KINDS][40];
static uint8_t tracing_data[8192];
static struct perfring_bytes features[PERFRING_FEATURE_COUNT];
static const struct perfring_recording recording = { .events = events,
						     .event_count = PLOT_KINDS,
						     .features = features };

static void append(const void *bytes, size_t size, void *out)
{
	memcpy(tracing_data + ((struct perfring_output *)out)->size, bytes, size);
}

static void describe(void)
{
	const struct perfring_layout *const layouts[TICK] = {
		sched_sched_switch_layout(),   sched_sched_switch_layout(),
		sched_sched_waking_layout(),   irq_irq_handler_entry_layout(),
		irq_irq_handler_exit_layout(), irq_softirq_entry_layout(),
		irq_softirq_exit_layout(),     perfring_begin_layout(),
		perfring_end_layout(),
	};
	struct perfring_output out = { .write = append, .context = &out };

	perfring_tracing_begin(&out, TICK - 1);
	for (int kind = 0; kind < PLOT_KINDS; kind++) {
		struct perfring_attr *attr = &events[kind].attr;

		attr->type = PERFRING_TYPE_SOFTWARE;
		attr->config = kind == FAULT ? PERFRING_SW_PAGE_FAULTS_MAJ : PERFRING_SW_CPU_CLOCK;
		if (kind < TICK) {
			perfring_layout_attr(layouts[kind], attr);
			stpcpy(stpcpy(stpcpy(names[kind], layouts[kind]->system), ":"),
			       layouts[kind]->name);
			events[kind].name = names[kind];
			if (kind != YIELDS)
				perfring_tracing_layout(&out, layouts[kind]);
		}
		attr->sample_type = PERFRING_LAYOUT_SAMPLE_TYPE | PERFRING_SAMPLE_CPU;
		attr->sample_id_all = true;
	}
	perfring_tracing_end(&out);
	features[PERFRING_FEATURE_TRACING_DATA] = (struct perfring_bytes){ tracing_data, out.size };
}

static void set_fields(struct sample_spec *spec, struct plot_step step)
{
	const int tid = (int)step.tid, other = (int)step.other;
	union {
		struct sched_sched_switch change;
		struct sched_sched_waking waking;
		struct irq_irq_handler_entry irq;
		struct perfring_begin_fields begin;
	} fields = { .begin = { "cycle", step.time, step.other * 1000ULL } };

	if (step.kind <= YIELDS)
		fields.change =
			(struct sched_sched_switch){ tid, tid, step.kind == BLOCKS, other, other };
	else if (step.kind == WAKES)
		fields.waking = (struct sched_sched_waking){ other, other, (int)step.cpu };
	else if (step.kind < BEGIN)
		fields.irq = (struct irq_irq_handler_entry){ other, "uart" };
	memcpy(spec->raw + 4, &tid, sizeof(tid));
	memcpy(spec->raw + PERFRING_LAYOUT_RAW_OFFSET, &fields, sizeof(fields));
	spec->raw_size = PERFRING_LAYOUT_RAW_OFFSET + sizeof(fields);
}

static struct perfring_record build(struct plot_step step)
{
	static struct builder builder;
	const struct perfring_event *event = &events[step.kind];
	struct sample_spec spec = {
		.id = step.kind == BEGIN || step.kind == END ? PERFRING_LAYOUT_FIRST_ID : 1,
		.pid = !!step.tid,
		.tid = step.tid,
		.time = step.time * 1000ULL,
		.cpu = step.cpu,
		.ip = step.other,
	};

	if (step.kind < IN) {
		set_fields(&spec, step);
		build_sample(&builder, event, &spec);
		return built_record(&builder, event);
	}
	if (step.kind == LOST) {
		build_start(&builder, PERFRING_RECORD_LOST, 0);
		BUILD(&builder, "88", 1, 1);
	} else {
		build_start(&builder, PERFRING_RECORD_SWITCH,
			    step.kind == IN    ? 0
			    : step.kind == OUT ? 0x2000
					       : 0x6000);
	}
	build_trailer(&builder, event, &spec);
	return built_record(&builder, event);
}

void plot(struct perfring_schedule *schedule, const struct plot_step *steps, size_t count)
{
	static char memory[PERFRING_MACHINE_MEMORY(64, 16, 16)];
	struct perfring_machine machine;
	int error = perfring_machine_init(&machine, NULL, memory, sizeof(memory));

	describe();
	schedule->recording = &recording;
	for (size_t i = 0; !error && i < 2 * count; i++) {
		const struct perfring_record record = build(steps[i % count]);
		struct perfring_sample sample;

		error = perfring_sample_decode(&record, &sample);
		sample.machine = &machine;
		if (!error)
			error = i < count ? perfring_schedule_survey(schedule, &record, &sample)
					  : perfring_schedule_add(schedule, &record, &sample);
	}
	ck_assert_int_eq(error ? error : perfring_schedule_finish(schedule), 0);
}

const struct perfring_timeline *plotted(const struct perfring_schedule *schedule, uint32_t tid)
{
	for (uint32_t i = 0; i < schedule->timeline_count; i++)
		if (schedule->timelines[i].thread.tid == tid)
			return &schedule->timelines[i];
	return NULL;
}
