/* SPDX-License-Identifier: MIT */
#ifndef TESTS_SUPPORT_PERMISSION_H
#define TESTS_SUPPORT_PERMISSION_H

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Why this user cannot sample their own code, or NULL. Asks the kernel, not the code under test. */
static inline const char *why_perf_events_are_refused(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.exclude_kernel = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0UL);

	if (fd >= 0) {
		close(fd);
		return NULL;
	}
	if (errno == EACCES)
		return "perf events are forbidden; allow them with: sudo sysctl kernel.perf_event_paranoid=2";
	if (errno == EPERM)
		return "perf_event_open is filtered; in a container, grant it with: --cap-add PERFMON";
	return "this kernel has no perf events; it needs CONFIG_PERF_EVENTS";
}

#endif
