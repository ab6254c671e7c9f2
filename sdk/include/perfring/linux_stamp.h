/* SPDX-License-Identifier: MIT */
/* An emitter's stamp for Linux programs, on the clock of a recorder's samples. It needs POSIX. */
#ifndef PERFRING_LINUX_STAMP_H
#define PERFRING_LINUX_STAMP_H

#include <perfring/emitter.h>
#include <time.h>

#if defined(CLOCK_MONOTONIC) && (!defined(_POSIX_C_SOURCE) || _POSIX_C_SOURCE >= 200112L)
#define PERFRING_HAS_LINUX_STAMP 1

#include <perfring/internal/linux_emit.h>

PERFRING_BEGIN_DECLS

/*
 * Safe in a signal handler, and right after a fork. It makes one system call at a thread's first
 * record, and one for each on a board whose vDSO cannot read the clock.
 */
static inline void perfring_linux_stamp(struct perfring_stamp *stamp)
{
	perfring_linux_identify(stamp);
	stamp->time = perfring_linux_time();
	if (PERFRING_CONFIG_EMITTER) {
		perfring_this_thread.emit = perfring_linux_emit;
		perfring_this_thread.stamp = perfring_linux_stamp;
	}
}

PERFRING_END_DECLS

#endif

#endif
