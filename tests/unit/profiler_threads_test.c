/* SPDX-License-Identifier: MIT */
/* What <perfring/profiler.h> promises about memory, threads, forks and errors. */
#include <perfring/profiler.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/read_back.h"
/* Second, or its tally would be shadowed. */
#include "support/live.h"

#define TICK_FIELDS(FIELD, ARRAY) FIELD(uint32_t, number)
PERFRING_LAYOUT(test, tick, 1, TICK_FIELDS)

static struct perfring_profiler profiler;
static const struct perfring_layout *layouts[2];
static uint32_t files;

static void on_file(const struct perfring_series_file *dump, void *context)
{
	(void)dump;
	(void)context;
	ck_assert_int_eq(perfring_profiler_finish(&profiler), -EBUSY);
	__atomic_add_fetch(&files, 1, __ATOMIC_RELAXED);
}

static struct perfring_profiler_options flight_options(bool on_callers_thread)
{
	test_need_perf_events();
	layouts[0] = test_tick_layout();
	return (struct perfring_profiler_options){
		.path = test_path("out.data"),
		.stacks = true,
		.window_ms = 1000,
		.layouts = layouts,
		.on_callers_thread = on_callers_thread,
		.series.on_file = on_file,
	};
}

static void start(const struct perfring_profiler_options *options)
{
	ck_assert_msg(!perfring_profiler_start(&profiler, options, NULL, 0), "%s",
		      profiler.diagnosis.text);
}

static void finish(void)
{
	ck_assert_msg(!perfring_profiler_finish(&profiler), "%s", profiler.diagnosis.text);
}

static bool tick(void)
{
	return test_tick_emit(&profiler.emitter, &(struct test_tick){ 7 });
}

static int step_to_the_end(void)
{
	struct pollfd due = { .fd = perfring_profiler_fd(&profiler), .events = POLLIN };
	int result;

	while ((result = perfring_profiler_step(&profiler)) > 0)
		poll(&due, 1, -1);
	return result;
}

START_TEST(a_block_of_the_stated_size_is_enough_and_no_less_is)
{
	struct perfring_profiler_options options = flight_options(false);

	for (uint32_t mix = 0; mix < 8; mix++) {
		char *block, needed[32];
		size_t size;

		options.window_ms = mix & 1 ? 1000 : 0;
		options.recorder.follow_forks = mix & 2;
		options.compression_level = PERFRING_CONFIG_COMPRESSOR && mix & 2;
		options.recorder.call_graph = mix & 4 && PERFRING_TARGET_DUMP_REGISTERS != 0
						      ? PERFRING_CALL_GRAPH_UNWIND
						      : PERFRING_CALL_GRAPH_NONE;
		size = perfring_profiler_memory(&options);
		block = malloc(size + 1);
		if (!options.recorder
			     .follow_forks) { /* or the figure follows the machine's tasks */
			snprintf(needed, sizeof(needed), "need %zu", size);
			ck_assert_int_eq(
				perfring_profiler_start(&profiler, &options, block, size - 1),
				-ENOMEM);
			ck_assert_ptr_nonnull(strstr(profiler.diagnosis.text, needed));
		}
		ck_assert_msg(!perfring_profiler_start(&profiler, &options, block + 1, size), "%s",
			      profiler.diagnosis.text);
		ck_assert_uint_eq(profiler.summary.window_ms, options.window_ms);
		ck_assert(tick());
		finish();
		free(block);
		ck_assert(!tick());
	}
}
END_TEST

START_TEST(a_window_that_cannot_fit_is_shortened_and_said)
{
	struct perfring_profiler_options options = flight_options(true);

	options.window_ms = UINT32_MAX;
	options.recorder.ring_size = 64UL * 1024;
	options.recorder.handlers = &(const struct perfring_handlers){ 0 };
	start(&options);
	ck_assert(profiler.summary.notes & PERFRING_NOTE_MEMORY_SHORT);
	ck_assert(profiler.summary.window_ms > 0 && profiler.summary.window_ms < UINT32_MAX);
	finish();
}
END_TEST

START_TEST(a_failed_start_leaves_nothing)
{
	struct perfring_profiler_options options = flight_options(false);
	const uint32_t fds = live_open_fds();

	options.path = test_path("missing/out.data");
	ck_assert_int_eq(perfring_profiler_start(&profiler, &options, NULL, 0), -ENOENT);
	ck_assert_ptr_nonnull(strstr(profiler.diagnosis.text, "missing"));
	options = flight_options(false);
	options.keep = PERFRING_KEEP_ROTATION;
	ck_assert_int_eq(perfring_profiler_start(&profiler, &options, NULL, 0), -EINVAL);
	ck_assert(profiler.diagnosis.bad_request);
	ck_assert(!tick());
	perfring_profiler_trigger(&profiler);
	finish();
	ck_assert_uint_eq(live_open_fds(), fds);

	options = flight_options(false);
	start(&options);
	ck_assert_int_eq(perfring_profiler_start(&profiler, &options, NULL, 0), -EBUSY);
	ck_assert_int_eq(perfring_profiler_step(&profiler), 1);
	finish();
	ck_assert_uint_eq(live_open_fds(), fds);
}
END_TEST

START_TEST(an_error_on_its_thread_is_known_before_the_finish)
{
	struct perfring_profiler_options options = flight_options(false);

	options.path = test_path("gone/out.data");
	ck_assert_int_eq(mkdir(test_path("gone"), 0700), 0);
	start(&options);
	live_shell("rm -r \"$FILE\"", test_path("gone"));
	tick();
	perfring_profiler_trigger(&profiler);
	ck_assert_int_eq(step_to_the_end(), -ENOENT);
	ck_assert_ptr_nonnull(strstr(profiler.diagnosis.text, "gone"));
	ck_assert_int_eq(perfring_profiler_finish(&profiler), -ENOENT);
	finish();
}
END_TEST

static void *run(void *result)
{
	*(int *)result = perfring_profiler_run(&profiler);
	return NULL;
}

/* A step may be what keeps the run out, so that tries again. */
static void *run_until_in(void *result)
{
	do
		run(result);
	while (*(int *)result == -EBUSY);
	return NULL;
}

static pthread_t start_running(int *result)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, run_until_in, result), 0);
	while (perfring_profiler_step(&profiler) != -EBUSY)
		poll(NULL, 0, 1);
	return thread;
}

START_TEST(a_finish_ends_another_threads_run_and_its_dump_is_written)
{
	for (uint32_t i = 0; i < 2; i++) {
		const struct perfring_profiler_options options = flight_options(i);
		int result = 1;
		pthread_t thread;

		start(&options);
		thread = start_running(&result);
		ck_assert(tick());
		perfring_profiler_trigger(&profiler);
		finish();
		ck_assert_uint_eq(files, i + 1);
		ck_assert_uint_ge(profiler.summary.samples, 1);
		pthread_join(thread, NULL);
		ck_assert_int_eq(result, 0);
	}
}
END_TEST

START_TEST(a_cancelled_run_can_be_finished)
{
	live_need_cancellation();
	for (uint32_t i = 0; i < 2; i++) {
		const struct perfring_profiler_options options = flight_options(i);
		const uint32_t fds = live_open_fds();
		int result = 1;
		pthread_t thread;
		void *status;

		start(&options);
		thread = start_running(&result);
		pthread_cancel(thread);
		pthread_join(thread, &status);
		ck_assert_ptr_eq(status, PTHREAD_CANCELED);
		ck_assert_int_eq(perfring_profiler_step(&profiler), 1);
		finish();
		ck_assert_uint_eq(live_open_fds(), fds);
	}
}
END_TEST

static void *emit_and_trigger(void *done)
{
	for (uint32_t i = 0; !__atomic_load_n((bool *)done, __ATOMIC_RELAXED); i++) {
		tick();
		if (i % 4096 == 0)
			perfring_profiler_trigger(&profiler);
	}
	return NULL;
}

START_TEST(emits_and_triggers_may_overlap_restarts)
{
	const struct perfring_profiler_options options = flight_options(false);
	const void *ring;
	bool done = false;
	pthread_t thread;

	start(&options);
	ring = profiler.emitter.control;
	ck_assert_int_eq(pthread_create(&thread, NULL, emit_and_trigger, &done), 0);
	for (uint32_t i = 0; i < 4; i++) {
		finish();
		start(&options);
		ck_assert_ptr_eq(profiler.emitter.control, ring);
	}
	finish();
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
}
END_TEST

/* ThreadSanitizer lets no child of a threaded program start a thread. */
START_TEST(a_child_starts_anew_and_the_parent_goes_on)
{
	struct perfring_profiler_options options = flight_options(false);
	int child;

	options.window_ms = 0;
	start(&options);
	child = live_fork();
	if (!child) {
		const bool is_refused = perfring_profiler_step(&profiler) == -ECHILD;

		options.path = test_path("child.data");
		options.on_callers_thread = true;
		options.recorder.write_method = PERFRING_WRITE_PLAIN;
		_exit(!is_refused || perfring_profiler_start(&profiler, &options, NULL, 0) ||
		      !tick() || perfring_profiler_finish(&profiler) || !profiler.summary.samples);
	}
	live_assert_exits_well(child);
	ck_assert_int_eq(perfring_profiler_step(&profiler), 1);
	for (uint32_t i = 0; i < 1000; i++)
		ck_assert(tick());
	finish();
	ck_assert_int_eq(read_path(options.path), 0);
	ck_assert(got.reader.complete);
	ck_assert_uint_ge(got.tally.samples, 1000);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("profiler", a_block_of_the_stated_size_is_enough_and_no_less_is,
			a_window_that_cannot_fit_is_shortened_and_said,
			a_failed_start_leaves_nothing,
			an_error_on_its_thread_is_known_before_the_finish,
			a_finish_ends_another_threads_run_and_its_dump_is_written,
			a_cancelled_run_can_be_finished, emits_and_triggers_may_overlap_restarts,
			a_child_starts_anew_and_the_parent_goes_on);
}
