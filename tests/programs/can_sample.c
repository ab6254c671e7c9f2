/* SPDX-License-Identifier: MIT */
/* Succeeds where this user may open perf events, and otherwise prints what would allow them. */
#include <stdio.h>

#include "support/permission.h"

int main(void)
{
	const char *refusal = why_perf_events_are_refused();

	if (!refusal)
		return 0;
	puts(refusal);
	return 1;
}
