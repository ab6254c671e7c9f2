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

/* Three frames. Returns where the first starts. */
static size_t write_frames(bool seekable)
{
	struct perfring_recording recording = numbered_recording;
	struct perfring_writer writer;
	size_t start;

	start_compressor(1, PERFRING_COMPRESSOR_MEMORY);
	recording.compressor = &compressor;
	fake_sink_init(&fake, seekable);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, &recording, 2), 0);
	start = (size_t)perfring_writer_size(&writer);
	for (uint32_t number = 1; number <= 9; number++) {
		const struct perfring_record record = numbered_sample(number);

		ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
		while (number % 3 == 0 && compressor.staged)
			ck_assert_int_eq(perfring_writer_flush(&writer), 0);
	}
	ck_assert_int_eq(perfring_writer_close(&writer), 0);
	return start;
}

/* What comes out is right, is all of a frame or none of it, and is everything unless we are told.
 */
static void expect_no_silent_change(const uint8_t *right, size_t size, size_t bit)
{
	const bool told = read_bytes(fake.bytes, fake.size) || !got.reader.complete;

	if (got.tally.samples % 3 || got.records.size > size ||
	    (!told && got.records.size < size) ||
	    (got.records.size && memcmp(got.records.data, right, got.records.size) != 0))
		ck_abort_msg("bit %zu: %d samples; told: %d", bit, (int)got.tally.samples, told);
}

START_TEST(no_flipped_bit_changes_a_record)
{
	static uint8_t right[4096];
	size_t size, start = write_frames(true), end = start;

	for (int frames = 0; frames < 3; frames++)
		end += perfring_record_at(fake.bytes + end, NULL).size;
	read_bytes(fake.bytes, fake.size);
	expect_clean(9);
	size = got.records.size;
	ck_assert_uint_le(size, sizeof(right));
	memcpy(right, got.records.data, size);
	for (size_t bit = 8 * start; bit < 8 * end; bit++) {
		fake.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
		expect_no_silent_change(right, size, bit);
		fake.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
	}
}
END_TEST

/* A pipe, so that nothing but the stream itself can tell. Without our mark, it is like perf's. */
START_TEST(a_stream_that_stops_within_a_block_is_not_complete)
{
	const size_t start = write_frames(false), header_size = sizeof(struct perfring_header);
	struct perfring_header *header = (void *)(fake.bytes + start);
	const size_t size = header->size;
	uint32_t complete = 0;

	header->misc = 0;
	for (size_t kept = header_size + 1; kept < size; kept++) {
		header->size = (uint16_t)kept;
		if (read_bytes(fake.bytes, start + kept) || !got.reader.complete)
			continue;
		/* Between blocks: behind the frame's header, the samples or an empty block. */
		ck_assert_uint_eq(got.tally.samples, kept == header_size + 6 ? 0 : 3);
		complete++;
	}
	ck_assert(complete >= 2 && complete <= 9);
}
END_TEST

/* Stacks repeat, so a frame for each stage would cost most of the gain. */
START_TEST(a_frame_holds_many_stages)
{
	struct perfring_recording recording = numbered_recording;
	const struct perfring_record record = noisy_sample(1);
	struct perfring_writer writer;

	start_compressor(1, PERFRING_COMPRESSOR_MEMORY);
	recording.compressor = &compressor;
	fake_sink_init(&fake, true);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, &recording, 4), 0);
	for (int i = 0; i < 100; i++)
		ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
	ck_assert_int_eq(perfring_writer_close(&writer), 0);
	ck_assert_uint_lt(fake.size, 100 * record.size / 10);
	ck_assert_uint_eq(strlen(stock_perf("script -F ip", fake.bytes, fake.size)), 100UL * 18);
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
			records_that_do_not_shrink_fit_at_any_size, no_flipped_bit_changes_a_record,
			a_stream_that_stops_within_a_block_is_not_complete,
			a_frame_holds_many_stages, a_bad_level_or_too_little_memory_is_refused);
}
