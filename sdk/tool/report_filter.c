/* SPDX-License-Identifier: MIT */
/* Which samples a report counts. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

#define EVENTS_SAID_MAX 16

/* "cycles" also stands for "cycles:u" and "cycles:ppp", but "sched" not for its tracepoints. */
static bool names_event(const char *wanted, const struct perfring_event *event)
{
	const char *rest = event->name ? event->name : "";

	if (strncmp(rest, wanted, strlen(wanted)) != 0)
		return false;
	rest += strlen(wanted);
	return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhpPGHSDIWeb")]);
}

bool report_wants_event(const struct report_flags *flags, const struct perfring_event *event)
{
	for (size_t i = 0; i < flags->events.count; i++)
		if (names_event(flags->events.names[i], event))
			return true;
	return !flags->events.count;
}

static bool in_ranges(const struct range_list *list, uint64_t number, uint64_t is_recorded)
{
	for (size_t i = 0; i < list->count && is_recorded; i++)
		if (number >= list->ranges[i].first && number <= list->ranges[i].last)
			return true;
	return !list->count;
}

static bool is_command(const struct name_list *list, const struct perfring_sample *sample)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->names[i],
			    perfring_machine_thread(sample->machine, sample->pid, sample->tid)
				    ->name))
			return true;
	return !list->count;
}

bool report_wants_task(const struct report_flags *flags, const struct perfring_sample *sample)
{
	return in_ranges(&flags->pids, sample->pid, sample->fields & PERFRING_SAMPLE_TID) &&
	       in_ranges(&flags->tids, sample->tid, sample->fields & PERFRING_SAMPLE_TID) &&
	       in_ranges(&flags->cpus, sample->cpu, sample->fields & PERFRING_SAMPLE_CPU) &&
	       is_command(&flags->commands, sample);
}

bool report_wants_sample(const struct report_flags *flags, const struct perfring_sample *sample)
{
	return in_ranges(&flags->times, sample->time, sample->fields & PERFRING_SAMPLE_TIME) &&
	       report_wants_task(flags, sample);
}

static _Noreturn void refuse_event(const struct perfring_recording *recording, const char *wanted)
{
	struct set names = { 0 };

	say("the recording has no event '%s'. It has:", wanted);
	for (uint32_t i = 0; i < recording->event_count; i++) {
		const char *name = report_event_name(&recording->events[i]);

		SET_GET(&names, name, const char *);
	}
	for (size_t i = 0; i < names.count && i < EVENTS_SAID_MAX; i++)
		say("  %s", *(const char **)names.items[i]);
	if (names.count > EVENTS_SAID_MAX)
		say("  and more, which 'perfring info' lists");
	set_free(&names);
	exit(EXIT_FAILURE);
}

void report_check_events(const struct report *report)
{
	const struct perfring_recording *recording = &report->input.reader.recording;

	for (size_t i = 0; i < report->flags.events.count; i++) {
		const char *wanted = report->flags.events.names[i];
		bool found = false;

		for (uint32_t j = 0; j < recording->event_count; j++)
			found = found || names_event(wanted, &recording->events[j]);
		if (!found)
			refuse_event(recording, wanted);
	}
}

void report_explain_no_rows(const struct report *report)
{
	const struct perfring_recording *recording = &report->input.reader.recording;
	const struct report_flags *flags = &report->flags;
	uint64_t fields = 0;

	for (uint32_t i = 0; i < recording->event_count; i++)
		fields |= recording->events[i].attr.sample_type;
	if (!report->tally.samples)
		say("the recording has no samples");
	else if (flags->cpus.count && !(fields & PERFRING_SAMPLE_CPU))
		say("--cpu matches nothing: the samples hold no CPU. Record with --sample-cpu");
	else if (flags->times.count && !(fields & PERFRING_SAMPLE_TIME))
		say("--time matches nothing: the samples hold no time");
	else
		say("the filters match none of the %" PRIu64 " samples", report->tally.samples);
}
