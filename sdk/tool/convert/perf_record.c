/* SPDX-License-Identifier: MIT */
/* Encodes samples and trailers from their decoded fields, so no oddity of the input is left. */
#include <perfring/branch_counts.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "convert/perf.h"

struct deferred_chain {
	uint64_t cookie;
	uint32_t tid, count;
	uint64_t frames[];
};

static int compare_chains(const void *one, const void *other)
{
	const struct deferred_chain *a = one, *b = other;

	if (a->cookie != b->cookie)
		return a->cookie > b->cookie ? 1 : -1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

void keep_deferred_chain(struct rewriting *rewriting, const struct perfring_record *record)
{
	const struct perfring_record_callchain_deferred *deferred = record->callchain_deferred;
	const size_t size = (size_t)deferred->count * sizeof(uint64_t);
	struct perfring_sample trailer;
	struct deferred_chain *chain;

	if (perfring_sample_decode(record, &trailer))
		return;
	chain = allocated(malloc(sizeof(*chain) + size));
	*chain =
		(struct deferred_chain){ deferred->cookie, trailer.tid, (uint32_t)deferred->count };
	memcpy(chain->frames, deferred + 1, size);
	if (*(void **)allocated(tsearch(chain, &rewriting->deferred_chains, compare_chains)) !=
	    chain)
		free(chain);
}

void free_deferred_chains(struct rewriting *rewriting)
{
	tdestroy(rewriting->deferred_chains, free);
}

/* perf 6.1 knows neither the marker nor the record that the cookie behind it leads to. */
static void join_deferred_chain(struct rewriting *rewriting, struct perfring_sample *sample)
{
	struct perfring_callchain *chain = &sample->callchain;
	struct deferred_chain key = { .tid = sample->tid };
	const struct deferred_chain *const *found;

	if (chain->count < 2 || chain->words[chain->count - 2] != PERFRING_CONTEXT_USER_DEFERRED)
		return;
	key.cookie = chain->words[chain->count - 1];
	chain->count -= 2;
	found = tfind(&key, &rewriting->deferred_chains, compare_chains);
	if (!found) {
		leave_out(rewriting, 1, "cookies of deferred callchains that never came");
		return;
	}
	memcpy(rewriting->chain, chain->words, chain->count * sizeof(uint64_t));
	rewriting->chain[chain->count++] = PERFRING_CONTEXT_USER;
	memcpy(rewriting->chain + chain->count, (*found)->frames,
	       (*found)->count * sizeof(uint64_t));
	chain->count += (*found)->count;
	chain->words = rewriting->chain;
}

/* Each of these returns the end of what it has put. */
static uint64_t *put_word(uint64_t *out, uint64_t present, uint64_t word)
{
	if (present)
		*out++ = word;
	return out;
}

static uint64_t *put_halves(uint64_t *out, uint64_t present, uint32_t first, uint32_t second)
{
	return put_word(out, present,
			PERFRING_BIG_ENDIAN ? (uint64_t)first << 32 | second
					    : (uint64_t)second << 32 | first);
}

static uint64_t *put_bytes(uint64_t *out, const void *bytes, size_t size)
{
	if (!bytes || !size)
		return out;
	out[(size - 1) / 8] = 0;
	memcpy(out, bytes, size);
	return out + (size + 7) / 8;
}

static uint64_t *put_origin(uint64_t *out, uint64_t has, const struct perfring_sample *sample)
{
	out = put_halves(out, has & PERFRING_SAMPLE_TID, sample->pid, sample->tid);
	out = put_word(out, has & PERFRING_SAMPLE_TIME, sample->time);
	out = put_word(out, has & PERFRING_SAMPLE_ADDR, sample->addr);
	out = put_word(out, has & PERFRING_SAMPLE_ID, sample->id);
	out = put_word(out, has & PERFRING_SAMPLE_STREAM_ID, sample->stream_id);
	return put_halves(out, has & PERFRING_SAMPLE_CPU, sample->cpu, 0);
}

static uint64_t *put_read(uint64_t *out, const struct rewriting *rewriting,
			  const struct perfring_event *event, const struct perfring_sample *sample)
{
	const struct perfring_read *read = &sample->read;
	const bool group = read->format & PERFRING_FORMAT_GROUP;

	*out++ = group ? read->count
		       : count_in_cut(rewriting, event, sample, perfring_read_get(read, 0));
	out = put_word(out, read->format & PERFRING_FORMAT_TOTAL_TIME_ENABLED, read->time_enabled);
	out = put_word(out, read->format & PERFRING_FORMAT_TOTAL_TIME_RUNNING, read->time_running);
	for (uint32_t i = 0; i < read->count; i++) {
		const struct perfring_read_value value = perfring_read_get(read, i);

		out = put_word(out, group, count_in_cut(rewriting, event, sample, value));
		out = put_word(out, read->format & PERFRING_FORMAT_ID, value.id);
		out = put_word(out, read->format & PERFRING_FORMAT_LOST, value.lost);
	}
	return out;
}

/* Its size counts the padding. */
static uint64_t *put_raw(uint64_t *out, struct perfring_bytes raw)
{
	const uint32_t words = (4 + raw.size + 7) / 8, size = 8 * words - 4;

	out[words - 1] = 0;
	memcpy(out, &size, 4);
	memcpy((uint8_t *)out + 4, raw.data, raw.size);
	return out + words;
}

/* Moves the proposal's counts from the hardware's slots to their events' places in the group. */
static uint64_t counters_of(struct rewriting *rewriting, const struct perfring_event *event,
			    const struct perfring_sample *sample, uint32_t index)
{
	const struct perfring_recording *recording = &rewriting->recording;
	struct perfring_branch_count counts[PERFRING_BRANCH_COUNTS_MAX];
	const uint32_t width = recording->branch_counter_width;
	uint32_t left = perfring_branch_counts(recording, event, sample, index, counts);
	const uint32_t found = left;
	uint64_t word = 0, shift = 0;

	while (!event->group_size)
		event--;
	for (uint32_t member = 0; member < event->group_size && shift + width <= 64; member++) {
		if (!(event[member].attr.branch_sample_type & PERFRING_BRANCH_COUNTERS))
			continue;
		for (uint32_t i = 0; i < found; i++) {
			if (counts[i].event == &event[member]) {
				word |= (uint64_t)counts[i].count << shift;
				left--;
			}
		}
		shift += width;
	}
	leave_out(rewriting, left, "branch counts of events outside the sample's group");
	return word;
}

static uint64_t *put_branches(uint64_t *out, struct rewriting *rewriting,
			      const struct perfring_event *event,
			      const struct perfring_sample *sample)
{
	const struct perfring_branch_stack *branches = &sample->branches;

	*out++ = branches->count;
	out = put_word(out, event->attr.branch_sample_type & PERFRING_BRANCH_HW_INDEX,
		       branches->hw_index);
	for (uint32_t i = 0; i < branches->count; i++) {
		struct perfring_branch entry = branches->entries[i];

		leave_out(rewriting, entry.events && !branches->event_id_count,
			  "branch counts that name no event");
		entry.events = 0;
		out = put_bytes(out, &entry, sizeof(entry));
	}
	if (branches->counters && !event->group_counts_branches)
		leave_out(rewriting, branches->count, "branch counts that name no event");
	for (uint32_t i = 0; i < branches->count; i++) {
		if (branches->counters)
			out = put_word(out, event->group_counts_branches, branches->counters[i]);
		else
			out = put_word(out, event->group_counts_branches,
				       branches->event_id_count
					       ? counters_of(rewriting, event, sample, i)
					       : 0);
	}
	return out;
}

static uint64_t *put_registers(uint64_t *out, const struct perfring_register_dump *dump)
{
	*out++ = dump->abi;
	return put_bytes(out, dump->values, 8UL * (size_t)__builtin_popcountll(dump->mask));
}

static uint64_t *put_sized(uint64_t *out, struct perfring_bytes bytes)
{
	*out++ = (bytes.size + 7ULL) / 8 * 8;
	return put_bytes(out, bytes.data, bytes.size);
}

static uint64_t *put_last_fields(uint64_t *out, uint64_t has, const struct perfring_sample *sample)
{
	if (has & PERFRING_SAMPLE_REGS_USER)
		out = put_registers(out, &sample->user_regs);
	if (has & PERFRING_SAMPLE_STACK_USER)
		out = put_word(put_sized(out, sample->stack), sample->stack.size,
			       sample->stack.size);
	out = put_word(out, has & (PERFRING_SAMPLE_WEIGHT | PERFRING_SAMPLE_WEIGHT_STRUCT),
		       sample->weight | (uint64_t)sample->weight2 << 32 |
			       (uint64_t)sample->weight3 << 48);
	out = put_word(out, has & PERFRING_SAMPLE_DATA_SRC, sample->data_src);
	out = put_word(out, has & PERFRING_SAMPLE_TRANSACTION, sample->transaction);
	if (has & PERFRING_SAMPLE_REGS_INTR)
		out = put_registers(out, &sample->intr_regs);
	out = put_word(out, has & PERFRING_SAMPLE_PHYS_ADDR, sample->phys_addr);
	out = put_word(out, has & PERFRING_SAMPLE_CGROUP, sample->cgroup);
	out = put_word(out, has & PERFRING_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	out = put_word(out, has & PERFRING_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	return has & PERFRING_SAMPLE_AUX ? put_sized(out, sample->aux) : out;
}

static uint64_t *put_sample(uint64_t *out, struct rewriting *rewriting,
			    const struct perfring_event *event,
			    const struct perfring_sample *sample)
{
	const uint64_t has = event->attr.sample_type;

	out = put_word(out, has & PERFRING_SAMPLE_IDENTIFIER, sample->id);
	out = put_word(out, has & PERFRING_SAMPLE_IP, sample->ip);
	out = put_origin(out, has, sample);
	out = put_word(out, has & PERFRING_SAMPLE_PERIOD, sample->period);
	if (has & PERFRING_SAMPLE_READ && sample->read.words)
		out = put_read(out, rewriting, event, sample);
	if (has & PERFRING_SAMPLE_CALLCHAIN) {
		*out++ = sample->callchain.count;
		out = put_bytes(out, sample->callchain.words, 8UL * sample->callchain.count);
	}
	if (sample->raw.data)
		out = put_raw(out, sample->raw);
	if (has & PERFRING_SAMPLE_BRANCH_STACK)
		out = put_branches(out, rewriting, event, sample);
	return put_last_fields(out, has, sample);
}

/* perf stops at a record whose id is no event's. */
static uint64_t id_for(const struct rewriting *rewriting, const struct perfring_event *event,
		       uint64_t id)
{
	if (rewriting->recording.event_count == 1 || (!id && event == rewriting->events) ||
	    event_with_id(rewriting, id) == event)
		return id;
	return event->ids[0];
}

struct perfring_record rewrite_record(struct rewriting *rewriting,
				      const struct perfring_record *record,
				      const struct perfring_event *event)
{
	const uint64_t trailer =
		event->attr.sample_id_all ? event->attr.sample_type & PERFRING_SAMPLE_TRAILER : 0;
	struct perfring_record copy = *record;
	uint64_t *out = rewriting->draft;
	struct perfring_sample sample;

	/* The reader gives only records that decode. */
	(void)!perfring_sample_decode(record, &sample);
	sample.id = id_for(rewriting, event, sample.id);
	if (record->type == PERFRING_RECORD_SAMPLE) {
		leave_out(rewriting, record->size - sample.size,
			  "bytes that lie behind the fields of samples");
		replace_stack_copy(rewriting, &sample);
		join_deferred_chain(rewriting, &sample);
		out = put_sample(out + 1, rewriting, event, &sample);
	} else {
		out = put_bytes(out, record->data, perfring_record_body_size(record));
		out = put_origin(out, trailer, &sample);
		out = put_word(out, trailer & PERFRING_SAMPLE_IDENTIFIER, sample.id);
	}
	copy.data = rewriting->draft;
	copy.size = 8 * (uint32_t)(out - rewriting->draft);
	copy.event = NULL; /* its stack copy is trimmed already */
	return copy;
}

void shorten_to_mmap(struct rewriting *rewriting, struct perfring_record *record)
{
	struct perfring_record_mmap *map = (void *)rewriting->draft;
	const uint32_t rest = record->size - (uint32_t)sizeof(*record->mmap2);

	memmove(map->filename, record->mmap2->filename, rest);
	record->type = PERFRING_RECORD_MMAP;
	record->misc &= (uint16_t)~PERFRING_MISC_MMAP_BUILD_ID;
	record->size = (uint32_t)sizeof(*map) + rest;
	map->header =
		(struct perfring_header){ record->type, record->misc, (uint16_t)record->size };
}
