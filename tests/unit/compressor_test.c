/* SPDX-License-Identifier: MIT */
#include <perfring/compressor.h>
#include <string.h>

#include "support/fake_sink.h"
#include "support/guarded.h"
#include "support/numbered_samples.h"
#include "support/read_back.h"
#include "support/record_builder.h"

static struct fake_sink fake;
static struct perfring_compressor compressor;

/* Noise does not shrink. Sizes step through a chunk's and up to the largest record's. */
static struct perfring_record noisy_sample(uint32_t number)
{
	static const uint32_t sizes[] = { 32, 30720, 30728, 65136, 65144, 65152, 65528, 800 };
	static struct builder builder;
	const uint32_t size = sizes[number % PERFRING_ARRAY_SIZE(sizes)];

	build_start(&builder, PERFRING_RECORD_SAMPLE, PERFRING_MODE_USER);
	build_u64(&builder, number);
	build_u32(&builder, 100);
	build_u32(&builder, 100);
	build_u32(&builder, size - 28);
	build_u32(&builder, number);
	for (uint32_t at = 32; at < size; at += 8)
		build_u64(&builder, test_random());
	return perfring_record_at(builder.bytes, numbered_recording.events);
}

static void round_trip(bool seekable, struct perfring_record (*sample)(uint32_t), uint32_t count)
{
	struct perfring_recording recording = numbered_recording;
	struct perfring_writer writer;

	recording.compressor = &compressor;
	fake_sink_init(&fake, seekable);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, &recording, 2), 0);
	for (uint32_t number = 1; number <= count; number++) {
		const struct perfring_record record = sample(number);

		ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
	}
	ck_assert_int_eq(perfring_writer_close(&writer), 0);
	read_bytes(fake.bytes, fake.size);
	expect_clean(count);
}

static void start_compressor(int level, size_t size)
{
	/* It starts unaligned, and ends at a guard. */
	char *memory = guarded_memory(size + 8);

	ck_assert_int_eq(perfring_compressor_init(&compressor, level, memory + 7, size), 0);
}

START_TEST(each_level_works_in_the_memory_that_it_asks_for)
{
	for (int level = 0; level <= PERFRING_COMPRESSOR_LEVEL_MAX; level++) {
		if (level <= 2)
			ck_assert_uint_le(perfring_compressor_memory(level),
					  PERFRING_COMPRESSOR_MEMORY);
		start_compressor(level, perfring_compressor_memory(level));
		round_trip(true, numbered_sample, level > 3 ? 80 : 2000);
		ck_assert_uint_lt(fake.size, 8192 + got.records.size / 2);
	}
}
END_TEST

/* zstd may want a new workspace once it has found one too large for 128 streams. */
START_TEST(a_compressor_serves_one_file_after_another)
{
	start_compressor(1, PERFRING_COMPRESSOR_MEMORY);
	for (int files = 0; files < 140; files++)
		round_trip(true, numbered_sample, 3);
}
END_TEST

START_TEST(records_that_do_not_shrink_fit_at_any_size)
{
	start_compressor(1, PERFRING_COMPRESSOR_MEMORY);
	for (int seekable = 0; seekable < 2; seekable++) {
		round_trip(seekable, noisy_sample, 24);
		expect_perf_to_read_numbered_samples(fake.bytes, fake.size, 24);
	}
}
END_TEST

START_TEST(a_bad_level_or_too_little_memory_is_refused)
{
	static char memory[PERFRING_COMPRESSOR_MEMORY];

	ck_assert_int_eq(perfring_compressor_init(&compressor, -1, memory, sizeof(memory)),
			 -EINVAL);
	ck_assert_int_eq(perfring_compressor_init(&compressor, 23, memory, sizeof(memory)),
			 -EINVAL);
	ck_assert_int_eq(perfring_compressor_init(&compressor, 1, memory, 100000), -ENOMEM);
	ck_assert_int_eq(perfring_compressor_init(&compressor, 1, memory, 0), -ENOMEM);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("compressor", each_level_works_in_the_memory_that_it_asks_for,
			a_compressor_serves_one_file_after_another,
			records_that_do_not_shrink_fit_at_any_size,
			a_bad_level_or_too_little_memory_is_refused);
}
