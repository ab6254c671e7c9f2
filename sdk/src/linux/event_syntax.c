/* SPDX-License-Identifier: MIT */
/*
 *	list   = (event | "{" event ("," event)* "}" [":" modifiers]) ["," list]
 *	event  = head ["/" terms "/"] [[":"] modifiers]
 *	head   = name | system ":" tracepoint | "mem:" breakpoint
 *
 * The text is first cut into events, so that the arena gives just the room that they need.
 */
#include "linux/event_syntax.h"

#include <perfring/tracepoints.h>
#include <stdio.h>

#include "base/diagnose.h"
#include "base/event_names.h"
#include "linux/core_pmus.h"
#include "linux/event_terms.h"
#include "linux/tracepoint.h"

#define NAME_LENGTH_MAX 400U
#define PRECISE_MAX 3U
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

static uint32_t unit_size(const struct written_event *leader)
{
	return leader->group_size ? leader->group_size : 1;
}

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

static uint32_t count_of(struct perfring_span text, char letter)
{
	uint32_t count = 0;

	for (; text.at < text.end; text.at++)
		count += *text.at == letter;
	return count;
}

static const char *unknown_modifier(struct perfring_span modifiers)
{
	const char *end = modifiers.at + strspn(modifiers.at, MODIFIERS);

	return end < modifiers.end ? end : NULL;
}

/* A group's modifiers add to those of each of its events. */
static uint32_t asks(const struct written_event *written, char modifier)
{
	return count_of(written->modifiers, modifier) +
	       count_of(written->group_modifiers, modifier);
}

static int apply_modifiers(struct parser *parser, const struct written_event *written,
			   struct perfring_attr *attr)
{
	const char *unknown = unknown_modifier(written->modifiers);

	if (unknown || (unknown = unknown_modifier(written->group_modifiers)))
		return perfring_reject(parser->diagnosis,
				       "unknown modifier '%c' for '%.*s'; there are " MODIFIERS,
				       *unknown, PERFRING_SPAN_ARGS(written->text));
	if (asks(written, 'p') > PRECISE_MAX)
		return perfring_reject(parser->diagnosis, "in '%.*s': ppp is the most precise",
				       PERFRING_SPAN_ARGS(written->text));
	if (written->is_member &&
	    (count_of(written->modifiers, 'D') || count_of(written->modifiers, 'e')))
		return perfring_reject(parser->diagnosis,
				       "in '%.*s': D and e belong to a group or its leader",
				       PERFRING_SPAN_ARGS(written->text));

	if (asks(written, 'u') || asks(written, 'k') || asks(written, 'h')) {
		attr->exclude_user = !asks(written, 'u');
		attr->exclude_kernel = !asks(written, 'k');
		attr->exclude_hv = !asks(written, 'h');
	}
	attr->exclude_host = asks(written, 'G') && !asks(written, 'H');
	attr->exclude_guest = asks(written, 'H') && !asks(written, 'G');
	attr->exclude_idle = asks(written, 'I') > 0;
	attr->precise_ip = (asks(written, 'P') ? PRECISE_MAX : asks(written, 'p')) & PRECISE_MAX;
	attr->pinned = !written->is_member && asks(written, 'D');
	attr->exclusive = !written->is_member && asks(written, 'e');
	if (asks(written, 'S'))
		attr->sample_type |= PERFRING_SAMPLE_READ;
	return 0;
}

static int reject_tracepoint(struct parser *parser, const struct written_event *written)
{
	return perfring_reject(parser->diagnosis,
			       "'%.*s' gives a tracepoint by number: write SYSTEM:NAME",
			       PERFRING_SPAN_ARGS(written->text));
}

/* Finds out what the head names: a breakpoint, a generic event, a PMU, or an event of a PMU. */
static int resolve_head(struct parser *parser, const struct written_event *written,
			const struct perfring_pmu *core, struct perfring_event_draft *draft,
			struct perfring_pmu pmus[2])
{
	struct perfring_span head = written->head;
	int found;

	if (PERFRING_CONFIG_TRACEPOINTS && written->tracepoint) {
		draft->event->attr.type = PERFRING_TYPE_TRACEPOINT;
		draft->event->attr.config = written->tracepoint->id;
		return 0;
	}
	if (perfring_span_skip(&head, "mem:")) {
		const char *fault = perfring_breakpoint_parse(&draft->event->attr, head);

		return fault ? perfring_reject(parser->diagnosis, "bad breakpoint '%.*s': %s",
					       PERFRING_SPAN_ARGS(written->text), fault)
			     : 0;
	}
	if (perfring_event_name_parse(&draft->event->attr, head))
		return 0;

	draft->pmu = pmus;
	if (written->has_terms && perfring_pmu_find(pmus, parser->pmu_root, head))
		return pmus->type == PERFRING_TYPE_TRACEPOINT ? reject_tracepoint(parser, written)
							      : 0;
	draft->alias = head;
	if (core && written->needs_core) {
		draft->pmu = core;
		return 0;
	}
	found = perfring_pmu_find_by_alias(pmus, parser->pmu_root, head);
	if (found == 1)
		return 0;
	if (found)
		return perfring_reject(parser->diagnosis,
				       "both %s and %s have '%.*s': name the PMU, as in %s/%.*s/",
				       pmus[0].name, pmus[1].name, PERFRING_SPAN_ARGS(head),
				       pmus[0].name, PERFRING_SPAN_ARGS(head));
	return perfring_reject(parser->diagnosis, "unknown event%s '%.*s'",
			       written->has_terms ? " or PMU" : "", PERFRING_SPAN_ARGS(head));
}

/* Names the PMU as perf does, unless a term has given a name. `name` has NAME_LENGTH_MAX + 2 bytes.
 */
static void name_copy(const struct written_event *written, const struct perfring_pmu *core,
		      struct perfring_event_draft *draft, char *name)
{
	if (!written->needs_core || draft->name.at != written->text.at)
		return;
	if (snprintf(name, NAME_LENGTH_MAX + 2, "%s/%.*s%s%.*s/%.*s", core->name,
		     PERFRING_SPAN_ARGS(written->head),
		     perfring_span_length(written->terms) ? "," : "",
		     PERFRING_SPAN_ARGS(written->terms),
		     PERFRING_SPAN_ARGS(written->modifiers)) > 0)
		draft->name = perfring_span_of(name);
}

/* The same for one match of a pattern, which keeps the terms and modifiers. */
static void name_match(const struct written_event *written, struct perfring_event_draft *draft,
		       char *name)
{
	if (draft->name.at == written->text.at &&
	    snprintf(name, NAME_LENGTH_MAX + 2, "%s:%s%.*s", written->tracepoint->system,
		     written->tracepoint->name, (int)(written->text.end - written->head.end),
		     written->head.end) > 0)
		draft->name = perfring_span_of(name);
}

/* `core` is NULL, or the PMU that this copy of the event's group is for. */
static int build_event(struct parser *parser, const struct written_event *written,
		       const struct perfring_pmu *core, struct perfring_event *event)
{
	struct perfring_event_draft draft = {
		.event = event,
		.text = written->text,
		.name = written->text,
		.alias = { written->text.at, written->text.at },
		.arena = parser->arena,
		.diagnosis = parser->diagnosis,
	};
	struct perfring_pmu pmus[2];
	char name[NAME_LENGTH_MAX + 2];
	int error;

	memset(event, 0, sizeof(*event));
	event->group_size = written->group_size;
	error = resolve_head(parser, written, core, &draft, pmus);
	if (!error)
		error = perfring_event_apply_terms(&draft, written->terms);
	if (!error)
		error = apply_modifiers(parser, written, &event->attr);
	if (!error && core)
		error = perfring_core_pmu_bind(core, event, parser->arena);
	if (error)
		return error;

	if (PERFRING_CONFIG_TRACEPOINTS && written->tracepoint)
		name_match(written, &draft, name);
	else if (core)
		name_copy(written, core, &draft, name);
	if (perfring_span_length(draft.name) > NAME_LENGTH_MAX)
		return perfring_reject(parser->diagnosis,
				       "'%.40s...' is over %u bytes: give it a shorter name=",
				       draft.name.at, NAME_LENGTH_MAX);
	event->name = perfring_arena_string(parser->arena, draft.name.at,
					    perfring_span_length(draft.name));
	/* The arena's next bytes lengthen it, should the recorder have to add ":u". */
	return event->name && perfring_arena_take(parser->arena, 1, 2) ? 0 : -ENOMEM;
}

/* A group cannot span PMUs, so a member that names one decides for the others. */
static void choose_cores(struct parser *parser, struct written_event *leader,
			 const struct perfring_cpus *cpus)
{
	uint32_t named = 0;
	bool needs_core = false;

	for (struct written_event *event = leader; event < leader + unit_size(leader); event++) {
		event->needs_core = !event->is_tracepoint &&
				    perfring_core_pmus_share(&parser->cores, event->head);
		needs_core |= event->needs_core;
		if (!named && !event->needs_core)
			named = perfring_core_pmus_named(&parser->cores, event->head);
	}
	if (needs_core)
		leader->cores = named ? named : perfring_core_pmus_serving(&parser->cores, cpus);
}

/* Builds a group or a lone event once for each of its cores, or once if it has none. */
static int build_unit(struct parser *parser, const struct written_event *leader,
		      struct perfring_event_list *list)
{
	uint32_t cores = leader->cores;
	int error = 0;

	do {
		const struct perfring_pmu *core =
			cores ? &parser->cores.pmus[__builtin_ctz(cores)] : NULL;

		for (uint32_t i = 0; !error && i < unit_size(leader); i++) {
			if (asks(&leader[i], 'P'))
				list->most_precise |= 1ULL << list->count;
			if (PERFRING_CONFIG_TRACEPOINTS)
				list->tracepoints[list->count] = leader[i].tracepoint;
			list->written_as[list->count] = (uint8_t)(&leader[i] - parser->written);
			error = build_event(parser, &leader[i], core, &list->events[list->count++]);
		}
	} while (!error && (cores &= cores - 1));
	return error;
}

int perfring_events_parse_for(struct perfring_event_list *list, const char *text,
			      const char *pmu_root, const struct perfring_cpus *cpus,
			      struct perfring_arena *arena, struct perfring_diagnosis *diagnosis)
{
	struct parser parser = {
		.text = perfring_span_of(text),
		.rest = perfring_span_of(text),
		.pmu_root = pmu_root,
		.arena = arena,
		.diagnosis = diagnosis,
	};
	uint32_t count = 0;
	int error = cut_list(&parser);

	if (!error)
		error = expand_patterns(&parser);
	if (error)
		return error;
	perfring_core_pmus_init(&parser.cores, pmu_root);
	for (uint32_t i = 0; i < parser.count; i += unit_size(&parser.written[i])) {
		struct written_event *leader = &parser.written[i];

		choose_cores(&parser, leader, cpus);
		count += unit_size(leader) *
			 (leader->cores ? (uint32_t)__builtin_popcount(leader->cores) : 1);
	}
	if (count > PERFRING_EVENTS_MAX)
		return perfring_reject(
			diagnosis, "too many events: the limit is %u, and each kind of core counts",
			PERFRING_EVENTS_MAX);
	*list = (struct perfring_event_list){
		.events = perfring_arena_take(arena, count, sizeof(*list->events)),
	};
	if (PERFRING_CONFIG_TRACEPOINTS)
		list->tracepoints = perfring_arena_take(arena, count, sizeof(void *));
	if (!list->events || (PERFRING_CONFIG_TRACEPOINTS && !list->tracepoints))
		return -ENOMEM;
	for (uint32_t i = 0; !error && i < parser.count; i += unit_size(&parser.written[i]))
		error = build_unit(&parser, &parser.written[i], list);
	return error;
}

int perfring_events_parse(struct perfring_event_list *list, const char *text, const char *pmu_root,
			  struct perfring_arena *arena, struct perfring_diagnosis *diagnosis)
{
	return perfring_events_parse_for(list, text, pmu_root, NULL, arena, diagnosis);
}
