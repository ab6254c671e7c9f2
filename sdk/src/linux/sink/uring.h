/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_LINUX_SINK_URING_H
#define PERFRING_LINUX_SINK_URING_H

#include <perfring/fd_sink.h>

/*
 * Has the sink's thread run `call` soon, and never waits. Requests that have not begun merge, so
 * they must all have the same `call` and `context`. A run sees all that preceded its request.
 *
 * While `call` runs, it must be the sink's only user. It may submit and wait, and has 64 KiB of
 * stack at least. Writes advance only inside those calls until it returns. The close waits for a
 * call that has begun, and drops one that has not.
 */
void perfring_uring_sink_call(struct perfring_uring_sink *uring, void (*call)(void *context),
			      void *context);

#endif
