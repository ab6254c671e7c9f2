/* SPDX-License-Identifier: MIT */
/*
 * A JIT whose every function makes a page fault. Usage: jit STEP...
 *
 *	map KIND        takes fresh memory for code: private, shared, memfd, file, data, or
 *	                writable, which is not executable before `protect`
 *	compile NAME    adds a function, and lists it in $JIT_ROOT/tmp/perf-PID.map, unless "-"
 *	protect         makes the memory executable, and not writable
 *	run N           calls the latest function N times
 *	huge KIND       moves touch() onto memory of that kind, at its own address
 *	touch N         calls touch() N times
 *	wait            prints a line, and reads one
 *	fork STEP... end    a child takes those steps. The parent waits at `join`, or at its end
 *	pause           waits until the parent has reached `join`
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION_SIZE 128U
#define AREA_SIZE 65536U /* whole pages on any CPU */

typedef void toucher(char *page);

/* Shared with the memory that it lies in, if that is. */
struct area {
	char code[AREA_SIZE / 2];
	size_t used;
};

static struct area *area, *writable;
static size_t page_size;
static int joined[2];

/* Only this lies in its pages, so the rest of the program can run while they are replaced. */
__attribute__((noinline, aligned(AREA_SIZE), section("alone"),
	       no_sanitize("address", "undefined"))) static void
touch(char *page)
{
	*page = 1;
}
__asm__(".pushsection alone, \"ax\"; .subsection 1; .balign 65536; .popsection");

/* A Thumb function's address is odd. */
static char *start_of_touch(void)
{
	return (char *)((uintptr_t)touch & ~(uintptr_t)1); /* NOLINT: code as data */
}

static void *map(void *address, int prot, int flags, int fd)
{
	void *memory = mmap(address, AREA_SIZE, prot, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static void protect(void *memory, int prot)
{
	if (mprotect(memory, AREA_SIZE, PROT_READ | PROT_EXEC | prot))
		err(1, "mprotect");
}

/* Returns -1 for a kind that has no file. */
static int open_kind(const char *kind)
{
	int fd;

	if (!strcmp(kind, "memfd"))
		fd = (int)syscall(SYS_memfd_create, "code", 0);
	else if (!strcmp(kind, "file"))
		fd = open("code.cache", O_RDWR | O_CREAT | O_TRUNC, 0600);
	else
		return -1;
	if (fd < 0 || ftruncate(fd, AREA_SIZE))
		err(1, "%s", kind);
	return fd;
}

static void map_area(const char *kind)
{
	static __attribute__((aligned(AREA_SIZE))) char data[AREA_SIZE] = { 1 };
	const int fd = open_kind(kind), all = PROT_READ | PROT_WRITE | PROT_EXEC;

	if (fd >= 0) {
		writable = map(NULL, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
		area = map(NULL, PROT_READ | PROT_EXEC, MAP_SHARED, fd);
	} else if (!strcmp(kind, "data")) {
		area = writable = (void *)data;
		protect(data, PROT_WRITE);
	} else {
		area = writable = map(NULL, strcmp(kind, "writable") ? all : all & ~PROT_EXEC,
				      strcmp(kind, "shared") ? MAP_PRIVATE : MAP_SHARED, -1);
	}
}

static void compile(const char *name)
{
	char *function = area->code + area->used, path[4096];
	const char *root = getenv("JIT_ROOT");
	FILE *list;

	memcpy(writable->code + area->used, start_of_touch(), FUNCTION_SIZE);
	__builtin___clear_cache(function, function + FUNCTION_SIZE);
	writable->used += FUNCTION_SIZE;
	if (!strcmp(name, "-"))
		return;
	snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", root ? root : "", getpid());
	list = fopen(path, "a");
	if (!list ||
	    fprintf(list, "%lx %x %s\n", (unsigned long)function, FUNCTION_SIZE, name) < 0 ||
	    fclose(list))
		err(1, "%s", path);
}

static void fault(const char *code, const char *count)
{
	toucher *function = (toucher *)((uintptr_t)code + ((uintptr_t)touch & 1)); /* NOLINT */
	char *page = map(NULL, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);

	for (size_t left = strtoul(count, NULL, 10); left; left--) {
		madvise(page, page_size, MADV_DONTNEED);
		function(page);
	}
	munmap(page, AREA_SIZE);
}

static void move_touch(const char *kind)
{
	char *text = start_of_touch(), copy[FUNCTION_SIZE];

	memcpy(copy, text, sizeof(copy));
	map(text, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, open_kind(kind));
	memcpy(text, copy, sizeof(copy));
	protect(text, 0);
	__builtin___clear_cache(text, text + sizeof(copy));
}

static void join(void)
{
	int status;

	close(joined[1]);
	joined[1] = -1;
	while (wait(&status) > 0)
		if (status)
			errx(1, "a child has failed");
}

/* Returns the last step that is not for the caller. */
static char **start_child(char **step)
{
	if (!fork()) {
		close(joined[1]);
		joined[1] = -1;
		return step;
	}
	for (int depth = 1; depth; step++)
		depth += !strcmp(step[1], "fork") - !strcmp(step[1], "end");
	return step;
}

int main(int argc, char **argv)
{
	char line[8];

	page_size = (size_t)sysconf(_SC_PAGESIZE);
	if (argc < 2 || pipe(joined))
		errx(2, "usage: jit STEP...");
	for (char **step = argv + 1; *step && strcmp(*step, "end") != 0; step++) {
		if (!strcmp(*step, "map"))
			map_area(*++step);
		else if (!strcmp(*step, "compile"))
			compile(*++step);
		else if (!strcmp(*step, "protect"))
			protect(area, 0);
		else if (!strcmp(*step, "run"))
			fault(area->code + area->used - FUNCTION_SIZE, *++step);
		else if (!strcmp(*step, "huge"))
			move_touch(*++step);
		else if (!strcmp(*step, "touch"))
			fault(start_of_touch(), *++step);
		else if (!strcmp(*step, "fork"))
			step = start_child(step);
		else if (!strcmp(*step, "join"))
			join();
		else if (!strcmp(*step, "pause")
				 ? read(joined[0], line, 1) != 0
				 : strcmp(*step, "wait") != 0 || dprintf(1, "%d\n", getpid()) < 0 ||
					   !fgets(line, sizeof(line), stdin))
			errx(2, "cannot %s", *step);
	}
	join();
	return 0;
}
