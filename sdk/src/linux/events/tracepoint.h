/* SPDX-License-Identifier: MIT */
/* The kernel's tracepoints: their names, numbers and formats in tracefs, and their filters. */
#ifndef PERFRING_LINUX_TRACEPOINT_H
#define PERFRING_LINUX_TRACEPOINT_H

#include "base/span.h"
#include "linux/events/events.h"

struct perfring_tracepoint {
	const char *system, *name;
	const char *filter; /* or NULL */
	uint64_t id;
	uint32_t place; /* of its name or pattern among the events of the text */
};

/* NULL for any other event. */
static inline struct perfring_tracepoint *
perfring_tracepoint_of(const struct perfring_event_list *list, uint32_t index)
{
	return PERFRING_CONFIG_TRACEPOINTS && list->tracepoints ? list->tracepoints[index] : NULL;
}

/* These return a negative errno with the diagnosis; but -ENOMEM comes without. */

/*
 * Finds those that SYSTEM:NAME matches, where both may have wildcards, in the order of their names.
 * Returns how many: at least one, and at most `room`.
 */
int perfring_tracepoints_find(struct perfring_span pattern, struct perfring_tracepoint **found,
			      uint32_t room, struct perfring_arena *arena,
			      struct perfring_diagnosis *diagnosis);

bool perfring_tracepoint_exists(struct perfring_span pattern);

/* Returns as perfring_read_all(). */
int perfring_tracepoint_read_format(const struct perfring_tracepoint *tracepoint, char *text,
				    size_t size, struct perfring_diagnosis *diagnosis);

/* Reads the table of the strings that fields point to. Returns the bytes of whole lines, or 0. */
size_t perfring_tracepoints_read_strings(char *text, size_t size);

/* Copies each filter to the tracepoints that are at its place in the text. */
int perfring_tracepoints_keep_filters(struct perfring_event_list *list, const char *const *filters,
				      uint32_t count, struct perfring_arena *arena,
				      struct perfring_diagnosis *diagnosis);

/* Gives a descriptor of the event its filter, if it has one. Returns 0 or PERFRING_BAD_FILTER. */
#define PERFRING_BAD_FILTER (-EILSEQ)
int perfring_tracepoint_set_filter(const struct perfring_event_list *list,
				   const struct perfring_event *event, int fd);

/* Returns 0 unless the event is a tracepoint, and the error is particular to those. */
int perfring_tracepoint_explain(const struct perfring_event_list *list,
				const struct perfring_event *event, int error,
				struct perfring_diagnosis *diagnosis);

#endif
