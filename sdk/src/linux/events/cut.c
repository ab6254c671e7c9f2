/* SPDX-License-Identifier: MIT */
/*
 *	list   = (event | "{" event ("," event)* "}" [":" modifiers]) ["," list]
 *	event  = head ["/" terms "/"] [[":"] modifiers]
 *	head   = name | system ":" tracepoint | "mem:" breakpoint
 *
 * The text is first cut into events, so that the arena gives just the room that they need.
 */
#include "linux/events/cut.h"

#include <perfring/tracepoints.h>

#include "base/diagnose.h"
#include "base/event_names.h"
#include "linux/events/pmu.h"
#include "linux/events/tracepoint.h"

static int reject_syntax(struct parser *parser, const char *fault)
{
	return perfring_reject(parser->diagnosis, "%s in '%.*s'", fault,
			       PERFRING_SPAN_ARGS(parser->text));
}

static bool take(struct parser *parser, const char *token)
{
	while (perfring_span_skip(&parser->rest, " "))
		;
	return perfring_span_skip(&parser->rest, token);
}

/* In mem:ADDRESS/LENGTH:rwx, the slash opens no terms and the colons no modifiers. */
static struct perfring_span take_head(struct perfring_span *rest)
{
	const char *start = rest->at;
	const bool breakpoint = perfring_span_skip(rest, "mem:");

	perfring_span_until(rest, ",{}/: ");
	if (breakpoint && rest->at[0] == '/' && rest->at[1] >= '0' && rest->at[1] <= '9') {
		rest->at++;
		perfring_span_until(rest, ",{}/: ");
	}
	if (breakpoint && rest->at[0] == ':' && strspn(rest->at + 1, "rwx"))
		rest->at += 1 + strspn(rest->at + 1, "rwx");
	return (struct perfring_span){ start, rest->at };
}

/* After a colon comes a tracepoint's name, unless the head is an event and these are modifiers. */
static bool take_tracepoint(struct parser *parser, struct perfring_span *head)
{
	struct perfring_span rest = parser->rest, name;
	struct perfring_attr attr = { 0 };
	struct perfring_pmu pmus[2];

	if (memchr(head->at, ':', perfring_span_length(*head)) || !perfring_span_skip(&rest, ":") ||
	    perfring_event_name_parse(&attr, *head) ||
	    perfring_pmu_find_by_alias(pmus, parser->pmu_root, *head))
		return false;
	name = perfring_span_until(&rest, ",{}/: ");
	if (strspn(name.at, MODIFIERS) >= perfring_span_length(name) &&
	    !(PERFRING_CONFIG_TRACEPOINTS &&
	      perfring_tracepoint_exists((struct perfring_span){ head->at, name.end })))
		return false;
	head->end = parser->rest.at = name.end;
	return true;
}

static struct perfring_span take_modifiers(struct perfring_span *rest)
{
	perfring_span_skip(rest, ":");
	return perfring_span_until(rest, ",{} ");
}

static int cut_event(struct parser *parser)
{
	struct perfring_span *rest = &parser->rest;
	struct written_event *event;

	if (parser->count == PERFRING_EVENTS_MAX)
		return perfring_reject(parser->diagnosis, "too many events: the limit is %u",
				       PERFRING_EVENTS_MAX);
	if (take(parser, "{"))
		return reject_syntax(parser, "a group inside a group");
	event = &parser->written[parser->count++];
	*event = (struct written_event){ .head = take_head(rest) };
	if (!perfring_span_length(event->head))
		return reject_syntax(parser, "an event's name is missing");

	event->is_tracepoint = take_tracepoint(parser, &event->head);
	event->has_terms = perfring_span_skip(rest, "/");
	event->terms = event->group_modifiers = (struct perfring_span){ rest->at, rest->at };
	if (event->has_terms) {
		event->terms = perfring_span_until(rest, "/");
		if (!perfring_span_skip(rest, "/"))
			return reject_syntax(parser, "a closing slash is missing");
	}
	event->modifiers = take_modifiers(rest);
	event->text = (struct perfring_span){ event->head.at, rest->at };
	return 0;
}

static int cut_group(struct parser *parser)
{
	const uint32_t leader = parser->count;
	struct perfring_span modifiers;
	int error;

	do {
		error = cut_event(parser);
	} while (!error && take(parser, ","));
	if (error)
		return error;
	if (!take(parser, "}"))
		return reject_syntax(parser, "unbalanced braces");

	modifiers = take_modifiers(&parser->rest);
	for (uint32_t i = leader; i < parser->count; i++) {
		parser->written[i].group_modifiers = modifiers;
		parser->written[i].in_braces = true;
		parser->written[i].is_member = i > leader;
	}
	if (parser->count - leader > 1)
		parser->written[leader].group_size = parser->count - leader;
	return 0;
}

static int cut_list(struct parser *parser)
{
	int error;

	do {
		error = take(parser, "{") ? cut_group(parser) : cut_event(parser);
	} while (!error && take(parser, ","));
	if (error || parser->rest.at == parser->rest.end)
		return error;
	return reject_syntax(parser,
			     take(parser, "}") ? "unbalanced braces" : "a comma is missing");
}

#if PERFRING_CONFIG_TRACEPOINTS
uint32_t perfring_events_count(const char *events)
{
	struct perfring_diagnosis ignored = { 0 };
	struct parser parser = {
		.text = perfring_span_of(events),
		.rest = perfring_span_of(events),
		.pmu_root = PERFRING_PMU_ROOT,
		.diagnosis = &ignored,
	};

	cut_list(&parser);
	return parser.count;
}
#endif

/* Puts a pattern's matches in its place, inside its group if it has one. Returns how many. */
static int expand_pattern(struct parser *parser, struct written_event *pattern, uint32_t place)
{
	struct perfring_tracepoint *found[PERFRING_EVENTS_MAX];
	const struct written_event *const end = parser->written + parser->count;
	struct written_event *leader = pattern;
	const int count = perfring_tracepoints_find(pattern->head, found,
						    PERFRING_EVENTS_MAX - parser->count + 1,
						    parser->arena, parser->diagnosis);

	if (count < 0)
		return count;
	memmove(pattern + count, pattern + 1, (size_t)(end - pattern - 1) * sizeof(*pattern));
	parser->count += (uint32_t)count - 1;
	for (int i = count - 1; i >= 0; i--) {
		pattern[i] = *pattern;
		pattern[i].tracepoint = found[i];
		found[i]->place = place;
		if (i) {
			pattern[i].is_member = pattern->in_braces;
			pattern[i].group_size = 0;
		}
	}
	while (leader->is_member)
		leader--;
	if (pattern->in_braces && count > 1)
		leader->group_size = unit_size(leader) + (uint32_t)count - 1;
	return count;
}

static int expand_patterns(struct parser *parser)
{
	for (uint32_t i = 0, place = 0; i < parser->count; place++) {
		int count = 1;

		if (parser->written[i].is_tracepoint)
			count = PERFRING_CONFIG_TRACEPOINTS
					? expand_pattern(parser, &parser->written[i], place)
					: perfring_fail_configured_out(parser->diagnosis,
								       "TRACEPOINTS");
		if (count <= 0)
			return count;
		i += (uint32_t)count;
	}
	return 0;
}

int perfring_events_cut(struct parser *parser)
{
	const int error = cut_list(parser);

	return error ? error : expand_patterns(parser);
}
