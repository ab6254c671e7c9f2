/* SPDX-License-Identifier: MIT */
/*
 * The filters choose among the records of what happened. Those that give names all stay, up to the
 * end of the last --time: a later one would make the cut seem to last until then.
 */
#include "convert/perf.h"

/*
 * A ring tells of a loss once it has room again, which may be after the window. That loss began in
 * the window if it is the first that is heard of the ring since.
 */
static bool is_loss_from_window(struct rewriting *rewriting, const struct perfring_record *record,
				const struct perfring_sample *sample)
{
	const bool is_loss = record->type == PERFRING_RECORD_LOST;
	/* What a recorder adds itself names no task or CPU. */
	const bool has_cpu = sample->fields & PERFRING_SAMPLE_CPU &&
			     sample->cpu < PERFRING_ANY_CPU && (sample->tid || sample->cpu);
	bool *is_past = &rewriting->is_past_window[has_cpu ? sample->cpu : PERFRING_ANY_CPU];
	const bool is_first = !*is_past;

	*is_past |= is_loss || (has_cpu && record->type == PERFRING_RECORD_SAMPLE);
	return is_loss && is_first;
}

static bool passes(struct rewriting *rewriting, const struct perfring_record *record,
		   const struct perfring_sample *sample)
{
	const struct filters *filters = rewriting->filters;

	if (sample->time > filters_window(filters).last && sample->time != UINT64_MAX)
		return is_loss_from_window(rewriting, record, sample);
	switch (record->type) {
	case PERFRING_RECORD_READ:
		/* Beside a count of all tasks, the samples that are left out would pass for
		 * unsampled. */
		if (record->read->pid == UINT32_MAX &&
		    (filters_choose_tasks(filters) || filters->times.count > 1))
			return false;
		return filters_want_record(filters, record, sample);
	case PERFRING_RECORD_SAMPLE:
	case PERFRING_RECORD_SWITCH:
	case PERFRING_RECORD_SWITCH_CPU_WIDE:
	case PERFRING_RECORD_THROTTLE:
	case PERFRING_RECORD_UNTHROTTLE:
	case PERFRING_RECORD_LOST:
	case PERFRING_RECORD_LOST_SAMPLES:
	case PERFRING_RECORD_EXIT:
		return filters_want_record(filters, record, sample);
	default:
		return true;
	}
}

bool is_in_cut(struct rewriting *rewriting, const struct perfring_record *record)
{
	const struct filters *filters = rewriting->filters;
	struct perfring_sample sample;
	bool is_wanted;

	if ((!filters_choose_tasks(filters) && !filters->times.count && !filters->events.count) ||
	    perfring_sample_decode(record, &sample))
		return true;
	sample.machine = rewriting->symbols ? &rewriting->symbols->machine : NULL;
	is_wanted = passes(rewriting, record, &sample);
	if (record->type == PERFRING_RECORD_SAMPLE) {
		rewriting->samples++;
		rewriting->wanted_samples += is_wanted;
		rewriting->has_cut_counts |= !is_wanted && sample.read.count;
	}
	return is_wanted;
}

void say_cut(const struct rewriting *rewriting, const struct perfring_reader *reader)
{
	if (rewriting->samples && !rewriting->wanted_samples)
		filters_explain_no_samples(rewriting->filters, &reader->recording,
					   rewriting->samples);
	else if (rewriting->has_cut_counts)
		say("the samples hold running counts, which include those of the samples that were "
		    "left out");
}
