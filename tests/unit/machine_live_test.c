/* SPDX-License-Identifier: MIT */
/* Live records reach a machine in time order. One task that hops between CPUs makes that order. */
#include <fcntl.h>
#include <perfring/machine.h>
#include <sched.h>
#include <unistd.h>

#include "support/live.h"

static struct perfring_machine machine;
static uint64_t last_time, out_of_order, seen, named;

static int on_sample(const struct perfring_record *record, const struct perfring_sample *sample,
		     void *context)
{
	struct perfring_location place;

	perfring_machine_locate(sample->machine, sample, perfring_record_mode(record), sample->ip,
				&place);
	named += !!place.function;
	out_of_order += sample->time < last_time;
	last_time = sample->time;
	seen++;
	return perfring_dispatch(&live_handlers, record, context);
}

static void hop(const cpu_set_t *allowed, int pid)
{
	static size_t cpu;
	cpu_set_t one;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	ck_assert_int_eq(sched_setaffinity(pid, sizeof(one), &one), 0);
}

/* With `stall`, it goes on until the output is so full that a whole round delivers nothing. */
static void record_hops(bool stall)
{
	static char memory[PERFRING_MACHINE_MEMORY(8, 64, 32) + (8 << 20)];
	static const struct perfring_handlers handlers = { .on[PERFRING_RECORD_SAMPLE] =
								   on_sample };
	struct perfring_recorder_options options = live_fault_options();
	const struct toucher toucher = toucher_start();
	uint64_t seen_before;
	uint32_t pages = 0;
	cpu_set_t allowed;
	int ends[2];

	test_need_perf_events();
	ck_assert_int_eq(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	ck_assert_int_eq(
		perfring_machine_init(&machine,
				      &(struct perfring_machine_options){ .symbols_size = 8 << 20 },
				      memory, sizeof(memory)),
		0);
	options.handlers = &handlers;
	options.machine = &machine;
	options.pids = &toucher.pid;
	options.pid_count = 1;
	options.sample_fields |= PERFRING_SAMPLE_ID | PERFRING_SAMPLE_STREAM_ID;
	if (stall) {
		live_need_io_uring();
		ck_assert_int_eq(pipe(ends), 0);
		ck_assert_int_gt(fcntl(ends[1], F_SETPIPE_SZ, 4096), 0);
		options.fd = ends[1];
		options.write_method = PERFRING_WRITE_URING;
	}
	live_start(&options);
	do {
		seen_before = seen;
		ck_assert_uint_le(pages + 600, LIVE_PAGES);
		for (int i = 0; i < 4; i++, pages += 150) {
			hop(&allowed, toucher.pid);
			toucher_touch(&toucher, 150);
		}
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	} while (stall ? !seen || seen > seen_before : pages < 8 * 600);
	if (stall && !live_fork()) {
		for (char bytes[4096]; read(ends[0], bytes, sizeof(bytes)) > 0;)
			;
		_exit(0);
	}
	live_finish();

	live_assert_hits(0, pages, 1);
	ck_assert_uint_eq(seen, live.summary.samples);
	ck_assert_uint_ge(named, pages);
	ck_assert_uint_eq(out_of_order, 0);
	ck_assert_uint_eq(live.summary.lost + machine.dropped, 0);
}

START_TEST(all_records_come_in_time_order)
{
	record_hops(false);
}
END_TEST

START_TEST(they_do_so_through_a_stalled_output)
{
	record_hops(true);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("live machine", all_records_come_in_time_order,
			they_do_so_through_a_stalled_output);
}
