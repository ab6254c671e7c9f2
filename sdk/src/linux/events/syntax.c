/* SPDX-License-Identifier: MIT */
/* Builds the events that event_cut.c has found in the text. */
#include "linux/events/syntax.h"

#include <stdio.h>

#include "base/diagnose.h"
#include "base/event_names.h"
#include "linux/events/cut.h"
#include "linux/events/terms.h"
#include "linux/events/tracepoint.h"

#define NAME_LENGTH_MAX 400U
#define PRECISE_MAX 3U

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

/* Names the PMU as perf does, unless a term gave a name. `name` has NAME_LENGTH_MAX + 2 bytes. */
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
	int error = perfring_events_cut(&parser);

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
