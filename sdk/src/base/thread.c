/* SPDX-License-Identifier: MIT */
#include "base/thread.h"

#include <link.h>
#include <perfring/config.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compat.h"

#define STACK_SIZE (256UL * 1024)

/* The kernel's struct sched_attr, which few C libraries declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	uint64_t parameters[4];
};

#define POLICY_DEADLINE 6U
#define FLAG_RESET_ON_FORK 1U

/* On the creator's stack, until `taken`. */
struct launch {
	void *(*run)(void *);
	void *argument;
	sem_t placed, taken;
};

static void *run_once_placed(void *argument)
{
	struct launch *launch = argument;
	void *(*run)(void *) = launch->run;

	argument = launch->argument;
	perfring_sem_wait(&launch->placed);
	sem_post(&launch->taken);
	return run(argument);
}

/* glibc takes the program's thread-locals out of the stack that it is asked for. */
static int add_thread_locals(struct dl_phdr_info *object, size_t info_size, void *total)
{
	(void)info_size;
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total += object->dlpi_phdr[i].p_memsz;
	return 0;
}

/*
 * The creator does this, as the thread may never get to run where it starts. Process 1 keeps off
 * isolated CPUs. Where we are that process, or its CPUs are not in our cpuset, any CPU will do.
 */
static void place(pthread_t thread)
{
	cpu_set_t cpus;

	pthread_setschedparam(thread, SCHED_OTHER, &(struct sched_param){ 0 });
	pthread_setaffinity_np(thread, sizeof(cpus), memset(&cpus, 0xff, sizeof(cpus)));
	if (getpid() != 1 && !sched_getaffinity(1, sizeof(cpus), &cpus))
		pthread_setaffinity_np(thread, sizeof(cpus), &cpus);
}

/* A SCHED_DEADLINE thread can create another only with this flag. A second call takes it back. */
static void toggle_reset_on_fork(struct scheduling *caller)
{
	caller->flags ^= FLAG_RESET_ON_FORK;
	syscall(SYS_sched_setattr, 0, caller, 0);
}

int perfring_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	size_t stack_size = STACK_SIZE;
	pthread_attr_t attributes;
	struct scheduling caller;
	struct launch launch;
	sigset_t all, mask;
	int error, cancel_state;

	launch.run = run;
	launch.argument = argument;
	sem_init(&launch.placed, 0, 0);
	sem_init(&launch.taken, 0, 0);
	dl_iterate_phdr(add_thread_locals, &stack_size);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);

	error = pthread_create(thread, &attributes, run_once_placed, &launch);
	if (!PERFRING_CONFIG_OPTIMIZE_FOR_SIZE && error &&
	    !syscall(SYS_sched_getattr, 0, &caller, sizeof(caller), 0) &&
	    caller.policy == POLICY_DEADLINE) {
		toggle_reset_on_fork(&caller);
		error = pthread_create(thread, &attributes, run_once_placed, &launch);
		toggle_reset_on_fork(&caller);
	}
	if (!error) {
		place(*thread);
		sem_post(&launch.placed);
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		perfring_sem_wait(&launch.taken);
		pthread_setcancelstate(cancel_state, &cancel_state);
	}

	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	pthread_attr_destroy(&attributes);
	return -error;
}
