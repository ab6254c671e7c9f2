/* SPDX-License-Identifier: MIT */
#include <perfring/counters.h>
#include <perfring/tracepoints.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/tool.h"

#define MEMORY_SIZE (4UL << 20)
#define NAME_WIDTH 44

static const char help[] =
	"Usage: perfring list [--json] [tracepoint]\n"
	"\n"
	"Names the events that this machine has, as -e takes them: the generic ones that open here,\n"
	"then those that its PMUs name in sysfs. With 'tracepoint', those in tracefs instead.\n"
	"\n"
	"  -j, --json                  one object, with an array of events\n"
	"  -h, --help\n";

static const struct option long_flags[] = {
	COMMON_LONG_FLAGS,
	{ "json", no_argument, NULL, 'j' },
	{ 0 },
};

struct events {
	struct perfring_listed_event *all;
	size_t count, generic_count;
};

static void keep(const struct perfring_listed_event *event, void *context)
{
	struct events *events = context;

	events->all = allocated(realloc(events->all, (events->count + 1) * sizeof(*event)));
	events->all[events->count++] = (struct perfring_listed_event){
		.name = allocated(strdup(event->name)),
		.kind = event->kind,
		.unit = event->unit ? allocated(strdup(event->unit)) : NULL,
		.scale = event->scale,
	};
	events->generic_count += strcmp(event->kind, "pmu") != 0;
}

static void keep_tracepoint(const char *name, void *context)
{
	struct events *events = context;

	keep(&(struct perfring_listed_event){ name, "tracepoint", NULL, 1 }, events);
	events->generic_count = 0;
}

static int compare_names(const void *left, const void *right)
{
	const struct perfring_listed_event *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void print_text(const struct events *events)
{
	for (size_t i = 0; i < events->count; i++) {
		const struct perfring_listed_event *event = &events->all[i];

		text_name(event->name, -NAME_WIDTH);
		text_char(' ');
		text_put(event->kind);
		if (event->unit) {
			text_put(", in ");
			text_name(event->unit, 0);
		}
		text_char('\n');
	}
}

static void print_json(const struct events *events)
{
	json_open(NULL, '{');
	json_open("events", '[');
	for (size_t i = 0; i < events->count; i++) {
		json_open(NULL, '{');
		json_string("name", events->all[i].name);
		json_string("kind", events->all[i].kind);
		json_string("unit", events->all[i].unit);
		json_double("scale", events->all[i].scale);
		json_close('}');
	}
	json_close(']');
	json_close('}');
	json_end_line();
}

static int list(struct arguments *arguments)
{
	static struct events events;
	struct perfring_diagnosis diagnosis;
	size_t size = MEMORY_SIZE;
	void *memory = reserve_up_to(&size);
	bool json = false, tracepoints;
	int error;

	while (next_flag(arguments, COMMON_SHORT_FLAGS "j", long_flags) != -1)
		json = true;
	tracepoints = other_words(arguments)[0] && !strcmp(other_words(arguments)[0], "tracepoint");
	if (other_words(arguments)[tracepoints])
		usage_error(arguments, "list takes no word such as '%s'",
			    other_words(arguments)[tracepoints]);
	if (!PERFRING_CONFIG_TRACEPOINTS && tracepoints)
		die("tracepoints need a build with CONFIG_PERFRING_TRACEPOINTS");
	die_if_filtered();
	error = PERFRING_CONFIG_TRACEPOINTS && tracepoints
			? perfring_tracepoints_list(keep_tracepoint, &events, &diagnosis)
			: perfring_events_list(keep, &events, &diagnosis, memory, size);
	if (error)
		die("%s", diagnosis.text);
	if (events.count > events.generic_count)
		qsort(events.all + events.generic_count, events.count - events.generic_count,
		      sizeof(*events.all), compare_names);
	(json ? print_json : print_text)(&events);
	text_flush();
	return EXIT_SUCCESS;
}

const struct verb list_verb = {
	.name = "list",
	.purpose = "name the events that this machine has",
	.help = help,
	.run = list,
};
