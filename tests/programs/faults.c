/* SPDX-License-Identifier: MIT */
/*
 * A child, a thread and main each write once to PAGES fresh pages. Usage: faults PAGES
 * For each of those faults it prints "TID ADDRESS", the address in hexadecimal.
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t pages;

static void *touch_fresh_pages(void *unused)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = pages * page_size;
	char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		err(1, "mmap");
	/* One huge page would stand for many faults. A kernel that has none refuses the advice. */
	madvise(area, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page_size) {
		area[offset] = 1;
		printf("%d %" PRIxPTR "\n", (int)gettid(), (uintptr_t)&area[offset]);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;
	pid_t child;

	if (argc != 2)
		errx(2, "usage: faults PAGES");
	pages = strtoul(argv[1], NULL, 10);
	/* Two processes share the output, so each line must be one write. */
	setvbuf(stdout, NULL, _IOLBF, 0);

	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		touch_fresh_pages(NULL);
		return 0;
	}
	if (pthread_create(&thread, NULL, touch_fresh_pages, NULL))
		errx(1, "cannot start a thread");
	touch_fresh_pages(NULL);
	pthread_join(thread, NULL);
	return waitpid(child, &status, 0) != child || status;
}
