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

extern const char record_help[];

/* Fills in a zeroed request, or exits. */
void record_parse_flags(struct arguments *arguments, struct record_request *request);

void record_print_summary(const struct perfring_recorder_options *options,
			  const struct perfring_summary *summary);

#endif
