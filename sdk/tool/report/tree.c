/* SPDX-License-Identifier: MIT */
/* The tree under a row. Each is built when it is printed, so only one is in memory. */
#include <stdlib.h>

#include "report/report.h"

/*
 * The frames of a visit that its tree shows, in the tree's order. Returns how many. A path that is
 * too long keeps the frames next to its row, and its other end becomes PERFRING_TRUNCATED.
 */
static uint32_t find_path(const struct report *report, const struct visit *visit,
			  uint32_t path[TREE_DEPTH_MAX])
{
	const struct perfring_stack *stacks = report->profile.stacks;
	const bool downward = report->flags.tree == TREE_CALLER_FIRST;
	const bool to_callees = downward && report->flags.children;
	const uint32_t end = to_callees ? stacks[visit->stack].caller : PERFRING_NO_CALLER;
	uint32_t stack = downward ? report->profile.entries[visit->entry].stack : visit->stack;
	uint32_t depth = 0, shown;

	for (uint32_t at = stack; at != end; at = stacks[at].caller)
		depth++;
	shown = depth < TREE_DEPTH_MAX ? depth : TREE_DEPTH_MAX;
	for (uint32_t hidden = to_callees ? depth - shown : 0; hidden; hidden--)
		stack = stacks[stack].caller;
	for (uint32_t i = 0; i < shown; i++, stack = stacks[stack].caller)
		path[downward ? shown - 1 - i : i] = stacks[stack].frame;
	if (shown < depth)
		path[downward && !to_callees ? 0 : shown - 1] = report->profile.frame_count;
	return shown;
}

static void add_path(const struct report *report, struct perfring_set *nodes,
		     struct tree_node *node, const struct visit *visit)
{
	const struct perfring_profile_entry *entry = &report->profile.entries[visit->entry];
	uint32_t path[TREE_DEPTH_MAX];
	const uint32_t depth = find_path(report, visit, path);

	for (uint32_t level = 0; level < depth; level++) {
		const struct frame_names *names = &report->frames[path[level]];
		const struct tree_key key = { node, names->image, names->function, names->line };

		node = SET_GET(nodes, key, struct tree_node);
		node->depth = level + 1;
		node->number = visit->entry; /* the earliest comes last */
		add_weight(&node->weight, (struct weight){ entry->samples, entry->period });
	}
}

static int by_weight(const void *one_pointer, const void *other_pointer)
{
	const struct tree_node *one = *(void *const *)one_pointer;
	const struct tree_node *other = *(void *const *)other_pointer;

	return heavier_first(one->weight, one->number, other->weight, other->number);
}

void report_walk_tree(const struct report *report, const struct table *table, const struct row *row,
		      tree_printer *print)
{
	struct tree_node root = { 0 };
	struct perfring_set nodes = { 0 };

	if (percent_of(row->total, table) < report->flags.tree_limit)
		return;
	for (const struct visit *visit = row->visits; visit; visit = visit->next)
		add_path(report, &nodes, &root, visit);
	perfring_set_sort(&nodes, by_weight);
	for (size_t i = nodes.count; i--;) {
		struct tree_node *node = nodes.items[i];

		if (percent_of(node->weight, table) < report->flags.tree_limit)
			continue;
		node->next_sibling = node->key.parent->first_child;
		node->key.parent->first_child = node;
	}
	for (const struct tree_node *node = root.first_child; node;) {
		print(table, node);
		if (node->first_child) {
			node = node->first_child;
			continue;
		}
		while (node != &root && !node->next_sibling)
			node = node->key.parent;
		node = node->next_sibling;
	}
	perfring_set_free(&nodes);
}
