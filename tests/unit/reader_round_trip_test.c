/* SPDX-License-Identifier: MIT */
/* The reader gives what went in, whichever byte order the file has. */
#include <string.h>

#include "support/fake_sink.h"
#include "support/numbered_samples.h"
#include "support/read_back.h"
#include "support/rounds.h"

static struct blob expected;

static void expect_records(void)
{
	size_t at = 0;

	ck_assert_msg(!got.result && !got.reader.warning_count, "%s%s", got.reader.diagnosis.text,
		      got.reader.warnings[0].text);
	ck_assert_uint_eq(got.records.size, expected.size);
	while (at < expected.size && got.records.data[at] == expected.data[at])
		at++;
	ck_assert_uint_eq(at, expected.size);
}

START_TEST(every_type_of_record)
{
	start_example(0);
	add_every_record();
	read_built();
	expect_clean(1);
	blob_add(&expected, got.records.data, got.records.size);
	ck_assert_uint_ge(expected.size, file.data.size);

	start_example(_i);
	add_every_record();
	read_built();
	expect_records();
}
END_TEST

START_TEST(every_feature)
{
	static struct blob native[256];

	start_example(0);
	add_every_feature();
	for (int i = 0; i < 256; i++)
		blob_add(&native[i], file.features[i].data, file.features[i].size);
	start_example(_i);
	add_every_feature();
	add_samples(1, 1);
	read_built();
	expect_clean(1);
	for (int i = 0; i < 256; i++) {
		const struct perfring_bytes payload = got.reader.recording.features[i];

		ck_assert_msg(payload.size >= native[i].size && payload.size < native[i].size + 8 &&
				      (!payload.size ||
				       !memcmp(payload.data, native[i].data, native[i].size)),
			      "feature %d", i);
	}
}
END_TEST

static void build_random(struct builder *builder, const struct perfring_event *event,
			 const struct sample_spec *spec, bool sample)
{
	if (sample) {
		build_sample(builder, event, spec);
		return;
	}
	build_start(builder, 8, 0);
	BUILD(builder, "44", spec->pid, spec->tid);
	build_read(builder, event->attr.read_format, spec);
	build_trailer(builder, event, spec);
}

START_TEST(random_samples_and_trailers)
{
	static struct builder native;

	for (int round = 0; round < test_rounds(500); round++) {
		struct perfring_event event;

		random_event(&event);
		event.group_counts_branches = false;
		file_start((struct file_style){ .swapped = _i & SWAPPED, .pipe = _i & PIPE });
		file_add_event(&event.attr, 1, 1);
		expected.size = 0;
		for (int i = 0; i < 6; i++) {
			struct sample_spec spec;

			random_sample_spec(&spec);
			build_random(&file.record, &event, &spec, i);
			file_add_record();
			build_random(&native, &event, &spec, i);
			blob_add(&expected, native.bytes, native.size);
		}
		read_built();
		expect_records();
	}
}
END_TEST

START_TEST(what_our_writer_writes)
{
	static struct fake_sink sink;
	const struct perfring_recording *recording = &got.reader.recording;

	for (int round = 0; round < 20; round++) {
		struct perfring_event event;
		struct perfring_writer writer;
		const struct perfring_recording written = { .events = &event,
							    .event_count = 1,
							    .hostname = "box" };

		random_event(&event);
		event.attr.sample_type &= ~PERFRING_SAMPLE_STACK_USER; /* it would be trimmed */
		event.group_counts_branches = false;
		event.name = "mine";
		event.ids = (const uint64_t[]){ 5 };
		event.id_count = 1;
		fake_sink_init(&sink, !(_i & PIPE));
		ck_assert_int_eq(open_test_writer(&writer, &sink.sink, &written, 2), 0);
		expected.size = 0;
		for (int i = 0; i < round; i++) {
			struct sample_spec spec;

			random_sample_spec(&spec);
			build_sample(&file.record, &event, &spec);
			const struct perfring_record sample = built_record(&file.record, &event);

			ck_assert_int_eq(perfring_writer_add(&writer, &sample), 0);
			blob_add(&expected, sample.data, sample.size);
		}
		ck_assert_int_eq(perfring_writer_close(&writer), 0);
		ck_assert_int_eq(read_bytes(sink.bytes, sink.size), 0);
		ck_assert_msg(got.reader.complete && !got.reader.warning_count, "%d: %s", round,
			      got.reader.warnings[0].text);
		ck_assert_uint_eq(got.tally.samples, (uint64_t)round);
		ck_assert(!round ||
			  memmem(got.records.data, got.records.size, expected.data, expected.size));
		ck_assert_str_eq(recording->events->name, "mine");
		ck_assert_str_eq(recording->hostname, "box");
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_FOR_EACH_FORM("reader_round_trip", every_type_of_record, every_feature,
				   random_samples_and_trailers, what_our_writer_writes);
}
