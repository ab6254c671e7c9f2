/* SPDX-License-Identifier: MIT */
/* Each test runs with the plain sink, then with io_uring's. */
#include <fcntl.h>
#include <perfring/config.h>
#include <perfring/fd_sink.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fake_sink.h"
#include "support/numbered_samples.h"
#include "support/test.h"

#define SAMPLES 1500U

enum {
	PLAIN,
	URING,
	KINDS
};

static struct perfring_plain_sink plain;
static struct perfring_uring_sink uring;
static struct fake_sink model;
static volatile sig_atomic_t signals;

static struct perfring_sink *open_sink(int kind, int fd, bool seekable)
{
	int error;

	ck_assert_int_ge(fd, 0);
	if (!seekable && !PERFRING_CONFIG_PIPE_FORM)
		test_skip_optional("this build has no pipe form");
	if (kind == PLAIN) {
		perfring_plain_sink_init(&plain, fd, seekable);
		return &plain.sink;
	}
	error = PERFRING_CONFIG_IO_URING ? perfring_uring_sink_open(&uring, fd, seekable) : -ENOSYS;
	if (error == -ENOSYS || error == -EPERM)
		test_skip_optional("io_uring is off or refused");
	ck_assert_int_eq(error, 0);
	return &uring.sink;
}

static void close_sink(int kind)
{
	if (PERFRING_CONFIG_IO_URING && kind == URING)
		perfring_uring_sink_close(&uring);
}

static int record_to(int kind, int fd, bool seekable)
{
	struct perfring_sink *sink = open_sink(kind, fd, seekable);
	int error;

	sink->syncs = false; /* as the model */
	error = write_numbered_samples(sink, SAMPLES, 8);
	close_sink(kind);
	return error;
}

static int create_file(void)
{
	return open(test_path("out"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

static void write_model(bool seekable)
{
	fake_sink_init(&model, seekable);
	ck_assert_int_eq(write_numbered_samples(&model.sink, SAMPLES, 2), 0);
}

static const char *expect_the_models_bytes(bool seekable)
{
	size_t size;
	const char *bytes = read_whole_file(test_path("out"), &size);

	write_model(seekable);
	ck_assert_uint_eq(size, model.size);
	ck_assert(memcmp(bytes, model.bytes, size) == 0);
	return bytes;
}

static void count_signal(int signal)
{
	(void)signal;
	signals++;
}

/* Without SA_RESTART. */
static void count_signals(int signal)
{
	ck_assert_int_eq(sigaction(signal, &(struct sigaction){ .sa_handler = count_signal }, NULL),
			 0);
}

static void set_blocked(int signal, bool blocked)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	ck_assert_int_eq(pthread_sigmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL), 0);
}

static bool is_blocked(int signal)
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	return sigismember(&mask, signal);
}

/*
 * Returns a pipe's write end. A child copies up to `limit` bytes from it to the file, in small
 * pieces. With each it sends us SIGURG, which is ignored unless a test handles it.
 */
static int start_reader(int flags, size_t limit)
{
	const int file = create_file();
	int ends[2];
	pid_t child;

	ck_assert_int_eq(pipe(ends), 0);
	child = fork();
	ck_assert_int_ge(child, 0);
	if (child == 0) {
		char piece[1009];
		ssize_t size;

		close(ends[1]);
		for (size_t total = 0;
		     total < limit && (size = read(ends[0], piece, sizeof(piece))) > 0;
		     total += (size_t)size)
			if (write(file, piece, (size_t)size) != size || kill(getppid(), SIGURG))
				_exit(1);
		_exit(0);
	}
	close(ends[0]);
	close(file);
	ck_assert_int_eq(fcntl(ends[1], F_SETFL, flags), 0);
	return ends[1];
}

static void finish_reader(int fd)
{
	int status;

	close(fd);
	ck_assert_int_gt(wait(&status), 0);
	ck_assert_int_eq(status, 0);
}

START_TEST(a_file_gets_the_same_bytes)
{
	const char *bytes;

	ck_assert_int_eq(record_to(_i, create_file(), true), 0);
	bytes = expect_the_models_bytes(true);
	expect_perf_to_read_numbered_samples(bytes, model.size, SAMPLES);
}
END_TEST

START_TEST(the_pipe_form_goes_into_a_file_in_order)
{
	ck_assert_int_eq(record_to(_i, create_file(), false), 0);
	expect_the_models_bytes(false);
}
END_TEST

START_TEST(a_slow_pipe_gets_the_same_bytes_through_a_storm_of_signals)
{
	for (int nonblocking = 0; nonblocking <= 1; nonblocking++) {
		const int fd = start_reader(nonblocking ? O_NONBLOCK : 0, SIZE_MAX);

		signals = 0;
		count_signals(SIGURG);
		ck_assert_int_eq(record_to(_i, fd, false), 0);
		(void)signal(SIGURG, SIG_DFL);
		ck_assert_int_gt(signals, 0);
		finish_reader(fd);
		expect_the_models_bytes(false);
	}
}
END_TEST

static void break_pipes(int kind)
{
	for (size_t i = 0; i < 4; i++) {
		const int fd = start_reader(i & 1 ? O_NONBLOCK : 0, i & 2 ? 100000 : 0);

		ck_assert_int_eq(record_to(kind, fd, false), -EPIPE);
		finish_reader(fd);
	}
}

START_TEST(a_broken_pipe_raises_no_signal)
{
	count_signals(SIGPIPE);
	for (int blocked = 0; blocked <= 1; blocked++) {
		set_blocked(SIGPIPE, blocked);
		break_pipes(_i);
		ck_assert_int_eq(is_blocked(SIGPIPE), blocked);
		set_blocked(SIGPIPE, false);
		ck_assert_int_eq(signals, 0);
	}
}
END_TEST

/* The kernel keeps a thread's pending signals apart from its process's. */
START_TEST(a_pending_sigpipe_is_delivered_once)
{
	count_signals(SIGPIPE);
	for (int to_thread = 0; to_thread <= 1; to_thread++) {
		signals = 0;
		set_blocked(SIGPIPE, true);
		ck_assert_int_eq(to_thread ? raise(SIGPIPE) : kill(getpid(), SIGPIPE), 0);
		break_pipes(_i);
		set_blocked(SIGPIPE, false);
		ck_assert_int_eq(signals, 1);
	}
}
END_TEST

START_TEST(a_file_size_limit_raises_no_signal_and_leaves_a_valid_file)
{
	struct rlimit unlimited, limit;
	uint32_t count = 0;
	const char *bytes;
	size_t size;

	ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &unlimited), 0);
	limit = (struct rlimit){ 300001, unlimited.rlim_max };
	count_signals(SIGXFSZ);
	for (int blocked = 0; blocked <= 1; blocked++) {
		set_blocked(SIGXFSZ, blocked);
		ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
		ck_assert_int_eq(record_to(_i, create_file(), true), -EFBIG);
		ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &unlimited), 0);
		ck_assert_int_eq(is_blocked(SIGXFSZ), blocked);
		set_blocked(SIGXFSZ, false);
		ck_assert_int_eq(signals, 0);
	}
	bytes = read_whole_file(test_path("out"), &size);
	for (size_t end = 8192; (end += numbered_sample(count + 1).size) <= limit.rlim_cur;)
		count++;
	expect_perf_to_read_numbered_samples(bytes, size, count);
}
END_TEST

START_TEST(the_descriptors_error_is_the_writers)
{
	ck_assert_int_eq(record_to(_i, open("/dev/full", O_WRONLY | O_CLOEXEC), true), -ENOSPC);
	ck_assert_int_eq(record_to(_i, open("/dev/null", O_RDONLY | O_CLOEXEC), true), -EBADF);
}
END_TEST

START_TEST(a_stalled_ring_returns_at_once_and_wakes_its_caller)
{
	struct perfring_writer writer;
	struct pollfd room = { .events = POLLIN };
	struct perfring_sink *sink;
	uint32_t number = 1, refusals = 0;
	char piece[65536];
	int ends[2];

	ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
	ck_assert_int_eq(fcntl(ends[1], F_SETFL, 0), 0);
	sink = open_sink(URING, ends[1], false);
	room.fd = sink->poll_fd;
	ck_assert_int_eq(open_test_writer(&writer, sink, &numbered_recording, 2), 0);
	/* Nobody else reads the pipe, so a call that waited would never return. */
	while (number <= SAMPLES) {
		const struct perfring_record record = numbered_sample(number);
		const int result = perfring_writer_try_add(&writer, &record);

		if (result == 0) {
			number++;
			continue;
		}
		ck_assert_int_eq(result, -EAGAIN);
		refusals++;
		while (poll(&room, 1, 1) == 0)
			ck_assert(read(ends[0], piece, sizeof(piece)) > 0 || errno == EAGAIN);
	}
	ck_assert_uint_gt(refusals, 0);
	close(ends[0]);
	ck_assert_int_eq(perfring_writer_close(&writer), -EPIPE);
	close_sink(URING);
}
END_TEST

START_TEST(a_ring_interrupts_no_wait_of_its_caller)
{
	static const char bytes[200000];
	struct perfring_write write = { .data = bytes, .size = sizeof(bytes) };
	const int fd = start_reader(0, SIZE_MAX), epoll = epoll_create1(EPOLL_CLOEXEC);
	struct perfring_sink *sink = open_sink(URING, fd, false);
	struct epoll_event event;

	sink->submit(sink, &write);
	while (!sink->ended(sink, &write, false))
		ck_assert_int_eq(epoll_wait(epoll, &event, 1, 50), 0);
	ck_assert_uint_eq(write.written, sizeof(bytes));
	close_sink(URING);
	ck_assert_int_eq(epoll_wait(epoll, &event, 1, 200), 0);
	finish_reader(fd);
}
END_TEST

static int outcome_of(struct perfring_sink *sink, struct perfring_write write)
{
	sink->submit(sink, &write);
	if (sink->ended)
		sink->ended(sink, &write, true);
	return write.error;
}

static const struct perfring_write ordered_word = {
	"word", 4, 0, PERFRING_PUT_ORDERED, 0, 0, 0, 0
};

/* Each kind fails in turn, on a descriptor that allows nothing. */
START_TEST(any_failure_cancels_an_ordered_write)
{
	const enum perfring_write_kind kinds[] = { PERFRING_PUT_DATA, PERFRING_SYNC_DATA };
	const int useless = open(test_dir(), O_PATH);

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(kinds); i++) {
		const int fd = open(test_path("file"), O_RDWR | O_CREAT | O_TRUNC, 0600);
		struct perfring_sink *sink = open_sink(_i, fd, true);
		struct perfring_write write = { .kind = kinds[i] };

		if (kinds[i] == PERFRING_PUT_DATA)
			write.data = "data", write.size = 4;
		ck_assert_int_eq(outcome_of(sink, write), 0);
		ck_assert_int_eq(outcome_of(sink, ordered_word), 0);
		ck_assert_int_eq(ftruncate(fd, 0), 0);

		plain.fd = uring.fd = useless;
		ck_assert_int_eq(outcome_of(sink, write), -EBADF);
		plain.fd = uring.fd = fd;
		ck_assert_int_eq(outcome_of(sink, ordered_word), -ECANCELED);
		ck_assert_int_eq(lseek(fd, 0, SEEK_END), 0);
		close_sink(_i);
	}
}
END_TEST

START_TEST(a_folder_that_cannot_be_synced_cancels_nothing)
{
	struct perfring_sink *sink = open_sink(_i, create_file(), true);
	const struct perfring_write name = { .kind = PERFRING_SYNC_NAME };

	plain.directory_fd = uring.directory_fd = open(test_dir(), O_PATH);
	ck_assert_int_eq(outcome_of(sink, name), 0);
	ck_assert_int_eq(outcome_of(sink, ordered_word), 0);
	close_sink(_i);
}
END_TEST

/* A full pipe stands for stalled storage. The plain sink has ended each write as it returns. */
START_TEST(a_commit_waits_for_earlier_data_but_later_data_does_not)
{
	static char bytes[256 << 10];
	const int fd = open(test_path("file"), O_RDWR | O_CREAT, 0600);
	struct perfring_write stalled = { .data = bytes, .size = sizeof(bytes) };
	struct perfring_write steps[] = { { .kind = PERFRING_SYNC_DATA },
					  ordered_word,
					  { .kind = PERFRING_SYNC_NAME } };
	const struct perfring_write later = { .data = "more", .size = 4, .offset = 4 };
	struct perfring_sink *sink;
	char text[9] = "", taken[4096];
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	sink = open_sink(URING, ends[1], true);
	sink->submit(sink, &stalled);
	uring.fd = fd;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(steps); i++)
		sink->submit(sink, &steps[i]);
	ck_assert_int_eq(outcome_of(sink, later), 0);
	/* The sink has passed over these to get to that one, so it would have begun them by now. */
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(steps); i++)
		ck_assert(!sink->ended(sink, &steps[i], false) &&
			  !__atomic_load_n(&steps[i].progress, __ATOMIC_RELAXED));
	ck_assert(pread(fd, text, 8, 0) == 8 && !text[0]);

	for (ssize_t left = sizeof(bytes); left > 0;)
		left -= read(ends[0], taken, sizeof(taken));
	sink->ended(sink, &steps[2], true);
	ck_assert(sink->ended(sink, &stalled, false) && !stalled.error);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(steps); i++)
		ck_assert(sink->ended(sink, &steps[i], false) && !steps[i].error);
	ck_assert_int_eq(pread(fd, text, 8, 0), 8);
	ck_assert_str_eq(text, "wordmore");
	close_sink(URING);
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const for_both[] = {
		a_file_gets_the_same_bytes,
		the_pipe_form_goes_into_a_file_in_order,
		a_slow_pipe_gets_the_same_bytes_through_a_storm_of_signals,
		a_broken_pipe_raises_no_signal,
		a_pending_sigpipe_is_delivered_once,
		a_file_size_limit_raises_no_signal_and_leaves_a_valid_file,
		the_descriptors_error_is_the_writers,
		any_failure_cancels_an_ordered_write,
		a_folder_that_cannot_be_synced_cancels_nothing,
	};
	Suite *suite = SUITE_OF("sink", a_stalled_ring_returns_at_once_and_wakes_its_caller,
				a_ring_interrupts_no_wait_of_its_caller,
				a_commit_waits_for_earlier_data_but_later_data_does_not);
	TCase *both = tcase_create("both");

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(for_both); i++)
		tcase_add_loop_test(both, for_both[i], PLAIN, KINDS);
	suite_add_tcase(suite, both);
	return suite;
}
