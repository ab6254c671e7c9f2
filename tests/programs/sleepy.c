/* SPDX-License-Identifier: MIT */
/*
 * Ten times, it works for 10 ms and then sleeps for 30 ms in wait_for_sensor().
 * Usage: sleepy [hang]. With an argument it then prints its pid, and never leaves wait_for_ever().
 */
#include <stdio.h>
#include <unistd.h>

#include "programs/spin.h"

/* A C library without frame pointers hides its caller from a stack walk, so one stands between. */
static void nap(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}

static void wait_for_sensor(void)
{
	nap(30);
}

static void wait_for_ever(void)
{
	printf("%d\n", (int)getpid());
	fflush(stdout);
	for (;;)
		nap(1000000);
}

int main(int argc, char **argv)
{
	const long start = thread_cpu_ms();

	(void)argv;
	for (long round = 1; round <= 10; round++) {
		spin_until(start + 10 * round);
		wait_for_sensor();
	}
	if (argc > 1)
		wait_for_ever();
	return 0;
}
