/* SPDX-License-Identifier: MIT */
/* The inline file writer, judged by stock perf. */
#include <perfring/config.h>

#include "support/test.h"

#if PERFRING_CONFIG_IO_URING /* else liburing's headers may be missing */
#include <perfring/uring_file.h>
#include <signal.h>
#include <sys/resource.h>

#include "support/guarded.h"
#include "support/numbered_samples.h"

static struct perfring_uring_file file;

static int open_file(int fd, size_t size)
{
	const int error = perfring_uring_file_open(&file, fd, &numbered_recording.events->attr,
						   guarded_memory(size), size);

	if (error == -ENOSYS || error == -EPERM)
		test_skip_optional("io_uring is refused");
	return error;
}

static int create_file(int flags)
{
	return open(test_path("out"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | flags, 0600);
}

static int add_samples(uint32_t count)
{
	int error = 0;

	for (uint32_t number = 1; number <= count && !error; number++) {
		const struct perfring_record record = numbered_sample(number);

		error = perfring_uring_file_add(&file, &record);
		if (!error && !test_random_below(50))
			error = perfring_uring_file_flush(&file);
	}
	return error;
}

static void expect_samples(uint32_t count)
{
	size_t size;
	const char *bytes = read_whole_file(test_path("out"), &size);

	expect_perf_to_read_numbered_samples(bytes, size, count);
}

/* Newer perfs remark on a file with no features, so this one is compared byte for byte. */
static uint32_t count_committed_samples(void)
{
	size_t size, at;
	const char *bytes = read_whole_file(test_path("out"), &size);
	const struct perfring_file_header *header = (const void *)bytes;
	const size_t end = (size_t)(header->data.offset + header->data.size);
	uint32_t count = 0;

	ck_assert(end <= size && !header->features[0]);
	for (at = (size_t)header->data.offset; at < end; count++) {
		const struct perfring_record record = numbered_sample(count + 1);

		ck_assert(!memcmp(bytes + at, record.data, record.size));
		at += record.size;
	}
	ck_assert_uint_eq(at, end);
	return count;
}

START_TEST(perf_reads_every_record_whatever_the_buffer)
{
	const size_t sizes[] = { 4104, PERFRING_URING_FILE_BUFFER };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(sizes); i++) {
		ck_assert_int_eq(open_file(create_file(0), sizes[i]), 0);
		ck_assert_int_eq(add_samples(1500), 0);
		ck_assert_int_eq(perfring_uring_file_close(&file), 0);
		expect_samples(1500);
	}
}
END_TEST

START_TEST(a_record_beyond_a_slot_is_refused_and_harms_nothing)
{
	const struct perfring_record large = numbered_sample(17);
	char path[PERFRING_URING_FILE_BUFFER_MIN] = "";

	memset(path, 'x', sizeof(path) - 1);
	ck_assert_int_eq(open_file(create_file(0), PERFRING_URING_FILE_BUFFER_MIN), 0);
	ck_assert_int_eq(perfring_uring_file_add(&file, &large), -EMSGSIZE);
	ck_assert_int_eq(perfring_uring_file_add_map(&file, 1, 0, 1, 0, path), -EMSGSIZE);
	ck_assert_int_eq(add_samples(3), 0);
	ck_assert_int_eq(perfring_uring_file_close(&file), 0);
	expect_samples(3);
}
END_TEST

/* A slot holds at least one sample, and at most 32 of the smallest. */
START_TEST(a_file_that_is_never_closed_has_all_but_the_last_slots)
{
	ck_assert_int_eq(open_file(create_file(0), 4096), 0);
	ck_assert_int_eq(add_samples(1000), 0);
	perfring_uring_queue_close(&file.queue);
	ck_assert_uint_ge(count_committed_samples(), 1000 - 32 * PERFRING_URING_FILE_SLOTS);
}
END_TEST

START_TEST(a_file_that_fills_up_says_so_and_stays_whole)
{
	struct rlimit limit;

	(void)signal(SIGXFSZ, SIG_IGN);
	ck_assert_int_eq(open_file(create_file(0), 4096), 0);
	ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = 300001;
	ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
	ck_assert_int_eq(add_samples(1500), -EFBIG);
	ck_assert_int_eq(perfring_uring_file_close(&file), -EFBIG);
	/* The limit is at about sample 575. */
	ck_assert_uint_gt(count_committed_samples(), 550);
}
END_TEST

START_TEST(what_cannot_hold_a_file_is_refused)
{
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	ck_assert_int_eq(open_file(ends[1], 4096), -ESPIPE);
	ck_assert_int_eq(open_file(-1, 4096), -EBADF);
	ck_assert_int_eq(open_file(create_file(O_APPEND), 4096), -EINVAL);
	ck_assert_int_eq(open_file(create_file(0), PERFRING_URING_FILE_BUFFER_MIN - 8), -EINVAL);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("uring_file", perf_reads_every_record_whatever_the_buffer,
			a_record_beyond_a_slot_is_refused_and_harms_nothing,
			a_file_that_is_never_closed_has_all_but_the_last_slots,
			a_file_that_fills_up_says_so_and_stays_whole,
			what_cannot_hold_a_file_is_refused);
}
#else
START_TEST(there_is_no_io_uring)
{
	test_skip_optional("io_uring is off");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("uring_file", there_is_no_io_uring);
}
#endif
