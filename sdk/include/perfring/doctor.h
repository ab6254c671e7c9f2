/* SPDX-License-Identifier: MIT */
/* Finds out what this board lets the calling thread record (CONFIG_PERFRING_DOCTOR). */
#ifndef PERFRING_DOCTOR_H
#define PERFRING_DOCTOR_H

#include <perfring/config.h>
#include <perfring/diagnosis.h>

PERFRING_BEGIN_DECLS

enum perfring_check_id {
	PERFRING_CHECK_PERF_EVENTS,
	PERFRING_CHECK_PERMISSION,
	PERFRING_CHECK_LOCKED_MEMORY,
	PERFRING_CHECK_SAMPLING,
	PERFRING_CHECK_SAMPLE_RATE,
	PERFRING_CHECK_KERNEL_TIME,
	PERFRING_CHECK_KERNEL_ADDRESSES,
	PERFRING_CHECK_CALLCHAINS,
	PERFRING_CHECK_CYCLES,
	PERFRING_CHECK_INSTRUCTIONS,
	PERFRING_CHECK_IO_URING,
	PERFRING_CHECK_PROC,
	PERFRING_CHECK_SYS,
	PERFRING_CHECK_COUNT
};

struct perfring_check {
	const char *name; /* static, such as "locked_memory" */
	bool ok;	  /* false only for a cause that was found */
	bool tried;	  /* false if it could not be decided; `ok` is then true */
	char detail[256]; /* one line: what was found */
	char fix[256];	  /* one line: what to change. Empty if ok. */
};

struct perfring_doctor {
	bool can_record; /* a recording of this program with the default event would have samples */
	struct perfring_check checks[PERFRING_CHECK_COUNT];
};

/*
 * Tries each thing, and fills in all of `doctor`. Any thread may call it. It takes less than a
 * second, in which it samples that thread and, if there is a PMU, moves it from CPU to CPU. It
 * needs about 16 KiB of stack, and changes no setting.
 */
void perfring_doctor_run(struct perfring_doctor *doctor) PERFRING_SAME_CONFIG(perfring_doctor_run);

/*
 * A seccomp filter may kill a program for calling perf_event_open(), so that a recorder cannot say
 * why. Under a filter, this lets a child try; no SIGCHLD comes of it, and wait() does not see it.
 * Returns 0, or -EPERM with the diagnosis, which starts as zero.
 */
PERFRING_MUST_CHECK int perfring_doctor_try_filter(struct perfring_diagnosis *diagnosis);

/* Likewise for io_uring, where PERFRING_WRITE_PLAIN is the way out (CONFIG_PERFRING_IO_URING). */
bool perfring_doctor_io_uring_is_fatal(void);

PERFRING_END_DECLS

#endif
