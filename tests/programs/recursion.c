/* SPDX-License-Identifier: MIT */
/* Usage: recursion DEPTH. Takes 100 page faults in touch(), that many calls of down() deep. */
#include <stdlib.h>
#include <sys/mman.h>

#define PAGES 100UL
#define PAGE_SIZE_MAX 65536UL

static char *pages;

static void touch(void)
{
	for (size_t i = 0; i < PAGES; i++)
		pages[i * PAGE_SIZE_MAX] = 1;
}

static void down(long depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1)
		down(depth - 1);
	else
		touch();
}

int main(int argc, char **argv)
{
	pages = mmap(NULL, PAGES * PAGE_SIZE_MAX, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc != 2 || pages == MAP_FAILED)
		return 2;
	madvise(pages, PAGES * PAGE_SIZE_MAX, MADV_NOHUGEPAGE);
	down(strtol(argv[1], NULL, 10));
	return 0;
}
