/* SPDX-License-Identifier: MIT */
#include <perfring/order.h>
#include <stdlib.h>
#include <string.h>

#include "support/guarded.h"
#include "support/test.h"

#define COUNT_MAX 1000000U
#define ROUND 0 /* in place of a time */

static const struct perfring_event event = { .attr.sample_type =
						     PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TIME };

/* The records that go in, and the numbers of the samples that came out. */
static uint64_t times[COUNT_MAX];
static uint32_t count, pulled, out[COUNT_MAX], out_count;
static uint32_t spread = 1; /* how many sizes they have */
static int last_result;
static struct perfring_order order;

static uint32_t words_of(uint32_t number)
{
	return 4 + number * 2654435761U % spread;
}

static int pull(void *source, struct perfring_record *record)
{
	static perfring_word words[PERFRING_RECORD_MAX / 8];
	const uint32_t number = pulled, size = words_of(number);

	(void)source;
	if (number == count)
		return last_result;
	pulled++;
	*(struct perfring_header *)(void *)words =
		(struct perfring_header){ times[number] ? PERFRING_RECORD_SAMPLE
							: PERFRING_RECORD_FINISHED_ROUND,
					  0, (uint16_t)(8 * size) };
	words[1] = words[size - 1] = number;
	words[2] = times[number];
	*record = perfring_record_at(words, times[number] ? &event : NULL);
	return 1;
}

/* Each sample must come out once and intact, and the late ones be counted. */
static void run(void)
{
	static bool seen[COUNT_MAX];
	struct perfring_record record;
	uint64_t newest = 0, late = 0;
	uint32_t rounds = 0;
	int result;

	pulled = out_count = 0;
	memset(seen, 0, count);
	ck_assert_int_eq(perfring_order_init(&order, pull, NULL,
					     guarded_memory(PERFRING_ORDER_MEMORY_MIN),
					     PERFRING_ORDER_MEMORY_MIN),
			 0);
	while ((result = perfring_order_next(&order, &record)) > 0) {
		const perfring_word *words = record.data;
		const uint32_t number = (uint32_t)words[1];

		if (seen[number] || record.size != 8 * words_of(number) ||
		    words[2] != times[number] || words[record.size / 8 - 1] != number)
			ck_abort_msg("record %u has changed, or came twice", number);
		seen[number] = true;
		rounds += !times[number];
		if (!times[number])
			continue;
		out[out_count++] = number;
		late += times[number] < newest;
		newest = times[number] > newest ? times[number] : newest;
	}
	ck_assert_int_eq(result, last_result);
	ck_assert_uint_eq(out_count + rounds, count);
	ck_assert_uint_eq(order.late, late);
}

static void run_on(const uint64_t *list, size_t size)
{
	memcpy(times, list, size);
	count = (uint32_t)(size / sizeof(*list));
	run();
}

static void expect_a_stable_sort(void)
{
	ck_assert_uint_eq(order.late, 0);
	for (uint32_t i = 1; i < out_count; i++)
		if (times[out[i - 1]] == times[out[i]] && out[i - 1] > out[i])
			ck_abort_msg("records %u and %u have changed places", out[i], out[i - 1]);
}

START_TEST(one_cpu_may_be_a_pass_late)
{
	static const uint64_t list[] = { 10, 30, ROUND, 40, 50, 5, 20, ROUND, 60, 35, 45, ROUND };

	run_on(list, sizeof(list));
	expect_a_stable_sort();
}
END_TEST

START_TEST(each_late_record_is_counted_and_delivered)
{
	static const uint64_t list[] = { 10, 30, ROUND, 40, ROUND, 5, 6, 7, 50, ROUND };

	run_on(list, sizeof(list));
	ck_assert_uint_eq(order.late, 3);
}
END_TEST

START_TEST(an_error_comes_after_the_records_before_it)
{
	static const uint64_t list[] = { 3, 2, 1 };

	last_result = -EIO;
	run_on(list, sizeof(list));
	ck_assert_uint_eq(out[0], 2);
}
END_TEST

START_TEST(a_million_records_need_no_rounds)
{
	for (count = 0; count < COUNT_MAX; count++)
		times[count] = 1 + count / 1000 * 250 + count % 250;
	run();
	expect_a_stable_sort();
}
END_TEST

START_TEST(random_passes_are_sorted_stably_as_the_log_wraps)
{
	for (spread = 1; spread < 200; spread *= 3) {
		count = 0;
		for (uint64_t pass = 0; pass < 1000; pass++) {
			for (uint64_t left = test_random_below(60); left; left--)
				times[count++] = 1 + 10 * pass + test_random_below(20);
			times[count++] = ROUND;
		}
		run();
		expect_a_stable_sort();
	}
}
END_TEST

START_TEST(a_full_heap_or_log_loses_nothing)
{
	for (count = 0; count < 20000; count++)
		times[count] = 1 + count / 100 * 100 + 99 - count % 100;
	run();
	expect_a_stable_sort();

	for (spread = 1; spread <= 8000; spread *= 20) {
		for (count = 0; count < 10000; count++)
			times[count] = 1 + test_random_below(1000);
		run();
		ck_assert_uint_gt(order.late, 0);
	}
}
END_TEST

START_TEST(too_little_memory_is_refused)
{
	ck_assert_int_eq(
		perfring_order_init(&order, pull, NULL, times, PERFRING_ORDER_MEMORY_MIN - 1),
		-ENOMEM);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF(
		"order", one_cpu_may_be_a_pass_late, each_late_record_is_counted_and_delivered,
		an_error_comes_after_the_records_before_it, a_million_records_need_no_rounds,
		random_passes_are_sorted_stably_as_the_log_wraps, a_full_heap_or_log_loses_nothing,
		too_little_memory_is_refused);
}
