/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_LINUX_SYNC_H
#define PERFRING_LINUX_SYNC_H

#include <errno.h>

/* What cannot be synced, such as /dev/null or a folder of some file systems, has not failed. */
static inline int perfring_sync_outcome(int error)
{
	return error == -EINVAL ? 0 : error;
}

#endif
