/* SPDX-License-Identifier: MIT */
/* The recorder's output: refused io_uring, stalls, failures and earlier files. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/filter.h"
#include "support/live.h"

static void refuse_call(uint32_t number, uint32_t error)
{
	if (!filter_call(number, SECCOMP_RET_ERRNO | error))
		test_skip_optional("no seccomp filters: %s", strerror(errno));
}

START_TEST(refused_io_uring_gives_plain_writes)
{
	static const int errors[] = { EPERM, ENOSYS, ENOMEM };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(errors); i++) {
		struct perfring_recorder_options options = live_fault_options();

		/* The newest filter's errno is the one that counts. */
		refuse_call(SYS_io_uring_setup, (uint32_t)errors[i]);
		options.path = test_path("perf.data");
		options.write_method = PERFRING_WRITE_URING;
		live_assert_refused(&options, -errors[i], "io_uring is refused");

		options.write_method = PERFRING_WRITE_AUTO;
		live_start(&options);
		live_touch(0, 500);
		live_finish();
		ck_assert(!live.summary.io_uring);
		ck_assert_uint_eq(live.summary.notes, PERFRING_NOTE_IO_URING_REFUSED);
		live_assert_hits(0, 500, 1);
		live_assert_perf_agrees(options.path);
	}
}
END_TEST

static void copy_what_is_there(int from, int to)
{
	static char bytes[65536];

	for (ssize_t size; (size = read(from, bytes, sizeof(bytes))) > 0;)
		ck_assert_int_eq(write(to, bytes, (size_t)size), size);
}

START_TEST(steps_return_while_the_output_is_stalled)
{
	struct perfring_recorder_options options = live_fault_options();
	const struct toucher toucher = toucher_start();
	const int copy = creat(test_path("perf.data"), 0600);
	uint32_t pages = 0;
	struct stat file;
	int ends[2], reader;

	live_need_io_uring();
	ck_assert_int_eq(pipe(ends), 0);
	options.fd = ends[1];
	options.write_method = PERFRING_WRITE_URING;
	options.pids = &toucher.pid;
	options.pid_count = 1;
	options.sample_fields |= PERFRING_SAMPLE_ID | PERFRING_SAMPLE_STREAM_ID;
	options.flush_interval_ms = LIVE_NEVER_MS;
	ck_assert_int_gt(fcntl(ends[1], F_SETPIPE_SZ, 4096), 0);
	live_start(&options);

	/* Nobody reads. This is far more than the pipe, the buffer and a ring hold. */
	for (; pages < 30000; pages += 500) {
		toucher_touch(&toucher, 500);
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	ck_assert(!live_rings_are_empty());
	/* Many writes wait for the pipe, not just one. */
	ck_assert_uint_gt(live.summary.bytes, PERFRING_CONFIG_BUFFER_KIB * 1024 / 2);
	while (live_is_due(0))
		ck_assert_int_eq(perfring_recorder_step(&live), 1);

	reader = live_fork();
	if (!reader) {
		perfring_recorder_finish(&live);
		close(ends[1]);
		copy_what_is_there(ends[0], copy);
		_exit(0);
	}
	/* The target is idle and the timer far off: only the output can wake us. */
	while (!live_rings_are_empty()) {
		ck_assert(live_is_due(-1));
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	toucher_touch(&toucher, 100);
	live_finish();
	close(ends[1]);
	live_assert_exits_well(reader);

	live_assert_hits(pages, 100, 1);
	ck_assert_uint_gt(live.summary.lost, 0);
	ck_assert_uint_eq(live.summary.samples + live.summary.lost, pages + 100);
	ck_assert_int_eq(fstat(copy, &file), 0);
	ck_assert_uint_eq((uint64_t)file.st_size, live.summary.bytes);
	live_assert_perf_agrees(test_path("perf.data"));
}
END_TEST

/* Either signal would kill the test. */
static void fail_without_a_signal(enum perfring_write_method method, int error)
{
	struct perfring_recorder_options options = live_fault_options();
	const uint32_t fds = live_open_fds();
	sigset_t pending;
	int ends[2];

	(void)signal(SIGPIPE, SIG_DFL);
	(void)signal(SIGXFSZ, SIG_DFL);
	ck_assert_int_eq(pipe(ends), 0);
	options.write_method = method;
	options.flush_interval_ms = 5;
	options.fd = error == -EPIPE ? ends[1] : 0;
	options.path = error == -EPIPE ? NULL : test_path("perf.data");
	live_set_limit(RLIMIT_FSIZE, 40000);
	live_start(&options);
	close(ends[0]);
	live_touch(0, 2000);
	ck_assert_int_eq(perfring_recorder_run(&live), error);
	ck_assert_ptr_nonnull(strstr(live.diagnosis.text, strerror(-error)));
	sigpending(&pending);
	ck_assert(!sigismember(&pending, SIGPIPE) && !sigismember(&pending, SIGXFSZ));
	close(ends[1]);
	ck_assert_uint_eq(live_open_fds(), fds);
}

START_TEST(plain_writes_fail_without_a_signal)
{
	fail_without_a_signal(PERFRING_WRITE_PLAIN, -EPIPE);
	fail_without_a_signal(PERFRING_WRITE_PLAIN, -EFBIG);
}
END_TEST

START_TEST(io_uring_writes_fail_without_a_signal)
{
	live_need_io_uring();
	fail_without_a_signal(PERFRING_WRITE_URING, -EPIPE);
	fail_without_a_signal(PERFRING_WRITE_URING, -EFBIG);
}
END_TEST

struct file_sink {
	struct perfring_sink sink;
	int fd;
};

static void write_at_offset(struct perfring_sink *sink, struct perfring_write *write)
{
	write->written = (uint32_t)pwrite(((struct file_sink *)sink)->fd, write->data, write->size,
					  (off_t)write->offset);
}

START_TEST(a_sink_of_the_callers_gets_the_file)
{
	struct perfring_recorder_options options = live_fault_options();
	struct file_sink own = {
		.sink = { .submit = write_at_offset, .seekable = true },
		.fd = creat(test_path("perf.data"), 0600),
	};

	options.sink = &own.sink;
	live_start(&options);
	ck_assert_uint_gt(live.summary.bytes, 0);
	live_touch(0, 500);
	live_finish();
	live_assert_hits(0, 500, 1);
	ck_assert_uint_eq((uint64_t)lseek(own.fd, 0, SEEK_END), live.summary.bytes);
	live_assert_perf_agrees(test_path("perf.data"));
}
END_TEST

START_TEST(an_earlier_file_outlives_a_failed_start_and_a_good_one)
{
	static const char look[] = "cd \"$FILE\" && for f in *; do echo $f $(head -c 7 $f); done";
	struct perfring_recorder_options options = {
		.path = test_path("out"),
		.command = (char *const[]){ (char[]){ "/no/such/program" }, NULL },
	};
	struct stat file;

	live_shell("echo earlier >\"$FILE\"", options.path);
	live_assert_refused(&options, -ENOENT, "cannot run /no/such/program");
	ck_assert_str_eq(live_shell(look, test_dir()), "out earlier\n");

	options.command = NULL;
	live_start(&options);
	live_finish();
	ck_assert_str_eq(live_shell(look, test_dir()), PERFRING_BIG_ENDIAN
							       ? "out 2ELIFRE\nout.old earlier\n"
							       : "out PERFILE\nout.old earlier\n");
	ck_assert_int_eq(stat(options.path, &file), 0);
	ck_assert_uint_eq(file.st_mode & 0777, 0600);
}
END_TEST

START_TEST(a_link_in_dev_shm_does_not_cost_the_earlier_file)
{
	char folder[] = "/dev/shm/perfring-test.XXXXXX", link[64];
	const struct perfring_recorder_options options = { .path = link };

	test_need_perf_events();
	if (!mkdtemp(folder))
		test_skip_optional("there is no /dev/shm");
	(void)snprintf(link, sizeof(link), "%s/link", folder);
	live_shell("cd \"$FILE\" && echo earlier >file && ln -s file link", folder);
	live_start(&options);
	live_finish();
	ck_assert_str_eq(live_shell("head -c 7 \"$FILE/file\"; rm -r \"$FILE\"", folder),
			 "earlier");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("recorder_write", refused_io_uring_gives_plain_writes,
			steps_return_while_the_output_is_stalled,
			plain_writes_fail_without_a_signal, io_uring_writes_fail_without_a_signal,
			a_sink_of_the_callers_gets_the_file,
			an_earlier_file_outlives_a_failed_start_and_a_good_one,
			a_link_in_dev_shm_does_not_cost_the_earlier_file);
}
