/* SPDX-License-Identifier: MIT */
/* Follows this process's threads through /proc, and gives each a timer on its own CPU time. */
#ifndef PERFRING_LINUX_TIMER_OWN_THREADS_H
#define PERFRING_LINUX_TIMER_OWN_THREADS_H

#include "base/make_record.h"
#include "linux/targets/target.h"

#define PERFRING_OWN_THREADS_MAX 4096U

struct perfring_own_thread {
	int id;
	int timer;	 /* the kernel's id, or -1 */
	uint64_t cpu_ns; /* of a helper, when last read */
	char name[16];
	bool is_helper; /* it does our work, not the program's */
	bool is_there, is_sampled, has_new_name;
};

/* It starts as zeros, but for the first group of fields. */
struct perfring_own_threads {
	const struct perfring_target *target;
	const struct perfring_event *event;
	const int *left_out; /* two ids, or zeros; the first is the sink's thread */
	int signal;
	void *signal_value;
	uint64_t period; /* ns */

	uint32_t count, last_found;
	uint64_t helpers_ns;
	struct perfring_own_thread list[PERFRING_OWN_THREADS_MAX];
};

/* May wait. Returns 0, or why a thread has no timer; the next look tries again. */
int perfring_own_threads_look(struct perfring_own_threads *threads);

/* A thread that was sampled may have a new name. Reading the names may wait. */
void perfring_own_threads_note_sample(struct perfring_own_threads *threads, int id);
void perfring_own_threads_read_names(struct perfring_own_threads *threads);

/* The records that are due before a look's samples, and after them. `room` is for a small one. */
bool perfring_own_threads_next_name(struct perfring_own_threads *threads, void *room, uint64_t time,
				    struct perfring_record *record);
bool perfring_own_threads_next_exit(struct perfring_own_threads *threads, void *room, uint64_t time,
				    struct perfring_record *record);

/* The ns of CPU time of all but the helpers, with that of threads which no look has found. */
uint64_t perfring_own_threads_cpu_time(struct perfring_own_threads *threads);

void perfring_own_threads_delete_timers(struct perfring_own_threads *threads);

#endif
