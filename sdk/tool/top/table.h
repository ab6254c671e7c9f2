/* SPDX-License-Identifier: MIT */
/* Samples by event, function and caller, in a table that never grows. */
#ifndef PERFRING_TOOL_TOP_TABLE_H
#define PERFRING_TOOL_TOP_TABLE_H

#include <perfring/machine.h>
#include <perfring/unsampled.h>

#define TOP_ENTRIES_MAX 8192U

/* A refresh copies the running counts to the shown ones, which then hold still. */
enum top_span {
	TOP_TOTAL,
	TOP_INTERVAL,
	TOP_SHOWN_TOTAL,
	TOP_SHOWN_INTERVAL,
	TOP_SPANS
};

struct top_count {
	uint64_t samples;
	double period;
};

struct top_event {
	uintptr_t source; /* the address of its struct perfring_event */
	struct top_count all[TOP_SPANS];
	struct top_count unresolved[TOP_SPANS]; /* in no known function */
	struct top_count other[TOP_SPANS];	/* of the functions that were evicted */
	char name[];
};

/* A function, or one of its callers. Keys are hashes of whole names; `name` may be cut. */
struct top_entry {
	struct top_event *event;
	uint64_t function;
	uint64_t caller; /* 0 for the function itself */
	struct top_count counts[TOP_SPANS];
	char image[40], name[128];
};

/* Starts as zero. Pages that it does not need are never touched. */
struct top_table {
	struct top_event *events[PERFRING_READER_EVENTS_MAX]; /* those sampled, in their order */
	uint32_t event_count, entry_count;
	uint16_t slots[2 * TOP_ENTRIES_MAX]; /* an entry's index plus one */
	struct top_entry entries[TOP_ENTRIES_MAX];
	struct perfring_unsampled unsampled;
	char clock_name[64]; /* of its event */
};

/* Takes every record. A sample must have its machine. */
void top_table_add(struct top_table *table, const struct perfring_record *record,
		   const struct perfring_sample *sample);

/* Makes the counts so far the shown ones, and starts a new interval. */
void top_table_turn(struct top_table *table);

static inline void top_count_add(struct top_count *sum, struct top_count count)
{
	sum->samples += count.samples;
	sum->period += count.period;
}

/* Extends an FNV-1a hash by a string and its NUL. */
static inline uint64_t top_hash(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3ULL;
	while (*text++);
	return hash;
}
#define TOP_HASH_START 0xcbf29ce484222325ULL

/* For qsort(): negative if `a` is the greater. */
#define TOP_DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

#endif
