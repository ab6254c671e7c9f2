/* SPDX-License-Identifier: MIT */
/* Each PMC is an event. */
#include <stdio.h>
#include <string.h>

#include "file/read/pmclog/pmclog.h"

/* No pmcid has these bits. */
static uint64_t id_of_our_own(uint32_t index)
{
	return ((uint64_t)index + 1) << 32;
}

static int add_event(struct perfring_pmclog *log, uint32_t type, uint64_t config, uint32_t *index)
{
	struct perfring_reading *reading = log->reading;
	const struct perfring_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.sample_period = 1,
		.sample_type = PERFRING_SAMPLE_IDENTIFIER | PERFRING_SAMPLE_IP |
			       PERFRING_SAMPLE_TID | (log->timed ? PERFRING_SAMPLE_TIME : 0) |
			       PERFRING_SAMPLE_CPU | PERFRING_SAMPLE_PERIOD |
			       PERFRING_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
	};
	struct perfring_event *event;

	*index = reading->reader->recording.event_count;
	log->pmcs = perfring_arena_grow(&reading->arena, log->pmcs, *index, &log->pmc_capacity,
					sizeof(*log->pmcs));
	if (!log->pmcs)
		return perfring_out_of_memory(reading);
	log->pmcs[*index] = (struct pmclog_pmc){ .period = 1, .current = *index };
	return perfring_add_event(reading, &attr, sizeof(attr), &event);
}

/* The last id is the one in its records. */
static int add_id(struct perfring_pmclog *log, uint32_t index, uint64_t id)
{
	log->pmcs[index].id = id;
	return perfring_add_id(log->reading, &log->reading->catalog.events[index], id);
}

/* Maps and names need an event for their trailers, also in a log with no PMC. */
int perfring_pmclog_add_dummy(struct perfring_pmclog *log)
{
	uint32_t index;
	const int error = add_event(log, PERFRING_TYPE_SOFTWARE, PERFRING_SW_DUMMY, &index);

	return error ? error : add_id(log, index, id_of_our_own(index));
}

static uint32_t index_of(const struct perfring_pmclog *log, const struct perfring_event *event)
{
	return (uint32_t)(event - log->reading->catalog.events);
}

int perfring_pmclog_find_pmc(struct perfring_pmclog *log, uint32_t pmcid, uint32_t *index)
{
	struct perfring_reading *reading = log->reading;
	const struct perfring_event *first = perfring_event_with_id(reading, pmcid);
	int error;

	if (first) {
		*index = log->pmcs[index_of(log, first)].current;
		return 0;
	}
	error = add_event(log, PERFRING_TYPE_RAW, 0, index);
	if (error)
		return error;
	perfring_name_event(reading, &reading->catalog.events[*index], "pmc-unknown");
	error = add_id(log, *index, pmcid);
	/* To perf, id 0 stands for the first event. */
	return error || pmcid ? error : add_id(log, *index, id_of_our_own(*index));
}

/* The pmcid was released, and now counts something else. */
static int add_successor(struct perfring_pmclog *log, uint32_t pmcid, uint32_t *index)
{
	const int error = add_event(log, PERFRING_TYPE_RAW, 0, index);

	if (error)
		return error;
	log->pmcs[index_of(log, perfring_event_with_id(log->reading, pmcid))].current = *index;
	return add_id(log, *index, id_of_our_own(*index) | pmcid);
}

static int describe(struct perfring_pmclog *log, uint32_t index, const struct pmclog_entry *entry)
{
	struct perfring_reading *reading = log->reading;
	struct perfring_event *event = &reading->catalog.events[index];
	struct perfring_span name = entry->text;
	char numbered[16];
	const char *copy;

	if (name.at == name.end) {
		snprintf(numbered, sizeof(numbered), "pmc-0x%x", entry->event);
		name = perfring_span_of(numbered);
	}
	copy = perfring_arena_string(&reading->arena, name.at, perfring_span_length(name));
	if (!copy)
		return perfring_out_of_memory(reading);
	perfring_name_event(reading, event, copy);
	event->attr.config = entry->event;
	event->attr.sample_period = log->pmcs[index].period;
	log->pmcs[index].allocated = true;
	return 0;
}

int perfring_pmclog_allocate(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	uint32_t index;
	int error = perfring_pmclog_find_pmc(log, entry->pmcid, &index);

	if (!error && log->pmcs[index].allocated &&
	    log->reading->catalog.events[index].attr.config != entry->event)
		error = add_successor(log, entry->pmcid, &index);
	if (error)
		return error;
	log->pmcs[index].period = entry->rate ? entry->rate : 1;
	return log->pmcs[index].allocated ? 0 : describe(log, index, entry);
}
