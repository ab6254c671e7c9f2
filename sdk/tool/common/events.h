/* SPDX-License-Identifier: MIT */
/* What `report` and the exports do alike with a recording's events. */
#ifndef PERFRING_TOOL_EVENTS_H
#define PERFRING_TOOL_EVENTS_H

#include <perfring/recording.h>
#include <perfring/set.h>

/*
 * In a group that only its leader samples, each member that has counted since the leader's last
 * sample gets a sample there, as in perf. Give this every sample. `counters` starts as zero.
 */
void for_each_member(struct perfring_set *counters, const struct perfring_recording *recording,
		     const struct perfring_record *record, const struct perfring_sample *sample,
		     void (*visit)(const struct perfring_record *record,
				   const struct perfring_sample *sample, void *context),
		     void *context);

#endif
