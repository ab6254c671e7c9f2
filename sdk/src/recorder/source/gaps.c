/* SPDX-License-Identifier: MIT */
#include "recorder/source/gaps.h"

#include <perfring/map_anchor.h>
#include <string.h>

#include "base/make_record.h"

uint32_t perfring_gaps_follow(struct perfring_gaps *gaps, uint32_t edges,
			      const struct perfring_record *record)
{
	struct perfring_known_tasks *trusted = &gaps->trusted;
	const bool in_gap = edges & 1;
	uint32_t pid;

	if (edges != gaps->edges)
		memset(trusted, 0, sizeof(*trusted));
	gaps->edges = edges;
	if (!edges || !record->event)
		return 0;

	/* A map, a name and a fork all start with their process. */
	pid = record->type == PERFRING_RECORD_SAMPLE ? perfring_origin_of(record)->pid
						     : record->task->pid;
	switch (record->type) {
	case PERFRING_RECORD_SAMPLE:
		if ((int32_t)pid <= 0 || perfring_is_known(trusted, pid))
			return 0;
		perfring_set_known(trusted, pid, true);
		return pid;
	case PERFRING_RECORD_MMAP:
	case PERFRING_RECORD_MMAP2:
		/* Within a gap, a map that we do not see may replace it at once. */
		if (in_gap || perfring_map_anchor_of(record))
			perfring_set_known(trusted, pid, perfring_map_anchor_of(record));
		break;
	case PERFRING_RECORD_COMM:
		if (!in_gap && record->misc & PERFRING_MISC_COMM_EXEC)
			perfring_set_known(trusted, pid, true);
		break;
	case PERFRING_RECORD_FORK:
		if (pid != record->task->ppid)
			perfring_set_known(trusted, pid,
					   perfring_is_known(trusted, record->task->ppid));
		break;
	default:
		break;
	}
	return 0;
}
