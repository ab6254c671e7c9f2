/* SPDX-License-Identifier: MIT */
/*
 * Usage: control_loop cost | held
 *
 * cost: runs at 1 kHz, and prints how many instructions CPU 0 has run in a thousand cycles.
 * held: control_step() waits for a mutex, until another thread's rotate_log() lets go of it.
 */
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "programs/spin.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int control_id;

static void control_step(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static void *control(void *unused)
{
	__atomic_store_n(&control_id, (int)syscall(SYS_gettid), __ATOMIC_RELEASE);
	control_step();
	return unused;
}

static char state_of(int thread)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
	file = fopen(path, "re");
	if (file && fscanf(file, "%*d %*s %c", &state) != 1)
		state = 0;
	if (file)
		fclose(file);
	return state;
}

static void rotate_log(pthread_t *thread)
{
	pthread_mutex_lock(&mutex);
	pthread_create(thread, NULL, control, NULL);
	do
		spin_until(thread_cpu_ms() + 30);
	while (state_of(__atomic_load_n(&control_id, __ATOMIC_ACQUIRE)) != 'S');
	pthread_mutex_unlock(&mutex);
}

static void run_cycles(struct timespec *next, int count)
{
	while (count--) {
		next->tv_nsec += 1000000;
		next->tv_sec += next->tv_nsec / 1000000000;
		next->tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, next, NULL);
		control_step();
	}
}

static int print_cost(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS };
	const int fd = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	uint64_t before, after;
	struct timespec next;

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 50 });
	clock_gettime(CLOCK_MONOTONIC, &next);
	run_cycles(&next, 500);
	if (read(fd, &before, sizeof(before)) < 0)
		return 1;
	run_cycles(&next, 1000);
	return read(fd, &after, sizeof(after)) < 0 ||
	       printf("%llu\n", (unsigned long long)(after - before)) < 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && !strcmp(argv[1], "cost"))
		return print_cost();
	rotate_log(&thread);
	return pthread_join(thread, NULL);
}
