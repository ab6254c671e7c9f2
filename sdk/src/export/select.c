/* SPDX-License-Identifier: MIT */
/* Which of a profile's entries are exported, and what they weigh. */
#include "export/select.h"

#include <stdlib.h>
#include <string.h>

static bool is_wanted(const struct perfring_export *source, const struct perfring_event *event)
{
	return !source->wanted || perfring_event_name_matches(event->name, source->wanted);
}

static bool is_exact(const struct perfring_export *source, const struct perfring_event *event)
{
	return source->wanted && event->name && !strcmp(event->name, source->wanted);
}

/* The very name that was asked for comes before any other. */
static const struct perfring_event *first_event(const struct perfring_export *source)
{
	const struct perfring_event *first = NULL;

	for (uint32_t i = 0; i < source->profile->entry_count; i++) {
		const struct perfring_event *event = source->profile->entries[i].event;

		if (event == first || !is_wanted(source, event))
			continue;
		if (!first ||
		    (is_exact(source, event) == is_exact(source, first) ? event < first
									: is_exact(source, event)))
			first = event;
	}
	return first;
}

bool perfring_export_includes(const struct perfring_export *source,
			      const struct perfring_event *event)
{
	return source->off_cpu || event == source->event ||
	       (source->event && is_wanted(source, event) &&
		perfring_event_names_agree(event->name, source->event->name));
}

static void name_selection(struct perfring_export *source)
{
	source->name = source->event->name ? source->event->name : "[unknown]";
	for (uint32_t i = 0; i < source->entry_count; i++) {
		const char *name = source->entries[i]->event->name;

		if (name && strcmp(name, source->name) != 0 &&
		    perfring_event_name_without_pmu(name, source->plain_name)) {
			source->name = source->plain_name;
			return;
		}
	}
}

/* Only a damaged recording has periods whose sum overflows. */
static void weigh(struct perfring_export *source)
{
	bool periods_differ = false, overflows = false;
	uint64_t last_period = 0;

	for (uint32_t i = 0; i < source->entry_count; i++) {
		const struct perfring_profile_entry *entry = source->entries[i];
		const uint64_t period = entry->samples ? entry->period / entry->samples : 0;

		source->samples += entry->samples;
		source->period += entry->period;
		overflows |= source->period < entry->period;
		periods_differ |= entry->periods_differ || (i && period != last_period);
		last_period = period;
	}
	if (source->off_cpu)
		source->weight = PERFRING_WEIGHT_MICROSECONDS;
	else if (periods_differ && !overflows)
		source->weight = PERFRING_WEIGHT_PERIOD;
}

static int by_command(const void *one, const void *other)
{
	const struct perfring_profile_entry *a = *(const struct perfring_profile_entry *const *)one;
	const struct perfring_profile_entry *b =
		*(const struct perfring_profile_entry *const *)other;

	if (a->command != b->command)
		return strcmp(a->command, b->command);
	return a->stack != b->stack ? (a->stack > b->stack) - (a->stack < b->stack)
				    : (a > b) - (a < b);
}

int perfring_export_select(struct perfring_export *source)
{
	const struct perfring_profile *profile = source->profile;

	source->entries = calloc((size_t)profile->entry_count + 1, sizeof(void *));
	if (!source->entries)
		return -ENOMEM;
	source->event = source->off_cpu ? NULL : first_event(source);
	for (uint32_t i = 0; i < profile->entry_count; i++)
		if (perfring_export_includes(source, profile->entries[i].event))
			source->entries[source->entry_count++] = &profile->entries[i];
	qsort(source->entries, source->entry_count, sizeof(void *), by_command);
	if (source->event)
		name_selection(source);
	weigh(source);
	return 0;
}

uint64_t perfring_weight_of(const struct perfring_export *source,
			    const struct perfring_profile_entry *entry)
{
	if (source->weight == PERFRING_WEIGHT_MICROSECONDS)
		return entry->period / 1000 + (entry->period % 1000 >= 500);
	return source->weight == PERFRING_WEIGHT_PERIOD ? entry->period : entry->samples;
}

void perfring_export_free(struct perfring_export *source)
{
	free(source->entries);
	*source = (struct perfring_export){ 0 };
}
