/* SPDX-License-Identifier: MIT */
/* Copies its input to its output, but stalls for 500 ms after each 500 ms of reading. */
#include <err.h>
#include <unistd.h>

#include "bench/clock.h"

#define STALL_MS 500

int main(void)
{
	static char buffer[64 * 1024];
	double next_stall = 0;
	ssize_t size;

	while ((size = read(STDIN_FILENO, buffer, sizeof(buffer))) > 0) {
		if (write(STDOUT_FILENO, buffer, (size_t)size) != size)
			err(1, "write");
		/* Time counts from the first bytes, as recorders differ in how soon they start. */
		if (next_stall == 0)
			next_stall = now_ms() + STALL_MS;
		if (now_ms() >= next_stall) {
			usleep(STALL_MS * 1000);
			next_stall = now_ms() + STALL_MS;
		}
	}
	if (size < 0)
		err(1, "read");
	return 0;
}
