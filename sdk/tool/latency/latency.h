/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_TOOL_LATENCY_H
#define PERFRING_TOOL_LATENCY_H

#include <perfring/latency.h>

#include "common/symbols.h"

#define BUCKETS 64

struct listed_delay {
	const struct perfring_delay *delay;
	struct perfring_explanation explanation;
};

struct findings {
	struct perfring_profile profile;
	struct perfring_schedule schedule;
	struct perfring_latency latency;

	struct listed_delay *worst; /* the longest first */
	uint32_t worst_count;
	struct perfring_scene scene;		      /* of the first in the ranking */
	const struct perfring_interrupt **interrupts; /* that fired, the longest in all first */
	uint32_t interrupt_count;
	const char *unseen[12]; /* what the recording could not tell; ends in NULL */
};

static inline const struct perfring_thread *thread_of(const struct findings *findings,
						      uint32_t timeline)
{
	return &findings->schedule.timelines[timeline].thread;
}

/* latency.c */

/* The function of a stack's innermost frame; failing that, its image. */
const char *frame_name(const struct findings *findings, uint32_t stack);
/* Bucket N has the delays from 2^N us, or for 0 from 0, up to twice that. */
void fill_histogram(const struct perfring_delay_group *group, uint32_t buckets[BUCKETS]);
void explain(struct findings *findings, const struct perfring_delay *delay,
	     struct perfring_explanation *explanation);

/* The decimals with which that many ns are printed as ms. */
static inline int decimals_for(uint64_t ns)
{
	return ns >= 10000000 ? 1 : ns >= 100000 ? 2 : 3;
}

static inline double in_ms(uint64_t ns)
{
	return (double)ns / 1e6;
}

void latency_print_json(struct findings *findings);
void latency_print_text(struct findings *findings);

/* story.c: one delay, as text. */
void print_parts(const uint64_t ns[PERFRING_STATE_COUNT], int decimals);
void print_story(const struct findings *findings, const struct listed_delay *listed);
void print_interrupt_name(const struct perfring_interrupt *interrupt);

#endif
