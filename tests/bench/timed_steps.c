/* SPDX-License-Identifier: MIT */
/*
 * Records each page fault of a command to standard output, and prints the longest step's
 * milliseconds to standard error. Usage: timed_steps io_uring|plain_writes COMMAND...
 */
#include <err.h>
#include <perfring/recorder.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/clock.h"

/* With the 64 KiB ring for maps and names, a command on one CPU has 512 KiB. */
#define RING_SIZE ((size_t)256 * 1024)
#define BUFFER_SIZE ((size_t)192 * 1024)

static double longest_step(struct perfring_recorder *recorder)
{
	struct pollfd due = { .fd = perfring_recorder_fd(recorder), .events = POLLIN };
	double longest_ms = 0;
	int going;

	do {
		double ms;

		poll(&due, 1, -1);
		ms = -now_ms();
		going = perfring_recorder_step(recorder);
		ms += now_ms();
		if (ms > longest_ms)
			longest_ms = ms;
	} while (going > 0);
	return longest_ms;
}

int main(int argc, char **argv)
{
	const size_t size = PERFRING_RECORDER_MEMORY(perfring_cpu_count(), 1, 1) + BUFFER_SIZE;
	struct perfring_recorder_options options = {
		.fd = STDOUT_FILENO,
		.write_method = PERFRING_WRITE_URING,
		.buffer_size = BUFFER_SIZE,
		.command = &argv[2],
		.events = "page-faults:u",
		.period = 1,
		.ring_size = RING_SIZE,
	};
	struct perfring_recorder recorder = { 0 };
	double longest_ms;
	void *memory;

	if (argc > 2 && !strcmp(argv[1], "plain_writes"))
		options.write_method = PERFRING_WRITE_PLAIN;
	else if (argc <= 2 || strcmp(argv[1], "io_uring") != 0)
		errx(2, "usage: timed_steps io_uring|plain_writes COMMAND...");
	memory = malloc(size);
	if (!memory)
		err(1, "malloc");

	if (perfring_recorder_start(&recorder, &options, memory, size))
		errx(1, "%s", recorder.diagnosis.text);
	longest_ms = longest_step(&recorder);
	if (perfring_recorder_finish(&recorder))
		errx(1, "%s", recorder.diagnosis.text);
	fprintf(stderr, "%.3f\n", longest_ms);
	free(memory);
	return 0;
}
