/* SPDX-License-Identifier: MIT */
/*
 * PMUs that no machine here has: two kinds of core, and counters that never interrupt. The test
 * builds their sysfs, and its syscall() opens a software event of the real kernel in their place.
 */
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "linux/session.h"
#include "support/live.h"
#include "support/wrap_syscall.h"

enum {
	BIG = 40,
	LITTLE = 41
};

enum behaviour {
	WORKS,		  /* it is page-faults */
	NEVER_INTERRUPTS, /* task-clock, with no period */
	NEVER_COUNTS,	  /* dummy */
};

static struct {
	int cpus[2]; /* the big core and the little one */
	enum behaviour behaviours[2];
	int type_error; /* for a PMU's type in a generic event's config */
} board;

/* Returns an errno, or 0 with the attr of the stand-in. */
static int simulate(struct perfring_attr *attr, int cpu)
{
	static const uint64_t configs[] = { PERFRING_SW_PAGE_FAULTS, PERFRING_SW_TASK_CLOCK,
					    PERFRING_SW_DUMMY };
	const bool little = cpu == board.cpus[1];
	const uint64_t type = perfring_is_generic(attr) ? attr->config >> 32 : attr->type;

	if (perfring_is_generic(attr) && type && board.type_error)
		return board.type_error;
	/* As on hybrid x86, where an event that names no PMU is the big cores'. */
	if ((type || !board.type_error) && little != (type == LITTLE))
		return ENOENT;
	attr->type = PERFRING_TYPE_SOFTWARE;
	attr->config = configs[board.behaviours[little]];
	if (board.behaviours[little] == NEVER_INTERRUPTS) {
		attr->freq = false;
		attr->sample_period = 0;
	}
	return 0;
}

/* Takes the C library's place for the archive. Like that one, it passes six words on blindly. */
__attribute__((no_sanitize("address"))) long simulated_syscall(long number, ...)
{
	va_list arguments;
	void *first;
	long rest[5];

	va_start(arguments, number);
	first = va_arg(arguments, void *);
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open && perfring_is_hardware(first)) {
		errno = simulate(first, (int)rest[1]);
		if (errno)
			return -1;
	}
	return real_syscall(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

static void build_sysfs(int big_cpu, int little_cpu)
{
	char command[512];

	snprintf(command, sizeof(command),
		 "cd \"$FILE\" && mkdir -p big/events big/format && "
		 "echo config:0-15 >big/format/event && echo event=8 >big/events/retired && "
		 "cp -r big little && echo event=9 >big/events/wide && "
		 "echo %d >big/type && echo %d >little/type && "
		 "echo %d >big/cpus && echo %d >little/cpus",
		 BIG, LITTLE, big_cpu, little_cpu);
	live_shell(command, test_dir());
}

static void build_board(void)
{
	cpu_set_t allowed;
	int found = 0;

	test_need_perf_events();
	ck_assert_int_eq(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	for (unsigned int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			board.cpus[found++] = (int)cpu;
	if (found < 2)
		test_skip_optional("two kinds of core need two CPUs");
	build_sysfs(board.cpus[0], board.cpus[1]);
	if (unshare(CLONE_NEWNS) || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) ||
	    mount(test_dir(), PERFRING_PMU_ROOT, "none", MS_BIND, NULL))
		test_skip_optional("no mount namespace: %s", strerror(errno));
}

/* On each core, faults on 50 pages and runs for `ms`. */
static void work_on_both(long ms)
{
	for (uint32_t i = 0; i < 2; i++) {
		const clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);
		cpu_set_t one;

		CPU_ZERO(&one);
		CPU_SET((unsigned int)board.cpus[i], &one);
		ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
		live_touch(50 * i, 50);
		while (clock() < end)
			;
	}
}

/* Each event as "name type:config@first CPU", with a leader's group size in braces before it. */
static const char *parsed(const char *text, const char *cpu_list)
{
	static uint64_t memory[8192];
	static struct perfring_diagnosis diagnosis;
	static char line[1024];
	struct perfring_arena arena = perfring_arena_over(memory, sizeof(memory));
	struct perfring_event_list list;
	struct perfring_cpus cpus;
	FILE *out;

	ck_assert(!cpu_list || perfring_cpus_parse(&cpus, cpu_list));
	if (perfring_events_parse_for(&list, text, test_dir(), cpu_list ? &cpus : NULL, &arena,
				      &diagnosis))
		return diagnosis.text;
	out = fmemopen(line, sizeof(line), "w");
	for (const struct perfring_event *e = list.events; e < list.events + list.count; e++) {
		if (e->group_size)
			fprintf(out, "{%u} ", e->group_size);
		fprintf(out, "%s %u:%llx@%d; ", e->name, e->attr.type,
			(unsigned long long)e->attr.config, e->cpu_count ? e->cpus[0] : -1);
	}
	fclose(out);
	return line;
}

START_TEST(an_event_that_names_no_core_gets_a_copy_on_each)
{
	static const char *const cases[][2] = {
		{ "instructions:u",
		  "big/instructions/u 0:2800000001@4; little/instructions/u 0:2900000001@2; " },
		{ "LLC/period=9/",
		  "big/LLC,period=9/ 3:2800000002@4; little/LLC,period=9/ 3:2900000002@2; " },
		{ "retired,cs", "big/retired/ 40:8@4; little/retired/ 41:8@2; cs 1:3@-1; " },
		{ "r11/name=x/", "x 40:11@4; x 41:11@2; " },
		{ "wide", "wide 40:9@4; " },
		{ "{cs,cycles}", "{2} cs 1:3@4; big/cycles/ 0:2800000000@4; "
				 "{2} cs 1:3@2; little/cycles/ 0:2900000000@2; " },
		{ "{little/event=1/,cycles}",
		  "{2} little/event=1/ 41:1@2; little/cycles/ 0:2900000000@2; " },
		{ "{cycles,wide}", "{2} big/cycles/ 0:2800000000@4; wide 40:9@4; " },
	};
	char many[33 * 3] = "r1";

	build_sysfs(4, 2);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++)
		ck_assert_str_eq(parsed(cases[i][0], NULL), cases[i][1]);
	ck_assert_str_eq(parsed("cycles", "2-3"), "little/cycles/ 0:2900000000@2; ");
	for (size_t i = 0; i < 32; i++)
		memcpy(many + 2 + 3 * i, ",r1", 4);
	ck_assert_ptr_nonnull(strstr(parsed(many, "0-7"), "each kind of core counts"));
}
END_TEST

START_TEST(neither_cluster_is_missing)
{
	static const struct {
		const char *events;
		int type_error;
		uint32_t hits;
	} cases[] = {
		{ "retired:u", 0, 1 },	   { "{cycles,instructions}:u", 0, 2 },
		{ "cycles:u", ENOENT, 1 }, { "cycles:u", EINVAL, 1 },
		{ "cycles:u", 0, 1 },
	};
	const char *names;

	build_board();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		struct perfring_recorder_options options = live_fault_options();

		options.events = cases[i].events;
		options.path = test_path("perf.data");
		board.type_error = cases[i].type_error;
		memset(&tally, 0, sizeof(tally));
		live_start(&options);
		work_on_both(0);
		live_finish();
		live_assert_hits(0, 100, cases[i].hits);
	}
	ck_assert_int_eq(umount(PERFRING_PMU_ROOT), 0);
	live_assert_perf_agrees(test_path("perf.data"));
	names = live_shell("\"$PERF\" script -i \"$FILE\" -F event | tr -d ' ' | sort -u",
			   test_path("perf.data"));
	ck_assert_str_eq(names, "big/cycles/u:\nlittle/cycles/u:\n");
}
END_TEST

/* Returns the result of the finish. */
static int record(const char *events, enum behaviour big, enum behaviour little, long ms)
{
	struct perfring_recorder_options options = live_fault_options();

	options.events = events;
	board.behaviours[0] = big;
	board.behaviours[1] = little;
	live_start(&options);
	work_on_both(ms);
	return perfring_recorder_finish(&live);
}

START_TEST(a_silent_cluster_is_named)
{
	char expected[64];

	build_board();
	snprintf(expected, sizeof(expected), "little/cycles,freq=1000/u on CPU %d", board.cpus[1]);
	ck_assert_int_eq(record("cycles/freq=1000/u", WORKS, NEVER_INTERRUPTS, 40), 0);
	ck_assert_uint_eq(live.summary.notes, PERFRING_NOTE_EVENT_SILENT);
	ck_assert_str_eq(live.summary.silent, expected);
}
END_TEST

START_TEST(an_event_that_fires_nowhere_fails)
{
	build_board();
	ck_assert_int_eq(record("faults:u,retired:u", NEVER_INTERRUPTS, NEVER_INTERRUPTS, 40),
			 -ENODATA);
	ck_assert_ptr_nonnull(strstr(live.diagnosis.text, "interrupt does not arrive"));
	ck_assert_int_eq(record("cycles:u", NEVER_COUNTS, NEVER_COUNTS, 40), -ENODATA);
	ck_assert_ptr_nonnull(strstr(live.diagnosis.text, "stays at zero"));
}
END_TEST

START_TEST(no_event_is_blamed_wrongly)
{
	static const struct {
		const char *events;
		enum behaviour behaviour;
	} cases[] = {
		{ "branch-misses:u", NEVER_COUNTS },
		{ "cycles:uG", NEVER_COUNTS },
		{ "cycles/period=100000000000/u", NEVER_INTERRUPTS },
		{ "cycles/freq=1/u", NEVER_INTERRUPTS },
		{ "{major-faults,cycles}:Su", NEVER_INTERRUPTS },
		{ "dummy:u", WORKS },
	};

	build_board();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		ck_assert_int_eq(
			record(cases[i].events, cases[i].behaviour, cases[i].behaviour, 25), 0);
		ck_assert_str_eq(live.summary.silent, "");
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("recorder_pmu", an_event_that_names_no_core_gets_a_copy_on_each,
			neither_cluster_is_missing, a_silent_cluster_is_named,
			an_event_that_fires_nowhere_fails, no_event_is_blamed_wrongly);
}
