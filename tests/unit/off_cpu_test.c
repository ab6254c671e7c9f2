/* SPDX-License-Identifier: MIT */
#include <perfring/off_cpu.h>
#include <stdio.h>

#include "support/record_builder.h"
#include "support/test.h"

/* `time` and `cpu` go into the trailer. A stack is one user frame, or a cookie for it. */
struct step {
	enum {
		IN,
		OUT,
		PREEMPT,
		STACK,
		COOKIE,
		FRAMES,
		FORK,
		EXIT,
		LOST,
		CLOSING_LOSS,
		ROUND,
		TICK
	} what;
	uint32_t time, tid, cpu, address;
};

#define STEPS(...)                            \
	(const struct step[]){ __VA_ARGS__ }, \
		sizeof((const struct step[]){ __VA_ARGS__ }) / sizeof(struct step)

static struct perfring_event event = {
	.attr.type = PERFRING_TYPE_SOFTWARE,
	.attr.config = PERFRING_SW_CONTEXT_SWITCHES,
	.attr.sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME |
			    PERFRING_SAMPLE_CPU | PERFRING_SAMPLE_CALLCHAIN,
	.attr.sample_id_all = true,
};
static struct perfring_profile profile = { .keep = PERFRING_KEEP_ADDRESSES };
static struct perfring_off_cpu off_cpu = { .profile = &profile };
static struct builder builder;

static struct perfring_record build(struct step step)
{
	struct sample_spec spec = { .pid = step.tid,
				    .tid = step.tid,
				    .time = step.time,
				    .cpu = step.cpu,
				    .ip = step.address };

	switch (step.what) {
	case IN:
		build_start(&builder, PERFRING_RECORD_SWITCH, 0);
		break;
	case OUT:
	case PREEMPT:
		build_start(&builder, PERFRING_RECORD_SWITCH_CPU_WIDE,
			    step.what == OUT ? 0x2000 : 0x6000);
		BUILD(&builder, "44", 0, 0);
		break;
	case STACK:
	case COOKIE:
		spec.frame_count = 2;
		spec.frames[0] =
			step.what == STACK ? PERFRING_CONTEXT_USER : PERFRING_CONTEXT_USER_DEFERRED;
		spec.frames[1] = step.address;
		build_sample(&builder, &event, &spec);
		return built_record(&builder, &event);
	case FRAMES:
		build_start(&builder, PERFRING_RECORD_CALLCHAIN_DEFERRED, PERFRING_MODE_USER);
		BUILD(&builder, "888", step.address, 1, step.address + 1);
		break;
	case FORK:
	case EXIT:
		build_start(&builder,
			    step.what == FORK ? PERFRING_RECORD_FORK : PERFRING_RECORD_EXIT, 0);
		BUILD(&builder, "44448", step.tid, 99, step.tid, 99, step.time);
		break;
	case LOST:
		build_start(&builder, PERFRING_RECORD_LOST, 0);
		BUILD(&builder, "88", 0, 2);
		break;
	case CLOSING_LOSS:
		build_start(&builder, PERFRING_RECORD_LOST_SAMPLES, 0);
		BUILD(&builder, "8", 2);
		break;
	case ROUND:
		build_start(&builder, PERFRING_RECORD_FINISHED_ROUND, 0);
		return built_record(&builder, NULL);
	case TICK:
		build_start(&builder, PERFRING_RECORD_COMM, 0);
		BUILD(&builder, "44", 0, 0);
		build_string(&builder, "swapper");
		break;
	}
	build_trailer(&builder, &event, &spec);
	return built_record(&builder, &event);
}

/* Each thread as "TID: RUNNING, WAITING/TIMES/LONGEST/UNFINISHED, PREEMPTED...;". */
static void expect(const char *expected, const struct step *steps, size_t count)
{
	static char memory[PERFRING_MACHINE_MEMORY(16, 16, 16)];
	struct perfring_machine machine;
	char text[256] = "", *end = text;

	ck_assert_int_eq(perfring_machine_init(&machine, NULL, memory, sizeof(memory)), 0);
	for (size_t i = 0; i < 2 * count; i++) {
		const struct perfring_record record = build(steps[i % count]);
		struct perfring_sample sample;

		ck_assert_int_eq(perfring_sample_decode(&record, &sample), 0);
		sample.machine = &machine;
		ck_assert_int_eq(i < count ? perfring_off_cpu_survey(&off_cpu, &record, &sample)
					   : perfring_off_cpu_add(&off_cpu, &record, &sample),
				 0);
	}
	ck_assert_int_eq(perfring_off_cpu_finish(&off_cpu), 0);
	for (uint32_t i = 0; i < off_cpu.thread_count; i++) {
		const struct perfring_off_cpu_thread *thread = &off_cpu.threads[i];

		end += sprintf(end, "%u: %d", thread->thread.tid, (int)thread->running_ns);
		for (int kind = 0; kind < PERFRING_ABSENCE_WOKEN; kind++) {
			const struct perfring_absences *some = &thread->absences[kind];

			end += sprintf(end, ", %d/%d/%d/%d", (int)some->total_ns, (int)some->count,
				       (int)some->longest_ns, (int)some->unfinished_ns);
		}
		end = stpcpy(end, ";");
	}
	ck_assert_str_eq(text, expected);
}

/* Each entry as "NS LABEL ADDRESS...;". */
static void expect_stacks(const char *expected)
{
	char text[256] = "", *end = text;

	for (uint32_t i = 0; i < profile.entry_count; i++) {
		const struct perfring_stack *stack = &profile.stacks[profile.entries[i].stack];

		end += sprintf(end, "%d %s", (int)profile.entries[i].period,
			       profile.frames[stack->frame].function);
		while (stack->caller != PERFRING_NO_CALLER) {
			stack = &profile.stacks[stack->caller];
			end += sprintf(end, " %d", (int)profile.frames[stack->frame].offset);
		}
		end = stpcpy(end, ";");
	}
	ck_assert_str_eq(text, expected);
}

#define AT(what, time, tid)           \
	{                             \
		what, time, tid, 1, 0 \
	}
#define ON(cpu, what, time, tid)        \
	{                               \
		what, time, tid, cpu, 0 \
	}
#define WITH(address, what, time, tid)      \
	{                                   \
		what, time, tid, 1, address \
	}

START_TEST(waits_are_told_from_preemptions_and_the_last_one_counts)
{
	expect("1: 20, 70/2/40/40, 5/1/5/0;",
	       STEPS(AT(IN, 5, 1), AT(OUT, 10, 1), AT(IN, 40, 1), AT(PREEMPT, 50, 1), AT(IN, 55, 1),
		     AT(OUT, 60, 1), AT(TICK, 100, 0)));
	ck_assert_uint_eq(off_cpu.cut_short, 0);
}
END_TEST

START_TEST(a_window_cuts_what_crosses_it)
{
	off_cpu.from_ns = 20;
	off_cpu.to_ns = 70;
	expect("1: 20, 30/2/20/0, 0/0/0/0;",
	       STEPS(AT(OUT, 10, 1), AT(IN, 40, 1), AT(OUT, 60, 1), AT(TICK, 100, 0)));
}
END_TEST

START_TEST(the_idle_and_the_dead_do_not_wait_and_a_reused_id_is_another_thread)
{
	expect("1: 10, 0/0/0/0, 0/0/0/0;1: 30, 0/0/0/0, 0/0/0/0;",
	       STEPS(AT(OUT, 9, 0), AT(IN, 10, 1), AT(EXIT, 20, 1), AT(OUT, 21, 1),
		     AT(OUT, 22, UINT32_MAX), AT(FORK, 60, 1), AT(IN, 70, 1), AT(TICK, 100, 0)));
}
END_TEST

START_TEST(a_direction_that_comes_twice_gives_no_time)
{
	expect("1: 10, 10/1/10/0, 0/0/0/0;", STEPS(AT(OUT, 10, 1), AT(OUT, 50, 1), AT(IN, 60, 1),
						   AT(IN, 90, 1), AT(TICK, 100, 0)));
	ck_assert_uint_eq(off_cpu.cut_short, 1);
}
END_TEST

/* Thread 1 may have run on CPU 2 from 30 on, which only a much later record tells. */
START_TEST(a_loss_on_another_cpu_ends_a_wait_where_it_began)
{
	expect("1: 10, 20/1/20/0, 0/0/0/0;2: 10, 0/0/0/0, 0/0/0/0;",
	       STEPS(AT(OUT, 10, 1), ON(2, IN, 30, 2), AT(IN, 70, 1), ON(2, LOST, 90, 2),
		     ON(2, IN, 90, 2), AT(IN, 90, 1), AT(TICK, 100, 0)));
	ck_assert_uint_eq(off_cpu.cut_short, 1);
}
END_TEST

START_TEST(a_loss_at_the_end_leaves_no_wait_going_on)
{
	static const struct step losses[] = { ON(0, LOST, 0, 0), ON(0, CLOSING_LOSS, 0, 0) };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(losses); i++) {
		expect("1: 10, 10/1/10/0, 0/0/0/0;",
		       STEPS(AT(OUT, 10, 1), AT(IN, 20, 1), AT(ROUND, 0, 0), AT(OUT, 30, 1),
			     AT(ROUND, 0, 0), losses[i], AT(TICK, 100, 0)));
		perfring_off_cpu_free(&off_cpu);
		off_cpu.profile = &profile;
	}
}
END_TEST

START_TEST(without_cpus_a_loss_reaches_back_a_round)
{
	event.attr.sample_type &= ~PERFRING_SAMPLE_CPU;
	expect("1: 10, 10/1/10/0, 0/0/0/0;",
	       STEPS(AT(OUT, 10, 1), AT(IN, 20, 1), AT(ROUND, 0, 0), AT(OUT, 30, 1), AT(IN, 70, 1),
		     AT(ROUND, 0, 0), AT(LOST, 90, 2)));
}
END_TEST

START_TEST(a_stack_serves_one_wait_and_may_come_in_two_parts)
{
	expect("1: 20, 45/3/30/0, 0/0/0/0;",
	       STEPS(WITH(500, STACK, 9, 1), AT(OUT, 10, 1), AT(IN, 40, 1), AT(OUT, 50, 1),
		     AT(IN, 55, 1), WITH(600, COOKIE, 59, 1), AT(OUT, 60, 1), AT(IN, 70, 1),
		     WITH(600, FRAMES, 75, 1)));
	expect_stacks("30 [waiting] 500;5 [waiting];10 [waiting] 600 601;");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("off_cpu", waits_are_told_from_preemptions_and_the_last_one_counts,
			a_window_cuts_what_crosses_it,
			the_idle_and_the_dead_do_not_wait_and_a_reused_id_is_another_thread,
			a_direction_that_comes_twice_gives_no_time,
			a_loss_on_another_cpu_ends_a_wait_where_it_began,
			a_loss_at_the_end_leaves_no_wait_going_on,
			without_cpus_a_loss_reaches_back_a_round,
			a_stack_serves_one_wait_and_may_come_in_two_parts);
}
