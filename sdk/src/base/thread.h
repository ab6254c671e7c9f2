/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_BASE_THREAD_H
#define PERFRING_BASE_THREAD_H

#include <pthread.h>
#include <semaphore.h>

/*
 * Starts a joinable thread with every signal blocked, and 256 KiB of stack beside its
 * thread-locals. Before `run` begins, the thread has SCHED_OTHER and the CPUs of process 1, as far
 * as the kernel allows, so a real-time caller cannot starve it. Returns 0 or a negative errno.
 * With CONFIG_PERFRING_OPTIMIZE_FOR_SIZE, a SCHED_DEADLINE caller gets -EAGAIN unless it has
 * SCHED_FLAG_RESET_ON_FORK.
 */
int perfring_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* For such a thread. A fault whose signal is blocked kills the process, and calls no handler. */
void perfring_allow_fault_signals(void);

/* For work that a cancellation must not cut short. Returns the earlier state. */
static inline int perfring_set_cancel_state(int state)
{
	pthread_setcancelstate(state, &state);
	return state;
}

/* Waits on after a signal. */
static inline void perfring_sem_wait(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

#endif
