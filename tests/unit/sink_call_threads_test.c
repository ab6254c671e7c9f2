/* SPDX-License-Identifier: MIT */
/* Work that is handed to the io_uring sink's thread. */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "linux/sink/uring.h"
#include "support/fake_sink.h"
#include "support/numbered_samples.h"
#include "support/test.h"

static struct perfring_uring_sink uring;
static struct perfring_sink *const sink = &uring.sink;
static sem_t done;

static void open_sink(int fd, bool seekable)
{
	const int error =
		PERFRING_CONFIG_IO_URING ? perfring_uring_sink_open(&uring, fd, seekable) : -ENOSYS;

	if (error == -ENOSYS || error == -EPERM)
		test_skip_optional("io_uring is off or refused");
	ck_assert_int_eq(error, 0);
	sem_init(&done, 0, 0);
}

static void close_sink(void)
{
	if (PERFRING_CONFIG_IO_URING)
		perfring_uring_sink_close(&uring);
}

static void ask_for(void (*call)(void *), void *context)
{
	if (PERFRING_CONFIG_IO_URING)
		perfring_uring_sink_call(&uring, call, context);
}

static void run(void (*call)(void *), void *context)
{
	ask_for(call, context);
	ck_assert_int_eq(sem_wait(&done), 0);
}

static int create_file(void)
{
	return open(test_path("out"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static void write_recording(void *error)
{
	ck_assert_int_eq(syscall(SYS_gettid), uring.thread_id);
	*(int *)error = write_numbered_samples(sink, 1500, 2);
	sem_post(&done);
}

START_TEST(a_call_writes_and_waits_on_the_sinks_thread)
{
	static struct fake_sink model;
	const char *bytes;
	int error = 1;
	size_t size;

	open_sink(create_file(), true);
	sink->syncs = false; /* as the model */
	run(write_recording, &error);
	close_sink();
	ck_assert_int_eq(error, 0);

	fake_sink_init(&model, true);
	ck_assert_int_eq(write_numbered_samples(&model.sink, 1500, 2), 0);
	bytes = read_whole_file(test_path("out"), &size);
	ck_assert_uint_eq(size, model.size);
	ck_assert(memcmp(bytes, model.bytes, size) == 0);
}
END_TEST

static void ask_until_ended(void *write)
{
	while (!sink->ended(sink, write, false))
		;
	sem_post(&done);
}

START_TEST(a_call_that_never_waits_ends_the_callers_writes)
{
	struct perfring_write writes[] = {
		{ .data = "data", .size = 4 },
		{ .kind = PERFRING_SYNC_DATA },
		{ .data = "word", .size = 4, .offset = 4, .kind = PERFRING_PUT_ORDERED },
	};
	char text[9] = "";

	open_sink(create_file(), true);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(writes); i++)
		sink->submit(sink, &writes[i]);
	run(ask_until_ended, &writes[2]);
	ck_assert_int_eq(pread(uring.fd, text, 8, 0), 8);
	ck_assert_str_eq(text, "dataword");
	close_sink();
}
END_TEST

static void submit_stalled(void *write)
{
	sink->submit(sink, write);
	ck_assert(!sink->ended(sink, write, false));
	sem_post(&done);
}

START_TEST(a_write_that_outlasts_its_call_wakes_the_caller)
{
	static char bytes[2 << 20], taken[65536];
	struct perfring_write write = { .data = bytes, .size = sizeof(bytes) };
	struct pollfd wake = { .events = POLLIN };
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	open_sink(ends[1], false);
	wake.fd = sink->poll_fd;
	run(submit_stalled, &write);
	ck_assert_int_eq(poll(&wake, 1, 0), 0);
	for (ssize_t left = sizeof(bytes); left > 0;)
		left -= read(ends[0], taken, sizeof(taken));
	ck_assert_int_eq(poll(&wake, 1, -1), 1);
	ck_assert(sink->ended(sink, &write, false) && !write.error);
	close_sink();
}
END_TEST

static unsigned int asked, seen;

static void note_request(void *unused)
{
	(void)unused;
	__atomic_store_n(&seen, __atomic_load_n(&asked, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
	sem_post(&done);
}

START_TEST(the_last_of_many_requests_is_never_lost)
{
	open_sink(-1, true);
	for (int round = 0; round < 300; round++) {
		for (uint64_t burst = 1 + test_random_below(8); burst; burst--) {
			__atomic_add_fetch(&asked, 1, __ATOMIC_RELAXED);
			ask_for(note_request, NULL);
		}
		while (__atomic_load_n(&seen, __ATOMIC_RELAXED) != asked)
			ck_assert_int_eq(sem_wait(&done), 0);
	}
	close_sink();
}
END_TEST

static void sync_and_ask_again(void *unfinished)
{
	struct perfring_write sync = { .kind = PERFRING_SYNC_DATA };

	++*(int *)unfinished;
	ask_for(sync_and_ask_again, unfinished);
	sem_post(&done);
	sink->submit(sink, &sync);
	sink->ended(sink, &sync, true);
	--*(int *)unfinished;
}

START_TEST(the_close_waits_for_a_call_but_not_for_the_next)
{
	int unfinished = 0;

	open_sink(create_file(), true);
	run(sync_and_ask_again, &unfinished);
	close_sink();
	ck_assert_int_eq(unfinished, 0);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("sink_call", a_call_writes_and_waits_on_the_sinks_thread,
			a_call_that_never_waits_ends_the_callers_writes,
			a_write_that_outlasts_its_call_wakes_the_caller,
			the_last_of_many_requests_is_never_lost,
			the_close_waits_for_a_call_but_not_for_the_next);
}
