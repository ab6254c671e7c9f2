/* SPDX-License-Identifier: MIT */
/* What the writer writes besides plain records, the reader gives back. */
#include <perfring/config.h>
#include <perfring/cpu_map.h>
#include <perfring/reader.h>
#include <stdio.h>
#include <string.h>

#include "support/fake_sink.h"
#include "support/numbered_samples.h"
#include "support/test.h"

#define MANY_EVENTS 400U
#define MANY_IDS 5000U

static struct fake_sink fake;
static struct perfring_writer writer;
static struct perfring_reader reader;
static struct perfring_record record;
static uint8_t trace[200001];

static void open_writer(const struct perfring_recording *recording, bool seekable)
{
	if (!PERFRING_CONFIG_READER)
		test_skip_optional("the reader is configured out");
	if (!PERFRING_CONFIG_PIPE_FORM)
		test_skip_optional("the pipe form is configured out");
	fake_sink_init(&fake, seekable);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, recording, 3), 0);
}

static void open_reader(void)
{
	static char memory[PERFRING_READER_DEFAULT_MEMORY];
	static struct perfring_memory_source source;
	const struct perfring_reader_options options = { .max_events = MANY_EVENTS };

	perfring_memory_source_init(&source, fake.bytes, fake.size);
	ck_assert_int_eq(
		perfring_reader_open(&reader, &source.source, &options, memory, sizeof(memory)), 0);
}

static void write_and_open(const struct perfring_recording *recording, bool seekable)
{
	open_writer(recording, seekable);
	ck_assert_int_eq(perfring_writer_close(&writer), 0);
	open_reader();
}

static void read_up_to(uint32_t type)
{
	do
		ck_assert_int_eq(perfring_reader_next(&reader, &record), 1);
	while (record.type != type);
}

/* Returns how many samples were left. */
static uint32_t read_to_the_end(void)
{
	uint32_t samples = 0;
	int result;

	while ((result = perfring_reader_next(&reader, &record)) > 0)
		samples += record.type == PERFRING_RECORD_SAMPLE;
	ck_assert_int_eq(result, 0);
	ck_assert(reader.complete);
	ck_assert_msg(!reader.warning_count, "%s", reader.warnings[0].text);
	return samples;
}

/* So many that a pipe cannot name them in one feature. */
START_TEST(events_keep_their_names_units_scales_and_cpus)
{
	static const uint16_t cpus[] = { 1, 4, 700 };
	static struct perfring_event events[MANY_EVENTS];
	static uint64_t ids[MANY_EVENTS];
	static char names[MANY_EVENTS][16];
	const struct perfring_recording recording = { .events = events,
						      .event_count = MANY_EVENTS };

	for (uint32_t i = 0; i < MANY_EVENTS; i++) {
		ids[i] = 100 + i;
		snprintf(names[i], sizeof(names[i]), "energy%u", i);
		events[i] = (struct perfring_event){
			.attr.sample_type = PERFRING_SAMPLE_IDENTIFIER,
			.name = names[i],
			.unit = &"milliJoules"[i % 8],
			.scale = 0.25 / (i + 1),
			.ids = &ids[i],
			.id_count = 1,
			.cpus = cpus,
			.cpu_count = i % 4,
		};
	}
	for (int seekable = 0; seekable <= 1; seekable++) {
		write_and_open(&recording, seekable);
		read_to_the_end();
		ck_assert_uint_eq(reader.recording.event_count, MANY_EVENTS);
		for (uint32_t i = 0; i < MANY_EVENTS; i++) {
			const struct perfring_event *event = &reader.recording.events[i];

			ck_assert_str_eq(event->name, names[i]);
			ck_assert_str_eq(event->unit, events[i].unit);
			ck_assert_double_eq(event->scale, events[i].scale);
			ck_assert_uint_eq(event->cpu_count, i % 4);
			for (uint32_t k = 0; k < event->cpu_count; k++)
				ck_assert_uint_eq(event->cpus[k], cpus[k]);
		}
	}
}
END_TEST

START_TEST(the_lists_of_ids_threads_and_cpus_become_records)
{
	static const struct perfring_thread_map_entry threads[] = { { 7, "seven" }, { 9, "nine" } };
	static const uint16_t cpus[] = { 3 };
	static struct perfring_id_index_entry index[MANY_IDS];
	struct perfring_recording recording = numbered_recording;

	test_random_fill(index, sizeof(index));
	recording.id_index = index;
	recording.id_index_count = MANY_IDS;
	recording.threads = threads;
	recording.thread_count = 2;
	recording.cpus = cpus;
	recording.cpu_count = 1;
	for (int seekable = 0; seekable <= 1; seekable++) {
		uint32_t place = 0;

		write_and_open(&recording, seekable);
		for (size_t done = 0; done < MANY_IDS; done += (size_t)record.id_index->count) {
			read_up_to(PERFRING_RECORD_ID_INDEX);
			ck_assert_uint_le(done + record.id_index->count, MANY_IDS);
			ck_assert(memcmp(record.id_index->entries, index + done,
					 (size_t)record.id_index->count * sizeof(*index)) == 0);
		}
		read_up_to(PERFRING_RECORD_THREAD_MAP);
		ck_assert_uint_eq(record.thread_map->count, 2);
		ck_assert(memcmp(record.thread_map->entries, threads, sizeof(threads)) == 0);
		read_up_to(PERFRING_RECORD_CPU_MAP);
		ck_assert_int_eq(perfring_cpu_map_next(record.cpu_map->map, &place), 3);
		ck_assert_int_eq(perfring_cpu_map_next(record.cpu_map->map, &place), -1);
		read_to_the_end();
	}
}
END_TEST

START_TEST(build_ids_and_safe_features_pass_through)
{
	/* Its version, byte order, sizes, two empty headers and two empty lists of formats. */
	static const uint8_t tracing_data[61] = "\x17\x08\x44tracing0.6";
	static const uint64_t times[] = { 5, 6 };
	static struct perfring_bytes features[PERFRING_FEATURE_COUNT];
	const struct perfring_image_id image = { "/bin/abc",
						 PERFRING_MODE_USER,
						 PERFRING_KERNEL_PID,
						 { .size = 3, .bytes = { 1, 2, 3 } } };
	struct perfring_recording recording = numbered_recording;
	const struct perfring_recording *read = &reader.recording;

	features[PERFRING_FEATURE_TRACING_DATA] =
		(struct perfring_bytes){ tracing_data, sizeof(tracing_data) };
	features[PERFRING_FEATURE_SAMPLE_TIME] =
		(struct perfring_bytes){ (const uint8_t *)times, sizeof(times) };
	features[PERFRING_FEATURE_DIR_FORMAT] = features[PERFRING_FEATURE_CLN_SIZE] =
		features[PERFRING_FEATURE_SAMPLE_TIME];
	recording.features = features;
	recording.image_ids = &image;
	recording.image_id_count = 1;
	recording.cpu_id = "0x410fd083";
	recording.memory_kib = 65536;
	for (int seekable = 0; seekable <= 1; seekable++) {
		write_and_open(&recording, seekable);
		read_to_the_end();
		ck_assert_uint_eq(read->image_id_count, 1);
		ck_assert_str_eq(read->image_ids->path, image.path);
		ck_assert_int_eq(read->image_ids->mode, image.mode);
		ck_assert_mem_eq(&read->image_ids->id, &image.id, sizeof(image.id));
		ck_assert_str_eq(read->cpu_id, recording.cpu_id);
		ck_assert_uint_eq(read->memory_kib, recording.memory_kib);
		for (uint32_t i = 0; i < PERFRING_FEATURE_COUNT; i++) {
			const bool safe = i == PERFRING_FEATURE_TRACING_DATA ||
					  i == PERFRING_FEATURE_SAMPLE_TIME;

			if (!features[i].data)
				continue;
			ck_assert(perfring_writer_keeps_feature(&recording, i, seekable) == safe);
			ck_assert(!!read->features[i].data == safe);
			if (safe)
				ck_assert_mem_eq(read->features[i].data, features[i].data,
						 features[i].size);
		}
	}
}
END_TEST

static const struct perfring_record_auxtrace trace_record = {
	.header = { PERFRING_RECORD_AUXTRACE, 0, sizeof(trace_record) },
	.size = sizeof(trace),
	.cpu = 3,
};

static int add_sample(uint32_t number)
{
	const struct perfring_record sample = numbered_sample(number);

	return perfring_writer_add(&writer, &sample);
}

START_TEST(a_trace_follows_its_record)
{
	test_random_fill(trace, sizeof(trace));
	for (int seekable = 0; seekable <= 1; seekable++) {
		struct perfring_bytes piece;
		size_t size = 0;

		open_writer(&numbered_recording, seekable);
		ck_assert_int_eq(add_sample(1), 0);
		ck_assert_int_eq(
			perfring_writer_add_trace(&writer, &trace_record, trace, sizeof(trace)), 0);
		ck_assert_int_eq(add_sample(2), 0);
		ck_assert_int_eq(perfring_writer_close(&writer), 0);

		open_reader();
		read_up_to(PERFRING_RECORD_AUXTRACE);
		ck_assert_uint_eq(record.auxtrace->cpu, 3);
		for (; perfring_reader_payload(&reader, &piece) > 0; size += piece.size)
			for (size_t i = 0; i < piece.size; i++)
				if (piece.data[i] !=
				    (size + i < sizeof(trace) ? trace[size + i] : 0))
					ck_abort_msg("byte %zu differs", size + i);
		ck_assert_uint_eq(size, sizeof(trace) + 7);
		ck_assert_uint_eq(read_to_the_end(), 1);
	}
}
END_TEST

START_TEST(a_disk_that_fills_during_a_trace_leaves_a_whole_file)
{
	/* A trace may look like records. */
	for (size_t i = 0; i + 8 <= sizeof(trace); i += 8)
		memcpy(trace + i, &(struct perfring_header){ PERFRING_RECORD_SAMPLE, 0, 8 }, 8);
	for (uint32_t room = 8; room < sizeof(trace); room += 33331) {
		open_writer(&numbered_recording, true);
		for (uint32_t i = 1; i <= 20; i++)
			ck_assert_int_eq(add_sample(i), 0);
		fake.full_at = perfring_writer_size(&writer) + room;
		ck_assert_int_eq(
			perfring_writer_add_trace(&writer, &trace_record, trace, sizeof(trace)),
			-ENOSPC);
		ck_assert_int_eq(perfring_writer_close(&writer), -ENOSPC);
		open_reader();
		ck_assert_uint_ge(read_to_the_end(), 15);
	}
}
END_TEST

START_TEST(a_record_without_its_payload_is_refused)
{
	uint64_t size;

	open_writer(&numbered_recording, true);
	size = perfring_writer_size(&writer);
	record = perfring_record_at(&trace_record, NULL);
	ck_assert_int_eq(perfring_writer_add(&writer, &record), -EINVAL);
	record.type = PERFRING_RECORD_TRACING_DATA;
	ck_assert_int_eq(perfring_writer_try_add(&writer, &record), -EINVAL);
	ck_assert_int_eq(perfring_writer_add_trace(&writer, &trace_record, trace, 8), -EINVAL);
	ck_assert_uint_eq(perfring_writer_size(&writer), size);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("writer_metadata", events_keep_their_names_units_scales_and_cpus,
			the_lists_of_ids_threads_and_cpus_become_records,
			build_ids_and_safe_features_pass_through, a_trace_follows_its_record,
			a_disk_that_fills_during_a_trace_leaves_a_whole_file,
			a_record_without_its_payload_is_refused);
}
