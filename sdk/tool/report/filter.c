/* SPDX-License-Identifier: MIT */
/* Which samples a report counts. */
#include <inttypes.h>
#include <perfring/event_name.h>
#include <string.h>

#include "report/report.h"

bool report_wants_event(const struct report_flags *flags, const struct perfring_event *event)
{
	for (size_t i = 0; i < flags->events.count; i++)
		if (perfring_event_name_matches(event->name, flags->events.names[i]))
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

void report_check_events(const struct report *report)
{
	for (size_t i = 0; i < report->flags.events.count; i++)
		require_event(&report->input.reader.recording, report->flags.events.names[i]);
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
