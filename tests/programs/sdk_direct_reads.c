/* SPDX-License-Identifier: MIT */
/*
 * Reads its own counters until the first has passed COUNT, and fails if one ever goes back. Every
 * so often another thread makes the read, which takes read(): so the two ways must agree.
 * Prints how many of each there were. Usage: sdk_direct_reads EVENTS COUNT
 */
#include <err.h>
#include <perfring/counters.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define OWN_READS 1000

static char memory[PERFRING_COUNTERS_DEFAULT_MEMORY];
static struct perfring_counters counters;
static unsigned long direct_reads, system_calls;

static void *read_counters(void *unused)
{
	if (perfring_counters_read(&counters) < 0)
		errx(1, "%s", counters.diagnosis.text);
	for (uint32_t i = 0; i < counters.count; i++) {
		const struct perfring_counter *counter = &counters.counter[i];

		if (counter->delta.count.value > INT64_MAX)
			errx(1, "%s went back by %llu", counter->name,
			     (unsigned long long)-counter->delta.count.value);
		direct_reads += counter->direct;
		system_calls += !counter->direct;
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		errx(2, "usage: sdk_direct_reads EVENTS COUNT");
	if (perfring_counters_open(&counters, argv[1], memory, sizeof(memory)) < 0)
		errx(1, "%s", counters.diagnosis.text);
	do {
		if (pthread_create(&thread, NULL, read_counters, NULL))
			errx(1, "cannot start a thread");
		pthread_join(thread, NULL);
		for (int i = 0; i < OWN_READS; i++)
			read_counters(NULL);
	} while (counters.counter->total.count.value < strtoull(argv[2], NULL, 10));
	printf("%lu %lu\n", direct_reads, system_calls);
	perfring_counters_close(&counters);
	return 0;
}
