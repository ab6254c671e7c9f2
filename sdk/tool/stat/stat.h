/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_TOOL_STAT_H
#define PERFRING_TOOL_STAT_H

#include <perfring/counters.h>

/* The counters' totals, or their deltas, `elapsed` ns after their start. */
void stat_print_text(const struct perfring_counters *counters, bool interval, uint64_t elapsed);
void stat_print_json(const struct perfring_counters *counters, bool interval, uint64_t elapsed);

#endif
