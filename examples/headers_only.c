/* SPDX-License-Identifier: MIT */
/*
 * Samples itself for a second into a perf.data file, with the headers and liburing alone:
 *
 *	cc headers_only.c -luring && ./a.out perf.data && perf report
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: the C library's own switch */
#endif
#include <err.h>
#include <perfring/ring.h>
#include <perfring/uring_file.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

static struct perfring_event event;
static struct perfring_ring ring;
static struct perfring_uring_file file;
static uint64_t scratch[PERFRING_RECORD_MAX / 8]; /* for a record that wraps */
static uint8_t buffer[PERFRING_URING_FILE_BUFFER];
static volatile unsigned int sum;

__attribute__((noinline)) static void work(void)
{
	for (unsigned int i = 0; i < 10000000; i++)
		sum = sum + i;
}

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

static void start_sampling(void)
{
	const size_t size = perfring_ring_mapping_size(65536, (size_t)sysconf(_SC_PAGESIZE));
	struct timespec tick;
	void *mapping;
	int fd;

	event.attr.size = sizeof(event.attr);
	event.attr.type = PERFRING_TYPE_SOFTWARE;
	event.attr.config = PERFRING_SW_CPU_CLOCK;
	/* In ns. Without high-resolution timers, the kernel samples at most once a tick. */
	clock_getres(CLOCK_MONOTONIC, &tick);
	event.attr.sample_period = tick.tv_nsec > 1000000 ? (uint64_t)tick.tv_nsec : 1000000;
	event.attr.sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME;
	event.attr.exclude_kernel = true;

	fd = (int)syscall(SYS_perf_event_open, &event.attr, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		err(1, "mmap");
	check(perfring_ring_init(&ring, mapping, size, &event, scratch, sizeof(scratch)), "ring");
}

/* Tells perf which file holds the code at each address. */
static void add_own_maps(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	unsigned long long start, end, offset;
	char line[4200], path[4096];

	if (!maps)
		err(1, "/proc/self/maps");
	while (fgets(line, sizeof(line), maps))
		/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit. */
		if (sscanf(line, "%llx-%llx %*c%*cx%*c %llx %*s %*s %4095[^\n]", &start, &end,
			   &offset, path) == 4)
			perfring_uring_file_add_map(&file, getpid(), start, end, offset, path);
	(void)fclose(maps);
}

int main(int argc, char **argv)
{
	struct perfring_record record;
	int fd;

	if (argc != 2)
		errx(2, "usage: headers_only FILE");
	start_sampling();
	fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		err(1, "%s", argv[1]);
	check(perfring_uring_file_open(&file, fd, &event.attr, buffer, sizeof(buffer)),
	      "cannot write through io_uring");
	perfring_uring_file_add_name(&file, getpid(), getpid(), "headers_only");
	add_own_maps();

	while (clock() < CLOCKS_PER_SEC) {
		work();
		perfring_ring_acquire(&ring);
		while (perfring_ring_next(&ring, &record) > 0)
			perfring_uring_file_add(&file, &record);
		perfring_ring_release(&ring);
		perfring_uring_file_flush(&file);
	}
	/* It returns the first error of any write. */
	check(perfring_uring_file_close(&file), argv[1]);
	return 0;
}
