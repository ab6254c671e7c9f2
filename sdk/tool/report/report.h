/* SPDX-License-Identifier: MIT */
/* A report: samples go into a profile, whose entries become a table of rows for each event. */
#ifndef PERFRING_TOOL_REPORT_H
#define PERFRING_TOOL_REPORT_H

#include <perfring/profile.h>
#include <perfring/tally.h>

#include "common/events.h"
#include "common/filters.h"
#include "common/off_cpu.h"
#include "common/symbols.h"
#include "report/set.h"

/* Those from SORT_PID on are numbers. */
enum sort_key {
	SORT_COMM,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_KEYS
};

extern const struct sort_key_names {
	const char *flag, *heading;
} sort_key_names[SORT_KEYS];

/* As in perf, an order is named after what comes first. */
enum tree_order {
	TREE_NONE,
	TREE_CALLER_FIRST,
	TREE_CALLEE_FIRST,
};

/* Levels of a tree: enough for the kernel's default and the unwinder's limit together. */
#define TREE_DEPTH_MAX 512U

struct report_flags {
	enum sort_key keys[SORT_KEYS];
	uint32_t key_count;
	bool sorts_by[SORT_KEYS];
	bool children, json, off_cpu;
	enum tree_order tree;
	double percent_limit, tree_limit;

	struct filters filters;
};

struct weight {
	uint64_t samples, period;
};

/* An entry of the profile that counts for a row, and the part of its stack that ends there. */
struct visit {
	struct visit *next;
	uint32_t entry, stack;
};

/* Every name in a report comes from report_name(), so equal ones are one pointer. */
struct row {
	struct row_key {
		const char *event;
		const char *names[SORT_PID];
		/* With a function's name: which of those that have it. */
		uint64_t function_image, function_address;
		int32_t numbers[SORT_KEYS - SORT_PID];
		uint32_t unused; /* for a key has no padding */
	} key;
	struct weight total, self;
	size_t number;	     /* in the order of their first samples */
	uint32_t last_entry; /* plus one */
	struct visit *visits;
};

struct branch {
	struct branch_key {
		const char *event;
		uint32_t from, to; /* frames */
	} key;
	struct branch_end {
		const char *place, *image;
	} from, to;
	size_t number;
	uint64_t count, mispredicted, cycles;
	struct logged_event {
		const char *name;
		uint64_t count;
	} * logged;
	uint32_t logged_count;
};

/* Of all the events whose names agree. Its lists are in order, the heaviest first. */
struct table {
	const char *key, *name;
	const struct perfring_event *event;
	struct weight total;
	uint64_t whole; /* the period that is 100%, if that is not the total */
	void **rows;
	size_t row_count; /* that reach the limit */
	void **branches;
	size_t branch_count;
	uint64_t branches_taken;
};

struct frame_names {
	const char *image, *function, *line;
};

struct tree_node {
	struct tree_key {
		struct tree_node *parent;
		const char *image, *function, *line;
	} key;
	struct weight weight;
	size_t number;
	uint32_t depth; /* from 1 */
	struct tree_node *first_child, *next_sibling;
};

/* A line of the statistics. */
struct figure {
	const char *key, *label;
	uint64_t value;
	bool unknown;
};

#define FIGURE_COUNT 12
#define EXECS_AT_ONCE 1024

struct report {
	struct report_flags flags;
	struct input input;
	struct symbols symbols;

	struct perfring_profile profile;
	struct perfring_profile branch_ends;
	struct perfring_tally tally;
	uint64_t skipped, execs, elf_execs;
	uint32_t execing[EXECS_AT_ONCE]; /* by pid: those that have yet to map their program */
	struct perfring_set counters;
	bool has_switches;

	struct perfring_off_cpu off_cpu;
	struct perfring_off_cpu_thread *threads; /* the longest absent first */
	uint32_t thread_count;
	uint64_t threads_ns; /* all their time, on and off the CPU */

	struct frame_names *frames; /* beside the profile's, then one for PERFRING_TRUNCATED */
	struct perfring_set tables, rows, branches;
	struct figure figures[FIGURE_COUNT];
	bool kernel_excluded;
	struct perfring_set unnamed; /* of struct unnamed_use */
};

struct unnamed_use {
	const char *path;
	bool sampled;
	const struct unnamed_image *image; /* NULL if it has names */
};

static inline void add_weight(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

/* For qsort(): the heavier first, and of equals the one with the lower number. */
static inline int heavier_first(struct weight one, size_t one_number, struct weight other,
				size_t other_number)
{
	if (one.period != other.period)
		return one.period > other.period ? -1 : 1;
	if (one.samples != other.samples)
		return one.samples > other.samples ? -1 : 1;
	return (one_number > other_number) - (one_number < other_number);
}

/* By period, unless the recording has none. */
static inline double percent_of(struct weight part, const struct table *table)
{
	if (table->whole)
		return 100 * (double)part.period / (double)table->whole;
	if (table->total.period)
		return 100 * (double)part.period / (double)table->total.period;
	return 100 * (double)part.samples / (double)table->total.samples;
}

static inline bool has_unit(const struct perfring_event *event)
{
	return (event->unit && *event->unit) || (event->scale != 0 && event->scale != 1);
}

static inline double in_unit(const struct perfring_event *event, uint64_t period)
{
	return (double)period * (event->scale != 0 ? event->scale : 1);
}

/* flags.c */
extern const char report_help[];
void report_take_flags(struct report *report, struct arguments *arguments);

/* rows.c */
const char *report_event_name(const struct perfring_event *event);
/* One for all the events that share a table. */
const char *report_event_key(const struct perfring_event *event);
struct table *report_table(struct report *report, const char *event_key);
/* The function of a frame, or its address. */
const char *report_function_name(const struct perfring_frame *frame);
const char *report_image_name(const struct perfring_frame *frame);
void report_make_tables(struct report *report);

/* tree.c: calls `print` for each node of a row's tree that reaches the limit, in order. */
typedef void tree_printer(const struct table *table, const struct tree_node *node);
void report_walk_tree(const struct report *report, const struct table *table, const struct row *row,
		      tree_printer *print);

/* branches.c */
void report_add_branches(struct report *report, const struct perfring_event *event,
			 const struct perfring_sample *sample);
void report_rank_branches(struct report *report);

/* off_cpu.c */
void report_start_off_cpu(struct report *report);
void report_finish_off_cpu(struct report *report);
void report_print_threads_text(const struct report *report);
void report_print_threads_json(const struct report *report);

void report_print_text(const struct report *report);
void report_print_json(const struct report *report);

#endif
