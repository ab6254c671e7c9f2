/* SPDX-License-Identifier: MIT */
/*
 * The filters choose among the records of what happened. Those that give names all stay, up to the
 * end of the last --time: a later one would make the cut seem to last until then.
 */
#include <search.h>
#include <stdlib.h>

#include "convert/perf.h"

/* Readers take a sample's period from the growth of its running count. */
struct counter {
	uint64_t id;
	uint32_t tid; /* an inherited event counts for each thread apart */
	uint64_t value, left_out;
};

static struct counter counter_key(const struct perfring_event *event,
				  const struct perfring_sample *sample, uint64_t id)
{
	return (struct counter){ .id = id, .tid = event->attr.inherit ? sample->tid : 0 };
}

static int compare_counters(const void *one, const void *other)
{
	const struct counter *a = one, *b = other;

	if (a->id != b->id)
		return a->id > b->id ? 1 : -1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

static void follow_counts(struct rewriting *rewriting, const struct perfring_event *event,
			  const struct perfring_sample *sample, bool is_wanted)
{
	for (uint32_t i = 0; i < sample->read.count && sample->read.format & PERFRING_FORMAT_ID;
	     i++) {
		const struct perfring_read_value read = perfring_read_get(&sample->read, i);
		struct counter key = counter_key(event, sample, read.id);
		struct counter **place =
			allocated(tsearch(&key, &rewriting->counters, compare_counters));

		/* It is new; or it has started again, in a thread whose id was used before. */
		if (*place == &key || read.value < (*place)->value) {
			*place = *place == &key ? allocated(malloc(sizeof(key))) : *place;
			**place = key;
		}
		(*place)->left_out += is_wanted ? 0 : read.value - (*place)->value;
		(*place)->value = read.value;
	}
}

uint64_t count_in_cut(const struct rewriting *rewriting, const struct perfring_event *event,
		      const struct perfring_sample *sample, struct perfring_read_value read)
{
	const struct counter key = counter_key(event, sample, read.id);
	const struct counter *const *found = tfind(&key, &rewriting->counters, compare_counters);

	return read.value - (found ? (*found)->left_out : 0);
}

void free_cut(struct rewriting *rewriting)
{
	tdestroy(rewriting->counters, free);
}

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
		follow_counts(rewriting, record->event, &sample, is_wanted);
	}
	return is_wanted;
}

void say_cut(const struct rewriting *rewriting, const struct perfring_reader *reader)
{
	if (rewriting->samples && !rewriting->wanted_samples)
		filters_explain_no_samples(rewriting->filters, &reader->recording,
					   rewriting->samples);
}
