/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_TOOL_RECORD_H
#define PERFRING_TOOL_RECORD_H

#include <perfring/recorder.h>

#include "tool.h"

struct record_request {
	struct perfring_recorder_options options; /* with no path, it asks for standard output */
	bool quiet;

	/* On the heap; `options` borrows them. */
	char *events;
	int *pids, *tids;
};

/* The flags that say whom to sample and when, which `top` has too. */
enum {
	RECORD_DURATION = 512
};
#define SAMPLING_SHORT_FLAGS "aC:c:e:F:gm:p:t:"
/* clang-format off */
#define SAMPLING_LONG_FLAGS                                       \
	{ "all-cpus", no_argument, NULL, 'a' },                   \
	{ "count", required_argument, NULL, 'c' },                \
	{ "cpu", required_argument, NULL, 'C' },                  \
	{ "duration", required_argument, NULL, RECORD_DURATION }, \
	{ "event", required_argument, NULL, 'e' },                \
	{ "freq", required_argument, NULL, 'F' },                 \
	{ "mmap-pages", required_argument, NULL, 'm' },           \
	{ "pid", required_argument, NULL, 'p' },                  \
	{ "tid", required_argument, NULL, 't' }
/* clang-format on */
#define TARGET_HELP                                                                  \
	"  -p, --pid PID,...           running processes, with all their threads\n"  \
	"  -t, --tid TID,...           running threads\n"                            \
	"  -C, --cpu CPUS              all that runs on these CPUs, such as 0,2-3\n" \
	"  -a, --all-cpus              the whole system\n"                           \
	"      --duration SECONDS      stop after this long\n"

extern const char record_help[];

/* Fills in a zeroed request, or exits. */
void record_parse_flags(struct arguments *arguments, struct record_request *request);

/* Its parts: each flag, then the command. The latter returns whether there is a target. */
void record_take_flag(const struct arguments *arguments, int flag, struct record_request *request);
bool record_end_flags(const struct arguments *arguments, struct record_request *request);

/* Starts in memory that is sized for this machine, or exits. */
void record_start(const struct arguments *arguments, struct perfring_recorder *recorder,
		  struct perfring_recorder_options *options);

/* After the finish: the command's status, if there was one. */
int record_exit_status(const struct perfring_recorder_options *options,
		       const struct perfring_summary *summary);

void record_print_summary(const struct perfring_recorder_options *options,
			  const struct perfring_summary *summary);

#endif
