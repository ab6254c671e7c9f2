/* SPDX-License-Identifier: MIT */
#include "file/read/perf/swap.h"

#include <perfring/sample.h>
#include <string.h>

#include "file/read/fields.h"

/* The numbers of each record, for perfring_take_layout(). Strings and bytes behind them stay. */
static const char layouts[PERFRING_RECORD_TYPES][16] = {
	[PERFRING_RECORD_MMAP] = "44888",
	[PERFRING_RECORD_LOST] = "88",
	[PERFRING_RECORD_COMM] = "44",
	[PERFRING_RECORD_EXIT] = "44448",
	[PERFRING_RECORD_THROTTLE] = "888",
	[PERFRING_RECORD_UNTHROTTLE] = "888",
	[PERFRING_RECORD_FORK] = "44448",
	[PERFRING_RECORD_READ] = "44*",
	[PERFRING_RECORD_MMAP2] = "44888",
	[PERFRING_RECORD_AUX] = "888",
	[PERFRING_RECORD_ITRACE_START] = "44",
	[PERFRING_RECORD_LOST_SAMPLES] = "8",
	[PERFRING_RECORD_SWITCH_CPU_WIDE] = "44",
	[PERFRING_RECORD_NAMESPACES] = "44*",
	[PERFRING_RECORD_KSYMBOL] = "8422",
	[PERFRING_RECORD_BPF_EVENT] = "224",
	[PERFRING_RECORD_CGROUP] = "8",
	[PERFRING_RECORD_TEXT_POKE] = "822",
	[PERFRING_RECORD_AUX_OUTPUT_HW_ID] = "8",
	[PERFRING_RECORD_CALLCHAIN_DEFERRED] = "*",
	[PERFRING_RECORD_EVENT_TYPE] = "8",
	[PERFRING_RECORD_TRACING_DATA] = "4",
	[PERFRING_RECORD_BUILD_ID] = "4",
	[PERFRING_RECORD_ID_INDEX] = "*",
	[PERFRING_RECORD_AUXTRACE_INFO] = "44*",
	[PERFRING_RECORD_AUXTRACE] = "8884444",
	[PERFRING_RECORD_AUXTRACE_ERROR] = "4444448",
	[PERFRING_RECORD_STAT_CONFIG] = "*",
	[PERFRING_RECORD_STAT] = "844888",
	[PERFRING_RECORD_STAT_ROUND] = "88",
	[PERFRING_RECORD_EVENT_UPDATE] = "88",
	[PERFRING_RECORD_TIME_CONV] = "888?88",
	[PERFRING_RECORD_FEATURE] = "8",
	[PERFRING_RECORD_SCHEDSTAT_CPU] = "8422444444888",
	[PERFRING_RECORD_SCHEDSTAT_DOMAIN] = "8422",
};

/*
 * A compiler lays bit fields out from the low end of a word on little-endian CPUs, and from the
 * high end on big-endian ones. `widths` lists them in order; single bits fill the rest of the word.
 */
static uint64_t mirror_bit_fields(uint64_t word, uint32_t bits, const uint8_t *widths, size_t count)
{
	uint64_t mirrored = 0;

	for (uint32_t i = 0, low = 0, width; low < bits; i++, low += width) {
		width = i < count ? widths[i] : 1;
		const uint32_t high = bits - low - width;
		const uint64_t value =
			word >> (PERFRING_BIG_ENDIAN ? low : high) & ((1ULL << width) - 1);

		mirrored |= value << (PERFRING_BIG_ENDIAN ? high : low);
	}
	return mirrored;
}

void perfring_swap_attr(uint8_t *attr, uint32_t size)
{
	static const uint8_t flag_widths[] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2 };
	const size_t flags_offset = offsetof(struct perfring_attr, wakeup_events) - 8;
	const size_t aux_offset = offsetof(struct perfring_attr, sig_data) - 4;
	struct perfring_fields fields = { attr, size, true, false };

	perfring_take_layout(&fields, "448888844888844842244*", 0);
	if (size >= flags_offset + 8) {
		const uint64_t flags =
			mirror_bit_fields(perfring_load(attr + flags_offset, 8, false), 64,
					  flag_widths, sizeof(flag_widths));

		memcpy(attr + flags_offset, &flags, sizeof(flags));
	}
	if (size >= aux_offset + 4) {
		const uint32_t action = (uint32_t)mirror_bit_fields(
			perfring_load(attr + aux_offset, 4, false), 32, NULL, 0);

		memcpy(attr + aux_offset, &action, sizeof(action));
	}
}

static void swap_words(const void *data, size_t size)
{
	perfring_word *words = (perfring_word *)data;

	for (size_t i = 0; i < (size + 7) / 8; i++)
		words[i] = __builtin_bswap64(words[i]);
}

/* Two 32-bit fields that were swapped as one word have changed places. */
static void exchange_halves(perfring_word *word)
{
	*word = *word << 32 | *word >> 32;
}

/* The words that these fields take, where each takes one. */
static uint32_t words_of(uint64_t fields)
{
	return (uint32_t)__builtin_popcountll(fields);
}

/* Mends the pairs among the swapped words from TID on, which are there. */
static void mend_origin(perfring_word *words, uint64_t has)
{
	const uint64_t before_cpu = PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME |
				    PERFRING_SAMPLE_ADDR | PERFRING_SAMPLE_ID |
				    PERFRING_SAMPLE_STREAM_ID;

	if (has & PERFRING_SAMPLE_TID)
		exchange_halves(words);
	if (has & PERFRING_SAMPLE_CPU)
		exchange_halves(words + words_of(has & before_cpu));
}

/* Nearly all of a sample is words. Swap all, let the decoder find the others, and mend those. */
static void swap_sample(const struct perfring_record *record, perfring_word *words)
{
	static const uint8_t branch_widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 8, 23 };
	const uint64_t has = record->event->attr.sample_type;
	struct perfring_sample sample;

	swap_words(words + 1, record->size - 8);
	if (has & PERFRING_SAMPLE_RAW) {
		struct perfring_event before_raw = *record->event;
		struct perfring_record head = *record;

		before_raw.attr.sample_type &=
			(PERFRING_SAMPLE_RAW - 1) | PERFRING_SAMPLE_IDENTIFIER;
		head.event = &before_raw;
		if (perfring_sample_decode(&head, &sample) || sample.size == record->size)
			return;
		swap_words(words + sample.size / 8, 8);
		perfring_take_u32(&(struct perfring_fields){ (uint8_t *)words + sample.size, 4,
							     true, false });
	}
	if (perfring_sample_decode(record, &sample))
		return;

	mend_origin(words + 1 + words_of(has & (PERFRING_SAMPLE_IDENTIFIER | PERFRING_SAMPLE_IP)),
		    has);
	if (sample.raw.size > 4)
		swap_words(sample.raw.data + 4, sample.raw.size - 4);
	swap_words(sample.stack.data, sample.stack_room);
	swap_words(sample.aux.data, sample.aux.size);
	for (uint32_t i = 0; i < sample.branches.count; i++) {
		perfring_word *flags = (perfring_word *)&sample.branches.entries[i] + 2;

		*flags = mirror_bit_fields(*flags, 64, branch_widths, sizeof(branch_widths));
	}
}

static void swap_cpu_map(struct perfring_fields *fields)
{
	const uint64_t encoding = perfring_take_number(fields, 2);
	uint64_t count;

	if (encoding == PERFRING_CPU_MAP_LIST) {
		perfring_take_layout(fields, "2(2)", 0);
	} else if (encoding == PERFRING_CPU_MAP_RANGE) {
		perfring_take_bytes(fields, 2);
		perfring_take_layout(fields, "22", 0);
	} else {
		count = perfring_take_number(fields, 2);
		perfring_take_layout(fields,
				     perfring_take_number(fields, 2) == 8 ? "4C(8)" : "C(4)",
				     (uint32_t)count);
	}
}

static void swap_mmap2_rest(const struct perfring_record *record, struct perfring_fields *fields)
{
	if (record->misc & PERFRING_MISC_MMAP_BUILD_ID)
		perfring_take_layout(fields, "b44", 0);
	else if (perfring_take_layout(fields, "4488", 0) && !perfring_mmap2_is_short(record))
		perfring_take_layout(fields, "44", 0);
}

static void swap_attr_record(struct perfring_fields *fields)
{
	uint32_t size = fields->left >= 8 ? (uint32_t)perfring_load(fields->next + 4, 4, true) : 0;
	uint8_t *attr;

	size = size ? size : PERFRING_ATTR_SIZE_MIN;
	attr = perfring_take_bytes(fields, size);
	if (attr) {
		perfring_swap_attr(attr, size);
		perfring_take_layout(fields, "*", 0);
	}
}

/* What depends on a value in the record, behind what `layouts` has covered. */
static void swap_rest(const struct perfring_record *record, struct perfring_fields *fields)
{
	switch (record->type) {
	case PERFRING_RECORD_MMAP2:
		swap_mmap2_rest(record, fields);
		break;
	case PERFRING_RECORD_ATTR:
		swap_attr_record(fields);
		break;
	case PERFRING_RECORD_AUXTRACE_ERROR:
		if (record->auxtrace_error->format >= 1)
			perfring_take_u64(fields);
		perfring_take_bytes(fields, sizeof(record->auxtrace_error->message));
		perfring_take_layout(fields, "44", 0);
		break;
	case PERFRING_RECORD_THREAD_MAP:
		for (uint64_t count = perfring_take_u64(fields); count && !fields->overrun;
		     count--) {
			perfring_take_u64(fields);
			perfring_take_bytes(fields, sizeof(record->thread_map->entries->comm));
		}
		break;
	case PERFRING_RECORD_CPU_MAP:
		swap_cpu_map(fields);
		break;
	case PERFRING_RECORD_EVENT_UPDATE:
		if (record->event_update->kind == PERFRING_UPDATE_SCALE)
			perfring_take_u64(fields);
		else if (record->event_update->kind == PERFRING_UPDATE_CPUS)
			swap_cpu_map(fields);
		break;
	case PERFRING_RECORD_BPF_METADATA:
		perfring_take_bytes(fields, sizeof(record->bpf_metadata->program));
		perfring_take_u64(fields);
		break;
	case PERFRING_RECORD_SCHEDSTAT_DOMAIN:
		while (fields->left >= 4)
			perfring_take_u32(fields);
		break;
	default:
		break;
	}
}

void perfring_swap_record(const struct perfring_record *record, uint8_t *data)
{
	const uint32_t body_size = perfring_record_body_size(record);
	struct perfring_fields fields = { data + 8, body_size - 8, true, false };

	if (record->type == PERFRING_RECORD_SAMPLE) {
		swap_sample(record, (perfring_word *)(void *)data);
		return;
	}
	if (!body_size)
		return;
	if (body_size < record->size) {
		swap_words(data + body_size, record->size - body_size);
		mend_origin((perfring_word *)(void *)(data + body_size),
			    record->event->attr.sample_type & PERFRING_SAMPLE_TRAILER);
	}
	if (record->type < PERFRING_RECORD_TYPES &&
	    perfring_take_layout(&fields, layouts[record->type], 0))
		swap_rest(record, &fields);
}
