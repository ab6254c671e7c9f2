/* SPDX-License-Identifier: MIT */
/* The library's threads, and the kernel's workers behind them, have ordinary scheduling. */
#include <dirent.h>
#include <fcntl.h>
#include <perfring/fd_sink.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "support/test.h"

#define POLICY_DEADLINE 6

static cpu_set_t ordinary_cpus;

/* More than the stack that is asked for. */
static _Thread_local volatile char thread_locals[300 << 10];

/* What the library would give its thread here: our cpuset may narrow process 1's CPUs. */
static void learn_ordinary_cpus(void)
{
	ck_assert_int_eq(sched_getaffinity(1, sizeof(cpu_set_t), &ordinary_cpus), 0);
	sched_setaffinity(0, sizeof(cpu_set_t), &ordinary_cpus);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(cpu_set_t), &ordinary_cpus), 0);
}

static int policy_of(pid_t thread)
{
	return (int)syscall(SYS_sched_getscheduler, thread);
}

/* Without the privilege for SCHED_FIFO, another policy still shows what is inherited. */
static int become_pinned_and_real_time(void)
{
	cpu_set_t one;

	learn_ordinary_cpus();
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	if (syscall(SYS_sched_setscheduler, 0, SCHED_FIFO, &(int){ 1 }))
		ck_assert_int_eq(syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(int){ 0 }), 0);
	return policy_of(0);
}

static void expect_ordinary(pid_t thread)
{
	cpu_set_t cpus;

	ck_assert_int_eq(policy_of(thread), SCHED_OTHER);
	ck_assert_int_eq(sched_getaffinity(thread, sizeof(cpus), &cpus), 0);
	CPU_AND(&cpus, &cpus, &ordinary_cpus);
	ck_assert(CPU_EQUAL(&cpus, &ordinary_cpus));
}

static void *inspect_self(void *argument)
{
	volatile char stack[200 << 10];
	sigset_t mask;

	for (size_t i = sizeof(stack); i--;)
		stack[i] = thread_locals[i];
	expect_ordinary(0);
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	ck_assert(sigismember(&mask, SIGINT) && sigismember(&mask, SIGRTMAX));
	return argument;
}

static void start_and_inspect(void)
{
	pthread_t thread;
	sigset_t mask;
	void *result;

	if (!(PERFRING_CONFIG_IO_URING + PERFRING_CONFIG_FLIGHT))
		test_skip_optional("this build has no threads");
	else
		ck_assert_int_eq(perfring_start_thread(&thread, inspect_self, &thread), 0);
	ck_assert_int_eq(pthread_join(thread, &result), 0);
	ck_assert_ptr_eq(result, &thread);
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	ck_assert(!sigismember(&mask, SIGINT));
}

START_TEST(a_thread_takes_nothing_from_its_creator)
{
	const int policy = become_pinned_and_real_time();
	cpu_set_t cpus;

	start_and_inspect();
	ck_assert_int_eq(policy_of(0), policy);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	ck_assert_int_eq(CPU_COUNT(&cpus), 1);
}
END_TEST

START_TEST(a_deadline_thread_can_start_one)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags, priority, runtime, deadline, period;
	} deadline = { sizeof(deadline), POLICY_DEADLINE, 0, 0, 2000000, 10000000, 10000000 };

	if (PERFRING_CONFIG_OPTIMIZE_FOR_SIZE)
		test_skip_optional("a build for size leaves this out");
	learn_ordinary_cpus();
	if (syscall(SYS_sched_setattr, 0, &deadline, 0))
		test_skip_optional("SCHED_DEADLINE is refused");
	start_and_inspect();
	ck_assert_int_eq(policy_of(0), POLICY_DEADLINE); /* with no SCHED_RESET_ON_FORK */
	/* A leak checker clones at the exit, which a deadline thread may not. */
	ck_assert_int_eq(
		syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &(struct sched_param){ 0 }), 0);
}
END_TEST

/* A sync always goes to a worker. Since Linux 5.12 those are threads of our process. */
START_TEST(the_sink_and_its_workers_take_nothing_from_the_caller)
{
	const int fd = open(test_path("out"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct perfring_write sync = { .kind = PERFRING_SYNC_DATA };
	struct perfring_uring_sink uring;
	const struct dirent *entry;
	bool found_sink = false;
	DIR *threads;
	int error;

	become_pinned_and_real_time();
	error = PERFRING_CONFIG_IO_URING ? perfring_uring_sink_open(&uring, fd, true) : -ENOSYS;
	if (error == -ENOSYS || error == -EPERM)
		test_skip_optional("io_uring is off or refused");
	ck_assert_int_eq(error, 0);
	uring.sink.submit(&uring.sink, &sync);
	uring.sink.ended(&uring.sink, &sync, true);

	threads = opendir("/proc/self/task");
	ck_assert(threads);
	while ((entry = readdir(threads))) {
		const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

		found_sink |= thread == uring.thread_id;
		if (thread && thread != getpid())
			expect_ordinary(thread);
	}
	closedir(threads);
	ck_assert(found_sink);
	if (PERFRING_CONFIG_IO_URING)
		perfring_uring_sink_close(&uring);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("thread", a_thread_takes_nothing_from_its_creator,
			a_deadline_thread_can_start_one,
			the_sink_and_its_workers_take_nothing_from_the_caller);
}
