/* SPDX-License-Identifier: MIT */
/* An emitter's stamp for Linux programs, on the clock of a recorder's samples. It needs POSIX. */
#ifndef PERFRING_LINUX_STAMP_H
#define PERFRING_LINUX_STAMP_H

#include <perfring/emitter.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#if defined(CLOCK_MONOTONIC) && (!defined(_POSIX_C_SOURCE) || _POSIX_C_SOURCE >= 200112L)
#define PERFRING_HAS_LINUX_STAMP 1

PERFRING_BEGIN_DECLS

/*
 * Safe in a signal handler, and right after a fork. It makes one system call at a thread's first
 * record, and one for each on a board whose vDSO cannot read the clock.
 */
static inline void perfring_linux_stamp(struct perfring_stamp *stamp)
{
	/* This model never allocates, even in a library that was loaded late. */
	static __thread volatile uint32_t known[2] __attribute__((tls_model("initial-exec")));
	struct timespec now;
	clockid_t clock = 0;

	/* The C library keeps the thread's id, and makes the name of its clock from that. */
	pthread_getcpuclockid(pthread_self(), &clock);
	stamp->tid = ~(uint32_t)clock >> 3;
	if (known[0] != stamp->tid) {
		known[1] = (uint32_t)getpid();
		known[0] = stamp->tid;
	}
	stamp->pid = known[1];
	clock_gettime(CLOCK_MONOTONIC, &now);
	stamp->time = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

PERFRING_END_DECLS

#endif

#endif
