/* SPDX-License-Identifier: MIT */
/* Reads a log's entries in turn, and hands out the records that they become. */
#include <inttypes.h>

#include "base/diagnose.h"
#include "file/read/pmclog/pmclog.h"

static const char *no_name(uint32_t type)
{
	(void)type;
	return NULL;
}

static void count_entry(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	const uint32_t stored = perfring_pmclog_stored_type(log, entry->data);

	perfring_count_stored(log->reading, stored, entry->type ? entry->type : stored,
			      entry->type ? perfring_pmclog_type_name : no_name);
	log->reading->stored[stored].type = stored;
}

/* What was there before the sampling began has no time, like the records that perf makes up. */
static bool tells_initial_state(const struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	const bool describes = entry->type == PMCLOG_MAP_IN || entry->type == PMCLOG_PMCATTACH ||
			       entry->type == PMCLOG_PROC_CREATE ||
			       entry->type == PMCLOG_THR_CREATE;

	return describes && !log->sampling && entry->time < log->first_change;
}

static void settle_time(struct perfring_pmclog *log, struct pmclog_entry *entry)
{
	/* An old log has one buffer, so it is in order even if the wall clock was set back. */
	if (log->old && entry->time < log->newest_time)
		entry->time = log->newest_time;
	if (entry->time > log->newest_time)
		log->newest_time = entry->time;
	if (tells_initial_state(log, entry))
		entry->time = 0;
}

static int take_sample(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	uint32_t index;
	int error = perfring_pmclog_find_pmc(log, entry->pmcid, &index);

	log->sampling = true;
	if (!error)
		error = perfring_pmclog_follow_task(log, entry);
	if (!error)
		perfring_pmclog_queue_sample(log, entry, index);
	return error;
}

static int take_entry(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	switch (entry->type) {
	case PMCLOG_UNKNOWN:
		perfring_warn(log->reading, "records of the unknown type %u were skipped",
			      perfring_pmclog_stored_type(log, entry->data));
		return 0;
	case PMCLOG_CLOSELOG: /* other CPUs' buffers can follow it */
	case PMCLOG_PMCDETACH:
	case PMCLOG_PROCCSW:
	case PMCLOG_USERDATA:
		return 0;
	case PMCLOG_INITIALIZE:
		perfring_pmclog_set_clock(log, entry);
		return 0;
	case PMCLOG_DROPNOTIFY:
		perfring_pmclog_queue_lost(log, entry->time);
		return 0;
	case PMCLOG_PMCALLOCATE:
	case PMCLOG_PMCALLOCATEDYN:
		return perfring_pmclog_allocate(log, entry);
	case PMCLOG_PCSAMPLE:
	case PMCLOG_CALLCHAIN:
		return take_sample(log, entry);
	default:
		return perfring_pmclog_follow_task(log, entry);
	}
}

static int need_address_size(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	if (log->address_size || !perfring_pmclog_has_address(entry))
		return 0;
	perfring_pmclog_set_address_size(log, perfring_pmclog_size_hint(log, entry));
	if (log->address_size)
		return 0;
	return perfring_fail(&log->reading->reader->diagnosis, -EBADMSG,
			     "nothing tells whether the addresses at offset %" PRIu64
			     " have 4 or 8 bytes: give the log's address size",
			     log->reading->input.offset);
}

/* Returns 1, 0 at the end, or an error. */
static int read_entry(struct perfring_pmclog *log)
{
	struct perfring_reading *reading = log->reading;
	struct perfring_input *input = &reading->input;
	const uint32_t at_hand = perfring_input_need(input, 4);
	struct pmclog_entry entry;
	const char *fault;
	uint32_t size;
	int error;

	/* pmcstat does not always write a CLOSELOG. */
	if (at_hand < 4)
		return at_hand || input->error ? perfring_input_ended(reading, input) : 0;
	size = perfring_pmclog_length(log, perfring_input_data(input));
	if (!size)
		return perfring_no_record(reading, input, "a record has a wrong magic or length");
	if (perfring_input_need(input, size) < size)
		return perfring_input_ended(reading, input);

	entry = perfring_pmclog_entry_at(log, perfring_input_data(input));
	error = need_address_size(log, &entry);
	if (error)
		return error;
	fault = perfring_pmclog_decode(log, &entry);
	if (fault)
		return perfring_damaged(reading, input->offset, fault);
	count_entry(log, &entry);
	settle_time(log, &entry);
	error = take_entry(log, &entry);
	perfring_input_advance(input, size);
	return error ? error : 1;
}

int perfring_pmclog_next(struct perfring_reading *reading, struct perfring_record *record)
{
	struct perfring_pmclog *log = reading->pmclog;

	while (log->delivered == log->queued) {
		log->delivered = log->queued = 0;
		if (perfring_pmclog_release_exit(log, log->result <= 0))
			break;
		if (log->result <= 0)
			return log->result;
		log->result = read_entry(log);
	}
	*record = perfring_record_at(&log->queue[log->delivered], reading->catalog.events);
	if (record->type == PERFRING_RECORD_SAMPLE)
		record->event = log->sampled;
	log->delivered += record->size / 8;
	return 1;
}
