/* SPDX-License-Identifier: MIT */
#include "support/guarded.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/test.h"

#define COPY_MAX 65536U

void *guarded_memory(size_t size)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	const size_t usable = (size + page - 1) / page * page;
	char *start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(start, MAP_FAILED);
	ck_assert_int_eq(mprotect(start + page, usable, PROT_READ | PROT_WRITE), 0);
	return start + page + usable - size;
}

void *guarded_copy(const void *data, size_t size)
{
	static char *area;
	const size_t padded = (size + 7) / 8 * 8;

	if (!area)
		area = guarded_memory(COPY_MAX);
	memset(area + COPY_MAX - 8, 0xff, 8);
	return memcpy(area + COPY_MAX - padded, data, size);
}
