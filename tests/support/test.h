/* SPDX-License-Identifier: MIT */
/*
 * To add a unit test, write tests/unit/NAME_test.c:
 *
 *	#include "support/test.h"
 *
 *	START_TEST(an_empty_ring_has_no_record)
 *	{
 *		ck_assert_int_eq(...);
 *	}
 *	END_TEST
 *
 *	Suite *test_suite(void)
 *	{
 *		return SUITE_OF("ring", an_empty_ring_has_no_record, ...);
 *	}
 *
 * and run `make test TESTS=NAME`. Loops and fixtures take Check's own suite_create() and so on.
 * Each test runs in its own process, from the top of the tree, for at most four minutes.
 * Private headers are "layer/name.h". The environment's PROGRAMS names the workloads' folder.
 */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <check.h>
#include <stddef.h>
#include <stdint.h>

/* Each test file defines this. */
Suite *test_suite(void);

#define SUITE_OF(name, ...) test_suite_of(name, (const TTest *const[]){ __VA_ARGS__, NULL })
Suite *test_suite_of(const char *name, const TTest *const tests[]);

/* Ends the test for want of a tool or a permission: a skip, but a failure under CI=true. */
_Noreturn void test_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the test for want of hardware, a kernel feature or the corpus: never a failure. */
_Noreturn void test_skip_optional(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Skips unless this user may sample their own user-space code. */
void test_need_perf_events(void);

/* The folder of public recordings that PERFRING_CORPUS names. Skips where it is unset. */
const char *test_corpus(void);

/* This test's own empty folder, removed when the program ends. */
const char *test_dir(void);

/* NAME inside test_dir(). The string lasts as long as the test. */
const char *test_path(const char *name);

/* Every test starts from the same seed: 1, or the environment's TEST_SEED. For one thread. */
uint64_t test_random(void);
uint64_t test_random_below(uint64_t bound);
void test_random_fill(void *buffer, size_t size);

#endif
