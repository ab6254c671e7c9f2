/* SPDX-License-Identifier: MIT */
#include <stdbool.h>
#include <stdlib.h>

#include "support/test.h"

/* SplitMix64, which gives the same numbers on every CPU and libc. */
uint64_t test_random(void)
{
	static uint64_t state;
	static bool seeded;
	uint64_t bits;

	if (!seeded) {
		const char *seed = getenv("TEST_SEED");

		state = seed ? strtoull(seed, NULL, 0) : 1;
		seeded = true;
	}
	state += 0x9e3779b97f4a7c15;
	bits = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
	return bits ^ (bits >> 31);
}

uint64_t test_random_below(uint64_t bound)
{
	return test_random() % bound;
}

void test_random_fill(void *buffer, size_t size)
{
	unsigned char *bytes = buffer;

	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)test_random();
}
