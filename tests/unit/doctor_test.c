/* SPDX-License-Identifier: MIT */
/* The doctor on the running kernel, under filters, and with simulated PMUs and policies. */
#include <perfring/doctor.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/filter.h"
#include "support/live.h"
#include "support/wrap_syscall.h"

enum pmu {
	REAL,
	WORKS,
	NEVER_COUNTS,
	NEVER_INTERRUPTS,
	ONLY_COUNTS,
	ABSENT,
	ONLY_CYCLES
};

/* What simulated_syscall() pretends. Software events stand in for the PMU's. */
static struct {
	enum pmu pmu, odd_pmu;
	int odd_cpu;
	int error; /* for every call that is well-formed, as from a security module */
	bool has_no_call;
} kernel = { .odd_cpu = -1 };

static struct perfring_doctor doctor;

static int simulate_pmu(struct perfring_attr *attr, int cpu)
{
	const enum pmu pmu = cpu == kernel.odd_cpu ? kernel.odd_pmu : kernel.pmu;

	if (pmu == REAL || attr->type != PERFRING_TYPE_HARDWARE)
		return 0;
	if (pmu == ABSENT || (pmu == ONLY_CYCLES && attr->config != PERFRING_HW_CPU_CYCLES))
		return ENOENT;
	if (pmu == ONLY_COUNTS && attr->sample_period)
		return EOPNOTSUPP;
	attr->type = PERFRING_TYPE_SOFTWARE;
	attr->config = pmu == NEVER_COUNTS ? PERFRING_SW_DUMMY : PERFRING_SW_CPU_CLOCK;
	if (pmu == NEVER_INTERRUPTS)
		attr->sample_period = 1ULL << 50;
	return 0;
}

__attribute__((no_sanitize("address"))) long simulated_syscall(long number, ...)
{
	struct perfring_attr *attr;
	va_list arguments;
	long rest[5];

	va_start(arguments, number);
	attr = va_arg(arguments, struct perfring_attr *);
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open && kernel.has_no_call) {
		errno = ENOSYS;
		return -1;
	}
	if (number == SYS_perf_event_open && attr && attr->size == sizeof(*attr)) {
		ck_assert_msg((int)rest[0] != -1, "an event on a whole CPU");
		errno = kernel.error ? kernel.error : simulate_pmu(attr, (int)rest[1]);
		if (errno)
			return -1;
	}
	return real_syscall(number, attr, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

/* The doctor gives up by the clock. On the process's CPU time, no load leaves a trial undecided. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((weak)) int clock_gettime(clockid_t id, struct timespec *now)
{
	const clock_t used = clock();

	(void)id;
	now->tv_sec = used / CLOCKS_PER_SEC;
	now->tv_nsec = used % CLOCKS_PER_SEC * (1000000000 / CLOCKS_PER_SEC);
	return 0;
}

static void assert_says(const char *text, const char *words)
{
	ck_assert_msg(strstr(text, words), "'%s' lacks '%s'", text, words);
}

static void assert_fails(enum perfring_check_id id, const char *cause, const char *fix)
{
	assert_says(doctor.checks[id].detail, cause);
	assert_says(doctor.checks[id].fix, fix);
	ck_assert(!doctor.checks[id].ok);
}

/* The recorder must fail for the same cause, and no other check may. */
static void assert_only_cause(enum perfring_check_id id, int error, const char *cause,
			      const char *fix)
{
	const struct perfring_recorder_options options = { .handlers = &live_handlers };
	static char memory[PERFRING_RECORDER_MEMORY(1024, 1, 1)];

	perfring_doctor_run(&doctor);
	ck_assert(!doctor.can_record);
	assert_fails(id, cause, fix);
	for (unsigned int i = 0; i < PERFRING_CHECK_COUNT; i++)
		ck_assert_msg(doctor.checks[i].ok == (i != id), "%s", doctor.checks[i].detail);
	ck_assert_int_eq(perfring_recorder_start(&live, &options, memory, sizeof(memory)), -error);
	assert_says(live.diagnosis.text, cause);
	assert_says(live.diagnosis.text, doctor.checks[id].fix);
}

static void filter(uint32_t number, uint32_t action)
{
	if (!filter_call(number, action))
		test_skip_optional("no seccomp filters: %s", strerror(errno));
}

static void run_and_decide(enum perfring_check_id id)
{
	test_need_perf_events();
	perfring_doctor_run(&doctor);
	ck_assert(doctor.can_record);
	ck_assert_msg(!strstr(doctor.checks[id].detail, "not tried"), "%s",
		      doctor.checks[id].detail);
}

START_TEST(a_failure_and_nothing_else_has_a_fix)
{
	char rate[48];

	run_and_decide(PERFRING_CHECK_SAMPLING);
	ck_assert(doctor.checks[PERFRING_CHECK_SAMPLING].tried);
	for (int i = 0; i < PERFRING_CHECK_COUNT; i++) {
		ck_assert_str_ne(doctor.checks[i].name, "");
		ck_assert_str_ne(doctor.checks[i].detail, "");
		ck_assert_int_eq(doctor.checks[i].ok, !doctor.checks[i].fix[0]);
	}
	kernel.pmu = ABSENT; /* a real one's interrupts may lower the rate */
	perfring_doctor_run(&doctor);
	snprintf(rate, sizeof(rate), " %ld Hz", live_sysctl("perf_event_max_sample_rate"));
	assert_says(doctor.checks[PERFRING_CHECK_SAMPLE_RATE].detail, rate);
}
END_TEST

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals += number;
}

START_TEST(the_program_notices_nothing)
{
	const int epoll_fd = epoll_create1(0);
	struct epoll_event event;
	cpu_set_t before, after;
	uint32_t fds;

	for (int number = 1; number < SIGSYS + 1; number++)
		signal(number, count_signal);
	filter(SYS_acct, SECCOMP_RET_KILL_PROCESS); /* so that the doctor sends its children */
	kernel.pmu = WORKS;
	fds = live_open_fds();
	for (int pinned = 0; pinned < 2; pinned++) {
		CPU_ZERO(&before);
		CPU_SET((size_t)sched_getcpu(), &before);
		ck_assert(!pinned || !sched_setaffinity(0, sizeof(before), &before));
		ck_assert_int_eq(sched_getaffinity(0, sizeof(before), &before), 0);
		run_and_decide(PERFRING_CHECK_SAMPLING);
		ck_assert_int_eq(sched_getaffinity(0, sizeof(after), &after), 0);
		ck_assert(CPU_EQUAL(&before, &after));
		ck_assert_int_eq(epoll_wait(epoll_fd, &event, 1, 100), 0);
	}
	ck_assert_int_eq(signals, 0);
	ck_assert_int_eq(waitpid(-1, NULL, (int)(WNOHANG | __WALL)), -1);
	ck_assert_uint_eq(live_open_fds(), fds);
	ck_assert_str_eq(live_shell("grep -c perf_event /proc/$PPID/maps || :", ""), "0\n");
}
END_TEST

START_TEST(a_filter_is_blamed_whatever_it_answers)
{
	static const int errors[] = { EPERM, EACCES, ENOSYS, EINVAL, ENOENT };

	test_need_perf_events();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(errors); i++) {
		filter(SYS_perf_event_open, SECCOMP_RET_ERRNO | (uint32_t)errors[i]);
		assert_only_cause(PERFRING_CHECK_PERMISSION, errors[i], "seccomp", "profile");
	}
}
END_TEST

START_TEST(a_filter_on_other_calls_is_not_blamed)
{
	test_need_perf_events();
	if (geteuid() && live_sysctl("perf_event_paranoid") > 2)
		test_skip_optional("the paranoid level is a cause too");
	filter(SYS_acct, SECCOMP_RET_ERRNO | EPERM);
	kernel.error = EACCES;
	assert_only_cause(PERFRING_CHECK_PERMISSION, EACCES, "security module", "policy");
}
END_TEST

START_TEST(a_kernel_without_the_call_is_named)
{
	if (prctl(PR_GET_SECCOMP) > 0)
		test_skip_optional("here, that is what a filter would look like");
	kernel.has_no_call = true;
	assert_only_cause(PERFRING_CHECK_PERF_EVENTS, ENOSYS, "no perf_event_open",
			  "CONFIG_PERF_EVENTS");
}
END_TEST

START_TEST(an_ordinary_user_is_told_of_kernel_time)
{
	if (live_sysctl("perf_event_paranoid") < 2)
		test_skip_optional("everyone may sample the kernel");
	live_become_nobody();
	run_and_decide(PERFRING_CHECK_SAMPLING);
	assert_fails(PERFRING_CHECK_KERNEL_TIME, "perf_event_paranoid is", "paranoid=1");
	assert_fails(PERFRING_CHECK_KERNEL_ADDRESSES, "kallsyms", "paranoid=1");
}
END_TEST

START_TEST(a_lack_of_descriptors_is_named)
{
	test_need_perf_events();
	live_set_limit(RLIMIT_NOFILE, 0);
	perfring_doctor_run(&doctor);
	live_set_limit(RLIMIT_NOFILE, 256);
	ck_assert(!doctor.can_record);
	assert_fails(PERFRING_CHECK_SAMPLING, "cpu-clock", "ulimit -n");
}
END_TEST

START_TEST(one_bad_pmu_is_named_and_is_no_obstacle)
{
	static const char *const findings[] = {
		[NEVER_COUNTS] = "is silent: it opens",
		[NEVER_INTERRUPTS] = "is silent: it counts",
		[ONLY_COUNTS] = "can be counted",
		[ABSENT] = "is in no PMU",
	};
	char cause[80];
	cpu_set_t all;

	if (sched_getaffinity(0, sizeof(all), &all) ||
	    CPU_COUNT(&all) != sysconf(_SC_NPROCESSORS_ONLN))
		test_skip_optional("some CPUs are out of reach");
	kernel.pmu = WORKS;
	run_and_decide(PERFRING_CHECK_CYCLES);
	ck_assert(doctor.checks[PERFRING_CHECK_CYCLES].ok);
	assert_says(doctor.checks[PERFRING_CHECK_CYCLES].detail, "samples come on CPU");

	kernel.odd_cpu = sched_getcpu();
	for (kernel.odd_pmu = NEVER_COUNTS; kernel.odd_pmu <= ABSENT; kernel.odd_pmu++) {
		run_and_decide(PERFRING_CHECK_CYCLES);
		snprintf(cause, sizeof(cause), "on CPU %d, cycles %s", kernel.odd_cpu,
			 findings[kernel.odd_pmu]);
		assert_fails(PERFRING_CHECK_CYCLES, cause, "device tree");
		if (CPU_COUNT(&all) > 1)
			assert_says(doctor.checks[PERFRING_CHECK_CYCLES].detail, "gives samples");
	}
}
END_TEST

START_TEST(a_pmu_that_lacks_an_event_is_not_called_missing)
{
	kernel.pmu = ONLY_CYCLES;
	run_and_decide(PERFRING_CHECK_INSTRUCTIONS);
	assert_fails(PERFRING_CHECK_INSTRUCTIONS, "not among the PMU's events", "sample cycles");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("doctor", a_failure_and_nothing_else_has_a_fix, the_program_notices_nothing,
			a_filter_is_blamed_whatever_it_answers,
			a_filter_on_other_calls_is_not_blamed, a_kernel_without_the_call_is_named,
			an_ordinary_user_is_told_of_kernel_time, a_lack_of_descriptors_is_named,
			one_bad_pmu_is_named_and_is_no_obstacle,
			a_pmu_that_lacks_an_event_is_not_called_missing);
}
