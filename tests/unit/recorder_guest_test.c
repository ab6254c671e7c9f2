/* SPDX-License-Identifier: MIT */
/* The program that links the recorder behaves as it did without it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/live.h"

START_TEST(no_wait_is_interrupted)
{
	struct perfring_recorder_options options = live_fault_options();
	const int loop = epoll_create1(0);
	struct epoll_event event;

	live_need_io_uring();
	options.path = test_path("perf.data");
	options.write_method = PERFRING_WRITE_URING;
	live_start(&options);
	for (uint32_t i = 0; i < 20; i++) {
		live_touch(i * 1000, 1000);
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
		ck_assert_int_eq(epoll_wait(loop, &event, 1, 3), 0);
	}
	live_finish();
	ck_assert_int_eq(epoll_wait(loop, &event, 1, 100), 0);
}
END_TEST

static uint32_t foreign_samples;

static int count_foreign(const struct perfring_record *record, const struct perfring_sample *sample,
			 void *context)
{
	(void)record;
	foreign_samples += sample->tid != *(uint32_t *)context;
	return 0;
}

/* Each of the sink's threads switches context with every write, and so could not stay unseen. */
START_TEST(the_sinks_threads_are_not_sampled)
{
	static const struct perfring_handlers handlers = {
		.on[PERFRING_RECORD_SAMPLE] = count_foreign,
	};
	struct perfring_recorder_options options = live_fault_options();
	uint32_t self = (uint32_t)getpid();

	live_need_io_uring();
	options.events = "context-switches,page-faults";
	options.path = test_path("perf.data");
	options.write_method = PERFRING_WRITE_URING;
	options.handlers = &handlers;
	options.context = &self;
	options.follow_forks = true;
	live_start(&options);
	for (uint32_t i = 0; i < 20; i++) {
		live_touch(i * 1000, 1000);
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	live_finish();
	ck_assert_uint_gt(live.summary.samples, 1000);
	ck_assert_uint_eq(foreign_samples, 0);
}
END_TEST

enum child_deed {
	EXITS,
	EXECS,
	FINISHES,
	STOPS_AND_RUNS,
	DEEDS
};

static _Noreturn void act_as_child(enum child_deed deed, uint32_t fds)
{
	live_touch(10000, 100);
	if (deed == EXITS)
		_exit(0);
	if (deed == EXECS)
		execlp("sh", "sh", "-c", "! ls -l /proc/$$/fd | grep -e anon_inode -e perf.data",
		       (char *)NULL);
	if (deed == STOPS_AND_RUNS)
		perfring_recorder_stop(&live);
	_exit((deed == FINISHES ? perfring_recorder_finish(&live)
				: perfring_recorder_run(&live) != -ECHILD) ||
	      live_open_fds() != fds || deed == EXECS);
}

static void fork_while_recording(enum perfring_write_method method, bool follow_forks)
{
	struct perfring_recorder_options options = live_fault_options();
	const uint32_t fds = live_open_fds();

	options.path = test_path("perf.data");
	options.write_method = method;
	options.follow_forks = follow_forks;
	options.flush_interval_ms = LIVE_NEVER_MS;
	options.ring_size = 512UL * 1024;
	live_start(&options);
	for (uint32_t deed = 0; deed < DEEDS; deed++) {
		int child;

		live_touch(deed * 200, 100);
		child = live_fork();
		if (!child)
			act_as_child((enum child_deed)deed, fds);
		live_assert_exits_well(child);
		live_touch(deed * 200 + 100, 100);
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	/* A ring may just have passed its watermark, or our thread be done; but nothing stays
	 * ready. */
	for (int steps = 0; live_is_due(0); steps++)
		ck_assert(steps < 1000 && perfring_recorder_step(&live) == 1);
	live_finish();
	ck_assert_uint_eq(live_open_fds(), fds);
	live_assert_hits(0, DEEDS * 200, 1);
	live_assert_hits(10000, 100, follow_forks ? DEEDS : 0);
	live_assert_perf_agrees(options.path);
}

START_TEST(forked_children_leave_the_recording_alone)
{
	fork_while_recording(PERFRING_WRITE_AUTO, false);
	fork_while_recording(PERFRING_WRITE_PLAIN, false);
}
END_TEST

START_TEST(forked_children_are_sampled_on_request)
{
	fork_while_recording(PERFRING_WRITE_AUTO, true);
}
END_TEST

START_TEST(a_failed_start_leaves_nothing)
{
	char *const *command = (char *const[]){ (char[]){ "true" }, NULL };
	const char *path = test_path("perf.data");
	const int gone = live_fork();
	const struct {
		struct perfring_recorder_options options;
		int error;
		const char *cause;
	} cases[] = {
		{ { .path = path, .events = "no-such-event" }, -EINVAL, "no-such-event" },
		{ { .path = test_path("no/folder"), .command = command }, -ENOENT, "no/folder" },
		{ { .path = test_dir() }, -EISDIR, "cannot write" },
		{ { .path = "/dev/full", .command = command }, -ENOSPC, "No space" },
		{ { .path = path, .pids = &gone, .pid_count = 1, .command = command },
		  -ESRCH,
		  "no such process" },
		{ { .path = path, .tids = &gone, .tid_count = 1 }, -ESRCH, "no such thread" },
		{ { .path = path, .pids = &gone, .pid_count = 1, .cpus = "8191" },
		  -ENODEV,
		  "CPU 8191" },
		{ { .path = path, .pids = &gone, .pid_count = 1, .cpus = "x" },
		  -EINVAL,
		  "list of CPUs" },
		{ { .path = path, .branches = PERFRING_BRANCH_ANY },
		  -EOPNOTSUPP,
		  "hardware event" },
	};

	if (!gone)
		_exit(0);
	live_assert_exits_well(gone);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++)
		live_assert_refused(&cases[i].options, cases[i].error, cases[i].cause);
	ck_assert_str_eq(live_shell("ls -A \"$FILE\"", test_dir()), "");
}
END_TEST

START_TEST(the_last_descriptors_are_left_to_the_program)
{
	const struct perfring_recorder_options options = { .path = test_path("perf.data") };
	uint32_t limit = live_open_fds() + 2;

	for (;; limit++) {
		live_set_limit(RLIMIT_NOFILE, limit);
		if (!live_try(&options))
			break;
		live_assert_refused(&options, -EMFILE, "RLIMIT_NOFILE");
	}
	ck_assert_uint_ge(limit - live_open_fds(), 16);

	/* And the recorder needs none of them to go on. */
	while (open("/dev/null", O_RDONLY) >= 0)
		;
	ck_assert_int_eq(perfring_recorder_step(&live), 1);
	live_finish();
}
END_TEST

static char mapped_build_id[2 * PERFRING_BUILD_ID_MAX + 2];

static int note_build_id(const struct perfring_record *record, const struct perfring_sample *sample,
			 void *path)
{
	const struct perfring_build_id *id = &record->mmap2->build_id;

	(void)sample;
	if (!strncmp(record->mmap2->filename, path, strlen(path)) &&
	    record->misc & PERFRING_MISC_MMAP_BUILD_ID)
		for (size_t i = 0; i < id->size; i++)
			(void)snprintf(mapped_build_id + 2 * i, 4, "%02x\n", id->bytes[i]);
	return 0;
}

static void replace_running_program(bool before_the_start)
{
	static const struct perfring_handlers handlers = {
		.on[PERFRING_RECORD_MMAP2] = note_build_id,
	};
	static const char replace[] = "cp /bin/cat \"$FILE.new\" && mv \"$FILE.new\" \"$FILE\"";
	char path[512], expected[sizeof(mapped_build_id)], ready;
	int pid, input[2], output[2];
	const struct perfring_recorder_options options = {
		.handlers = &handlers,
		.context = path,
		.pids = &pid,
		.pid_count = 1,
	};

	(void)snprintf(path, sizeof(path), "%s", test_path("sh"));
	(void)snprintf(expected, sizeof(expected), "%s",
		       live_shell("cp /bin/sh \"$FILE\" && LC_ALL=C readelf -n \"$FILE\" | "
				  "sed -n 's/.*Build ID: //p'",
				  path));
	if (!expected[0])
		test_skip("readelf shows no build id for /bin/sh");
	ck_assert(!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC));
	pid = live_fork();
	if (!pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		_exit(execl(path, "sh", "-c", "echo; read line; true", (char *)NULL));
	}
	close(output[1]);
	ck_assert_int_eq(read(output[0], &ready, 1), 1);

	if (before_the_start)
		live_shell(replace, path);
	live_start(&options);
	if (!before_the_start)
		live_shell(replace, path);
	close(input[1]);
	ck_assert_int_eq(perfring_recorder_run(&live), 0);
	live_assert_exits_well(pid);
	ck_assert_str_eq(mapped_build_id, expected);
}

START_TEST(a_program_replaced_earlier_keeps_its_build_id)
{
	replace_running_program(true);
}
END_TEST

START_TEST(a_program_replaced_meanwhile_keeps_its_build_id)
{
	replace_running_program(false);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("recorder_guest", no_wait_is_interrupted, the_sinks_threads_are_not_sampled,
			forked_children_leave_the_recording_alone,
			forked_children_are_sampled_on_request, a_failed_start_leaves_nothing,
			the_last_descriptors_are_left_to_the_program,
			a_program_replaced_earlier_keeps_its_build_id,
			a_program_replaced_meanwhile_keeps_its_build_id);
}
