/* SPDX-License-Identifier: MIT */
/* The sums behind [unsampled], from made-up records with a period of 1 ms. */
#include <perfring/unsampled.h>

#include "support/test.h"

#define MS 1000000ULL

static struct perfring_event event = {
	.attr = { .type = PERFRING_TYPE_SOFTWARE, .sample_period = MS },
};
static struct perfring_unsampled unsampled;
static bool is_wanted = true;

static void add(uint32_t type, const void *data, struct perfring_sample sample)
{
	const struct perfring_record record = { .type = type, .data = data, .event = &event };

	perfring_unsampled_add(&unsampled, &record, &sample, is_wanted);
}

static void reading_of(uint32_t pid, uint64_t ms)
{
	const perfring_word value = ms * MS;

	add(PERFRING_RECORD_READ, &(struct perfring_record_read){ .pid = pid },
	    (struct perfring_sample){ .read = { .count = 1, .words = &value } });
}

static void reading(uint64_t ms)
{
	reading_of(UINT32_MAX, ms);
}

/* Each has that many samples, and ends. */
static void tasks(uint32_t count, uint32_t samples)
{
	for (uint32_t tid = 1; tid <= count; tid++) {
		for (uint32_t i = 0; i < samples; i++)
			add(PERFRING_RECORD_SAMPLE, NULL,
			    (struct perfring_sample){ .tid = tid, .period = MS });
		add(PERFRING_RECORD_EXIT, &(struct perfring_record_task){ .tid = tid },
		    (struct perfring_sample){ 0 });
	}
}

static void lose(uint64_t samples)
{
	add(PERFRING_RECORD_LOST, &(struct perfring_record_lost){ .lost = samples },
	    (struct perfring_sample){ 0 });
}

static uint64_t take(void)
{
	return perfring_unsampled_take(&unsampled);
}

START_TEST(it_is_the_count_less_the_periods_and_is_given_once)
{
	reading(1000);
	tasks(100, 0);
	tasks(1, 40);
	reading(1100);
	reading_of(7, 5000);
	ck_assert_uint_eq(take(), 60 * MS);
	ck_assert_uint_eq(take(), 0);
}
END_TEST

START_TEST(the_rounding_of_long_threads_is_nothing)
{
	reading(0);
	tasks(20, 40);
	reading(20ULL * 42);
	ck_assert_uint_eq(take(), 0);
}
END_TEST

START_TEST(an_excluded_kernel_is_not_unsampled)
{
	event.attr.exclude_kernel = true;
	reading(0);
	tasks(40, 1);
	reading(200);
	/* 40 ms are explained, and the samples are a quarter of the other 160. */
	ck_assert_uint_eq(take(), 10 * MS);
}
END_TEST

START_TEST(lost_samples_count_between_readings)
{
	lose(1000);
	reading(0);
	tasks(1, 50);
	lose(50);
	reading(100);
	ck_assert_uint_eq(take(), 50 * MS);
}
END_TEST

START_TEST(tasks_outside_the_readings_count_like_those_within)
{
	tasks(50, 0);
	reading(500);
	tasks(100, 0);
	reading(560);
	tasks(50, 0);
	ck_assert_uint_eq(take(), 120 * MS);
}
END_TEST

START_TEST(a_filter_gets_the_share_of_its_tasks)
{
	reading(0);
	tasks(25, 0);
	is_wanted = false;
	tasks(75, 0);
	tasks(1, 500);
	reading(560);
	ck_assert_uint_eq(take(), 15 * MS);
}
END_TEST

START_TEST(a_count_that_falls_is_passed_over)
{
	reading(900);
	tasks(1, 50);
	reading(0);
	tasks(10, 0);
	reading(6);
	ck_assert_uint_eq(take(), 6 * MS);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("unsampled", it_is_the_count_less_the_periods_and_is_given_once,
			the_rounding_of_long_threads_is_nothing,
			an_excluded_kernel_is_not_unsampled, lost_samples_count_between_readings,
			tasks_outside_the_readings_count_like_those_within,
			a_filter_gets_the_share_of_its_tasks, a_count_that_falls_is_passed_over);
}
