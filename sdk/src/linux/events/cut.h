/* SPDX-License-Identifier: MIT */
/* The events of a text as they are written, between the two halves of the parser. */
#ifndef PERFRING_LINUX_EVENT_CUT_H
#define PERFRING_LINUX_EVENT_CUT_H

#include "base/span.h"
#include "linux/events/core_pmus.h"
#include "linux/events/events.h"

#define MODIFIERS "ukhIGHpPSDe"

struct written_event {
	struct perfring_span text, head, terms, modifiers, group_modifiers;
	bool has_terms, in_braces, is_member, is_tracepoint;
	struct perfring_tracepoint *tracepoint; /* once its pattern is expanded */
	bool needs_core;			/* it is for a core PMU, and does not say which */
	uint32_t group_size;
	uint32_t cores; /* of a leader or a lone event: a bit for each core PMU that gets a copy */
};

struct parser {
	struct perfring_span text, rest;
	struct written_event written[PERFRING_EVENTS_MAX];
	uint32_t count;
	const char *pmu_root;
	struct perfring_core_pmus cores;
	struct perfring_arena *arena;
	struct perfring_diagnosis *diagnosis;
};

static inline uint32_t unit_size(const struct written_event *leader)
{
	return leader->group_size ? leader->group_size : 1;
}

/* Fills in `written`, with one for each match of a pattern. Returns as perfring_events_parse(). */
int perfring_events_cut(struct parser *parser);

#endif
