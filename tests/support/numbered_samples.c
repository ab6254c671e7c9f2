/* SPDX-License-Identifier: MIT */
#include "support/numbered_samples.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/guarded.h"
#include "support/record_builder.h"
#include "support/test.h"

#define NO_PERF 77

static const struct perfring_event event = {
	.attr = {
		.type = PERFRING_TYPE_SOFTWARE,
		.sample_period = 1,
		.sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_RAW,
	},
	.name = "cpu-clock",
	.ids = (const uint64_t[]){ 11, 12 },
	.id_count = 2,
};

const struct perfring_recording numbered_recording = {
	.events = &event,
	.event_count = 1,
	.hostname = "board",
	.os_release = "6.1.0",
	.arch = "x86_64",
	.cpus_available = 2,
	.cpus_online = 2,
};

struct perfring_record numbered_sample(uint32_t number)
{
	static struct builder builder;
	const uint32_t words = number * 7 % 120;

	build_start(&builder, PERFRING_RECORD_SAMPLE, PERFRING_MODE_USER);
	build_u64(&builder, number);
	build_u32(&builder, 100);
	build_u32(&builder, 100);
	build_u32(&builder, 4 + 8 * words);
	build_u32(&builder, number);
	for (uint32_t i = 0; i < words; i++)
		build_u64(&builder, (uint64_t)number << 32 | i);
	return perfring_record_at(builder.bytes, &event);
}

int open_test_writer(struct perfring_writer *writer, struct perfring_sink *sink,
		     const struct perfring_recording *recording, size_t slots)
{
	static uint8_t *memory;
	const size_t most = 16UL * PERFRING_RECORD_MAX, size = slots * PERFRING_RECORD_MAX;

	if (!memory) {
		memory = guarded_memory(most);
		test_random_fill(memory, most);
	}
	ck_assert_uint_le(size, most);
	return perfring_writer_open(writer, sink, recording, memory + most - size, size);
}

int write_numbered_samples(struct perfring_sink *sink, uint32_t count, size_t slots)
{
	struct perfring_writer writer;
	int error = open_test_writer(&writer, sink, &numbered_recording, slots);
	int close_error;

	if (error)
		return error;
	for (uint32_t number = 1; number <= count && !error; number++) {
		const struct perfring_record record = numbered_sample(number);

		error = perfring_writer_add(&writer, &record);
		if (!error && number % 333 == 0)
			error = perfring_writer_flush(&writer);
	}
	close_error = perfring_writer_close(&writer);
	ck_assert(!error || close_error == error);
	return close_error;
}

char *read_whole_file(const char *path, size_t *size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	char *bytes;

	ck_assert_int_ge(fd, 0);
	ck_assert_int_eq(fstat(fd, &status), 0);
	*size = (size_t)status.st_size;
	bytes = guarded_memory(*size / 8 * 8 + 8);
	ck_assert_int_eq(read(fd, bytes, *size), status.st_size);
	close(fd);
	return bytes;
}

const char *stock_perf(const char *arguments, const void *file, size_t size)
{
	static const char script[] =
		". ci/common.sh\n"
		"stock=$(find_perf) || exit 77\n"
		"newer=$PERFRING_CACHE/perf/perf\n"
		"cd \"$0\" && exec 2>stderr && export HOME=$0 LC_ALL=C DEBUGINFOD_URLS= &&\n"
		"\"$stock\" $1 -i judged.data >stdout &&\n"
		"{ [ ! -x \"$newer\" ] || \"$newer\" $1 -i judged.data | diff -b - stdout >&2; }";
	const char *argv[] = {
		"bash", "-o", "pipefail", "-c", script, test_dir(), arguments, NULL
	};
	const int fd =
		open(test_path("judged.data"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const char *complaint;
	int status;
	pid_t pid;

	ck_assert_int_ge(fd, 0);
	ck_assert_int_eq(write(fd, file, size), (ssize_t)size);
	close(fd);
	if (posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ))
		test_skip("bash is not installed");
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	if (WEXITSTATUS(status) == NO_PERF)
		test_skip("perf is not installed");
	complaint = read_whole_file(test_path("stderr"), &size);
	ck_assert_msg(!status && !size, "perf %s: status %d: %.500s", arguments, status, complaint);
	return read_whole_file(test_path("stdout"), &size);
}

void expect_perf_to_read_numbered_samples(const void *file, size_t size, uint32_t count)
{
	const char *text = stock_perf("script -F ip", file, size);
	char *end;

	for (uint32_t number = 1; number <= count; number++, text = end + 1)
		ck_assert_uint_eq(strtoul(text, &end, 16), number);
	ck_assert_msg(!*text, "perf has more to show: %.100s", text);
}
