/* SPDX-License-Identifier: MIT */
/* The verb's own check, which needs more memory than perfring_doctor_run() has. */
#ifndef PERFRING_TOOL_DOCTOR_H
#define PERFRING_TOOL_DOCTOR_H

#include <perfring/doctor.h>

#include "common/symbols.h"

/*
 * Looks for unwind tables in the files that process `pid` has mapped; or, if that is 0, in the C
 * library and in `files`, which ends in NULL. A process or file that cannot be read is fatal.
 */
void check_unwind_tables(struct perfring_check *check, struct symbols *symbols, uint32_t pid,
			 char *const *files);

#endif
