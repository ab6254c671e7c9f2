/* SPDX-License-Identifier: MIT */
/*
 * Runs a command, and writes what it cost to FILE, a "figure value" a line. That counts all its
 * threads, and the children that it waited for. Usage: measure FILE COMMAND...
 */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/clock.h"

static double ms_of(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
	const double start = now_ms();
	struct rusage usage;
	double wall_ms;
	FILE *figures;
	pid_t child;
	int status;

	if (argc < 3)
		errx(2, "usage: measure FILE COMMAND...");
	/* After vfork() or posix_spawn(), our own peak memory would count as the command's. */
	child = fork();
	if (!child) {
		execvp(argv[2], &argv[2]);
		err(127, "%s", argv[2]);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(1, "cannot run %s", argv[2]);
	wall_ms = now_ms() - start;

	figures = fopen(argv[1], "w");
	if (!figures)
		err(1, "%s", argv[1]);
	fprintf(figures, "wall_ms %.3f\ncpu_ms %.3f\npeak_kib %ld\nwakeups %ld\n", wall_ms,
		ms_of(usage.ru_utime) + ms_of(usage.ru_stime), usage.ru_maxrss, usage.ru_nvcsw);
	return fclose(figures) || status;
}
