/* SPDX-License-Identifier: MIT */
/*
 * Usage: bpf_drain perfring|libbpf. Prints ns per record, the records and their checksum.
 *
 * Both readers open and drain the same memory, in the kernel's layout. No BPF is loaded: a memfd
 * stands in for the map, and the two calls that would notice are replaced.
 */
#include <bpf/libbpf.h>
#include <err.h>
#include <perfring/bpf_ring.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/clock.h"

#define RING_SIZE (1U << 18)
#define RECORD_SIZE 32U
#define BATCH 4096U
#define BATCHES 2000U

struct totals {
	uint64_t records, checksum;
};

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
	const union bpf_attr *attr;
	struct bpf_map_info *info;
	va_list arguments;
	int command;

	va_start(arguments, number);
	command = va_arg(arguments, int);
	attr = va_arg(arguments, const union bpf_attr *);
	va_end(arguments);
	if (number != SYS_bpf || command != BPF_OBJ_GET_INFO_BY_FD)
		errx(1, "unexpected system call %ld", number);
	info = (struct bpf_map_info *)(uintptr_t)attr->info.info;
	info->type = BPF_MAP_TYPE_RINGBUF;
	info->max_entries = RING_SIZE;
	return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	(void)epoll, (void)operation, (void)fd, (void)event;
	return 0;
}

/* One record in 16 is discarded. One that wraps runs on into the second copy. */
static void produce(uint64_t *position, uint8_t *data)
{
	for (uint32_t i = 0; i < BATCH; i++) {
		uint64_t *header = (uint64_t *)(void *)(data + *position % RING_SIZE);

		*(uint32_t *)header = RECORD_SIZE | (i % 16 ? 0 : BPF_RINGBUF_DISCARD_BIT);
		header[1] = *position;
		*position += BPF_RINGBUF_HDR_SZ + RECORD_SIZE;
	}
}

static int use(void *context, void *data, size_t size)
{
	struct totals *totals = context;

	totals->records++;
	totals->checksum += *(const uint64_t *)data + size;
	return 0;
}

__attribute__((noinline)) static void drain(struct perfring_bpf_ring *ring, struct totals *totals)
{
	struct perfring_bytes record;

	perfring_bpf_ring_acquire(ring);
	while (perfring_bpf_ring_next(ring, &record) > 0)
		use(totals, (void *)record.data, record.size);
	perfring_bpf_ring_release(ring);
}

int main(int argc, char **argv)
{
	const size_t page = (size_t)getpagesize(), size = 2 * (page + RING_SIZE);
	const bool ours = argc > 1 && !strcmp(argv[1], "perfring");
	const int fd = memfd_create("ring", 0);
	uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct totals totals = { 0 };
	struct perfring_bpf_ring ring;
	struct ring_buffer *theirs;
	double ms = 0;

	if (memory == MAP_FAILED || ftruncate(fd, (off_t)size))
		err(1, "no memory");
	theirs = ring_buffer__new(fd, use, &totals, NULL);
	if (!theirs || perfring_bpf_ring_open(&ring, fd))
		errx(1, "the ring does not open");

	for (uint32_t i = 0; i < BATCHES; i++) {
		produce((uint64_t *)(void *)(memory + page), memory + 2 * page);
		ms -= now_ms();
		if (ours)
			drain(&ring, &totals);
		else
			ring_buffer__consume(theirs);
		ms += now_ms();
	}
	printf("%f %llu %llu\n", ms * 1e6 / (BATCH * BATCHES), (unsigned long long)totals.records,
	       (unsigned long long)totals.checksum);
	return 0;
}
