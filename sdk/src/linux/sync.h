/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_LINUX_SYNC_H
#define PERFRING_LINUX_SYNC_H

#include <errno.h>

/* What cannot be synced, such as /dev/null or a folder that we may not read, has not failed. */
static inline int perfring_sync_outcome(int error)
{
	return error == -EINVAL || error == -EBADF ? 0 : error;
}

#endif
