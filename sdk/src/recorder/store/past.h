/* SPDX-License-Identifier: MIT */
/*
 * A flight recorder's past. Samples stay in the kernel's backward rings, unless they must pass
 * through us. All that does pass through waits in the history, and goes to the process table only
 * as it leaves that. So the table is the state at the history's start, and the history has each
 * fork, exec and exit since: a dump names a process as it was at each sample.
 */
#ifndef PERFRING_RECORDER_STORE_PAST_H
#define PERFRING_RECORDER_STORE_PAST_H

#include "recorder/source/gaps.h"
#include "recorder/store/history.h"
#include "recorder/store/series.h"

struct perfring_past_cpu {
	struct perfring_backward_walk walk;
	uint64_t next_time; /* of its oldest record; UINT64_MAX if it has none */
};

struct perfring_past {
	struct perfring_series_state *series;
	struct perfring_sampler *sampler;
	struct perfring_past_cpu *cpus;
	struct perfring_history history;

	/* The rest is past.c's, and starts as zeros. */
	uint64_t forgotten_time;     /* of the newest record that has left the history */
	uint64_t table_time;	     /* of the newest of those that may have changed the table */
	uint32_t forgotten_edges;    /* the gaps' edges before that */
	uint64_t newest_time;	     /* of those that have entered it */
	uint64_t newest_sample_time; /* the same since the last dump, or 0 */
	uint64_t last_dump_time;     /* of the newest record that a dump has had */
	uint64_t written_time;	     /* of the newest that one has stored */
	struct perfring_gaps gaps;
};

/* The oldest records make room for it. */
void perfring_past_add(struct perfring_past *past, const struct perfring_record *record);

/* Whether a dump would have a sample or a switch. */
bool perfring_past_has_news(const struct perfring_past *past);

/*
 * Begins a file and writes the window to it. The backward rings are paused. It waits.
 *
 * Readers count a wait up to a file's newest record. So none after `end` goes in, and unless `mark`
 * is 0, one says that the recording went on until then.
 */
int perfring_past_dump(struct perfring_past *past, uint64_t end, uint64_t mark);

/* Passes over the samples that no dump will have, to learn which events have fired. */
void perfring_past_discard(struct perfring_past *past);

#endif
