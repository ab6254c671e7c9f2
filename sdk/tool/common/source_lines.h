/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_TOOL_SOURCE_LINES_H
#define PERFRING_TOOL_SOURCE_LINES_H

#include <perfring/lines.h>

#include "common/tool.h"

static inline void say_unreadable_lines(const char *file, const char *cause, void *context)
{
	(void)context;
	say("%s gives no source lines: %s", file, cause);
}

/* For the caller to free with perfring_lines_free(). */
static inline struct perfring_lines *create_source_lines(void)
{
	struct perfring_lines *lines = allocated(perfring_lines_create());

	perfring_lines_on_unreadable(lines, say_unreadable_lines, NULL);
	return lines;
}

#endif
