/* SPDX-License-Identifier: MIT */
/* The steps of perfring_sample_decode(). */
#ifndef PERFRING_INTERNAL_DECODE_H
#define PERFRING_INTERNAL_DECODE_H

#include <perfring/sample_fields.h>

PERFRING_BEGIN_DECLS

/* Reads a record's words. A read past the end gives zero and is remembered, to be tested once. */
struct perfring_cursor {
	const perfring_word *next;
	uint32_t left;
	bool overrun;
};

/* Takes `count` items of `width` words. Returns NULL if they are not there. */
static inline const perfring_word *perfring_cursor_take(struct perfring_cursor *cursor,
							uint64_t count, uint32_t width)
{
	const perfring_word *words = cursor->next;

	if (count > cursor->left || count * width > cursor->left) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->next += count * width;
	cursor->left -= (uint32_t)count * width;
	return words;
}

/* Takes the next word if `present` is not 0. */
static inline uint64_t perfring_cursor_word(struct perfring_cursor *cursor, uint64_t present)
{
	const perfring_word *word = present ? perfring_cursor_take(cursor, 1, 1) : NULL;

	return word ? *word : 0;
}

static inline const uint8_t *perfring_cursor_bytes(struct perfring_cursor *cursor, uint64_t size)
{
	return (const uint8_t *)perfring_cursor_take(cursor, size / 8 + (size % 8 != 0), 1);
}

/* The two 32-bit fields of a word, in the order that they have in memory. */
static inline uint32_t perfring_first_half(uint64_t word)
{
	return (uint32_t)(PERFRING_BIG_ENDIAN ? word >> 32 : word);
}

static inline uint32_t perfring_second_half(uint64_t word)
{
	return (uint32_t)(PERFRING_BIG_ENDIAN ? word : word >> 32);
}

/* The words of one event's count: its value, then its id and loss if the format has them. */
static inline uint32_t perfring_read_stride(uint64_t format)
{
	return 1U + !!(format & PERFRING_FORMAT_ID) + !!(format & PERFRING_FORMAT_LOST);
}

static inline void perfring_decode_read(struct perfring_cursor *cursor, uint64_t format,
					struct perfring_read *read)
{
	const perfring_word *start = cursor->next;
	uint64_t first = perfring_cursor_word(cursor, true);

	read->format = (uint32_t)format;
	read->time_enabled =
		perfring_cursor_word(cursor, format & PERFRING_FORMAT_TOTAL_TIME_ENABLED);
	read->time_running =
		perfring_cursor_word(cursor, format & PERFRING_FORMAT_TOTAL_TIME_RUNNING);
	if (format & PERFRING_FORMAT_GROUP) {
		read->count = (uint32_t)first;
		read->words = perfring_cursor_take(cursor, first, perfring_read_stride(format));
	} else {
		read->count = 1;
		read->words = start;
		perfring_cursor_take(cursor, perfring_read_stride(format) - 1, 1);
	}
}

static inline void perfring_decode_registers(struct perfring_cursor *cursor, uint64_t mask,
					     struct perfring_register_dump *dump)
{
	uint64_t abi = perfring_cursor_word(cursor, true);

	/* A later ABI may append values of its own, so nothing behind it could be trusted. */
	if (abi > PERFRING_ABI_64)
		cursor->overrun = true;
	dump->abi = (uint32_t)abi;
	dump->mask = abi == PERFRING_ABI_NONE ? 0 : mask;
	dump->values = perfring_cursor_take(cursor, (uint32_t)__builtin_popcountll(dump->mask), 1);
}

static inline void perfring_decode_stack(struct perfring_cursor *cursor,
					 struct perfring_sample *sample)
{
	uint64_t room = perfring_cursor_word(cursor, true);
	uint64_t valid;

	sample->stack.data = perfring_cursor_bytes(cursor, room);
	valid = perfring_cursor_word(cursor, room);
	if (valid > room)
		cursor->overrun = true;
	sample->stack.size = (uint32_t)valid;
	sample->stack_room = (uint32_t)room;
}

/* The fields behind the branch stack. */
static inline void perfring_decode_last_fields(struct perfring_cursor *cursor,
					       const struct perfring_attr *attr,
					       struct perfring_sample *sample)
{
	const uint64_t has = attr->sample_type;

	if (has & PERFRING_SAMPLE_REGS_USER)
		perfring_decode_registers(cursor, attr->sample_regs_user, &sample->user_regs);
	if (has & PERFRING_SAMPLE_STACK_USER)
		perfring_decode_stack(cursor, sample);
	sample->weight = perfring_cursor_word(
		cursor, has & (PERFRING_SAMPLE_WEIGHT | PERFRING_SAMPLE_WEIGHT_STRUCT));
	if (has & PERFRING_SAMPLE_WEIGHT_STRUCT) {
		sample->weight3 = (uint16_t)(sample->weight >> 48);
		sample->weight2 = (uint16_t)(sample->weight >> 32);
		sample->weight = (uint32_t)sample->weight;
	}
	sample->data_src = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_DATA_SRC);
	sample->transaction = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_TRANSACTION);
	if (has & PERFRING_SAMPLE_REGS_INTR)
		perfring_decode_registers(cursor, attr->sample_regs_intr, &sample->intr_regs);
	sample->phys_addr = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_PHYS_ADDR);
	sample->cgroup = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_CGROUP);
	sample->data_page_size = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_CODE_PAGE_SIZE);
	if (has & PERFRING_SAMPLE_AUX) {
		uint64_t size = perfring_cursor_word(cursor, true);

		sample->aux.size = (uint32_t)size;
		sample->aux.data = perfring_cursor_bytes(cursor, size);
	}
	if (has & PERFRING_SAMPLE_BRANCH_EVENT_IDS) {
		uint64_t count = perfring_cursor_word(cursor, true);

		sample->branches.event_id_count = (uint32_t)count;
		sample->branches.event_ids = perfring_cursor_take(cursor, count, 1);
	}
}

/*
 * A branch stack may lack words that the attr announces: an empty one its hardware index, a full
 * one its counters. `sparse` reads it so.
 */
static inline void perfring_decode_branches(struct perfring_cursor *cursor,
					    const struct perfring_event *event, bool sparse,
					    struct perfring_branch_stack *branches)
{
	const struct perfring_attr *attr = &event->attr;
	const uint64_t count = perfring_cursor_word(cursor, true);
	const bool indexed = attr->branch_sample_type & PERFRING_BRANCH_HW_INDEX;
	const bool counted = (event->group_counts_branches ||
			      attr->branch_sample_type & PERFRING_BRANCH_COUNTERS) &&
			     !(attr->sample_type & PERFRING_SAMPLE_BRANCH_EVENT_IDS);

	branches->count = (uint32_t)count;
	branches->hw_index = perfring_cursor_word(cursor, indexed && (count || !sparse));
	branches->entries = (const struct perfring_branch *)perfring_cursor_take(cursor, count, 3);
	branches->counters = counted && !sparse ? perfring_cursor_take(cursor, count, 1) : NULL;
}

/* Takes the reading that ends with the record, or the full one if spare bytes let none. */
static inline void perfring_decode_from_branches(struct perfring_cursor *cursor,
						 const struct perfring_event *event,
						 struct perfring_sample *sample)
{
	const struct perfring_cursor start = *cursor;

	for (int reading = 0; reading < 3; reading++) {
		*cursor = start;
		perfring_decode_branches(cursor, event, reading == 1, &sample->branches);
		perfring_decode_last_fields(cursor, &event->attr, sample);
		if (!cursor->overrun && !cursor->left)
			break;
	}
}

/* The fields that samples and trailers share, in their common order. */
static inline void perfring_decode_origin(struct perfring_cursor *cursor, uint64_t has,
					  struct perfring_sample *sample)
{
	const uint64_t task = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_TID);

	sample->pid = perfring_first_half(task);
	sample->tid = perfring_second_half(task);
	sample->time = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_TIME);
	sample->addr = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_ADDR);
	if (has & PERFRING_SAMPLE_ID)
		sample->id = perfring_cursor_word(cursor, true);
	sample->stream_id = perfring_cursor_word(cursor, has & PERFRING_SAMPLE_STREAM_ID);
	sample->cpu = perfring_first_half(perfring_cursor_word(cursor, has & PERFRING_SAMPLE_CPU));
}

static inline bool perfring_decode_sample(const struct perfring_record *record,
					  struct perfring_sample *sample)
{
	const struct perfring_attr *attr = &record->event->attr;
	const uint64_t has = attr->sample_type;
	struct perfring_cursor cursor = { record->sample->words, record->size / 8 - 1, false };

	sample->fields = has;
	sample->id = perfring_cursor_word(&cursor, has & PERFRING_SAMPLE_IDENTIFIER);
	sample->ip = perfring_cursor_word(&cursor, has & PERFRING_SAMPLE_IP);
	perfring_decode_origin(&cursor, has, sample);
	if (has & PERFRING_SAMPLE_PERIOD)
		sample->period = perfring_cursor_word(&cursor, true);
	else
		sample->period = attr->sample_period;
	if (has & PERFRING_SAMPLE_READ)
		perfring_decode_read(&cursor, attr->read_format, &sample->read);
	if (has & PERFRING_SAMPLE_CALLCHAIN) {
		uint64_t count = perfring_cursor_word(&cursor, true);

		sample->callchain.count = (uint32_t)count;
		sample->callchain.words = perfring_cursor_take(&cursor, count, 1);
		sample->callchain.mode = perfring_record_mode(record);
	}
	if (has & PERFRING_SAMPLE_RAW) {
		const uint8_t *start = (const uint8_t *)cursor.next;

		/* The first four bytes share a word with their size. */
		sample->raw.size = perfring_first_half(perfring_cursor_word(&cursor, true));
		perfring_cursor_take(&cursor, (sample->raw.size + 3ULL) / 8, 1);
		sample->raw.data = cursor.overrun ? NULL : start + 4;
	}
	if (has & PERFRING_SAMPLE_BRANCH_STACK)
		perfring_decode_from_branches(&cursor, record->event, sample);
	else if (has & ~(PERFRING_SAMPLE_BRANCH_STACK - 1) & ~PERFRING_SAMPLE_IDENTIFIER)
		perfring_decode_last_fields(&cursor, attr, sample);
	sample->size = (record->size / 8 - cursor.left) * 8;
	return !cursor.overrun;
}

static inline bool perfring_decode_trailer(const struct perfring_record *record,
					   struct perfring_sample *sample)
{
	const struct perfring_attr *attr = &record->event->attr;
	const uint32_t body_words = perfring_record_body_size(record) / 8;
	const perfring_word *words = (const perfring_word *)record->data;
	struct perfring_cursor cursor = { words + body_words, record->size / 8 - body_words,
					  !body_words };

	sample->fields = attr->sample_id_all ? attr->sample_type & PERFRING_SAMPLE_TRAILER : 0;
	perfring_decode_origin(&cursor, sample->fields, sample);
	if (sample->fields & PERFRING_SAMPLE_IDENTIFIER)
		sample->id = perfring_cursor_word(&cursor, true);
	sample->size = record->size;

	if (record->type == PERFRING_RECORD_READ && !cursor.overrun) {
		cursor.next = words;
		cursor.left = body_words;
		perfring_cursor_take(&cursor, sizeof(*record->read) / 8, 1);
		perfring_decode_read(&cursor, attr->read_format, &sample->read);
		sample->fields |= PERFRING_SAMPLE_READ;
	}
	return !cursor.overrun;
}

/* In pieces: for the whole, compilers choose a string instruction that costs more than decoding. */
static inline void perfring_sample_clear(struct perfring_sample *sample)
{
	const size_t piece = 64, whole = sizeof(*sample) / piece * piece;

#if __GNUC__ >= 8 || defined(__clang__)
#pragma GCC unroll 8
#endif
	for (size_t at = 0; at < whole; at += piece)
		__builtin_memset((char *)sample + at, 0, piece);
	__builtin_memset((char *)sample + whole, 0, sizeof(*sample) - whole);
}

PERFRING_END_DECLS

#endif
