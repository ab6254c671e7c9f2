/* SPDX-License-Identifier: MIT */
/* What may befall a program that records itself: forks, a crash, setuid, a cancelled thread. */
#include <perfring/series.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "programs/plugin.h"
#include "support/live.h"

enum mode {
	SINGLE_FILE,
	ROTATION,
	FLIGHT,
	MODES
};

static struct perfring_recorder_options options_for(int mode)
{
	static char memory[PERFRING_SERIES_MEMORY(64, 8192, 64) + (1UL << 20)];
	static struct perfring_series series;
	struct perfring_recorder_options options = live_fault_options();

	options.path = test_path("out.data");
	options.handlers = NULL;
	if (mode == SINGLE_FILE)
		return options;
	ck_assert_int_eq((mode == FLIGHT ? perfring_flight_init : perfring_rotation_init)(
				 &series,
				 &(struct perfring_series_options){ .dump_at_finish = true },
				 memory, sizeof(memory)),
			 0);
	options.series = &series;
	return options;
}

static int step_until_it_ends(void)
{
	int result;

	while ((result = perfring_recorder_step(&live)) > 0)
		ck_assert(live_is_due(-1));
	return result;
}

static void assert_said(const char *cause)
{
	ck_assert_msg(strstr(live.diagnosis.text, cause), "'%s' lacks '%s'", live.diagnosis.text,
		      cause);
}

/* The child has copies of all descriptors, and lives as long as the pipe's other end is open. */
static void leave_a_child(const int lifeline[2])
{
	char nothing;

	if (fork())
		return;
	close(lifeline[1]);
	_exit((int)read(lifeline[0], &nothing, 1));
}

static int try_a_second_recorder(void)
{
	const size_t size = PERFRING_RECORDER_MEMORY(perfring_cpu_count(), 16, 1);
	const struct perfring_recorder_options options = { .path = test_path("out.data") };
	struct perfring_recorder second = { 0 };
	void *memory = malloc(size);
	const int error = perfring_recorder_start(&second, &options, memory, size);

	ck_assert_int_eq(perfring_recorder_finish(&second), 0);
	free(memory);
	return error;
}

START_TEST(a_lingering_child_holds_no_path)
{
	const struct perfring_recorder_options options = options_for(_i);
	int lifeline[2];

	ck_assert_int_eq(pipe(lifeline), 0);
	live_start(&options);
	leave_a_child(lifeline);
	ck_assert_int_eq(try_a_second_recorder(), -EBUSY);
	live_finish();
	ck_assert_int_eq(try_a_second_recorder(), 0);
}
END_TEST

START_TEST(the_children_of_crashed_runs_hold_no_path_and_hide_no_recorder)
{
	struct perfring_recorder_options options = options_for(_i);
	int lifeline[2];

	test_need_perf_events();
	ck_assert_int_eq(pipe(lifeline), 0);
	for (int run = 0; run < 2; run++) {
		const int pid = live_fork();

		if (!pid) {
			live_start(&options);
			leave_a_child(lifeline);
			_exit(0);
		}
		live_assert_exits_well(pid);
	}
	live_start(&options);
	ck_assert_int_eq(try_a_second_recorder(), -EBUSY);
	live_finish();
}
END_TEST

START_TEST(a_removed_file_is_an_error_before_the_finish)
{
	struct perfring_recorder_options options = options_for(_i);

	options.flush_interval_ms = 10;
	live_start(&options);
	ck_assert_int_eq(unlink(options.path), 0);
	ck_assert_int_eq(step_until_it_ends(), -ENOENT);
	assert_said("removed");
	ck_assert_int_eq(perfring_recorder_finish(&live), -ENOENT);
}
END_TEST

/* There is no trigger. */
START_TEST(a_series_that_can_make_no_files_says_so)
{
	struct perfring_recorder_options options = options_for(_i);

	if (geteuid())
		test_skip_optional("only root can change its user");
	options.flush_interval_ms = 10;
	live_start(&options);
	ck_assert_int_eq(setuid(65534), 0);
	ck_assert_int_eq(step_until_it_ends(), -EACCES);
	assert_said("out.data: Permission denied");
	ck_assert_int_eq(perfring_recorder_finish(&live), -EACCES);
}
END_TEST

/* The head claims a record where the ring has zeros. */
START_TEST(a_damaged_ring_is_named)
{
	struct perfring_recorder_options options = options_for(_i);
	struct live_ring ring;

	options.events = "dummy:u";
	options.write_method = PERFRING_WRITE_PLAIN;
	live_start(&options);
	for (uint32_t i = 0; live_find_ring(i, &ring); i++)
		ring.control->data_head += 64;
	ck_assert_int_lt(perfring_recorder_finish(&live), 0);
	assert_said("is damaged");
}
END_TEST

static void step(struct perfring_recorder *recorder)
{
	perfring_recorder_step(recorder);
}

static void run(struct perfring_recorder *recorder)
{
	(void)!perfring_recorder_run(recorder);
}

static void finish(struct perfring_recorder *recorder)
{
	perfring_recorder_finish(recorder);
}

static void (*const calls[])(struct perfring_recorder *recorder) = {
	perfring_recorder_trigger, perfring_recorder_stop, step, run, finish,
};

/* The first cancellation point that the call reaches acts on this. */
static void *call_while_cancelled(void *index)
{
	pthread_cancel(pthread_self());
	calls[*(size_t *)index](&live);
	pthread_testcancel();
	return NULL;
}

START_TEST(a_cancelled_thread_leaves_a_recorder_that_finishes)
{
	live_need_cancellation();
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
		const struct perfring_recorder_options options = options_for(_i);
		const uint32_t fds = live_open_fds();
		pthread_t thread;
		void *result;

		live_start(&options);
		live_touch(0, 100);
		ck_assert_int_eq(pthread_create(&thread, NULL, call_while_cancelled, &i), 0);
		ck_assert_int_eq(pthread_join(thread, &result), 0);
		ck_assert_ptr_eq(result, PTHREAD_CANCELED);
		live_finish();
		ck_assert_uint_ge(live.summary.samples, 100);
		ck_assert_uint_eq(live_open_fds(), fds);
	}
}
END_TEST

__attribute__((noinline, no_sanitize("address", "undefined", "thread"),
	       no_stack_protector)) static void
touch(volatile char *page)
{
	*page = 1;
}

static void fault_in(uintptr_t plugin, size_t count)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	char *area = mmap(NULL, count * page_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(area, count * page_size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		((void (*)(volatile char *))plugin)(area + i * page_size); /* NOLINT */
}

static long samples_in(const char *image)
{
	char command[256];

	(void)snprintf(command, sizeof(command),
		       "for file in \"$FILE\"*; do $PERF script -F ip,dso -i \"$file\"; done "
		       "2>/dev/null | grep -c '/%s)'",
		       image);
	return strtol(live_shell(command, test_path("out.data")), NULL, 10);
}

START_TEST(maps_lost_between_two_steps_give_no_wrong_name)
{
	const struct perfring_recorder_options options = options_for(_i);
	uintptr_t plugin;

	live_need_perf();
	live_shell("cd \"$FILE\" && cp /proc/$PPID/exe first && cp first second", test_dir());
	plugin = load_plugin(test_path("first"), (uintptr_t)touch);
	live_start(&(struct perfring_recorder_options){ .path = options.path,
							.series = options.series,
							.events = options.events,
							.period = 1,
							.write_method = PERFRING_WRITE_PLAIN });
	fault_in(plugin, 20);
	for (int i = 0; i < 3000; i++)
		munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	plugin = load_plugin(test_path("second"), (uintptr_t)touch);
	fault_in(plugin, 300);
	do
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	while (live_is_due(0));
	fault_in(plugin, 50);
	live_finish();

	ck_assert(live.summary.notes & PERFRING_NOTE_NAMES_LOST);
	ck_assert_int_eq(samples_in("first"), 20);
	ck_assert_int_ge(samples_in("second"), 50);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("recorder_mishap");
	TCase *tests = tcase_create("each mode");

	tcase_add_loop_test(tests, a_lingering_child_holds_no_path, 0, MODES);
	tcase_add_loop_test(tests, the_children_of_crashed_runs_hold_no_path_and_hide_no_recorder,
			    0, MODES);
	tcase_add_loop_test(tests, a_removed_file_is_an_error_before_the_finish, 0, FLIGHT);
	tcase_add_loop_test(tests, a_series_that_can_make_no_files_says_so, ROTATION, MODES);
	tcase_add_loop_test(tests, a_cancelled_thread_leaves_a_recorder_that_finishes, 0, MODES);
	tcase_add_loop_test(tests, maps_lost_between_two_steps_give_no_wrong_name, 0, MODES);
	tcase_add_loop_test(tests, a_damaged_ring_is_named, 0, FLIGHT);
	suite_add_tcase(suite, tests);
	return suite;
}
