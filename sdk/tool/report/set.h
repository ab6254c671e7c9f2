/* SPDX-License-Identifier: MIT */
/* Items that are found again by their first bytes. Running out of memory is fatal. */
#ifndef PERFRING_TOOL_REPORT_SET_H
#define PERFRING_TOOL_REPORT_SET_H

#include <perfring/set.h>

#include "common/tool.h"

#define SET_GET(set, key, type) \
	((type *)*(void **)allocated(perfring_set_get(set, &(key), sizeof(key), sizeof(type))))

/* These return the one lasting copy of a text. */
const char *report_name(const char *text);
__attribute__((format(printf, 1, 2))) const char *report_formatted_name(const char *format, ...);

#endif
