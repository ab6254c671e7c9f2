/* SPDX-License-Identifier: MIT */
#include <perfring/config.h>
#include <string.h>

#include "support/fake_sink.h"
#include "support/guarded.h"
#include "support/numbered_samples.h"
#include "support/record_builder.h"
#include "support/test.h"

#define SAMPLES 1500U

/* Offsets in the file's header. */
enum {
	ATTR_SIZE = 16,
	ATTRS = 24,
	DATA_OFFSET = 40,
	DATA_SIZE = 48,
	FEATURES = 72,
	HEADER_END = 104
};

static struct fake_sink whole, fake;
static struct perfring_writer writer;
static struct builder builder, expected;

static size_t word_at(const struct fake_sink *sink, size_t offset)
{
	return (size_t) * (const perfring_word *)(const void *)(sink->bytes + offset);
}

static void open_writer(const struct perfring_recording *recording, bool seekable, size_t slots)
{
	fake_sink_init(&fake, seekable);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, recording, slots), 0);
}

static void add_sample(uint32_t number)
{
	const struct perfring_record record = numbered_sample(number);

	ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
}

static void close_writer(void)
{
	ck_assert_int_eq(perfring_writer_close(&writer), 0);
	ck_assert_uint_eq(perfring_writer_size(&writer), fake.size);
	ck_assert_uint_eq(fake.in_flight_count, 0);
}

static void write_whole(bool seekable)
{
	fake_sink_init(&whole, seekable);
	ck_assert_int_eq(write_numbered_samples(&whole.sink, SAMPLES, 2), 0);
}

static void expect_the_whole_file(void)
{
	ck_assert_uint_eq(fake.size, whole.size);
	ck_assert(memcmp(fake.bytes, whole.bytes, whole.size) == 0);
}

START_TEST(the_order_of_completions_and_the_buffer_change_no_byte)
{
	for (int seekable = 1; seekable >= !PERFRING_CONFIG_PIPE_FORM; seekable--) {
		uint32_t overtaken = 0;

		write_whole(seekable);
		for (size_t slots = 2; slots <= 16; slots++) {
			fake_sink_init(&fake, seekable);
			ck_assert_int_eq(write_numbered_samples(&fake.sink, SAMPLES, slots), 0);
			expect_the_whole_file();
			overtaken += fake.overtaken;
		}
		ck_assert_int_eq(overtaken > 0, seekable);
		expect_perf_to_read_numbered_samples(whole.bytes, whole.size, SAMPLES);
	}
}
END_TEST

static void write_until_full(bool seekable, size_t cut)
{
	fake_sink_init(&fake, seekable);
	fake.full_at = cut;
	fake.recovers = test_random() & 1;
	ck_assert_int_eq(
		write_numbered_samples(&fake.sink, SAMPLES, 2 + (size_t)test_random_below(8)),
		-ENOSPC);
	ck_assert_uint_eq(fake.in_flight_count, 0);
}

/* Returns the number of samples that the header claims. */
static uint32_t expect_a_file_cut_at(size_t cut)
{
	const size_t start = word_at(&whole, DATA_OFFSET);
	const size_t whole_end = start + word_at(&whole, DATA_SIZE);
	const size_t table = word_at(&whole, whole_end) - whole_end;
	uint32_t count = 0, stored = 0;
	size_t end = start, claimed;

	write_until_full(true, cut);
	claimed = start + word_at(&fake, DATA_SIZE);
	for (size_t at = start; stored < SAMPLES && at + numbered_sample(stored + 1).size <= cut;)
		at += numbered_sample(++stored).size;
	while (end < claimed)
		end += numbered_sample(++count).size;
	ck_assert_uint_eq(claimed, end);
	ck_assert_mem_eq(fake.bytes, whole.bytes, DATA_SIZE);
	ck_assert(memcmp(fake.bytes + HEADER_END, whole.bytes + HEADER_END, end - HEADER_END) == 0);

	if (cut < start + numbered_sample(1).size + table) {
		ck_assert_uint_eq(word_at(&fake, FEATURES), 0);
		ck_assert_uint_eq(count, stored);
	} else {
		/* The table takes the place of as few records as it can. */
		ck_assert_uint_eq(word_at(&fake, FEATURES), word_at(&whole, FEATURES));
		ck_assert_uint_le(end + table, cut);
		ck_assert_uint_gt(end + numbered_sample(count + 1).size + 2 * table, cut);
		for (size_t entry = 0; entry < table; entry += 16) {
			const size_t size = word_at(&fake, end + entry + 8);

			ck_assert_uint_eq(size, word_at(&whole, whole_end + entry + 8));
			ck_assert_uint_le(word_at(&fake, end + entry) + size, start);
			ck_assert_mem_eq(fake.bytes + word_at(&fake, end + entry),
					 whole.bytes + word_at(&whole, whole_end + entry), size);
		}
	}
	return count;
}

START_TEST(a_full_disk_leaves_a_whole_file_that_claims_no_more)
{
	size_t start, end, cuts[3];

	write_whole(true);
	start = word_at(&whole, DATA_OFFSET);
	end = start + word_at(&whole, DATA_SIZE);
	for (size_t i = 0; i < 100; i++)
		expect_a_file_cut_at(start + (size_t)test_random_below(end - start));
	for (size_t cut = start; cut < start + 200; cut += 4)
		expect_a_file_cut_at(cut);
	for (size_t cut = end - 8; cut < whole.size; cut += 4)
		expect_a_file_cut_at(cut);

	cuts[0] = start + 10000;
	cuts[1] = end / 2;
	cuts[2] = whole.size - 1;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cuts); i++) {
		const uint32_t count = expect_a_file_cut_at(cuts[i]);

		expect_perf_to_read_numbered_samples(fake.bytes, fake.size, count);
	}
}
END_TEST

START_TEST(a_disk_too_full_to_start_gets_no_header)
{
	for (size_t cut = 0; cut < 8192; cut += 100) {
		write_until_full(true, cut);
		ck_assert_uint_eq(word_at(&fake, DATA_SIZE), 0);
	}
}
END_TEST

START_TEST(a_failed_pipe_has_a_correct_prefix)
{
	if (!PERFRING_CONFIG_PIPE_FORM)
		test_skip_optional("this build has no pipe form");
	write_whole(false);
	for (size_t i = 0; i < 50; i++) {
		const size_t cut = (size_t)test_random_below(i < 10 ? 1000 : whole.size);

		write_until_full(false, cut);
		ck_assert_uint_eq(fake.size, cut);
		ck_assert(memcmp(fake.bytes, whole.bytes, cut) == 0);
	}
}
END_TEST

START_TEST(a_stalled_sink_fills_the_buffer_and_loses_nothing)
{
	uint32_t number = 0;
	int result;

	write_whole(true);
	open_writer(&numbered_recording, true, 4);
	fake.stalled = true;
	do {
		const struct perfring_record record = numbered_sample(++number);

		result = perfring_writer_try_add(&writer, &record);
		ck_assert_int_eq(perfring_writer_flush(&writer), 0);
	} while (result == 0);
	ck_assert_int_eq(result, -EAGAIN);
	ck_assert_uint_eq(fake.in_flight_count, 4);
	/* Only the first flush may have sent a slot that was not full. */
	ck_assert_uint_gt(perfring_writer_size(&writer), fake.size + 3 * 63000UL);

	fake.stalled = false;
	while (number <= SAMPLES)
		add_sample(number++);
	close_writer();
	expect_the_whole_file();
}
END_TEST

START_TEST(a_record_that_no_header_describes_is_refused)
{
	static const struct {
		uint32_t size;
		int error;
	} cases[] = { { 65536, -EMSGSIZE }, { 65544, -EMSGSIZE }, { 65535, -EMSGSIZE },
		      { -8U, -EMSGSIZE },   { 0, -EINVAL },	  { 4, -EINVAL },
		      { 36, -EINVAL } };
	struct perfring_record record;
	uint32_t number = 0;

	open_writer(&numbered_recording, true, 2);
	while (number < PERFRING_ARRAY_SIZE(cases)) {
		record = numbered_sample(1);
		record.size = cases[number].size;
		ck_assert_int_eq(perfring_writer_add(&writer, &record), cases[number].error);
		add_sample(++number);
	}
	record = numbered_sample(++number);
	record.size = 65528;
	ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
	add_sample(++number);
	close_writer();
	expect_perf_to_read_numbered_samples(fake.bytes, fake.size, number);
}
END_TEST

START_TEST(trimming_changes_nothing_but_the_stack)
{
	if (!PERFRING_CONFIG_STACK_DUMPS)
		test_skip_optional("this build has no stack copies");
	for (int i = 0; i < 1000; i++) {
		struct perfring_record record;
		struct perfring_event event;
		struct sample_spec spec;

		random_event(&event);
		random_sample_spec(&spec);
		event.attr.sample_type |= PERFRING_SAMPLE_STACK_USER;
		build_sample(&builder, &event, &spec);
		record = built_record(&builder, &event);
		open_writer(&numbered_recording, true, 2);
		ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
		close_writer();

		spec.stack_room = (spec.stack_valid + 7) / 8 * 8;
		memset(spec.stack + spec.stack_valid, 0, spec.stack_room - spec.stack_valid);
		build_sample(&expected, &event, &spec);
		ck_assert_uint_eq(word_at(&fake, DATA_SIZE), expected.size);
		ck_assert(memcmp(fake.bytes + word_at(&fake, DATA_OFFSET), expected.bytes,
				 expected.size) == 0);
	}
}
END_TEST

static void expect_section_before(size_t section, size_t end)
{
	ck_assert_uint_ge(word_at(&fake, section), HEADER_END);
	ck_assert_uint_le(word_at(&fake, section) + word_at(&fake, section + 8), end);
}

/* Returns whether the features' payloads follow their table. Otherwise they precede the data. */
static bool write_with_features(const struct perfring_recording *recording, size_t slots)
{
	size_t start, table, table_end, end;

	open_writer(recording, true, slots);
	start = word_at(&fake, DATA_OFFSET);
	ck_assert(start >= 8192 && start % 8 == 0 && start == fake.size);
	ck_assert_uint_eq(word_at(&fake, DATA_SIZE), 0);
	expect_section_before(ATTRS, start);
	expect_section_before(word_at(&fake, ATTRS) + word_at(&fake, ATTR_SIZE) - 16, start);
	memcpy(whole.bytes, fake.bytes, start);

	add_sample(1);
	close_writer();
	ck_assert(memcmp(fake.bytes + HEADER_END, whole.bytes + HEADER_END, start - HEADER_END) ==
		  0);
	table = start + word_at(&fake, DATA_SIZE);
	end = table_end = table + 16UL * (unsigned int)__builtin_popcountll(
						 *(perfring_word *)(void *)(fake.bytes + FEATURES));
	for (; table < table_end; table += 16) {
		if (fake.size == table_end) {
			expect_section_before(table, start);
		} else {
			ck_assert_uint_eq(word_at(&fake, table), end);
			end += word_at(&fake, table + 8);
		}
	}
	ck_assert_uint_eq(end, fake.size);
	expect_perf_to_read_numbered_samples(fake.bytes, fake.size, 1);
	return end > table_end;
}

START_TEST(a_file_ends_with_its_features_if_there_is_room_for_them)
{
	static uint64_t ids[20000];
	struct perfring_event event = numbered_recording.events[0];
	struct perfring_recording recording = numbered_recording;

	ck_assert(write_with_features(&recording, 2));
	recording.max_size = 8192 + 512;
	ck_assert(!write_with_features(&recording, 2));
	ck_assert_uint_le(fake.size, recording.max_size);

	/* Larger than two slots. */
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(ids); i++)
		ids[i] = i + 1;
	event.ids = ids;
	event.id_count = PERFRING_ARRAY_SIZE(ids);
	recording.events = &event;
	recording.command_line = (const char *const[]){ "daemon", "--quiet", NULL };
	fake_sink_init(&fake, true);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, &recording, 2), -EFBIG);
	ck_assert_uint_eq(fake.size, 0);
	recording.max_size = 0;
	ck_assert(!write_with_features(&recording, 4));
	ck_assert(write_with_features(&recording, 5));
#if PERFRING_CONFIG_METADATA
	ck_assert_uint_eq(perfring_writer_memory(&recording) / PERFRING_RECORD_MAX, 4);
#endif
}
END_TEST

/* Returns it as it is stored. */
static struct perfring_attr write_attr(struct perfring_attr attr)
{
	const struct perfring_event event = { .attr = attr };

	open_writer(&(struct perfring_recording){ .events = &event, .event_count = 1 }, true, 2);
	close_writer();
	memset(&attr, 0, sizeof(attr));
	memcpy(&attr, fake.bytes + word_at(&fake, ATTRS), word_at(&fake, ATTR_SIZE) - 16);
	ck_assert_uint_eq(attr.size, word_at(&fake, ATTR_SIZE) - 16);
	return attr;
}

START_TEST(an_attr_is_as_short_and_as_old_as_its_records_allow)
{
	static const struct perfring_attr needed[] = {
		{ .size = 64, .config1 = 1 },
		{ .size = 64,
		  .read_format = PERFRING_FORMAT_LOST,
		  .sample_type = PERFRING_SAMPLE_READ },
		{ .size = 64, .read_format = PERFRING_FORMAT_LOST, .inherit_stat = true },
		{ .size = 72, .config2 = 1ULL << 63 },
		{ .size = 80, .branch_sample_type = 1 },
		{ .size = 96, .sample_regs_user = 1 },
		{ .size = 96, .clockid = 1 },
		{ .size = 112, .sample_max_stack = 1 },
		{ .size = 136, .config3 = 1 },
		{ .size = 144, .config4 = 1 },
	};
	struct perfring_attr stored = write_attr((struct perfring_attr){
		.read_format = PERFRING_FORMAT_LOST,
		.build_id = true,
		.inherit_thread = true,
		.remove_on_exec = true,
		.sigtrap = true,
		.sig_data = 1,
	});

	ck_assert_mem_eq(&stored, &(struct perfring_attr){ .size = 64 }, sizeof(stored));
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(needed); i++) {
		stored = write_attr(needed[i]);
		ck_assert_mem_eq(&stored, &needed[i], sizeof(stored));
	}
}
END_TEST

START_TEST(perf_names_the_events_of_a_group)
{
	struct perfring_event events[] = { numbered_recording.events[0],
					   numbered_recording.events[0] };
	struct perfring_recording recording = numbered_recording;

	events[0].attr.sample_type = events[1].attr.sample_type = PERFRING_SAMPLE_IDENTIFIER;
	events[0].name = "first";
	events[0].group_size = 2;
	events[1].name = "second";
	events[1].ids = (const uint64_t[]){ 21, 22 };
	recording.events = events;
	recording.event_count = 2;
	for (int seekable = 1; seekable >= !PERFRING_CONFIG_PIPE_FORM; seekable--) {
		open_writer(&recording, seekable, 2);
		for (int i = 1; i >= 0; i--) {
			struct perfring_record record;

			build_sample(&builder, &events[i],
				     &(struct sample_spec){ .id = events[i].ids[1] });
			record = built_record(&builder, &events[i]);
			ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
		}
		close_writer();
		ck_assert_str_eq(stock_perf("script -F event", fake.bytes, fake.size),
				 "second: \n first: \n");
	}
}
END_TEST

START_TEST(perf_reads_a_recording_without_samples)
{
	for (int seekable = 1; seekable >= !PERFRING_CONFIG_PIPE_FORM; seekable--) {
		open_writer(&numbered_recording, seekable, 2);
		close_writer();
		expect_perf_to_read_numbered_samples(fake.bytes, fake.size, 0);
	}
}
END_TEST

START_TEST(a_bad_start_writes_nothing)
{
	const size_t size = PERFRING_WRITER_BUFFER_MIN;
	char *buffer = guarded_memory(size + 8);

	fake_sink_init(&fake, true);
	ck_assert_int_eq(
		perfring_writer_open(&writer, &fake.sink, &numbered_recording, buffer, size - 1),
		-ENOMEM);
	ck_assert_int_eq(
		perfring_writer_open(&writer, &fake.sink, &numbered_recording, buffer + 4, size),
		-EINVAL);
	ck_assert_int_eq(perfring_writer_open(&writer, &fake.sink,
					      &(struct perfring_recording){ 0 }, buffer, size),
			 -EINVAL);
	ck_assert_uint_eq(fake.size + fake.in_flight_count, 0);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("writer", the_order_of_completions_and_the_buffer_change_no_byte,
			a_full_disk_leaves_a_whole_file_that_claims_no_more,
			a_disk_too_full_to_start_gets_no_header, a_failed_pipe_has_a_correct_prefix,
			a_stalled_sink_fills_the_buffer_and_loses_nothing,
			a_record_that_no_header_describes_is_refused,
			trimming_changes_nothing_but_the_stack,
			a_file_ends_with_its_features_if_there_is_room_for_them,
			an_attr_is_as_short_and_as_old_as_its_records_allow,
			perf_names_the_events_of_a_group, perf_reads_a_recording_without_samples,
			a_bad_start_writes_nothing);
}
