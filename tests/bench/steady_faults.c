/* SPDX-License-Identifier: MIT */
/*
 * Makes page faults at an even rate, and writes the kernel's count of all its faults to FILE.
 * Usage: steady_faults FAULTS_A_SECOND SECONDS FILE
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench/clock.h"

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const double start = now_ms();
	struct rusage usage;
	double rate, faults;
	FILE *count;

	if (argc != 4)
		errx(2, "usage: steady_faults FAULTS_A_SECOND SECONDS FILE");
	if (page == MAP_FAILED)
		err(1, "mmap");
	rate = strtod(argv[1], NULL);
	faults = rate * strtod(argv[2], NULL);

	for (long made = 0; (double)made < faults; made++) {
		while ((double)made > (now_ms() - start) * rate / 1e3)
			usleep(1000);
		*(volatile char *)page = 1;
		if (madvise(page, 1, MADV_DONTNEED))
			err(1, "madvise");
	}

	getrusage(RUSAGE_SELF, &usage);
	count = fopen(argv[3], "w");
	if (!count)
		err(1, "%s", argv[3]);
	fprintf(count, "%ld\n", usage.ru_minflt + usage.ru_majflt);
	return fclose(count) != 0;
}
