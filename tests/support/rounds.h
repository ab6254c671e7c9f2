/* SPDX-License-Identifier: MIT */
#ifndef TESTS_SUPPORT_ROUNDS_H
#define TESTS_SUPPORT_ROUNDS_H

#include <stdlib.h>

/* How many of a property test's rounds to run: all, unless TEST_ROUNDS_DIVISOR says fewer. */
static inline int test_rounds(int all)
{
	const char *text = getenv("TEST_ROUNDS_DIVISOR");
	const int divisor = text ? (int)strtol(text, NULL, 10) : 1;

	return divisor > 1 ? (all + divisor - 1) / divisor : all;
}

#endif
