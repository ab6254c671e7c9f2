/* SPDX-License-Identifier: MIT */
/*
 * Starts THREADS that only wait, says "ready", and does MILLIONS of steps. Then it prints how long
 * those took, in ms; with none, it waits for good. Usage: fixed_work THREADS MILLIONS
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/clock.h"

static void *wait_for_good(void *unused)
{
	while (pause())
		;
	return unused;
}

int main(int argc, char **argv)
{
	volatile unsigned int sum = 0;
	pthread_t thread;
	double start;
	long steps;

	if (argc != 3)
		errx(2, "usage: fixed_work THREADS MILLIONS");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (pthread_create(&thread, NULL, wait_for_good, NULL))
			errx(1, "cannot start a thread");
	puts("ready");
	fflush(stdout);
	steps = strtol(argv[2], NULL, 10) * 1000000;
	if (!steps)
		wait_for_good(NULL);

	start = now_ms();
	while (steps--)
		sum = sum * 31 + 1;
	printf("%.3f\n", now_ms() - start);
	return 0;
}
