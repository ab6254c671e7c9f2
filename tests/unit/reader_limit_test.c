/* SPDX-License-Identifier: MIT */
/* The reader's limits, its memory and its sources. */
#include <perfring/machine.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "support/guarded.h"
#include "support/read_back.h"

static struct builder *const record = &file.record;

static void use_memory(size_t size)
{
	static char *end;

	if (!end)
		end = (char *)guarded_memory(200 << 20) + (200 << 20);
	got.memory = end - size;
	got.memory_size = size;
}

static void build_many(int form, uint32_t events, uint32_t ids_each)
{
	struct perfring_attr attr = example_event.attr;

	file_start((struct file_style){ .pipe = form & PIPE });
	for (uint32_t i = 0; i < events; i++) {
		attr.config = i / 2;
		file_add_event(&attr, 10 + (uint64_t)i * ids_each, ids_each);
	}
	add_samples(1, 2);
	got.options.max_events = events;
	use_memory(PERFRING_READER_MEMORY(events, events * ids_each, 0));
}

START_TEST(the_stated_memory_is_enough_up_to_the_limits)
{
	static const uint32_t sizes[][2] = {
		{ 1, 2 }, { 200, 5 }, { 16384, 1 }, { 1, 65537 }, { 16384, 64 }
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(sizes); i++) {
		build_many(i == 2 ? PIPE : 0, sizes[i][0], sizes[i][1]);
		read_built();
		expect_clean(2);
	}
}
END_TEST

START_TEST(the_stated_memory_is_enough_for_features)
{
	const size_t count = 16385, size = 44;

	start_example(0);
	build_start(record, 0, 0);
	BUILD(record, "4224888", 0, 2, size, 1, 2, 3, 4);
	build_bytes(record, "/bin/sh", 8);
	for (size_t i = 0; i < count; i++)
		file_add_feature(2);
	add_samples(1, 2);
	use_memory(PERFRING_READER_MEMORY(2, 4, count * size));
	read_built();
	expect_clean(2);
	ck_assert_uint_eq(got.reader.recording.image_id_count, count);
}
END_TEST

START_TEST(too_many_events_or_ids_are_refused)
{
	for (int form = 0; form <= PIPE; form += PIPE) {
		build_many(form, PERFRING_READER_EVENTS_MAX + 1, 1);
		ck_assert_int_eq(read_built(), -E2BIG);
		expect_told("more events than the limit of 16384");
	}
	build_many(0, 1, PERFRING_READER_IDS_MAX + 1);
	ck_assert_int_eq(read_built(), -E2BIG);
	expect_told("more event ids than the limit");
}
END_TEST

/* Comparing each name with each event would outlast the test's time. */
START_TEST(many_names_for_many_events)
{
	build_many(PIPE, PERFRING_READER_EVENTS_MAX, 1);
	for (uint32_t i = 0; i < 1000000; i++) {
		build_start(record, 65, 0);
		BUILD(record, "88", i / 2, 0x6e6e6e6e6e6e6e6e);
		file_add_record();
	}
	read_built();
	expect_clean(2);
	ck_assert_str_eq(got.reader.recording.events[PERFRING_READER_EVENTS_MAX - 1].name,
			 "nnnnnnnn");
}
END_TEST

/* Two rings, each far larger than the reader's memory, and the later one first. */
START_TEST(a_machine_gets_time_order_from_default_options)
{
	static char tables[PERFRING_MACHINE_MEMORY(8, 8, 8)];
	const uint32_t half = 100000;

	for (int form = 0; form <= PIPE; form += PIPE) {
		struct perfring_memory_source source;
		struct perfring_machine machine;
		struct perfring_record next;
		struct perfring_sample sample;
		uint32_t count = 0;

		start_example(form);
		add_samples(half + 1, half);
		add_samples(1, half);
		file_finish();
		use_memory(PERFRING_READER_MEMORY(2, 4, 0));
		perfring_memory_source_init(&source, file.whole.data, file.whole.size);
		ck_assert(!perfring_machine_init(&machine, NULL, tables, sizeof(tables)));
		ck_assert(
			!perfring_reader_open(&got.reader, &source.source,
					      &(struct perfring_reader_options){ .max_events = 2 },
					      got.memory, got.memory_size));
		while (perfring_machine_next(&machine, &got.reader, &next, &sample) > 0)
			if (next.type == PERFRING_RECORD_SAMPLE && sample.time != ++count)
				ck_abort_msg("sample %u is out of order", count);
		ck_assert_uint_eq(count, 2UL * half);
		perfring_reader_close(&got.reader);
	}
}
END_TEST

/* A frame of zstd's plain blocks and its blocks of one repeated byte. */
START_TEST(a_zstd_bomb_is_refused)
{
	struct perfring_memory_source source;
	struct perfring_record next;
	int result;

	start_example(PIPE);
	build_start(record, 81, 0);
	build_bytes(record, "\x28\xb5\x2f\xfd\x00\x48", 6);
	for (int i = 0; i < 4000; i++) {
		build_bytes(record, "\x40\0\0", 3); /* 8 bytes as they are */
		BUILD(record, "422", 50, 0, 65528);
		build_bytes(record, "\x82\xff\x07x", 4); /* 65,520 times one */
	}
	file_add_record();
	file_finish();
	use_memory(PERFRING_READER_DEFAULT_MEMORY);
	perfring_memory_source_init(&source, file.whole.data, file.whole.size);
	ck_assert_int_eq(perfring_reader_open(&got.reader, &source.source, NULL, got.memory,
					      got.memory_size),
			 0);
	do
		result = perfring_reader_next(&got.reader, &next);
	while (result > 0);
	ck_assert_int_eq(result, -E2BIG);
	expect_told("limit of 128 MiB");
}
END_TEST

START_TEST(too_little_memory_is_named_at_any_size)
{
	for (int i = 0; i < 3; i++) {
		size_t size = 0, step = 1021;

		if (i == 2) {
			build_simpleperf_example();
		} else {
			start_example(i * PIPE);
			add_every_feature();
			const size_t start = file.data.size;

			add_samples(1, 3);
			file_compress(start, 81, 100);
		}
		/* Up in strides until it works, and the last stride again in small steps. */
		for (file_finish();; size += step) {
			use_memory(size);
			if (read_bytes(file.whole.data, file.whole.size) == -ENOMEM &&
			    was_told("memory"))
				continue;
			expect_clean(3);
			if (step == 1)
				break;
			size -= step;
			step = 1;
		}
		ck_assert_uint_le(size, PERFRING_READER_MEMORY(2, 4, 4096) + (i < 2 ? 3 << 19 : 0));
	}
}
END_TEST

static uint64_t next_offset, fails_at;

static int read_one_byte(struct perfring_source *source, void *buffer, uint32_t size,
			 uint64_t offset)
{
	if (!size || (!source->seekable && offset != next_offset))
		ck_abort_msg("asked for %u bytes at %d", size, (int)offset);
	if (offset >= fails_at)
		return -EIO;
	if (offset >= file.whole.size)
		return 0;
	*(uint8_t *)buffer = file.whole.data[offset];
	next_offset = offset + 1;
	return 1;
}

START_TEST(a_source_may_give_a_byte_at_a_time_or_fail)
{
	for (int form = 0; form < FORMS; form++) {
		struct perfring_source source = { .read = read_one_byte,
						  .seekable = !(form & PIPE) };

		start_example(form);
		build_start(record, 0, 0);
		build_counted_string("box");
		file_add_feature(3);
		add_samples(1, 5);
		file_finish();
		source.size = source.seekable ? file.whole.size : 0;
		for (fails_at = 0; fails_at < file.whole.size; fails_at++) {
			next_offset = 0;
			ck_assert(read_source(&source) == -EIO && was_told("cannot read"));
		}
		fails_at = UINT64_MAX;
		next_offset = 0;
		read_source(&source);
		expect_clean(5);

		source.seekable = false;
		next_offset = 0;
		ck_assert_int_eq(read_source(&source), form & PIPE ? 0 : -ESPIPE);
	}
}
END_TEST

START_TEST(what_is_no_recording_is_named)
{
	static const char *const files[][2] = { { "", "empty" },
						{ "\x1f\x8b\x08", "gzip" },
						{ "\177ELF", "ELF" },
						{ "some words and more words", "not a recording" },
						{ "PERFILE2", "cut short" } };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(files); i++) {
		ck_assert_int_eq(read_bytes(files[i][0], strlen(files[i][0])), -EBADMSG);
		expect_told(files[i][1]);
	}
}
END_TEST

static void save(const char *name, const struct blob *bytes)
{
	FILE *stream = fopen(test_path(name), "wb");

	ck_assert(stream && fwrite(bytes->data, 1, bytes->size, stream) == bytes->size &&
		  !fclose(stream));
}

START_TEST(a_directory_is_merged_by_time)
{
	start_example(0);
	build_start(record, 0, 0);
	BUILD(record, "8", 1);
	file_add_feature(24);
	add_samples(1, 1);
	file_finish();
	save("data", &file.whole);
	for (uint32_t part = 0; part < 3; part++) {
		file.data.size = 0;
		for (uint32_t i = 0; part < 2 && i < 50; i++)
			add_samples(2 + 2 * i + part, 1);
		file_compress(0, 81, 100);
		save((const char *[]){ "data.0", "data.2", "data.1" }[part], &file.data);
	}
	read_path(test_dir());
	expect_clean(101);
	ck_assert_int_eq(got.reader.form, PERFRING_FORM_DIRECTORY);

	ck_assert_int_eq(read_path(test_path("data")), -EBADMSG);
	expect_told("give their directory");
	remove(test_path("data.1"));
	ck_assert_int_eq(read_path(test_dir()), -ENOENT);
	expect_told("data.1");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("reader_limit", the_stated_memory_is_enough_up_to_the_limits,
			the_stated_memory_is_enough_for_features,
			too_many_events_or_ids_are_refused, many_names_for_many_events,
			a_zstd_bomb_is_refused, a_machine_gets_time_order_from_default_options,
			too_little_memory_is_named_at_any_size,
			a_source_may_give_a_byte_at_a_time_or_fail, what_is_no_recording_is_named,
			a_directory_is_merged_by_time);
}
