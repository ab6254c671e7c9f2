/* SPDX-License-Identifier: MIT */
/* What a recording says of itself and of its events. */
#include <perfring/cpu_map.h>
#include <string.h>

#include "support/read_back.h"

static struct builder *const record = &file.record;

static const struct perfring_event *second_event(void)
{
	return &got.reader.recording.events[1];
}

static void start_update(uint64_t kind)
{
	build_start(record, 78, 0);
	BUILD(record, "88", kind, 21);
}

START_TEST(updates_give_an_event_its_unit_scale_and_name)
{
	start_example(_i);
	start_update(0);
	build_string(record, "Joules");
	file_add_record();
	start_update(1);
	BUILD(record, "888", 0x3fd0000000000000, 0, 0);
	file_add_record();
	start_update(2);
	build_string(record, "power/energy-pkg/");
	file_add_record();
	read_built();
	expect_clean(0);
	ck_assert_str_eq(second_event()->unit, "Joules");
	ck_assert(second_event()->scale == 0.25);
	ck_assert_str_eq(second_event()->name, "power/energy-pkg/");
	ck_assert_str_eq(got.reader.recording.events->name, "cpu-clock");

	start_update(1);
	BUILD(record, "8", 0x7ff8000000000000);
	file_add_record();
	read_built();
	ck_assert(second_event()->scale == 0);
}
END_TEST

static void add_cpus_31_to_33(int encoding)
{
	if (encoding == 0)
		BUILD(record, "222222", 0, 4, 0xffff, 31, 32, 33);
	else if (encoding == 1)
		BUILD(record, "22244", 1, 2, 4, 1U << 31, 3);
	else if (encoding == 2)
		BUILD(record, "22248", 1, 1, 8, 0, 7ULL << 31);
	else
		BUILD(record, "21122", 2, 0, 0, 31, 33);
	build_padding(record);
	file_add_record();
}

START_TEST(cpus_come_in_each_encoding)
{
	for (int encoding = 0; encoding < 4; encoding++) {
		uint32_t place = 0;

		start_example(_i);
		start_update(3);
		add_cpus_31_to_33(encoding);
		build_start(record, 74, 0);
		add_cpus_31_to_33(encoding);
		read_built();
		expect_clean(0);
		ck_assert_uint_eq(second_event()->cpu_count, 3);
		for (int i = 0; i < 3; i++) {
			ck_assert_int_eq(second_event()->cpus[i], 31 + i);
			ck_assert_int_eq(perfring_cpu_map_next(got_record(74).cpu_map->map, &place),
					 31 + i);
		}
		ck_assert_int_eq(perfring_cpu_map_next(got_record(74).cpu_map->map, &place), -1);
	}
}
END_TEST

START_TEST(features_describe_the_recording_before_or_after_its_events)
{
	const struct perfring_recording *recording = &got.reader.recording;

	for (int before = 0; before < 2; before++) {
		file_start((struct file_style){ .swapped = _i & SWAPPED, .pipe = _i & PIPE });
		(before ? add_every_feature : add_example_events)();
		(before ? add_example_events : add_every_feature)();
		add_samples(1, 1);
		read_built();
		expect_clean(1);
		ck_assert_str_eq(recording->events->name, "text");
		ck_assert_uint_eq(recording->events->group_size, 2);
		ck_assert_str_eq(recording->hostname, "text");
		ck_assert_str_eq(recording->command_line[1], "text");
		ck_assert_ptr_null(recording->command_line[2]);
		ck_assert(recording->cpus_available == 2 && recording->memory_kib == 4096);
		ck_assert(recording->image_id_count == 1 && recording->image_ids->pid == 5);
		ck_assert_int_eq(got.reader.arch, PERFRING_ARCH_ARM64);
	}
}
END_TEST

START_TEST(an_events_name_follows_its_id)
{
	start_example(_i);
	build_start(record, 0, 0);
	BUILD(record, "44", 1, 64);
	build_attr(&example_event.attr, 64);
	BUILD(record, "4", 1);
	build_counted_string("second");
	BUILD(record, "8", 20);
	file_add_feature(12);
	add_samples(1, 1);
	read_built();
	ck_assert_str_eq(second_event()->name, "second");
}
END_TEST

START_TEST(features_may_be_empty)
{
	start_example(_i);
	build_start(record, 0, 0);
	for (uint32_t feature = 1; feature <= 35; feature++)
		file_add_feature(feature);
	add_samples(1, 1);
	read_built();
	expect_clean(1);
}
END_TEST

START_TEST(old_recordings_name_events_by_config)
{
	start_example(_i);
	build_start(record, 65, 0);
	BUILD(record, "8", 300);
	build_bytes(record, (char[64]){ "irq:entry" }, 64);
	if (_i & PIPE)
		file_add_record();
	else
		blob_add(&file.event_types, record->bytes + 8, 72);
	add_samples(1, 1);
	read_built();
	expect_clean(1);
	ck_assert_str_eq(second_event()->name, "irq:entry");
}
END_TEST

START_TEST(tracing_data_follows_its_record_or_lies_within)
{
	static uint8_t data[512];

	for (int layout = 0; layout < 3; layout++) {
		start_example(_i);
		build_start(record, 0, 0);
		build_tracing_data();
		memcpy(data, record->bytes + 8, record->size - 8);
		build_start(record, 66, 0);
		BUILD(record, layout == 1 ? "44" : "4", sizeof(data), 0);
		build_bytes(record, data, layout == 2 ? sizeof(data) : 0);
		file_add_record();
		blob_add(&file.data, data, layout == 2 ? 0 : sizeof(data));
		add_samples(1, 1);
		read_built();
		expect_clean(1);
		ck_assert_str_eq(second_event()->name, "sched:sched_switch");
	}
}
END_TEST

START_TEST(a_build_id_record_is_listed)
{
	start_example(_i);
	build_start(record, 67, 2 | 1 << 15);
	BUILD(record, "4", UINT32_MAX);
	build_bytes(record, "0123456789abcdef....\20\0\0", 24);
	build_string(record, "/bin/cat");
	file_add_record();
	read_built();
	const struct perfring_image_id *image = got.reader.recording.image_ids;

	ck_assert_uint_eq(got.reader.recording.image_id_count, 1);
	ck_assert_str_eq(image->path, "/bin/cat");
	ck_assert(image->id.size == 16 && !memcmp(image->id.bytes, "0123456789abcdef", 16));
}
END_TEST

static void add_lost_samples(uint16_t misc, uint64_t count, uint64_t time)
{
	build_start(record, 13, misc);
	BUILD(record, "84488", count, 0, 0, time, 10);
	file_add_record();
}

START_TEST(each_drop_counts_once)
{
	start_example(_i);
	build_start(record, 2, 0);
	BUILD(record, "88", 999999, 3);
	add_with_trailer();
	add_lost_samples(0, 100, 5);
	add_lost_samples(1 << 15, 7000, 0);
	read_built();
	ck_assert_uint_eq(perfring_tally_lost(&got.tally), 103);

	/* perf's closing count: those 3 again, and 2 at the very end. */
	add_lost_samples(0, 5, 0);
	read_built();
	ck_assert_uint_eq(perfring_tally_lost(&got.tally), 105);

	file_start(file.style);
	file_add_event(&(struct perfring_attr){ .sample_type = 1 }, 1, 1);
	build_start(record, 2, 0);
	BUILD(record, "88", 1, 3);
	file_add_record();
	add_lost_samples(0, 3, 0);
	read_built();
	ck_assert_uint_eq(perfring_tally_lost(&got.tally), 3);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_FOR_EACH_FORM("reader_metadata", updates_give_an_event_its_unit_scale_and_name,
				   cpus_come_in_each_encoding,
				   features_describe_the_recording_before_or_after_its_events,
				   an_events_name_follows_its_id, features_may_be_empty,
				   old_recordings_name_events_by_config,
				   tracing_data_follows_its_record_or_lies_within,
				   a_build_id_record_is_listed, each_drop_counts_once);
}
