/* SPDX-License-Identifier: MIT */
/* What <perfring/recorder.h> promises of stopping, handlers, events and commands. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/live.h"

/* Nothing but a stop ends it, or even wakes it. */
static const struct perfring_recorder_options endless = {
	.events = "dummy:u",
	.handlers = &live_handlers,
	.flush_interval_ms = LIVE_NEVER_MS,
};

static void stop_on_signal(int number)
{
	(void)number;
	perfring_recorder_stop(&live);
}

START_TEST(a_signal_handler_may_stop)
{
	live_start(&endless);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = stop_on_signal }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 10000 }, NULL);
	ck_assert_int_eq(perfring_recorder_run(&live), 0);
}
END_TEST

static void *stop_later(void *delay_us)
{
	usleep(*(unsigned int *)delay_us);
	perfring_recorder_stop(&live);
	return NULL;
}

START_TEST(another_thread_may_stop_at_any_moment)
{
	for (unsigned int delay_us = 0; delay_us < 6000; delay_us += 300) {
		pthread_t thread;

		memset(&live, 0, sizeof(live));
		ck_assert_int_eq(pthread_create(&thread, NULL, stop_later, &delay_us), 0);
		live_start(&endless);
		ck_assert_int_eq(perfring_recorder_run(&live), 0);
		pthread_join(thread, NULL);
	}
}
END_TEST

START_TEST(a_stop_counts_before_the_start_and_not_after_the_finish)
{
	perfring_recorder_stop(&live);
	live_start(&endless);
	ck_assert(live_is_due(0));
	ck_assert_int_eq(perfring_recorder_step(&live), 0);
	live_finish();

	perfring_recorder_stop(&live);
	ck_assert_int_eq(perfring_recorder_step(&live), 0);
	ck_assert_int_eq(perfring_recorder_fd(&live), -EBADF);
	live_finish();
	live_start(&endless);
	ck_assert_int_eq(perfring_recorder_step(&live), 1);
	live_finish();

	/* Nor need a recorder be zeroed. */
	memset(&live, 0xff, sizeof(live));
	live_start(&endless);
	ck_assert_int_eq(perfring_recorder_step(&live), 1);
	live_finish();
}
END_TEST

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

START_TEST(a_duration_ends_it_and_never_early)
{
	static const uint32_t intervals[] = { 7, 25, 50, LIVE_NEVER_MS };
	struct perfring_recorder_options options = endless;

	options.duration_ms = 50;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(intervals); i++) {
		const int64_t before = now_ms();

		options.flush_interval_ms = intervals[i];
		live_start(&options);
		ck_assert_int_eq(perfring_recorder_run(&live), 0);
		ck_assert_int_ge(now_ms() - before, 50);
	}
}
END_TEST

static int calls;

/* A `result` of 0 stops instead. */
static int give_up(const struct perfring_record *record, const struct perfring_sample *sample,
		   void *result)
{
	(void)record;
	(void)sample;
	calls++;
	if (!*(int *)result)
		perfring_recorder_stop(&live);
	return *(int *)result;
}

static int run_until_a_handler_gives_up(int result)
{
	static const struct perfring_handlers handlers = { .on[PERFRING_RECORD_SAMPLE] = give_up };
	struct perfring_recorder_options options = live_fault_options();

	options.handlers = &handlers;
	options.context = &result;
	options.path = test_path("perf.data");
	live_start(&options);
	live_touch(0, 100);
	result = perfring_recorder_run(&live);
	ck_assert_uint_ge(live.summary.samples, 100);
	live_assert_perf_agrees(options.path);
	return result;
}

START_TEST(a_record_handler_may_stop)
{
	ck_assert_int_eq(run_until_a_handler_gives_up(0), 0);
	ck_assert_uint_eq((uint64_t)calls, live.summary.samples);
}
END_TEST

/* With the one errno that could pass for a stalled output. */
START_TEST(a_failing_handler_ends_it_with_a_whole_file)
{
	ck_assert_int_eq(run_until_a_handler_gives_up(-EAGAIN), -EAGAIN);
	ck_assert_int_eq(calls, 1);
	ck_assert_ptr_nonnull(strstr(live.diagnosis.text, "a handler failed"));
}
END_TEST

START_TEST(a_handler_may_fail_the_start)
{
	static const struct perfring_handlers handlers = { .other = give_up };
	const struct perfring_recorder_options options = {
		.path = test_path("perf.data"),
		.handlers = &handlers,
		.context = &(int){ -EDOM },
	};

	live_assert_refused(&options, -EDOM, "a handler failed");
	ck_assert_int_eq(access(options.path, F_OK), -1);
}
END_TEST

START_TEST(contradictions_are_bad_requests)
{
	const char *path = test_path("perf.data");
	const int zero = 0;
	const struct {
		struct perfring_recorder_options options;
		const char *cause;
	} cases[] = {
		{ { .path = NULL }, "one of path, fd and sink" },
		{ { .path = path, .fd = 1 }, "one of path, fd and sink" },
		{ { .path = "" }, "the path is empty" },
		{ { .fd = -1 }, "not open" },
		{ { .fd = (int)live_open_fds() + 100 }, "not open" },
		{ { .path = path, .frequency = 1, .period = 1 }, "not both" },
		{ { .path = path, .clock = (enum perfring_clock)3 }, "enum perfring_clock" },
		{ { .path = path, .buffer_size = 1 }, "128 KiB" },
		{ { .path = path, .ring_size = SIZE_MAX }, "1 GiB" },
		{ { .path = path, .command = (char *const[]){ NULL } }, "empty" },
		{ { .path = path, .pids = &zero, .pid_count = 1 }, "positive" },
		{ { .path = path, .tid_count = 1 }, "positive" },
		{ { .path = path, .pids = &zero, .pid_count = 1, .system_wide = true },
		  "not both" },
		{ { .path = path,
		    .call_graph = PERFRING_CALL_GRAPH_DWARF,
		    .stack_dump_size = 65529 },
		  "65528" },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		live_assert_refused(&cases[i].options, -EINVAL, cases[i].cause);
		ck_assert(live.diagnosis.bad_request);
	}
}
END_TEST

/* Returns perf's sum of periods for each event that has any. */
static const char *record_600_faults(const char *events)
{
	struct perfring_recorder_options options = live_fault_options();
	const struct toucher toucher = toucher_start();

	options.events = events;
	options.path = test_path("perf.data");
	options.pids = &toucher.pid;
	options.pid_count = 1;
	live_start(&options);
	toucher_touch(&toucher, 600);
	live_finish();
	live_need_perf();
	return live_shell("$PERF script -F period,event -i \"$FILE\" 2>&1 | sed 's/:.*//' | "
			  "awk '{ n[$2] += $1 } END { for (e in n) print e, n[e] }' | sort",
			  options.path);
}

START_TEST(several_events_and_groups_are_told_apart)
{
	ck_assert_str_eq(record_600_faults("major-faults:u,page-faults:u,minor-faults:u"),
			 "minor-faults 600\npage-faults 600\n");
	live_assert_hits(0, 600, 2);
	ck_assert_str_eq(record_600_faults("major-faults:u,{page-faults,minor-faults}:u"),
			 "minor-faults 600\npage-faults 600\n");
	live_assert_hits(0, 600, 2);
}
END_TEST

START_TEST(a_leader_samples_for_its_group)
{
	ck_assert_str_eq(record_600_faults("{minor-faults,page-faults}:Su"),
			 "minor-faults 600\npage-faults 600\n");
	live_assert_hits(0, 600, 1);
}
END_TEST

static void start_script(char *script)
{
	struct perfring_recorder_options options = endless;

	options.command = (char *const[]){ (char[]){ "sh" }, (char[]){ "-c" }, script, NULL };
	live_start(&options);
}

START_TEST(a_commands_status_is_passed_on)
{
	start_script((char[]){ "exit 7" });
	ck_assert_int_eq(perfring_recorder_run(&live), 0);
	ck_assert_int_eq(live.summary.command_status, W_EXITCODE(7, 0));
	ck_assert(!live.summary.command_stopped);

	start_script((char[]){ "kill -KILL $$" });
	ck_assert_int_eq(perfring_recorder_run(&live), 0);
	ck_assert_int_eq(live.summary.command_status, W_EXITCODE(0, SIGKILL));

	start_script((char[]){ "exec sleep 100" });
	live_finish();
	ck_assert_int_eq(live.summary.command_status, W_EXITCODE(0, SIGTERM));
	ck_assert(live.summary.command_stopped);

	(void)signal(SIGCHLD, SIG_IGN);
	start_script((char[]){ "exit 7" });
	ck_assert_int_eq(perfring_recorder_run(&live), 0);
	ck_assert_int_eq(live.summary.command_status, -1);
}
END_TEST

START_TEST(nothing_is_sampled_after_a_stop)
{
	const struct perfring_recorder_options options = live_fault_options();

	live_start(&options);
	live_touch(0, 10);
	perfring_recorder_stop(&live);
	live_touch(10, 10);
	live_finish();
	live_assert_hits(0, 10, 1);
	live_assert_hits(10, 10, 0);
}
END_TEST

static int call_back_in(const struct perfring_record *record, const struct perfring_sample *sample,
			void *context)
{
	(void)record;
	(void)sample;
	ck_assert_int_eq(perfring_recorder_step(&live), -EBUSY);
	ck_assert_int_eq(perfring_recorder_finish(&live), -EBUSY);
	(void)context;
	calls++;
	return 0;
}

START_TEST(misuse_is_refused_and_the_recording_goes_on)
{
	static const struct perfring_handlers handlers = { .other = call_back_in };
	struct perfring_recorder_options options = live_fault_options();
	int child;

	options.handlers = &handlers;
	live_start(&options);
	ck_assert_int_eq(perfring_recorder_start(&live, &options, NULL, 0), -EBUSY);
	child = live_fork();
	if (!child)
		_exit(perfring_recorder_step(&live) != -ECHILD ||
		      !strstr(live.diagnosis.text, "daemon"));
	live_assert_exits_well(child);
	live_touch(0, 10);
	ck_assert_int_eq(perfring_recorder_step(&live), 1);
	live_finish();
	ck_assert_int_ge(calls, 10);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF(
		"recorder_api", a_signal_handler_may_stop, another_thread_may_stop_at_any_moment,
		a_stop_counts_before_the_start_and_not_after_the_finish,
		a_duration_ends_it_and_never_early, a_record_handler_may_stop,
		a_failing_handler_ends_it_with_a_whole_file, a_handler_may_fail_the_start,
		contradictions_are_bad_requests, several_events_and_groups_are_told_apart,
		a_leader_samples_for_its_group, a_commands_status_is_passed_on,
		nothing_is_sampled_after_a_stop, misuse_is_refused_and_the_recording_goes_on);
}
