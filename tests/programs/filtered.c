/* SPDX-License-Identifier: MIT */
/* Usage: filtered perf|io_uring ERRNO|kill COMMAND... runs it under a seccomp filter. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/filter.h"

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	if (filter_call(strcmp(argv[1], "perf") ? SYS_io_uring_setup : SYS_perf_event_open,
			strcmp(argv[2], "kill")
				? SECCOMP_RET_ERRNO | (uint32_t)strtoul(argv[2], NULL, 10)
				: SECCOMP_RET_KILL_PROCESS))
		execvp(argv[3], argv + 3);
	perror(argv[3]);
	return 127;
}
