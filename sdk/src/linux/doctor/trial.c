/* SPDX-License-Identifier: MIT */
/* The doctor's instruments. None of them leaves a trace in the program. */
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/compat.h"
#include "linux/doctor/doctor.h"
#include "linux/events/denial.h"

/* Between looks at the clock: enough that few samples fall into the C library. */
#define WORK_STEPS 20000U

/* The dynamic linker saves all vector registers there. */
#define CHILD_STACK_SIZE (64UL * 1024)

uint64_t perfring_exam_allow(const struct perfring_exam *exam, uint64_t span)
{
	const uint64_t end = perfring_now() + span;

	return end < exam->deadline ? end : exam->deadline;
}

struct perfring_event perfring_trial_clock(void)
{
	return (struct perfring_event){
		.name = "cpu-clock",
		.attr = { .type = PERFRING_TYPE_SOFTWARE,
			  .config = PERFRING_SW_CPU_CLOCK,
			  .sample_period = PERFRING_MS,
			  .sample_type = PERFRING_SAMPLE_IP,
			  .exclude_kernel = true,
			  .exclude_callchain_kernel = true },
	};
}

int perfring_trial_open(const struct perfring_event *event, int cpu)
{
	struct perfring_attr attr = event->attr;
	int fd;

	attr.size = sizeof(attr);
	attr.disabled = true;
	attr.read_format = PERFRING_FORMAT_TOTAL_TIME_RUNNING;
	fd = (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int perfring_trial_opens(const struct perfring_event *event, int cpu)
{
	const int fd = perfring_trial_open(event, cpu);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static size_t mapping_size(void)
{
	return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

int perfring_trial_start(struct perfring_trial *trial, int cpu, int samples)
{
	int error;

	trial->fd = perfring_trial_open(&trial->event, cpu);
	if (trial->fd < 0)
		return trial->fd;
	trial->mapping =
		mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, trial->fd, 0);
	error = trial->mapping == MAP_FAILED
			? -errno
			: perfring_ring_init(&trial->ring, trial->mapping, mapping_size(),
					     &trial->event, trial->scratch, sizeof(trial->scratch));
	/* Many slow interrupts would make the kernel lower its highest rate, for everyone. */
	if (!error && ioctl(trial->fd, PERF_EVENT_IOC_REFRESH, samples))
		error = -errno;
	if (error)
		perfring_trial_end(trial);
	return error;
}

bool perfring_trial_sample(struct perfring_trial *trial, struct perfring_sample *sample,
			   uint64_t end)
{
	struct perfring_record record;
	bool late;

	perfring_ring_release(&trial->ring);
	do {
		late = perfring_now() >= end;
		for (volatile uint32_t step = 0; step < WORK_STEPS; step++)
			;
		perfring_ring_acquire(&trial->ring);
		while (perfring_ring_next(&trial->ring, &record) > 0)
			if (record.type == PERFRING_RECORD_SAMPLE &&
			    !perfring_sample_decode(&record, sample))
				return true;
	} while (!late);
	return false;
}

void perfring_trial_end(struct perfring_trial *trial)
{
	uint64_t words[2] = { 0 };

	(void)!read(trial->fd, words, sizeof(words));
	trial->count = words[0];
	trial->time_running = words[1];
	if (trial->mapping != MAP_FAILED)
		munmap(trial->mapping, mapping_size());
	close(trial->fd);
}

static int make_call(void *number)
{
	prctl(PR_SET_DUMPABLE, 0);
	syscall(*(const long *)number, 0, 0, 0, 0, 0);
	return 0;
}

/* The child has no exit signal, so the program's handlers and waits know nothing of it. */
bool perfring_call_is_fatal(long number)
{
	int child, status = 0;
	sigset_t all, mask;
	char *stack;

	if (!perfring_has_seccomp_filter())
		return false;
	stack = mmap(NULL, CHILD_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (stack == MAP_FAILED)
		return false;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	child = clone(make_call, stack + CHILD_STACK_SIZE, 0, &number);
	if (child > 0)
		waitpid(child, &status, (int)__WCLONE);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	munmap(stack, CHILD_STACK_SIZE);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}
