/* SPDX-License-Identifier: MIT */
#include "linux/rings/reopened.h"

#include <string.h>

#include "linux/rings/sampler.h"

static struct perfring_reopened *find(struct perfring_reopened_ring *ring, uint64_t id)
{
	for (uint32_t i = 0; i < ring->count; i++)
		if (ring->events[i].id == id)
			return &ring->events[i];
	return NULL;
}

/* A reader takes the difference of an id's counts, so a `count` goes on where the last ended. */
static void restore(struct perfring_reopened_ring *ring, uint64_t *id, uint64_t *count)
{
	struct perfring_reopened *event = find(ring, *id);

	if (!event)
		return;
	*id = event->id_in_file;
	if (count)
		event->last_count = *count += event->count_before;
}

static uint64_t *skip(uint64_t *word, uint64_t fields)
{
	return word + __builtin_popcountll(fields);
}

/* Returns the word behind these two fields. */
static uint64_t *restore_id_fields(struct perfring_reopened_ring *ring, uint64_t *word,
				   uint64_t fields)
{
	if (fields & PERFRING_SAMPLE_ID)
		restore(ring, word++, NULL);
	if (fields & PERFRING_SAMPLE_STREAM_ID)
		restore(ring, word++, NULL);
	return word;
}

/* See perfring_sampler_read() for the layout. A target of CPUs always has the times. */
static void restore_counts(struct perfring_reopened_ring *ring, uint64_t *words, uint64_t format)
{
	uint64_t *member = words + 3;

	if (!(format & PERFRING_FORMAT_GROUP)) {
		restore(ring, &words[3], &words[0]);
		return;
	}
	for (uint64_t i = 0; i < words[0]; i++) {
		restore(ring, &member[1], &member[0]);
		member = skip(member + 2, format & PERFRING_FORMAT_LOST);
	}
}

static void restore_sample(struct perfring_reopened_ring *ring, uint64_t *word,
			   const struct perfring_attr *attr)
{
	const uint64_t fields = attr->sample_type;

	if (fields & PERFRING_SAMPLE_IDENTIFIER)
		restore(ring, word++, NULL);
	word = skip(word, fields & (PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID |
				    PERFRING_SAMPLE_TIME | PERFRING_SAMPLE_ADDR));
	word = restore_id_fields(ring, word, fields);
	word = skip(word, fields & (PERFRING_SAMPLE_CPU | PERFRING_SAMPLE_PERIOD));
	if (fields & PERFRING_SAMPLE_READ)
		restore_counts(ring, word, attr->read_format);
}

static void restore_other(struct perfring_reopened_ring *ring, uint64_t *words,
			  const struct perfring_record *record)
{
	const uint64_t fields = record->event->attr.sample_type;
	uint64_t *trailer = words + perfring_record_body_size(record) / 8;

	if (record->type == PERFRING_RECORD_LOST)
		restore(ring, &words[1], NULL);
	if (record->type == PERFRING_RECORD_THROTTLE || record->type == PERFRING_RECORD_UNTHROTTLE)
		restore_id_fields(ring, &words[2], PERFRING_SAMPLE_ID | PERFRING_SAMPLE_STREAM_ID);
	restore_id_fields(
		ring, skip(trailer, fields & (PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME)), fields);
	if (fields & PERFRING_SAMPLE_IDENTIFIER)
		restore(ring, &words[record->size / 8 - 1], NULL);
}

void perfring_restore_ids(struct perfring_reopened_ring *ring, const struct perfring_event *events,
			  void *scratch, struct perfring_record *record)
{
	const struct perfring_reopened *writer =
		ring->count > 1 ? find(ring, perfring_identifier_of(record)) : NULL;
	/* The ring is read-only. A record that wraps is in the scratch already. */
	uint64_t *words = memmove(scratch, record->data, record->size);

	*record = perfring_record_at(words, &events[writer ? writer - ring->events : 0]);
	if (record->type == PERFRING_RECORD_SAMPLE)
		restore_sample(ring, words + 1, &record->event->attr);
	else
		restore_other(ring, words, record);
}
