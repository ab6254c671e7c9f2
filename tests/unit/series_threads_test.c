/* SPDX-License-Identifier: MIT */
/* What <perfring/series.h> promises a program that profiles itself, and triggers from anywhere. */
#include <perfring/series.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/read_back.h"
/* Second, or its tally would be shadowed. */
#include "support/live.h"

static char memory[PERFRING_SERIES_MEMORY(64, 1024, 64) + (2UL << 20)];
static struct perfring_series series;
static uint32_t files;
static uint64_t samples_in_files;

/* A file is whole by the time that it is told of. */
static void on_file(const struct perfring_series_file *named, void *context)
{
	(void)context;
	ck_assert_int_eq(read_path(named->path), 0);
	ck_assert(got.reader.complete);
	ck_assert_uint_eq(got.tally.samples, named->samples);
	files++;
	samples_in_files += named->samples;
}

static struct perfring_recorder_options series_of(bool flight, size_t history_size)
{
	const struct perfring_series_options series_options = { .on_file = on_file,
								.history_size = history_size };
	struct perfring_recorder_options options = live_fault_options();

	ck_assert_int_eq((flight ? perfring_flight_init : perfring_rotation_init)(
				 &series, &series_options, memory, sizeof(memory)),
			 0);
	options.path = test_path("out.data");
	options.series = &series;
	options.handlers = NULL;
	return options;
}

static void step_until_files(uint32_t count)
{
	while (files < count) {
		ck_assert(live_is_due(-1));
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
}

static void trigger_on_signal(int number)
{
	(void)number;
	perfring_recorder_trigger(&live);
}

START_TEST(a_handlers_trigger_freezes_the_past)
{
	struct perfring_recorder_options options = series_of(true, 0);

	options.ring_size = 256UL * 1024;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = trigger_on_signal }, NULL);
	live_start(&options);
	live_touch(0, 100);
	ck_assert(!live_is_due(0));
	ck_assert_int_eq(raise(SIGALRM), 0);
	live_touch(100, 4000);
	step_until_files(1);
	ck_assert(samples_in_files >= 100 && samples_in_files < 2000);
	live_finish();
	ck_assert_uint_eq(files, 1);
	ck_assert_int_ne(access(options.path, F_OK), 0);
}
END_TEST

/* The dump is several times the buffer, so with io_uring it stalls and goes on. */
START_TEST(a_dump_waits_for_storage_and_loses_nothing)
{
	struct perfring_recorder_options options = series_of(true, 0);

	options.ring_size = 1UL << 20;
	options.buffer_size = 128UL * 1024;
	live_start(&options);
	if (live.summary.notes & PERFRING_NOTE_RING_SHRUNK)
		test_skip_optional("ulimit -l is too low for rings of 1 MiB");
	live_touch(0, 12000);
	perfring_recorder_trigger(&live);
	step_until_files(1);
	ck_assert_uint_ge(samples_in_files, 12000);
	ck_assert_uint_eq(samples_in_files, live.summary.samples);
	live_finish();
}
END_TEST

START_TEST(handlers_see_all_and_a_dump_has_the_newest)
{
	struct perfring_recorder_options options = series_of(true, 128UL * 1024);

	options.handlers = &live_handlers;
	live_start(&options);
	for (uint32_t first = 0; first < 6000; first += 200) {
		live_touch(first, 200);
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	perfring_recorder_trigger(&live);
	step_until_files(1);
	live_finish();
	live_assert_hits(0, 6000, 1);
	ck_assert(samples_in_files > 2000 && samples_in_files < 3300);
	ck_assert_uint_gt(got_record(PERFRING_RECORD_MMAP2).size, 0);
}
END_TEST

static int trigger_on_map(const struct perfring_record *record,
			  const struct perfring_sample *sample, void *context)
{
	(void)record;
	(void)sample;
	(void)context;
	perfring_recorder_trigger(&live);
	return 0;
}

START_TEST(a_trigger_during_the_start_is_kept)
{
	const struct perfring_handlers handlers = { .on[PERFRING_RECORD_MMAP2] = trigger_on_map };
	struct perfring_recorder_options options = series_of(true, 0);

	options.handlers = &handlers;
	options.flush_interval_ms = LIVE_NEVER_MS;
	live_start(&options);
	ck_assert(live_is_due(0));
	step_until_files(1);
	live_finish();
}
END_TEST

static bool finished; /* atomic */

static void *keep_triggering(void *stop_after)
{
	for (int count = 0; !__atomic_load_n(&finished, __ATOMIC_RELAXED); count++) {
		perfring_recorder_trigger(&live);
		if (count >= *(int *)stop_after)
			perfring_recorder_stop(&live);
		usleep(50);
	}
	return NULL;
}

/* Each finish gives the memory back, so a trigger that outlasted one would race with the memset. */
START_TEST(triggers_may_race_with_stop_and_finish)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = trigger_on_signal }, NULL);
	for (int round = 0; round < 12; round++) {
		struct perfring_recorder_options options = series_of(round % 3, 0);
		const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
		int stop_after = 5 * round;
		pthread_t thread;

		if (round % 3 == 2)
			options.handlers = &live_handlers;
		samples_in_files = 0;
		finished = false;
		live_start(&options);
		ck_assert_int_eq(pthread_create(&thread, NULL, keep_triggering, &stop_after), 0);
		setitimer(ITIMER_REAL, &often, NULL);
		ck_assert_int_eq(perfring_recorder_run(&live), 0);
		memset(memory, 0xff, 32UL * 1024);
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
		__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
		pthread_join(thread, NULL);
		ck_assert_uint_eq(samples_in_files, live.summary.samples);
	}
	ck_assert_uint_ge(files, 12);
}
END_TEST

START_TEST(a_series_serves_one_start)
{
	const struct perfring_recorder_options options = series_of(true, 0);

	live_start(&options);
	live_finish();
	live_assert_refused(&options, -EINVAL, "initialize it again");
	ck_assert_int_eq(perfring_flight_init(&series, NULL, memory, 4096), -ENOMEM);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("series", a_handlers_trigger_freezes_the_past,
			a_dump_waits_for_storage_and_loses_nothing,
			handlers_see_all_and_a_dump_has_the_newest,
			a_trigger_during_the_start_is_kept, triggers_may_race_with_stop_and_finish,
			a_series_serves_one_start);
}
