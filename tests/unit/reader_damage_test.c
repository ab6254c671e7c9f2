/* SPDX-License-Identifier: MIT */
/* Recordings that end early, and ones that are damaged. */
#include <stdio.h>
#include <string.h>

#include "support/read_back.h"

#define SAMPLES 12U

static struct builder *const record = &file.record;
static size_t start; /* of the samples, in file.data */

static void build_plain(int form)
{
	start_example(form);
	build_start(record, 0, 0);
	build_counted_string("box");
	file_add_feature(3);
	file_add_feature(4);
	start = file.data.size;
	add_samples(1, SAMPLES);
}

static void expect_early_end(uint64_t samples)
{
	if (got.result || got.numbered != samples || got.tally.samples != samples ||
	    got.reader.complete || !was_told("ends early"))
		ck_abort_msg("%d of %d samples; \"%s\"; \"%s\"", (int)got.tally.samples,
			     (int)samples, got.reader.diagnosis.text, got.reader.warnings[0].text);
}

static void expect_damage(uint64_t samples, size_t offset, const char *cause)
{
	char place[40];

	ck_assert_int_eq(got.result, -EBADMSG);
	ck_assert(got.tally.samples == samples && !got.reader.complete);
	snprintf(place, sizeof(place), "damaged at offset %zu ", offset);
	expect_told(place);
	expect_told(cause);
}

/* Overwrites a number in the finished file. */
static void spoil(size_t offset, const char *width, uint64_t value)
{
	build_start(record, 0, 0);
	BUILD(record, width, value);
	memcpy(file.whole.data + offset, record->bytes + 8, record->size - 8);
}

START_TEST(a_cut_at_any_byte_gives_each_whole_sample)
{
	for (int unfinished = 0; unfinished < 2; unfinished++) {
		build_plain(_i);
		file.style.unfinished = unfinished;
		file_finish();
		const size_t first = file.data_offset + start;

		for (size_t size = 0; size < file.whole.size; size++) {
			const size_t whole =
				size < first ? 0 : (size - first) / EXAMPLE_SAMPLE_SIZE;

			read_bytes(file.whole.data, size);
			if (size < first)
				ck_assert(!got.tally.samples &&
					  (!got.result || got.reader.diagnosis.text[0]));
			else if (_i & PIPE && (size - first) % EXAMPLE_SAMPLE_SIZE == 0)
				expect_clean(whole); /* a pipe has no end mark */
			else
				expect_early_end(whole < SAMPLES ? whole : SAMPLES);
		}
	}
}
END_TEST

START_TEST(a_cut_in_compressed_records_gives_each_whole_chunk)
{
	for (uint32_t type = 81; type <= 83; type += 2) {
		size_t chunks = 0, end;

		build_plain(_i);
		file_compress(start, type, 100);
		file_finish();
		end = file.data_offset + start;
		for (size_t size = end + 1; size < file.data_offset + file.data.size; size++) {
			const uint8_t *field = file.whole.data + end + 6;
			const bool big = file.style.swapped != PERFRING_BIG_ENDIAN;

			if (size == end + field[big] + 256U * field[!big]) {
				end = size;
				chunks++;
			}
			ck_assert_int_eq(read_bytes(file.whole.data, size), 0);
			ck_assert(got.numbered == got.tally.samples && !got.reader.complete);
			ck_assert_uint_ge(got.numbered, chunks * 100 / EXAMPLE_SAMPLE_SIZE);
		}
	}
}
END_TEST

START_TEST(a_checkpoint_with_no_tail_a_torn_one_or_a_zeroed_one)
{
	static uint8_t copy[16384];

	build_plain(_i & SWAPPED);
	add_checkpoint();
	add_samples(SAMPLES + 1, 2);
	add_checkpoint();
	const size_t tail = file.data.size;

	add_samples(SAMPLES + 3, 40);
	file_finish();
	for (size_t size = file.data_offset + tail; size <= file.whole.size; size++) {
		const size_t samples =
			SAMPLES + 2 + (size - file.data_offset - tail) / EXAMPLE_SAMPLE_SIZE;

		read_bytes(file.whole.data, size);
		expect_early_end(samples);
		if (size % 512 && size != file.data_offset + tail)
			continue;
		memcpy(copy, file.whole.data, size);
		read_bytes(copy, sizeof(copy));
		expect_early_end(samples);
		ck_assert_str_eq(got.reader.recording.hostname, "box");
	}
}
END_TEST

START_TEST(a_record_that_runs_into_zeroed_sectors_is_no_sample)
{
	build_plain(_i);
	add_samples(SAMPLES + 1, 100);
	file_finish();
	const size_t first = file.data_offset + start;

	for (size_t size = (file.data_offset + file.data.size - 64) / 512 * 512; size > first;
	     size -= 512) {
		memset(file.whole.data + size, 0, file.whole.size - size);
		read_bytes(file.whole.data, file.whole.size);
		expect_early_end((size - first) / EXAMPLE_SAMPLE_SIZE);
	}
}
END_TEST

START_TEST(a_feature_is_kept_without_its_padding)
{
	start_example(_i);
	build_start(record, 0, 0);
	BUILD(record, "444", 0, 0, 0);
	file_add_feature(PERFRING_FEATURE_NRCPUS);
	add_samples(1, 1);
	file_finish();
	read_bytes(file.whole.data, file.whole.size);
	ck_assert_uint_eq(got.reader.recording.features[PERFRING_FEATURE_NRCPUS].size, 8);
}
END_TEST

START_TEST(a_wild_size_or_type_is_damage_and_no_early_end)
{
	static const struct {
		size_t offset;
		const char *width;
		uint64_t value;
		const char *cause;
	} faults[] = {
		{ 6, "2", 0, "smaller than its header" },
		{ 6, "2", 4, "smaller than its header" },
		{ 6, "2", 16, "does not hold the fields" },
		{ 6, "2", 96, "takes in the records behind it" },
		{ 6, "2", 192, "takes in the records behind it" },
		{ 6, "2", 0xfff8, "a record" },
		{ 0, "4", 0, "impossible type" },
		{ 0, "4", 0x41414141, "impossible type" },
		{ 0, "4", 81, "does not decompress" },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(faults); i++) {
		build_plain(_i);
		file_finish();
		const size_t offset = file.data_offset + start + 5UL * EXAMPLE_SAMPLE_SIZE;

		spoil(offset + faults[i].offset, faults[i].width, faults[i].value);
		read_bytes(file.whole.data, file.whole.size);
		expect_damage(5, offset, faults[i].cause);
	}
}
END_TEST

START_TEST(a_payload_past_the_data_is_damage)
{
	for (int trace = !!(_i & PIPE); trace < 2; trace++) {
		build_plain(_i);
		const size_t offset = file.data.size;

		build_start(record, trace ? 71 : 66, 0);
		BUILD(record, trace ? "88888" : "4", trace ? 1ULL << 60 : 150, 0, 0, 0, 0);
		file_add_record();
		add_samples(SAMPLES + 1, 2);
		read_built();
		expect_damage(SAMPLES, file.data_offset + offset, "payload runs past");
	}
}
END_TEST

START_TEST(a_damaged_feature_or_map_of_cpus_costs_no_samples)
{
	for (uint32_t feature = 1; feature <= 34; feature++) {
		start_example(_i);
		build_start(record, 0, 0);
		BUILD(record, "88", 0x7777777777777777, 0x7777777777777777);
		file_add_feature(feature == 24 ? 3 : feature);
		build_start(record, 74, 0);
		BUILD(record, "2222", 0, 999, 0, 0);
		file_add_record();
		add_samples(1, SAMPLES);
		ck_assert_int_eq(read_built(), 0);
		ck_assert(got.numbered == SAMPLES && got.reader.complete);
		expect_told("a damaged CPU_MAP record was left out");
		if (feature <= 6)
			expect_told("was left out: it is damaged");
	}
}
END_TEST

START_TEST(a_wrong_entry_in_the_feature_table_is_no_early_end)
{
	for (size_t field = 0; field < 4; field++) {
		build_plain(_i & SWAPPED);
		file_finish();
		spoil(file.data_offset + file.data.size + 8 * field, "8",
		      field < 2 ? 100000 : 1ULL << 50);
		ck_assert_int_eq(read_bytes(file.whole.data, file.whole.size), 0);
		ck_assert(got.numbered == SAMPLES && got.reader.complete);
		expect_told("lies outside the file");
	}
}
END_TEST

START_TEST(a_cut_or_damaged_part_of_a_directory_costs_no_others_samples)
{
	struct perfring_memory_source parts[3];
	static struct blob first;

	start_example(_i & SWAPPED);
	add_samples(1, SAMPLES);
	file_finish();
	blob_add(&first, file.data.data, file.data.size);
	for (size_t size = 0; size <= first.size; size++) {
		perfring_memory_source_init(&parts[0], file.whole.data, file.whole.size);
		perfring_memory_source_init(&parts[1], file.data.data, file.data.size);
		perfring_memory_source_init(&parts[2], first.data, size);
		parts[0].source.next_part = &parts[1].source;
		parts[1].source.next_part = &parts[2].source;
		ck_assert_int_eq(read_source(&parts->source), 0);
		ck_assert(got.tally.samples == 2UL * SAMPLES + size / EXAMPLE_SAMPLE_SIZE &&
			  got.reader.complete == !(size % EXAMPLE_SAMPLE_SIZE));
	}
	memset(first.data + EXAMPLE_SAMPLE_SIZE, 0xff, 8);
	read_source(&parts->source);
	expect_damage(2 * SAMPLES + 1, EXAMPLE_SAMPLE_SIZE, "in data.1, ");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_FOR_EACH_FORM("reader_damage", a_cut_at_any_byte_gives_each_whole_sample,
				   a_cut_in_compressed_records_gives_each_whole_chunk,
				   a_checkpoint_with_no_tail_a_torn_one_or_a_zeroed_one,
				   a_record_that_runs_into_zeroed_sectors_is_no_sample,
				   a_feature_is_kept_without_its_padding,
				   a_wild_size_or_type_is_damage_and_no_early_end,
				   a_payload_past_the_data_is_damage,
				   a_damaged_feature_or_map_of_cpus_costs_no_samples,
				   a_wrong_entry_in_the_feature_table_is_no_early_end,
				   a_cut_or_damaged_part_of_a_directory_costs_no_others_samples);
}
