/* SPDX-License-Identifier: MIT */
/* Cuts the power after every write and sync of a run, also of one whose storage fails. */
#include <perfring/compressor.h>
#include <stdlib.h>
#include <string.h>

#include "support/flash.h"
#include "support/numbered_samples.h"
#include "support/read_back.h"

/* The bits of a test's `_i`. */
#define COMPRESSED 1
#define OVER_OLD_BLOCKS 2

static struct flash flash;
static struct perfring_writer writer;
static _Alignas(8) uint8_t image[FLASH_CAPACITY];
static uint8_t old_blocks[FLASH_CAPACITY];

static struct run {
	uint32_t added;
	uint32_t checkpoint_count;
	struct {
		uint64_t bytes;
		uint32_t samples;
	} checkpoints[64];
} run;

static uint32_t cuts, perf_judges_one_in, judged_by_perf;

/* By the writer's own word, which becomes summary.safe_bytes. */
static uint32_t safe_samples(void)
{
	uint32_t samples = 0;

	for (uint32_t i = 0; i < run.checkpoint_count; i++)
		if (run.checkpoints[i].bytes <= writer.synced)
			samples = run.checkpoints[i].samples;
	return samples;
}

/* Returns the samples that our reader finds, each of which is right to its last byte. */
static uint32_t read_samples(size_t size)
{
	struct perfring_record record;
	uint32_t count = 0;

	read_bytes(image, size);
	for (size_t at = 0; at < got.records.size; at += record.size) {
		record = perfring_record_at(got.records.data + at, NULL);
		if (record.type == PERFRING_RECORD_SAMPLE &&
		    memcmp(record.data, numbered_sample(++count).data, record.size) != 0)
			ck_abort_msg("sample %u is wrong after operation %u", count,
				     flash.operations);
	}
	return count;
}

static void ask_perf(size_t size, uint32_t least, uint32_t most)
{
	const char *text = stock_perf("script -F ip", image, size);
	uint32_t count = 0;

	for (char *end; *text; text = end + 1)
		ck_assert_uint_eq(strtoul(text, &end, 16), ++count);
	ck_assert_uint_ge(count, least);
	ck_assert_uint_le(count, most);
	judged_by_perf++;
}

static void cut(enum flash_fate fate)
{
	const size_t size = flash_cut(&flash, fate, image);
	const uint32_t safe = safe_samples();
	uint32_t count;

	/* Until the first checkpoint, even the header may be the earlier file's. */
	if (!writer.synced && !flash.sink.hides_old_blocks)
		return;
	count = read_samples(size);
	if (!writer.synced)
		return;
	if (got.result || count < safe || !flash.has_name)
		ck_abort_msg("after operation %u, fate %d: %u of %u samples; named: %d; %s",
			     flash.operations, fate, count, safe, flash.has_name,
			     got.reader.diagnosis.text);
	if (perf_judges_one_in && ++cuts % perf_judges_one_in == 0)
		ask_perf(size, safe, count);
}

static void cut_in_every_way(void)
{
	for (int fate = 0; fate < FLASH_FATES; fate++)
		cut((enum flash_fate)fate);
}

static void cut_once_failed(void)
{
	if (flash.failed)
		cut_in_every_way();
}

static void note_checkpoint(void)
{
	ck_assert_uint_lt(run.checkpoint_count, PERFRING_ARRAY_SIZE(run.checkpoints));
	run.checkpoints[run.checkpoint_count].bytes = perfring_writer_size(&writer);
	run.checkpoints[run.checkpoint_count++].samples = run.added;
}

static int add_with_checkpoints(uint32_t count)
{
	int error = 0;

	while (!error && run.added < count) {
		struct perfring_record record = numbered_sample(run.added + 1);
		uint64_t copy[128];

		/* A cut during the call makes other samples. */
		record.data = memcpy(copy, record.data, record.size);
		error = perfring_writer_add(&writer, &record);
		run.added += !error;
		if (!error && run.added % 7 == 0)
			error = perfring_writer_flush(&writer);
		if (error || run.added % 20)
			continue;
		flash.forbids_waiting = true;
		error = perfring_writer_checkpoint(&writer);
		if (!error)
			error = perfring_writer_flush(&writer);
		flash.forbids_waiting = false;
		if (!error)
			note_checkpoint();
		else if (error == -EBUSY || error == -EAGAIN)
			error = 0;
	}
	return error;
}

/* Returns the first error. */
static int record(int variant, uint32_t count)
{
	static char workspace[PERFRING_COMPRESSOR_MEMORY];
	static struct perfring_compressor compressor;
	struct perfring_recording recording = numbered_recording;
	int error, close_error;

	run = (struct run){ 0 };
	if (variant & COMPRESSED) {
		ck_assert(!perfring_compressor_init(&compressor, 1, workspace, sizeof(workspace)));
		recording.compressor = &compressor;
	}
	error = open_test_writer(&writer, &flash.sink, &recording, 4);
	if (error)
		return error;
	error = add_with_checkpoints(count);
	close_error = perfring_writer_close(&writer);
	ck_assert(!error || error == close_error);
	if (!close_error)
		note_checkpoint();
	ck_assert_uint_eq(flash.in_flight_count, 0);
	cut_in_every_way();
	return close_error;
}

/* The earlier recording's samples have other numbers, in much the same places. */
static void make_old_blocks(int variant)
{
	flash_init(&flash, NULL);
	ck_assert_int_eq(record(variant, 400), 0);
	memcpy(old_blocks, flash.cache, flash.size);
	for (size_t at = (size_t)writer.data_offset;
	     at + writer.table_size + writer.payload_size < flash.size;) {
		struct perfring_header *header = (void *)(old_blocks + at);

		old_blocks[at + 8] ^= header->type == PERFRING_RECORD_SAMPLE ? 0x80 : 0;
		at += header->size;
	}
}

static void prepare(int variant, void (*after_each)(void))
{
	flash_init(&flash, variant & OVER_OLD_BLOCKS ? old_blocks : NULL);
	flash.after_each = after_each;
}

static bool is_long(void)
{
	const char *value = getenv("LONG");

	return value && !strcmp(value, "1");
}

START_TEST(a_cut_loses_nothing_that_was_safe)
{
	make_old_blocks(_i);
	for (uint32_t round = 0; round < (is_long() ? 40 : 3); round++) {
		prepare(_i, cut_in_every_way);
		ck_assert_int_eq(record(_i, 200), 0);
		ck_assert_uint_gt(run.checkpoint_count, 2);
		ck_assert_uint_eq(safe_samples(), 200);
		ck_assert(got.reader.complete);
	}
}
END_TEST

START_TEST(stock_perf_reads_what_a_cut_leaves)
{
	make_old_blocks(_i);
	prepare(_i, cut_in_every_way);
	perf_judges_one_in = is_long() ? 4 : 53;
	ck_assert_int_eq(record(_i, 200), 0);
	ck_assert_uint_gt(judged_by_perf, 0);
}
END_TEST

/* With no cut. */
static void expect_whole_file(void)
{
	const size_t size = flash_cut(&flash, ALL_KEPT, image);
	uint32_t count;

	if (!run.added || (flash.failed_kind == PERFRING_SYNC_DATA && !writer.synced))
		return;
	count = read_samples(size);
	ck_assert_int_eq(got.result, 0);
	ck_assert_uint_ge(count, safe_samples());
	if (++cuts % 53 == 0)
		ask_perf(size, safe_samples(), count);
}

START_TEST(any_write_or_sync_may_fail)
{
	uint32_t failed_kinds = 0;

	make_old_blocks(_i);
	for (uint32_t failing = 1; failing < 60; failing++) {
		int error;

		prepare(_i, cut_once_failed);
		flash.failing = failing;
		error = record(_i, 150);
		ck_assert_int_eq(error, flash.failed ? -EIO : 0);
		failed_kinds |= (uint32_t)flash.failed << flash.failed_kind;
		expect_whole_file();
	}
	ck_assert_uint_eq(failed_kinds & 7, 7);
}
END_TEST

/* In the head; and in and around records, markers and tables, aligned or not. */
START_TEST(storage_may_fill_up_anywhere)
{
	uint64_t size, data_offset;

	make_old_blocks(_i);
	prepare(_i, NULL);
	ck_assert_int_eq(record(_i, 45), 0);
	size = flash.size;
	data_offset = writer.data_offset;
	for (uint64_t full_at = 0; full_at < size + 100; full_at += full_at + 1000 < data_offset
									    ? 997
								    : is_long() ? 7
										: size / 150 | 1) {
		int error;

		prepare(_i, cut_once_failed);
		flash.full_at = full_at;
		error = record(_i, 45);
		ck_assert_int_eq(error, flash.failed ? -ENOSPC : 0);
		expect_whole_file();
		if (error && run.added)
			ck_assert_uint_le(perfring_writer_size(&writer), full_at);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("power cut");
	TCase *cases = tcase_create("power cut");

	tcase_add_loop_test(cases, a_cut_loses_nothing_that_was_safe, 0, 4);
	tcase_add_loop_test(cases, stock_perf_reads_what_a_cut_leaves, 0, 4);
	tcase_add_loop_test(cases, any_write_or_sync_may_fail, 0, 4);
	tcase_add_loop_test(cases, storage_may_fill_up_anywhere, 0, 4);
	suite_add_tcase(suite, cases);
	return suite;
}
