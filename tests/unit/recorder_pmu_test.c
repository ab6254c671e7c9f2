/* SPDX-License-Identifier: MIT */
/*
 * PMUs that no machine here has: two kinds of core, and counters that never interrupt. The test
 * builds their sysfs, and its syscall() opens a software event of the real kernel in their place.
 */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support/live.h"
#include "support/wrap_syscall.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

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

static bool is_generic(const struct perfring_attr *attr)
{
	return attr->type == PERFRING_TYPE_HARDWARE || attr->type == PERFRING_TYPE_HW_CACHE;
}

/* Returns an errno, or 0 with the attr of the reopened event. */
static int simulate(struct perfring_attr *attr, int cpu)
{
	static const uint64_t configs[] = { PERFRING_SW_PAGE_FAULTS, PERFRING_SW_TASK_CLOCK,
					    PERFRING_SW_DUMMY };
	const bool little = cpu == board.cpus[1];
	const uint64_t type = is_generic(attr) ? attr->config >> 32 : attr->type;

	if (is_generic(attr) && type && board.type_error)
		return board.type_error;
	/* As on hybrid x86, where an event that names no PMU is the big cores'. */
	if ((type || !board.type_error) && little != (type == LIVE_LITTLE_PMU))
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
	if (number == SYS_perf_event_open &&
	    ((struct perfring_attr *)first)->type != PERFRING_TYPE_SOFTWARE) {
		errno = simulate(first, (int)rest[1]);
		if (errno)
			return -1;
	}
	return real_syscall(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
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
	live_build_core_pmus(board.cpus[0], board.cpus[1]);
	if (unshare(CLONE_NEWNS) || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) ||
	    mount(test_dir(), PMU_ROOT, "none", MS_BIND, NULL))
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
	ck_assert_int_eq(umount(PMU_ROOT), 0);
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
	return SUITE_OF("recorder_pmu", neither_cluster_is_missing, a_silent_cluster_is_named,
			an_event_that_fires_nowhere_fails, no_event_is_blamed_wrongly);
}
