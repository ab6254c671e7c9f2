/* SPDX-License-Identifier: MIT */
/* What writers of every age have done to the container and to records. */
#include <string.h>

#include "support/read_back.h"

static struct builder *const record = &file.record;

static struct file_style style_of(int form)
{
	return (struct file_style){ .swapped = form & SWAPPED, .pipe = form & PIPE };
}

START_TEST(attrs_of_every_size_and_slot)
{
	for (uint32_t size = 64; size <= 160; size += 8) {
		const size_t known =
			size < sizeof(struct perfring_attr) ? size : sizeof(struct perfring_attr);
		struct perfring_attr attr, expected = { 0 };
		struct file_style style = style_of(_i);

		test_random_fill(&attr, sizeof(attr));
		attr.size = style.attr_size = size;
		style.slot_size = size + size % 16;
		file_start(style);
		file_add_event(&attr, 5, 2);
		build_start(record, 68, 0);
		file_add_record();
		read_built();
		expect_clean(0);
		memcpy(&expected, &attr, known);
		ck_assert_mem_eq(&got.reader.recording.events->attr, &expected, sizeof(expected));
		ck_assert_uint_eq(got.reader.recording.events->id_count, 2);
		ck_assert_uint_eq(got.reader.recording.events->ids[1], 6);
	}
}
END_TEST

START_TEST(either_magic_and_either_width_of_bitmap)
{
	static const uint32_t features[][2] = { { 3, 34 }, { 10, 10 }, { 7, 7 }, { 10, 33 } };

	for (size_t i = 0; i < 4 * PERFRING_ARRAY_SIZE(features); i++) {
		struct file_style style = style_of(_i);

		style.old_magic = i & 1;
		style.narrow_bitmap = i & 2;
		file_start(style);
		add_example_events();
		for (int j = 0; j < 2; j++) {
			build_start(record, 0, 0);
			BUILD(record, "44", 4, 0);
			file_add_feature(features[i / 4][j]);
		}
		add_samples(1, 3);
		read_built();
		expect_clean(3);
		ck_assert_int_eq(got.reader.big_endian, style.swapped != PERFRING_BIG_ENDIAN);
		for (uint32_t feature = 0; feature < 256; feature++)
			if (!got.reader.recording.features[feature].data ==
			    (feature == features[i / 4][0] || feature == features[i / 4][1]))
				ck_abort_msg("feature %u in case %zu", feature, i);
	}
}
END_TEST

START_TEST(events_may_differ_in_their_fields_and_have_no_period)
{
	struct perfring_attr bare = { .sample_type = 0x10001,
				      .sample_period = 50,
				      .sample_id_all = 1 };

	start_example(_i);
	file_add_event(&bare, 30, 1);
	add_samples(1, 1);
	build_start(record, 9, 2);
	BUILD(record, "88", 30, 2);
	file_add_record();
	read_built();
	expect_clean(2);
	ck_assert_uint_eq(got.by_event[2], 1);
	ck_assert_uint_eq(got.tally.period, 1050);
}
END_TEST

START_TEST(an_event_needs_no_ids)
{
	file_start(style_of(_i));
	file_add_event(&example_event.attr, 0, 0);
	add_samples(1, 2);
	read_built();
	expect_clean(2);
}
END_TEST

START_TEST(a_sample_with_an_unknown_id_is_kept_if_it_fits_the_first_event)
{
	start_example(_i);
	build_start(record, 9, 2);
	BUILD(record, "884488", 999, 1, 100, 101, 1, 1000);
	file_add_record();
	build_start(record, 9, 2);
	BUILD(record, "8", 999);
	file_add_record();
	add_samples(2, 1);
	ck_assert_int_eq(read_built(), 0);
	ck_assert_uint_eq(got.numbered, 2);
	expect_told("2 samples have an id that no event has");
}
END_TEST

START_TEST(records_need_not_be_aligned_and_samples_may_have_spare_bytes)
{
	start_example(_i);
	for (uint32_t spare = 1; spare <= 20; spare++) {
		build_start(record, 9, 2);
		BUILD(record, "884488", 10, spare, 100, 101, spare, 1000);
		build_bytes(record, "\1\0\0\0\0\0\0\0spare spare ", spare);
		file_add_record();
	}
	build_start(record, 3, 0);
	BUILD(record, "44", 1, 2);
	build_bytes(record, "ab", 3);
	add_with_trailer();
	read_built();
	expect_clean(20);
	const struct perfring_record comm = got_record(PERFRING_RECORD_COMM);

	ck_assert_str_eq(comm.comm->comm, "ab");
	ck_assert_uint_eq(perfring_record_time(&comm), 1);
}
END_TEST

START_TEST(a_made_up_record_may_lack_its_trailer)
{
	start_example(_i);
	build_start(record, 10, 2);
	BUILD(record, "44888448844", 1, 2, 3, 4, 5, 6, 7, 8, 9, 5, 2);
	build_string(record, "/system/lib64/libsomething.so");
	file_add_record();
	add_samples(1, 1);
	read_built();
	expect_clean(1);
	ck_assert_str_eq(got_record(10).mmap2->filename, "/system/lib64/libsomething.so");
}
END_TEST

START_TEST(the_short_mmap2_keeps_its_whole_path)
{
	static const char *const paths[] = { "/a", "//anon", "/bin/cat", "/usr/lib/libc-2.17.so" };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(paths); i++) {
		start_example(_i);
		build_start(record, 10, 2);
		BUILD(record, "448884488", 1, 2, 3, 4, 5, 6, 7, 8, 9);
		build_string(record, paths[i]);
		add_with_trailer();
		read_built();
		expect_clean(0);
		const struct perfring_record map = got_record(PERFRING_RECORD_MMAP2);

		ck_assert_str_eq(map.mmap2->filename, paths[i]);
		ck_assert(map.mmap2->inode.generation == 9 && map.mmap2->prot == 5);
		ck_assert_uint_eq(perfring_record_time(&map), 1);
	}
}
END_TEST

/* perf inject --jit stores a file's mode, and simpleperf a flag of its own. */
START_TEST(an_mmap2_keeps_its_path_whatever_its_prot)
{
	static const uint32_t prots[] = {
		0, 5, 8, '/' + 1, 0x4001, 0100644, 0x03000007, UINT32_MAX
	};
	static const char path[] = "/tmp/jit/jitted-1234567-1234567.so, and some more";

	for (size_t i = 0; i < 14 * PERFRING_ARRAY_SIZE(prots); i++) {
		const char *name = path + 8 * (i / 2 % 7);

		start_example(_i);
		build_start(record, 10, 2);
		BUILD(record, "44888448844", 1, 2, 3, 4, 5, 6, 7, 8, 9, prots[i / 14], 2);
		build_string(record, name);
		if (i % 2)
			add_with_trailer();
		else
			file_add_record();
		read_built();
		expect_clean(0);
		const struct perfring_record map = got_record(PERFRING_RECORD_MMAP2);

		ck_assert_str_eq(map.mmap2->filename, name);
		ck_assert(map.mmap2->prot == prots[i / 14] && map.mmap2->flags == 2);
	}
}
END_TEST

/* Wherever its record lies in a sector, zeros around their border are no sign of a power cut. */
START_TEST(a_trace_may_start_with_zeros)
{
	static const uint8_t padding[8];

	start_example(_i);
	for (uint32_t i = 0; i < 2 * 512 / 8; i++) {
		build_start(record, 71, 0);
		BUILD(record, "8884444", 8, 0, 0, 0, 0, 0, 0);
		file_add_record();
		blob_add(&file.data, padding, 8);
	}
	add_samples(1, 1);
	read_built();
	expect_clean(1);
}
END_TEST

START_TEST(a_trace_follows_its_record)
{
	static uint8_t trace[200000];

	test_random_fill(trace, sizeof(trace));
	start_example(_i);
	add_samples(1, 1);
	build_start(record, 71, 0);
	BUILD(record, "8884444", sizeof(trace), 0, 0, 0, 0, 0, 0);
	file_add_record();
	blob_add(&file.data, trace, sizeof(trace));
	add_samples(2, 1);
	for (; got.options.order_size <= 1 << 20; got.options.order_size += 1 << 20) {
		read_built();
		expect_clean(2);
		ck_assert(got.payloads.size == sizeof(trace) &&
			  !memcmp(got.payloads.data, trace, sizeof(trace)));
	}
}
END_TEST

START_TEST(records_span_the_chunks_of_a_frame_that_never_ends)
{
	for (uint32_t i = 0; i < 6; i++) {
		start_example(_i);
		const size_t start = file.data.size;

		add_samples(1, 4000);
		file_compress(start, i % 2 ? 81 : 83, (size_t[]){ 61, 4096, 1 << 20 }[i / 2]);
		read_built();
		expect_clean(4000);
	}
}
END_TEST

START_TEST(a_stray_byte_or_a_recorders_messages_may_follow)
{
	const char *tail = _i & PIPE ? "[ perf record: Woken up 1 times ]\n" : "\n";

	start_example(_i);
	add_samples(1, 3);
	blob_add(&file.data, tail, strlen(tail));
	ck_assert_int_eq(read_built(), 0);
	ck_assert(got.numbered == 3 && got.reader.complete);
	expect_told("follow the last record");
}
END_TEST

START_TEST(a_fork_of_perf_numbers_its_features_from_69)
{
	file_start(style_of(_i | PIPE));
	build_start(record, 69, 0);
	build_counted_string("box");
	file_add_record();
	build_start(record, 73, 0);
	BUILD(record, "44", 8, 6);
	file_add_record();
	add_example_events();
	add_samples(1, 2);
	read_built();
	expect_clean(2);
	ck_assert_str_eq(got.reader.recording.hostname, "box");
	ck_assert_uint_eq(got.reader.recording.cpus_online, 6);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_FOR_EACH_FORM(
		"reader_layout", attrs_of_every_size_and_slot,
		either_magic_and_either_width_of_bitmap,
		events_may_differ_in_their_fields_and_have_no_period, an_event_needs_no_ids,
		a_sample_with_an_unknown_id_is_kept_if_it_fits_the_first_event,
		records_need_not_be_aligned_and_samples_may_have_spare_bytes,
		a_made_up_record_may_lack_its_trailer, the_short_mmap2_keeps_its_whole_path,
		an_mmap2_keeps_its_path_whatever_its_prot, a_trace_may_start_with_zeros,
		a_trace_follows_its_record, records_span_the_chunks_of_a_frame_that_never_ends,
		a_stray_byte_or_a_recorders_messages_may_follow,
		a_fork_of_perf_numbers_its_features_from_69);
}
