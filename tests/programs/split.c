/* SPDX-License-Identifier: MIT */
/*
 * main() calls outer(), which spends 75% of its CPU time in heavy() and 25% in light().
 * Usage: split [CPU_MILLISECONDS [wait]]. It prints its pid once it is running. With `wait`, it
 * then waits for a line of input.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/spin.h"

#define ROUND_MS 40

static void heavy(long round_start)
{
	spin_until(round_start + ROUND_MS * 3 / 4);
}

static void light(long round_start)
{
	spin_until(round_start + ROUND_MS);
}

/* Deadlines count from the start, so that what one round overshoots does not add up. */
static void outer(long duration)
{
	const long start = thread_cpu_ms();

	for (long done = 0; done < duration; done += ROUND_MS) {
		heavy(start + done);
		light(start + done);
	}
}

int main(int argc, char **argv)
{
	printf("%d\n", (int)getpid());
	fflush(stdout);
	if (argc > 2 && getchar() == EOF)
		return 1;
	outer(argc > 1 ? strtol(argv[1], NULL, 10) : 400);
	return 0;
}
