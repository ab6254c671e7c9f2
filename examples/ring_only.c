/* SPDX-License-Identifier: MIT */
/* Opens a perf event by hand, and reads its ring with the headers alone: no archive is linked. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: the C library's own switch */
#endif
#include <perfring/ring.h>
#include <perfring/sample.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t scratch[8]; /* for a record that wraps; ours are 16 bytes */
static volatile unsigned int sum;

static void work(void)
{
	for (unsigned int i = 0; i < 1000000; i++)
		sum = sum + i;
}

static unsigned long count_samples(struct perfring_ring *ring)
{
	struct perfring_record record;
	struct perfring_sample sample;
	unsigned long count = 0;

	perfring_ring_acquire(ring);
	while (perfring_ring_next(ring, &record) > 0)
		if (record.type == PERFRING_RECORD_SAMPLE &&
		    !perfring_sample_decode(&record, &sample))
			count += sample.ip != 0;
	perfring_ring_release(ring);
	return count;
}

int main(void)
{
	static struct perfring_event event;
	const size_t size = perfring_ring_mapping_size(16384, (size_t)sysconf(_SC_PAGESIZE));
	struct perfring_ring ring;
	unsigned long samples = 0;
	void *mapping;
	int fd;

	event.attr.size = sizeof(event.attr);
	event.attr.type = PERFRING_TYPE_SOFTWARE;
	event.attr.config = PERFRING_SW_CPU_CLOCK;
	event.attr.sample_period = 1000000; /* ns */
	event.attr.sample_type = PERFRING_SAMPLE_IP;
	event.attr.exclude_kernel = true;

	fd = (int)syscall(SYS_perf_event_open, &event.attr, 0, -1, -1, 0);
	if (fd < 0) {
		perror("perf_event_open");
		return 1;
	}
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED ||
	    perfring_ring_init(&ring, mapping, size, &event, scratch, sizeof(scratch)) < 0) {
		perror("cannot map the ring");
		return 1;
	}

	for (const clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
		work();
		samples += count_samples(&ring);
	}
	printf("%lu samples\n", samples);
	return 0;
}
