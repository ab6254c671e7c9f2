/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_LINUX_SYNC_H
#define PERFRING_LINUX_SYNC_H

#include <perfring/sink.h>

/* What cannot be synced, such as /dev/null or a folder that we may not read, has not failed. */
static inline int perfring_sync_outcome(enum perfring_write_kind kind, int error)
{
	return error == -EINVAL || (error == -EBADF && kind == PERFRING_SYNC_NAME) ? 0 : error;
}

#endif
