/* SPDX-License-Identifier: MIT */
#include "fuzz/read.h"

#include <assert.h>
#include <perfring/order.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

#include "fuzz/fuzz.h"

/* A few bytes of zstd can hold millions. */
#define RECORDS_MAX 20000U

static void touch_symbol(const struct perfring_stored_symbol *symbol, void *context)
{
	(void)context;
	assert(symbol->image && symbol->name && symbol->kind <= PERFRING_IMAGE_UNKNOWN);
	touch_string(symbol->image);
	touch_string(symbol->name);
}

static void touch_recording(const struct perfring_recording *recording)
{
	for (uint32_t i = 0; i < recording->event_count; i++) {
		const struct perfring_event *event = &recording->events[i];

		assert(event->name && event->group_size <= recording->event_count - i);
		touch_string(event->name);
		touch_string(event->unit);
		touch_bytes(event->ids, event->id_count * sizeof(*event->ids));
		touch_bytes(event->cpus, event->cpu_count * sizeof(*event->cpus));
	}
	touch_string(recording->hostname);
	touch_string(recording->os_release);
	touch_string(recording->arch);
	touch_string(recording->version);
	touch_string(recording->cpu_description);
	touch_string(recording->cpu_id);
	for (const char *const *word = recording->command_line; word && *word; word++)
		touch_string(*word);
	for (uint32_t i = 0; i < recording->image_id_count; i++) {
		assert(recording->image_ids[i].id.size <= PERFRING_BUILD_ID_MAX);
		touch_string(recording->image_ids[i].path);
	}
	for (uint32_t i = 0; i < recording->property_count; i++) {
		touch_string(recording->properties[i].name);
		touch_string(recording->properties[i].value);
	}
	for (uint32_t i = 0; i < PERFRING_FEATURE_COUNT; i++)
		if (recording->features[i].size)
			touch_bytes(recording->features[i].data, recording->features[i].size);
}

struct outcome read_all(struct perfring_source *source, struct perfring_reader_options options)
{
	static uint64_t memory[(3 << 20) / 8];
	struct outcome outcome = { 0 };
	struct perfring_reader reader;
	struct perfring_record record;

	/* The arena opens each piece as it hands it out. */
	ASAN_POISON_MEMORY_REGION(memory, sizeof(memory));
	options.on_symbol = touch_symbol;
	outcome.result = perfring_reader_open(&reader, source, &options, memory, sizeof(memory));
	if (outcome.result) {
		assert(outcome.result < 0 && reader.diagnosis.text[0]);
		return outcome;
	}
	while ((outcome.result = perfring_reader_next(&reader, &record)) > 0 &&
	       ++outcome.records < RECORDS_MAX) {
		assert(record.size % 8 == 0 && record.header->type == record.type);
		assert(!touch_record(&record, reader.arch));
		for (struct perfring_bytes piece;
		     outcome.records % 2 && perfring_reader_payload(&reader, &piece) > 0;)
			touch_bytes(piece.data, piece.size);
	}
	touch_recording(&reader.recording);
	if (outcome.result <= 0)
		assert(perfring_reader_next(&reader, &record) == outcome.result);
	if (outcome.result < 0)
		assert(reader.diagnosis.text[0] && !reader.complete);
	else
		assert(reader.complete || reader.warning_count);
	outcome.complete = reader.complete;
	perfring_reader_close(&reader);
	return outcome;
}

static int read_a_little(struct perfring_source *source, void *buffer, uint32_t size,
			 uint64_t offset)
{
	struct perfring_source *whole = &((struct perfring_memory_source *)source + 1)->source;
	const uint32_t most = 1 + (uint32_t)offset % 509;

	return whole->read(whole, buffer, size < most ? size : most, offset);
}

void read_both_ways(const uint8_t *data, size_t size, struct perfring_reader_options options)
{
	struct perfring_memory_source sources[2], *stream = &sources[0], *whole = &sources[1];
	struct outcome first, second;

	perfring_memory_source_init(whole, data, size);
	first = read_all(&whole->source, options);

	*stream = *whole;
	stream->source.read = read_a_little;
	stream->source.seekable = size >= PERFRING_SNIFF_SIZE && perfring_reader_needs_seek(data);
	options.order_size = PERFRING_ORDER_MEMORY_MIN;
	second = read_all(&stream->source, options);

	/* Ordering takes memory, and zstd gives less before damage when it is asked for less. */
	if (first.result == 0 && second.result != -ENOMEM)
		assert(second.result == 0 && first.records == second.records);
}
