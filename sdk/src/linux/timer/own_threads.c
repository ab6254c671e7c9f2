/* SPDX-License-Identifier: MIT */
/* The timers are made by system calls: glibc's timer_create() may allocate, and need librt. */
#include "linux/timer/own_threads.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#ifdef SYS_timer_settime32 /* musl's name for the call that takes longs */
#define SYS_timer_settime SYS_timer_settime32
#endif

/* C libraries differ in what they call the field for the thread. */
struct kernel_sigevent {
	void *value;
	int signal, method, thread;
	int padding[12];
};

#define TO_THREAD 4 /* SIGEV_THREAD_ID */

/* What pthread_getcpuclockid() gives, for a thread of which we know only the id. */
static clockid_t clock_of(int thread)
{
	return (clockid_t)(~(unsigned int)thread << 3 | 6);
}

static int start_timer(const struct perfring_own_threads *threads,
		       struct perfring_own_thread *thread)
{
	const struct kernel_sigevent event = {
		threads->signal_value, threads->signal, TO_THREAD, thread->id, { 0 }
	};
	const long s = (long)(threads->period / PERFRING_NS_PER_S),
		   ns = (long)(threads->period % PERFRING_NS_PER_S);
	const long interval_and_first[] = { s, ns, s, ns };

	/* EINVAL and ESRCH mean that it has just ended. */
	if (syscall(SYS_timer_create, clock_of(thread->id), &event, &thread->timer) ||
	    syscall(SYS_timer_settime, thread->timer, 0, interval_and_first, NULL))
		return errno == EINVAL || errno == ESRCH ? 0 : -errno;
	return 0;
}

static void delete_timer(struct perfring_own_thread *thread)
{
	if (thread->timer >= 0)
		syscall(SYS_timer_delete, thread->timer);
	thread->timer = -1;
}

static struct perfring_own_thread *find(struct perfring_own_threads *threads, int id)
{
	for (uint32_t i = 0; i < threads->count; i++) {
		const uint32_t place = (threads->last_found + i) % threads->count;

		if (threads->list[place].id == id)
			return &threads->list[threads->last_found = place];
	}
	return NULL;
}

static void read_name(const struct perfring_own_threads *threads,
		      struct perfring_own_thread *thread)
{
	const int fd =
		perfring_open_path("/proc/%d/task/%d/comm", *threads->target->ids, thread->id);
	char name[sizeof(thread->name)];

	if (perfring_read_line(fd, name, sizeof(name)) < 0 || !strcmp(name, thread->name))
		return;
	memcpy(thread->name, name, sizeof(name));
	thread->has_new_name = true;
}

static struct perfring_own_thread *add(struct perfring_own_threads *threads, int id)
{
	struct perfring_own_thread *thread = &threads->list[threads->count];
	char worker[24]; /* the kernel's name for one that does the sink's writes */

	if (threads->count == PERFRING_OWN_THREADS_MAX)
		return NULL;
	threads->count++;
	*thread = (struct perfring_own_thread){ .id = id, .timer = -1 };
	read_name(threads, thread);
	(void)sprintf(worker, "iou-wrk-%d", threads->left_out[0]);
	thread->is_helper = id == threads->left_out[0] || id == threads->left_out[1] ||
			    !strcmp(thread->name, worker);
	thread->has_new_name &= !thread->is_helper;
	return thread;
}

int perfring_own_threads_look(struct perfring_own_threads *threads)
{
	struct perfring_thread_walk walk;
	struct perfring_own_thread *thread;
	struct timespec unused;
	int id, error = 0;

	for (uint32_t i = 0; i < threads->count; i++)
		threads->list[i].is_there = false;
	perfring_walk_begin(&walk, threads->target);
	while ((id = perfring_walk_next(&walk))) {
		thread = find(threads, id);
		if (!thread && !(thread = add(threads, id)))
			continue;
		thread->is_there = true;
		if (thread->timer < 0 && !thread->is_helper && !error)
			error = start_timer(threads, thread);
	}
	perfring_walk_end(&walk);
	/* While some threads end, a listing can skip others. */
	for (thread = threads->list; thread < threads->list + threads->count; thread++)
		thread->is_there =
			thread->is_there || !clock_gettime(clock_of(thread->id), &unused);
	return error;
}

void perfring_own_threads_note_sample(struct perfring_own_threads *threads, int id)
{
	struct perfring_own_thread *thread = find(threads, id);

	if (thread)
		thread->is_sampled = true;
}

void perfring_own_threads_read_names(struct perfring_own_threads *threads)
{
	for (uint32_t i = 0; i < threads->count; i++) {
		if (threads->list[i].is_sampled)
			read_name(threads, &threads->list[i]);
		threads->list[i].is_sampled = false;
	}
}

bool perfring_own_threads_next_name(struct perfring_own_threads *threads, void *room, uint64_t time,
				    struct perfring_record *record)
{
	struct perfring_record_comm *comm = room;

	for (uint32_t i = 0; i < threads->count; i++) {
		struct perfring_own_thread *thread = &threads->list[i];

		if (!thread->has_new_name)
			continue;
		thread->has_new_name = false;
		*comm = (struct perfring_record_comm){ { .type = PERFRING_RECORD_COMM },
						       (uint32_t)*threads->target->ids,
						       (uint32_t)thread->id };
		*record = perfring_make_record(comm, sizeof(*comm), thread->name, threads->event,
					       time);
		return true;
	}
	return false;
}

bool perfring_own_threads_next_exit(struct perfring_own_threads *threads, void *room, uint64_t time,
				    struct perfring_record *record)
{
	const uint32_t pid = (uint32_t)*threads->target->ids;
	struct perfring_record_task *end = room;

	for (uint32_t i = threads->count; i--;) {
		struct perfring_own_thread thread = threads->list[i];

		if (thread.is_there)
			continue;
		delete_timer(&thread);
		threads->list[i] = threads->list[--threads->count];
		if (thread.is_helper)
			continue;
		*end = (struct perfring_record_task){
			.header.type = PERFRING_RECORD_EXIT,
			.pid = pid,
			.ppid = pid,
			.tid = (uint32_t)thread.id,
			.ptid = pid,
			.time = time,
		};
		*record = perfring_make_record(end, sizeof(*end), NULL, threads->event, time);
		return true;
	}
	return false;
}

uint64_t perfring_own_threads_cpu_time(struct perfring_own_threads *threads)
{
	for (uint32_t i = 0; i < threads->count; i++) {
		struct perfring_own_thread *thread = &threads->list[i];
		struct timespec now;
		uint64_t ns;

		if (!thread->is_helper || clock_gettime(clock_of(thread->id), &now))
			continue;
		ns = (uint64_t)now.tv_sec * PERFRING_NS_PER_S + (uint64_t)now.tv_nsec;
		threads->helpers_ns += ns - thread->cpu_ns;
		thread->cpu_ns = ns;
	}
	return perfring_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - threads->helpers_ns;
}

void perfring_own_threads_delete_timers(struct perfring_own_threads *threads)
{
	for (uint32_t i = 0; i < threads->count; i++)
		delete_timer(&threads->list[i]);
}
