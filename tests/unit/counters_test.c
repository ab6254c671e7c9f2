/* SPDX-License-Identifier: MIT */
/* The read in user space, on a control page that the test builds; then counters on this kernel. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <perfring/counters.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"

#define PAGES 500
#define STRAY_FAULTS 150 /* of the test's own stack and code, and of a sanitizer */

/* Written through the kernel's declaration, so that its bit fields judge our masks. */
static union {
	struct perf_event_mmap_page kernel;
	struct perfring_ring_control ours;
} page;
static uint64_t hardware_counter, hardware_clock;
static uint32_t number_read;

static char memory[PERFRING_COUNTERS_MEMORY(1024, 4, 4)];
static struct perfring_counters counters;

static uint64_t read_counter(uint32_t number)
{
	number_read = number;
	return hardware_counter;
}

static uint64_t read_clock(void)
{
	return hardware_clock;
}

static void build_page(void)
{
	page.kernel = (struct perf_event_mmap_page){
		.index = 3,
		.time_enabled = 1000,
		.time_running = 1000,
		.cap_user_rdpmc = 1,
		.pmc_width = 48,
	};
}

static struct perfring_count read_page(void)
{
	struct perfring_count count;

	ck_assert(perfring_count_read_with(&page.ours, read_counter, read_clock, &count));
	return count;
}

START_TEST(the_register_is_signed_at_any_width)
{
	build_page();
	for (int i = 0; i < 10000; i++) {
		const uint16_t width = (uint16_t)(2 + test_random_below(63));
		const uint64_t half = 1ULL << (width - 1), mask = 2 * half - 1;
		const uint64_t before = test_random(), left = 1 + test_random_below(half - 1);
		const uint64_t counted = test_random_below(half);

		/* The kernel starts it at -left. Some CPUs give junk above the width. */
		page.kernel.pmc_width = width;
		page.kernel.offset = (int64_t)(before + left);
		hardware_counter = ((counted - left) & mask) | (test_random() & ~mask);
		ck_assert_uint_eq(read_page().value, before + counted);
	}
	ck_assert_uint_eq(number_read, 2);
}
END_TEST

START_TEST(times_follow_the_clock_through_a_wrap)
{
	build_page();
	page.kernel.time_running = 400;
	page.kernel.cap_user_time = 1;
	/* 2.5 ns a tick. The product takes over 64 bits, and so does the sum. */
	page.kernel.time_shift = 30;
	page.kernel.time_mult = 5U << 29;
	page.kernel.time_offset = -(5ULL << 59);
	hardware_clock = (1ULL << 60) + 100;
	ck_assert_uint_eq(read_page().time_enabled, 1250);
	ck_assert_uint_eq(read_page().time_running, 650);
}
END_TEST

START_TEST(a_short_clock_is_widened)
{
	build_page();
	page.ours.capabilities |= PERFRING_CAP_USER_TIME | PERFRING_CAP_USER_TIME_SHORT;
	ck_assert(page.kernel.cap_user_time_short);
	page.kernel.time_mult = 1;
	page.kernel.time_mask = (1ULL << 56) - 1;
	page.kernel.time_cycles = (1ULL << 56) - 10;
	page.kernel.time_offset = -page.kernel.time_cycles;
	hardware_clock = 5;
	ck_assert_uint_eq(read_page().time_enabled, 1015);
}
END_TEST

static uint64_t read_counter_and_be_preempted(uint32_t number)
{
	if (!page.kernel.lock) {
		page.kernel.lock = 2;
		page.kernel.index = 5;
		page.kernel.offset = 700;
	}
	return number == 4 ? 7 : 99999;
}

START_TEST(an_update_starts_the_read_over)
{
	struct perfring_count count;

	build_page();
	ck_assert(perfring_count_read_with(&page.ours, read_counter_and_be_preempted, read_clock,
					   &count));
	ck_assert_uint_eq(count.value, 707);
}
END_TEST

START_TEST(the_register_is_left_alone_where_it_would_trap_or_mislead)
{
	struct perfring_count count;

	for (int cause = 0; cause < 3; cause++) {
		build_page();
		page.kernel.index = cause != 0;
		page.kernel.cap_user_rdpmc = cause != 1;
		page.kernel.time_running -= cause == 2;
		ck_assert(!perfring_count_read_with(&page.ours, read_counter, read_clock, &count));
	}
	ck_assert_uint_eq(hardware_counter + number_read, 0);
}
END_TEST

static uint64_t estimate(uint64_t value, uint64_t enabled, uint64_t running)
{
	return perfring_count_estimate(&(struct perfring_count){ value, enabled, running });
}

START_TEST(estimates_neither_overflow_nor_touch_a_whole_count)
{
	ck_assert_uint_eq(estimate(100, 30, 10), 300);
	ck_assert_uint_eq(estimate(UINT64_MAX - 1, 7, 7), UINT64_MAX - 1);
	ck_assert_uint_eq(estimate(1ULL << 50, 1ULL << 45, 1ULL << 43), 1ULL << 52);
	ck_assert_uint_eq(estimate(1ULL << 63, 4, 1), UINT64_MAX);
	ck_assert_uint_eq(estimate(0, 5, 0), 0);
}
END_TEST

static void *touch_pages(void *unused)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = PAGES * page_size;
	volatile char *area =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)area, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page_size)
		area[offset] = 1;
	return unused;
}

static void touch_pages_in_a_thread(void)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, touch_pages, NULL), 0);
	pthread_join(thread, NULL);
}

static void open_with(struct perfring_counters_options options)
{
	test_need_perf_events();
	ck_assert_msg(!perfring_counters_open_with(&counters, &options, memory, sizeof(memory)),
		      "%s", counters.diagnosis.text);
}

static void assert_faults(uint64_t total, uint64_t delta)
{
	const struct perfring_counter *faults = counters.counter;

	ck_assert_int_eq(perfring_counters_read(&counters), 0);
	ck_assert_uint_ge(faults->total.estimate, total);
	ck_assert_uint_le(faults->total.estimate, total + total / 8 + STRAY_FAULTS);
	ck_assert_uint_ge(faults->delta.estimate, delta);
	ck_assert_uint_le(faults->delta.estimate, delta + delta / 8 + STRAY_FAULTS);
	ck_assert_uint_eq(faults->total.count.time_running, faults->total.count.time_enabled);
}

START_TEST(a_region_counts_its_own_thread)
{
	open_with((struct perfring_counters_options){ .events = "{page-faults,task-clock}" });
	touch_pages(NULL);
	assert_faults(PAGES, PAGES);
	touch_pages_in_a_thread();
	touch_pages(NULL);
	assert_faults(2UL * PAGES, PAGES);
	ck_assert(!counters.counter[0].direct);
	ck_assert_str_eq(counters.counter[1].unit, "msec");
	ck_assert_uint_gt(counters.counter[1].delta.estimate, 0);
	perfring_counters_close(&counters);
	ck_assert_int_eq(perfring_counters_read(&counters), -EBADF);
}
END_TEST

START_TEST(a_thread_named_twice_counts_once_with_those_it_starts)
{
	const int ids[] = { getpid(), getpid() };

	open_with((struct perfring_counters_options){ .events = "page-faults",
						      .pids = ids,
						      .pid_count = 2,
						      .tids = ids,
						      .tid_count = 1 });
	touch_pages(NULL);
	touch_pages_in_a_thread();
	assert_faults(2UL * PAGES, 2UL * PAGES);
	ck_assert(!perfring_counters_ended(&counters));
}
END_TEST

static bool move_to(size_t cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(0, sizeof(set), &set);
}

/* An event of one of two core PMUs is opened in the same way. */
START_TEST(time_on_other_cpus_is_not_scaled_up)
{
	const int self = getpid();

	if (!move_to(1) || !move_to(0))
		test_skip_optional("this needs CPUs 0 and 1");
	open_with((struct perfring_counters_options){
		.events = "page-faults", .tids = &self, .tid_count = 1, .cpus = "0" });
	touch_pages(NULL);
	move_to(1);
	assert_faults(PAGES, PAGES);
	touch_pages(NULL);
	touch_pages_in_a_thread();
	assert_faults(PAGES, 0);
}
END_TEST

START_TEST(a_failed_open_leaves_nothing_open)
{
	const int first_free = dup(0);
	size_t size = 0;

	test_need_perf_events();
	close(first_free);
	for (; perfring_counters_open(&counters, "cs,faults", memory + 1, size); size += 8) {
		ck_assert_ptr_nonnull(strstr(counters.diagnosis.text, "PERFRING_COUNTERS_MEMORY"));
		ck_assert_int_lt(fcntl(first_free, F_GETFD), 0);
		ck_assert_uint_lt(size, PERFRING_COUNTERS_MEMORY(1, 1, 2));
	}
	ck_assert_int_eq(fcntl(first_free, F_GETFD), FD_CLOEXEC);
	perfring_counters_close(&counters);
	ck_assert_int_lt(fcntl(first_free, F_GETFD), 0);

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	ck_assert_int_eq(perfring_counters_open(&counters, "cs", memory, sizeof(memory)), -EMFILE);
}
END_TEST

START_TEST(a_forked_child_closes_only_its_own)
{
	char *const command[] = { (char *)"sleep", (char *)"50", NULL };

	open_with((struct perfring_counters_options){ .command = command });
	if (!fork()) {
		perfring_counters_close(&counters);
		_exit(0);
	}
	wait(NULL);
	ck_assert(!perfring_counters_ended(&counters));
	perfring_counters_close(&counters);
	ck_assert(counters.command_stopped);
	ck_assert_int_eq(WTERMSIG(counters.command_status), SIGTERM);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("counters", the_register_is_signed_at_any_width,
			times_follow_the_clock_through_a_wrap, a_short_clock_is_widened,
			an_update_starts_the_read_over,
			the_register_is_left_alone_where_it_would_trap_or_mislead,
			estimates_neither_overflow_nor_touch_a_whole_count,
			a_region_counts_its_own_thread,
			a_thread_named_twice_counts_once_with_those_it_starts,
			time_on_other_cpus_is_not_scaled_up, a_failed_open_leaves_nothing_open,
			a_forked_child_closes_only_its_own);
}
