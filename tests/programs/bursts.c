/* SPDX-License-Identifier: MIT */
/* Two processes take turns, each for far less than a tick. Usage: bursts CPU_MILLISECONDS */
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/spin.h"

int main(int argc, char **argv)
{
	const long each_ms = argc > 1 ? strtol(argv[1], NULL, 10) / 2 : 0;
	const pid_t child = fork();

	while (thread_cpu_ms() < each_ms) {
		for (volatile int i = 0; i < 2000; i++)
			;
		sched_yield();
	}
	if (child > 0)
		wait(NULL);
	return child < 0;
}
