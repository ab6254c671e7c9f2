/* SPDX-License-Identifier: MIT */
/* Attaching to a process that keeps starting threads. TEST_ROUNDS=N makes it a stress test. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/live.h"
#include "support/rounds.h"

#define SPAWNERS 3
#define THREADS_EACH_MAX 230
#define HEAD_START_MAX 120U /* threads */
#define PAGES_EACH 8U

static unsigned int threads_each = 40;
static pthread_barrier_t turns;

/* Shared with the target, which may be another process. */
static struct {
	atomic_uint threads, next_page;
	atomic_bool done;
	int gate[2];
} * crowd;

static void *touch_pages(void *unused)
{
	live_touch(atomic_fetch_add(&crowd->next_page, PAGES_EACH), PAGES_EACH);
	return unused;
}

static pthread_t spawn(void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256UL * 1024);
	if (pthread_create(&thread, &attributes, function, NULL))
		abort();
	pthread_attr_destroy(&attributes);
	return thread;
}

/* Once the gate closes it faults, in turns with the others. So does a thread that it starts. */
static void *wait_then_touch(void *unused)
{
	char nothing;

	(void)!read(crowd->gate[0], &nothing, 1);
	for (unsigned int i = 0; i < PAGES_EACH; i++) {
		live_touch(atomic_fetch_add(&crowd->next_page, 1), 1);
		if (i < 2)
			pthread_barrier_wait(&turns);
	}
	pthread_join(spawn(touch_pages), NULL);
	return unused;
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void *keep_spawning(void *unused)
{
	pthread_t threads[THREADS_EACH_MAX];

	for (unsigned int i = 0; i < threads_each; i++) {
		threads[i] = spawn(wait_then_touch);
		crowd->threads++;
		pthread_join(spawn(do_nothing), NULL);
		usleep(50);
	}
	for (unsigned int i = 0; i < threads_each; i++)
		pthread_join(threads[i], NULL);
	return unused;
}

static void *run_crowd(void *unused)
{
	pthread_t spawners[SPAWNERS];

	pthread_barrier_init(&turns, NULL, SPAWNERS * threads_each);
	for (int i = 0; i < SPAWNERS; i++)
		spawners[i] = spawn(keep_spawning);
	for (int i = 0; i < SPAWNERS; i++)
		pthread_join(spawners[i], NULL);
	pthread_barrier_destroy(&turns);
	crowd->done = true;
	return unused;
}

static void attach_to_crowd(bool self, const char *events, uint32_t hits)
{
	const uint64_t head_start = test_random_below(HEAD_START_MAX);
	const uint32_t pages = SPAWNERS * threads_each * 2 * PAGES_EACH;
	struct perfring_recorder_options options = live_fault_options();
	pthread_t thread = 0;
	int pid = 0;

	crowd->threads = 0;
	crowd->next_page = 0;
	crowd->done = false;
	ck_assert_int_eq(pipe(crowd->gate), 0);
	if (self) {
		thread = spawn(run_crowd);
	} else if (!(pid = live_fork())) {
		close(crowd->gate[1]);
		run_crowd(NULL);
		_exit(0);
	}
	options.events = events;
	options.pids = &pid;
	options.pid_count = !self;
	options.raise_fd_limit = true;
	options.ring_size = 2UL << 20;
	while (crowd->threads < head_start)
		usleep(20);
	live_start(&options);
	close(crowd->gate[1]);
	/* Steps at no pause, so that batches end between duplicate samples. */
	while (!crowd->done && perfring_recorder_step(&live) > 0)
		;
	if (self)
		pthread_join(thread, NULL);
	else
		live_assert_exits_well(pid);
	live_finish();
	close(crowd->gate[0]);
	ck_assert_uint_eq(crowd->next_page, pages);
	live_assert_hits(0, pages, hits);
}

static void attach_repeatedly(bool self, const char *events, uint32_t hits)
{
	const char *rounds = getenv("TEST_ROUNDS");
	const long usual = threads_each == THREADS_EACH_MAX ? 1 : (long)test_rounds(4);

	crowd = mmap(NULL, sizeof(*crowd), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	ck_assert_ptr_ne(crowd, MAP_FAILED);
	for (long left = rounds ? strtol(rounds, NULL, 10) : usual; left > 0; left--)
		attach_to_crowd(self, events, hits);
}

START_TEST(each_fault_of_another_process_is_there_once)
{
	attach_repeatedly(false, "page-faults:u", 1);
}
END_TEST

START_TEST(each_fault_of_our_own_is_there_once)
{
	attach_repeatedly(true, "page-faults:u", 1);
}
END_TEST

START_TEST(each_fault_is_there_once_for_each_event_of_a_group)
{
	attach_repeatedly(false, "{page-faults,minor-faults}:u", 2);
}
END_TEST

START_TEST(each_fault_of_hundreds_of_busy_threads_is_there_once)
{
	struct rlimit fds;

	threads_each = THREADS_EACH_MAX;
	getrlimit(RLIMIT_NOFILE, &fds);
	if (fds.rlim_max < 4ULL * SPAWNERS * threads_each * perfring_cpu_count())
		test_skip_optional("the hard limit on descriptors is too low");
	attach_repeatedly(false, "page-faults:u", 1);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("recorder_attach", each_fault_of_another_process_is_there_once,
			each_fault_of_our_own_is_there_once,
			each_fault_of_hundreds_of_busy_threads_is_there_once,
			each_fault_is_there_once_for_each_event_of_a_group);
}
