/* SPDX-License-Identifier: MIT */
/*
 * Makes 100 page faults in compiled code, which it names jit_touch in the file jit-PID.dump.
 * The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux.
 */
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGES 100U
#define CODE_SIZE 128U

typedef void toucher(char *page);

struct jitdump {
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header;
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, code_address, code_size, index;
		char name[16], code[CODE_SIZE];
	} load;
};

extern const ElfW(Ehdr) __ehdr_start; /* NOLINT: the linker's name */

static void touch(char *page)
{
	*page = 1;
}

static char *map(size_t size, int prot, int fd)
{
	void *area = mmap(NULL, size, prot, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (area == MAP_FAILED)
		err(1, "mmap");
	return area;
}

/* perf finds the file by its executable map. */
static void announce(const char *code)
{
	const uint32_t pid = (uint32_t)getpid();
	struct jitdump dump = {
		{ 0x4a695444, 1, sizeof(dump.header), __ehdr_start.e_machine, .pid = pid },
		{ .size = sizeof(dump.load),
		  .pid = pid,
		  pid,
		  (uintptr_t)code,
		  (uintptr_t)code,
		  CODE_SIZE,
		  1,
		  "jit_touch" },
	};
	struct timespec now;
	char path[32];
	int fd;

	clock_gettime(CLOCK_MONOTONIC, &now);
	dump.load.time = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
	memcpy(dump.load.code, code, CODE_SIZE);
	snprintf(path, sizeof(path), "jit-%u.dump", pid);
	fd = open(path, O_CREAT | O_RDWR, 0600);
	if (fd < 0 || write(fd, &dump, sizeof(dump)) != sizeof(dump))
		err(1, "%s", path);
	map(sizeof(dump), PROT_READ | PROT_EXEC, fd);
}

int main(void)
{
	/* A Thumb function's address is odd. */
	const uintptr_t address = (uintptr_t)touch, thumb = address & 1;
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	char *code = map(page_size, PROT_READ | PROT_WRITE | PROT_EXEC, -1);
	char *area = map(PAGES * page_size, PROT_READ | PROT_WRITE, -1);
	toucher *compiled = (toucher *)((uintptr_t)code + thumb); /* NOLINT: data as code */

	memcpy(code, (const void *)(address - thumb), CODE_SIZE); /* NOLINT: and back */
	__builtin___clear_cache(code, code + CODE_SIZE);
	announce(code);
	madvise(area, PAGES * page_size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		compiled(area + i * page_size);
	return 0;
}
