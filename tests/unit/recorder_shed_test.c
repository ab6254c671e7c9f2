/* SPDX-License-Identifier: MIT */
/* In the merge by time, maps cannot overtake. Behind a full pipe, samples make way for them. */
#include <perfring/machine.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/live.h"

#define BATCH 500U
#define MAPS 540U /* of 96 bytes: over three quarters of their ring */

/* Touches a batch of pages at each 't', and maps code at each 'm'. */
static _Noreturn void serve(int socket)
{
	uint32_t next = 0;

	for (char order; read(socket, &order, 1) == 1; (void)!write(socket, "", 1)) {
		const uint32_t pages = order == 't' ? BATCH : 0;

		live_touch(next, pages);
		next += pages;
		for (uint32_t i = 0; order == 'm' && i < MAPS; i++)
			munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	}
	_exit(0);
}

static void ask(int socket, char order)
{
	ck_assert(write(socket, &order, 1) == 1 && read(socket, &order, 1) == 1);
}

static void *discard(void *fd)
{
	static char bytes[65536];

	while (read(*(int *)fd, bytes, sizeof(bytes)) > 0)
		;
	return NULL;
}

START_TEST(what_is_shed_is_counted_exactly_and_no_map_is_lost)
{
	static char memory[PERFRING_MACHINE_MEMORY(16, 1024, 64)];
	struct perfring_recorder_options options = live_fault_options();
	struct perfring_machine machine;
	int ends[2], output[2], child;
	uint32_t faults = 0;
	pthread_t reader;
	cpu_set_t one = { 0 };

	live_need_io_uring();
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	child = live_fork();
	if (!child) {
		CPU_SET((size_t)sched_getcpu(), &one);
		sched_setaffinity(0, sizeof(one), &one);
		serve(ends[1]);
	}
	/* After these, it has all of its own code and data. */
	ask(ends[0], 'm');
	ask(ends[0], 't');
	ask(ends[0], 't');

	ck_assert_int_eq(pipe(output), 0);
	ck_assert_int_eq(perfring_machine_init(&machine, NULL, memory, sizeof(memory)), 0);
	options.machine = &machine;
	options.fd = output[1];
	options.pids = &child;
	options.pid_count = 1;
	options.sample_fields = 0;
	options.handlers = &(struct perfring_handlers){ 0 };
	live_start(&options);
	/* The kernel drops nothing: this ends with at most four batches in the ring. */
	while (faults < live.summary.samples + 3UL * BATCH) {
		ck_assert_uint_lt(faults, LIVE_PAGES - 4 * BATCH);
		ask(ends[0], 't');
		faults += BATCH;
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	ask(ends[0], 'm');
	ck_assert_int_eq(perfring_recorder_step(&live), 1);

	ck_assert_int_eq(pthread_create(&reader, NULL, discard, &output[0]), 0);
	while (live.summary.samples + live.summary.lost < faults)
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	live_finish();
	close(output[1]);
	pthread_join(reader, NULL);
	ck_assert_uint_gt(live.summary.lost, 0);
	ck_assert_uint_eq(live.summary.samples + live.summary.lost, faults);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("shed", what_is_shed_is_counted_exactly_and_no_map_is_lost);
}
