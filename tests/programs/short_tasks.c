/* SPDX-License-Identifier: MIT */
/*
 * A thread for each request, one after another, and then a quarter as much work in main.
 * Usage: short_tasks REQUESTS CPU_MICROSECONDS, for each.
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

#include "programs/spin.h"

static long request_us;

__attribute__((noinline)) static void *request(void *unused)
{
	volatile unsigned int sum = 0;
	struct timespec now;

	do {
		for (unsigned int i = 0; i < 10000; i++)
			sum = sum * 31 + i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while (now.tv_sec * 1000000 + now.tv_nsec / 1000 < request_us);
	return unused;
}

__attribute__((noinline)) static void housekeeping(long cpu_ms)
{
	spin_until(thread_cpu_ms() + cpu_ms);
}

int main(int argc, char **argv)
{
	const long requests = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t thread;

	if (requests <= 0)
		errx(2, "usage: short_tasks REQUESTS CPU_MICROSECONDS");
	request_us = strtol(argv[2], NULL, 10);
	for (long i = 0; i < requests; i++)
		if (pthread_create(&thread, NULL, request, NULL) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	housekeeping(requests * request_us / 4000);
	return 0;
}
