/* SPDX-License-Identifier: MIT */
/* Counts events while it writes to 1000 fresh pages. Usage: count_region [EVENTS] */
#include <perfring/counters.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 1000

static char memory[PERFRING_COUNTERS_DEFAULT_MEMORY];

static void print(const struct perfring_counter *counter)
{
	if (!perfring_counter_counted(counter, &counter->delta)) {
		printf("%s: not counted\n", counter->name);
		return;
	}
	printf("%s: %.12g %s, read %s a system call\n", counter->name,
	       (double)counter->delta.estimate * counter->scale,
	       counter->unit ? counter->unit : "events", counter->direct ? "without" : "with");
}

/* A sanitizer's own page faults would be counted too. */
__attribute__((no_sanitize_address)) static void region(volatile char *area, size_t page_size)
{
	for (size_t page = 0; page < PAGES; page++)
		area[page * page_size] = 1;
}

int main(int argc, char **argv)
{
	const char *events = argc > 1 ? argv[1] : "page-faults,task-clock";
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = PAGES * page_size;
	char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct perfring_counters counters;

	if (area == MAP_FAILED) {
		perror("count_region: mmap");
		return 1;
	}
	madvise(area, size, MADV_NOHUGEPAGE);

	if (perfring_counters_open(&counters, events, memory, sizeof(memory)) < 0 ||
	    perfring_counters_read(&counters) < 0)
		goto failed;
	region(area, page_size);
	if (perfring_counters_read(&counters) < 0)
		goto failed;

	for (uint32_t i = 0; i < counters.count; i++)
		print(&counters.counter[i]);
	perfring_counters_close(&counters);
	return 0;

failed:
	(void)fprintf(stderr, "count_region: %s\n", counters.diagnosis.text);
	perfring_counters_close(&counters);
	return 1;
}
