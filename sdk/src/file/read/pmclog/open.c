/* SPDX-License-Identifier: MIT */
/* A log has no header, so what describes it is found by looking ahead. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/diagnose.h"
#include "file/read/fields.h"
#include "file/read/pmclog/pmclog.h"

struct window {
	const uint8_t *next;
	uint32_t left;
};

static struct window look_ahead(struct perfring_input *input)
{
	const uint32_t size = perfring_input_need(input, PERFRING_INPUT_SIZE);

	return (struct window){ perfring_input_data(input), size };
}

/* Stops without a word at damage, which is told when the reading gets there. */
static bool next_entry(const struct perfring_pmclog *log, struct window *window,
		       struct pmclog_entry *entry)
{
	const uint32_t size = window->left >= 4 ? perfring_pmclog_length(log, window->next) : 0;

	if (!size || size > window->left)
		return false;
	*entry = perfring_pmclog_entry_at(log, window->next);
	window->next += size;
	window->left -= size;
	return true;
}

/* Sets the generation. Another CPU's buffer may have been written first. */
static bool find_initialize(struct perfring_pmclog *log, struct window window,
			    struct pmclog_entry *entry)
{
	/* The old header is the shorter, so it steps over the entries of both. */
	log->old = true;
	while (next_entry(log, &window, entry)) {
		if (entry->type == PMCLOG_INITIALIZE && entry->size == INITIALIZE_OLD)
			return true;
		if (perfring_pmclog_stored_type(log, entry->data) == PMCLOG_INITIALIZE &&
		    (entry->size == INITIALIZE_I386 || entry->size == INITIALIZE_NEW)) {
			log->old = false;
			return true;
		}
	}
	return false;
}

static uint32_t find_address_size(const struct perfring_pmclog *log, struct window window,
				  const struct pmclog_entry *initialize)
{
	const uint32_t family = log->cpu_type >> 8;
	struct pmclog_entry entry;
	int lead_of_8 = 0;

	if (log->reading->options.pmclog_address_size)
		return log->reading->options.pmclog_address_size;
	if (initialize->size == INITIALIZE_I386 || family == XSCALE || family == ARMV7)
		return 4;
	if (family == ARMV8 || (family == X86 && !log->old))
		return 8;
	while (next_entry(log, &window, &entry)) {
		const uint32_t hint = perfring_pmclog_size_hint(log, &entry);

		lead_of_8 += (hint == 8) - (hint == 4);
	}
	if (!lead_of_8)
		return 0;
	return lead_of_8 > 0 ? 8 : 4;
}

static int add_number(struct perfring_reading *reading, const char *name, uint64_t value, bool hex)
{
	char text[24];
	const int length = snprintf(text, sizeof(text), hex ? "0x%08" PRIx64 : "%" PRIu64, value);
	const char *copy = perfring_arena_string(&reading->arena, text, (size_t)length);

	return copy ? perfring_add_property(reading, name, copy) : perfring_out_of_memory(reading);
}

static int describe(struct perfring_pmclog *log, const struct pmclog_entry *initialize)
{
	struct perfring_reading *reading = log->reading;
	int error = add_number(reading, "pmclog_version", log->version, true);
	const char *cpu_id;

	if (!error)
		error = add_number(reading, "pmclog_cpu_type", log->cpu_type, true);
	if (!error && log->tsc_frequency)
		error = add_number(reading, "tsc_frequency", log->tsc_frequency, false);
	if (error || log->old)
		return error;
	cpu_id = (const char *)initialize->data + initialize->size - CPU_ID_SIZE;
	if (!*cpu_id)
		return 0;
	cpu_id = perfring_arena_string(&reading->arena, cpu_id, strnlen(cpu_id, CPU_ID_SIZE));
	reading->reader->recording.cpu_id = cpu_id;
	return cpu_id ? 0 : perfring_out_of_memory(reading);
}

static int foresee(struct perfring_pmclog *log, const struct pmclog_entry *entry, bool *unloaded)
{
	const struct perfring_reading *reading = log->reading;
	const bool in_kernel = entry->pid == PERFRING_KERNEL_PID;
	/* One too many is refused when the reading gets there. */
	const bool room = reading->reader->recording.event_count < reading->options.max_events;
	uint32_t index;
	int error;

	switch (entry->type) {
	case PMCLOG_PMCALLOCATE:
	case PMCLOG_PMCALLOCATEDYN:
		error = room ? perfring_pmclog_find_pmc(log, entry->pmcid, &index) : 0;
		if (!room || error || log->pmcs[index].allocated)
			return error;
		return perfring_pmclog_allocate(log, entry);
	case PMCLOG_PCSAMPLE:
	case PMCLOG_CALLCHAIN:
		return room ? perfring_pmclog_find_pmc(log, entry->pmcid, &index) : 0;
	case PMCLOG_MAP_IN:
		/* After an unload, a later module may start within an earlier one. */
		return in_kernel && !*unloaded
			       ? perfring_pmclog_foresee_kernel_map(log, entry->address)
			       : 0;
	case PMCLOG_MAP_OUT:
	case PMCLOG_PROCEXEC:
	case PMCLOG_PROCFORK:
		*unloaded |= in_kernel;
		if (entry->time < log->first_change)
			log->first_change = entry->time;
		return 0;
	default:
		return 0;
	}
}

/*
 * A perf.data file lists its events first, and perf does not let the kernel's maps overlap, so both
 * are wanted early. This goes through all of a file, and through one window of a stream.
 */
static int survey(struct perfring_pmclog *log)
{
	struct perfring_input *input = &log->reading->input;
	bool unloaded = false;
	uint32_t walked;
	int error = 0;

	do {
		struct window window = look_ahead(input);
		struct pmclog_entry entry;

		for (walked = 0; !error && next_entry(log, &window, &entry); walked += entry.size)
			if ((log->address_size || !perfring_pmclog_has_address(&entry)) &&
			    !perfring_pmclog_decode(log, &entry))
				error = foresee(log, &entry, &unloaded);
		if (!input->source->seekable)
			return error;
		perfring_input_advance(input, walked);
	} while (walked && !error);
	perfring_input_seek(input, 0);
	input->error = 0;
	return error;
}

static int read_version(struct perfring_pmclog *log, const struct pmclog_entry *initialize)
{
	const uint8_t *body = initialize->data + (log->old ? 12 : 16);
	uint32_t major;

	log->version = (uint32_t)perfring_pmclog_number(log, body, 4);
	log->cpu_type = (uint32_t)perfring_pmclog_number(log, body + 4, 4);
	major = log->version >> 24;
	if (log->old ? major >= 1 && major <= 3 : major == 9 || major == 10)
		return 0;
	return perfring_fail(&log->reading->reader->diagnosis, -EBADMSG,
			     "a pmcstat log of version %u is not supported: 1 to 3, 9 and 10 are",
			     major);
}

int perfring_pmclog_open(struct perfring_reading *reading)
{
	struct perfring_pmclog *log = perfring_arena_take(&reading->arena, 1, sizeof(*log));
	struct perfring_diagnosis *diagnosis = &reading->reader->diagnosis;
	const uint32_t given_size = reading->options.pmclog_address_size;
	const struct window window = look_ahead(&reading->input);
	/* A length's low byte is a multiple of 4, which the magic is not. */
	const bool big_endian = window.next[0] == 0xee;
	struct pmclog_entry initialize;
	int error;

	if (given_size && given_size != 4 && given_size != 8)
		return perfring_reject(diagnosis, "a pmcstat log's address size is 4 or 8");
	if (!log)
		return perfring_out_of_memory(reading);
	memset(log, 0, sizeof(*log));
	log->reading = reading;
	log->kernel.pid = PERFRING_KERNEL_PID;
	log->first_change = UINT64_MAX;
	log->result = 1;
	reading->pmclog = log;
	reading->next = perfring_pmclog_next;
	reading->swap = big_endian != PERFRING_BIG_ENDIAN;
	reading->reader->format = PERFRING_FILE_PMCLOG;

	if (!find_initialize(log, window, &initialize))
		return reading->input.error
			       ? perfring_input_ended(reading, &reading->input)
			       : perfring_fail(diagnosis, -EBADMSG,
					       "a pmcstat log with no whole INITIALIZE record: it "
					       "is cut short, damaged, or of an unknown version");
	error = read_version(log, &initialize);
	if (error)
		return error;
	perfring_pmclog_set_clock(log, &initialize);
	log->timed = log->old || log->tsc_frequency;
	perfring_pmclog_set_address_size(log, find_address_size(log, window, &initialize));
	error = describe(log, &initialize);
	if (!error)
		error = survey(log);
	if (!error && !reading->reader->recording.event_count)
		error = perfring_pmclog_add_dummy(log);
	return error;
}
