/* SPDX-License-Identifier: MIT */
/* For tests of the recorder on the running kernel: a workload of page faults, and the judges. */
#ifndef TESTS_SUPPORT_LIVE_H
#define TESTS_SUPPORT_LIVE_H

#include <perfring/recorder.h>
#include <perfring/ring.h>

#include "support/test.h"

#define LIVE_PAGES 32768U
#define LIVE_NEVER_MS 3600000U

/* A test has its own process, and so its own of these. */
extern struct perfring_recorder live;
extern struct live_tally {
	uint32_t records[PERFRING_RECORD_TYPES];
	uint32_t hits[LIVE_PAGES]; /* samples of each page's fault */
	uint64_t lost;
} tally;

/* Fills in the tally. */
extern const struct perfring_handlers live_handlers;

/* Options that sample each user-mode page fault into the tally. Maps fresh pages to touch. */
struct perfring_recorder_options live_fault_options(void);

/* Faults once on each of these pages. A forked child has pages of its own, at the same place. */
void live_touch(uint32_t first, uint32_t count);
void live_assert_hits(uint32_t first, uint32_t count, uint32_t hits);

/* These start `live` in ample memory. */
int live_try(const struct perfring_recorder_options *options);
void live_start(const struct perfring_recorder_options *options);
void live_finish(void);

/* The start must fail so, say `cause`, and leave no descriptor or child behind. */
void live_assert_refused(const struct perfring_recorder_options *options, int error,
			 const char *cause);

bool live_is_due(int timeout_ms);
void live_need_io_uring(void);

/* Skips without stock perf, which is then "$PERF" to live_shell(). */
void live_need_perf(void);

/* Drops root. Skips unless the account may then sample itself. */
void live_become_nobody(void);

/* Makes test_dir() the sysfs folder of two core PMUs, "big" and "little", with these types. */
enum {
	LIVE_BIG_PMU = 40,
	LIVE_LITTLE_PMU = 41
};
void live_build_core_pmus(int big_cpu, int little_cpu);

/* The number in /proc/sys/kernel/NAME. */
long live_sysctl(const char *name);

/* This process's rings, from /proc/self/maps. Their size lacks the control page. */
struct live_ring {
	struct perfring_ring_control *control;
	size_t size;
};
bool live_find_ring(uint32_t index, struct live_ring *ring);
uint32_t live_count_rings(size_t size); /* 0 counts those of any size */

/* After a step with the target at rest, records in a ring mean that the output is stalled. */
bool live_rings_are_empty(void);

uint32_t live_open_fds(void);
void live_set_limit(unsigned int resource, uint64_t soft);

/* fork() for a child that dies with the test. */
int live_fork(void);
void live_assert_exits_well(int pid);

/* A child that touches its next `count` pages when told to, and otherwise makes no fault. */
struct toucher {
	int pid, socket;
};
struct toucher toucher_start(void);
void toucher_touch(const struct toucher *toucher, uint32_t count);

/* The output of a fixed shell command, to which `path` is "$FILE". It lasts until the next call. */
const char *live_shell(const char *command, const char *path);

/* Stock perf must find as many samples in the file as the summary has, and warn of nothing. */
void live_assert_perf_agrees(const char *path);

static inline void live_need_cancellation(void)
{
#ifdef __SANITIZE_ADDRESS__
	test_skip_optional("ASan leaves the frames of a cancelled thread poisoned");
#endif
}

#endif
