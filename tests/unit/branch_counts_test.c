/* SPDX-License-Identifier: MIT */
/* No machine here records branches, so the streams are built. */
#include <perfring/branch_counts.h>
#include <perfring/config.h>
#include <perfring/reader.h>
#include <stdio.h>

#include "support/fake_sink.h"
#include "support/numbered_samples.h"
#include "support/record_builder.h"
#include "support/test.h"

#define EVENTS 5U
#define EXPECTED "loads=1 stores=3+ misses=0 ;loads=2 stores=0 misses=1 ;"

static struct perfring_event events[EVENTS];
static struct perfring_recording recording;
static struct sample_spec spec;

/* The first is in no group. The sampled leader, the second, is not logged itself. */
static void make_events(uint64_t more_fields)
{
	static const char *const names[] = { "alone", "cycles", "loads", "stores", "misses" };
	static const uint64_t ids[] = { 10, 11, 12, 13, 14 };

	for (uint32_t i = 0; i < EVENTS; i++)
		events[i] = (struct perfring_event){
			.name = names[i],
			.ids = &ids[i],
			.id_count = 1,
			.group_size = i == 1 ? 4 : 0,
			.group_counts_branches = true,
			.attr = { .config = i,
				  .disabled = i <= 1,
				  .sample_type = PERFRING_SAMPLE_IDENTIFIER |
						 PERFRING_SAMPLE_BRANCH_STACK | more_fields,
				  .branch_sample_type = i == 1 ? 1 << 3 : 1 << 3 | 1 << 19 },
		};
	recording = (struct perfring_recording){ .events = events, .event_count = EVENTS };
	spec = (struct sample_spec){ .id = 11, .branch_count = 2 };
}

static void expect_counts(const char *expected)
{
	static char memory[PERFRING_READER_MEMORY(256, 64, 65536)];
	static struct fake_sink fake;
	static struct builder builder;
	struct perfring_branch_count counts[PERFRING_BRANCH_COUNTS_MAX];
	struct perfring_memory_source source;
	struct perfring_writer writer;
	struct perfring_reader reader;
	struct perfring_record record;
	struct perfring_sample sample;
	char text[256] = "", *end = text;

	if (PERFRING_CONFIG_READER + PERFRING_CONFIG_WRITER < 2)
		test_skip_optional("the reader or the writer is configured out");
	fake_sink_init(&fake, true);
	build_sample(&builder, &events[1], &spec);
	record = built_record(&builder, &events[1]);
	ck_assert_int_eq(open_test_writer(&writer, &fake.sink, &recording, 2), 0);
	ck_assert_int_eq(perfring_writer_add(&writer, &record), 0);
	ck_assert_int_eq(perfring_writer_close(&writer), 0);

	perfring_memory_source_init(&source, fake.bytes, fake.size);
	ck_assert_int_eq(
		perfring_reader_open(&reader, &source.source, NULL, memory, sizeof(memory)), 0);
	ck_assert_int_eq(perfring_reader_next(&reader, &record), 1);
	ck_assert_int_eq(perfring_sample_decode(&record, &sample), 0);
	for (uint32_t branch = 0; branch <= sample.branches.count; branch++) {
		const uint32_t found = perfring_branch_counts(&reader.recording, record.event,
							      &sample, branch, counts);

		for (uint32_t i = 0; i < found; i++)
			end += sprintf(end, "%s=%u%s ", counts[i].event->name, counts[i].count,
				       counts[i].saturated ? "+" : "");
		end += sprintf(end, found ? ";" : "");
	}
	ck_assert_str_eq(text, expected);
}

static void make_merged(void)
{
	make_events(0);
	spec.counters[0] = 1 | 3 << 2 | 0 << 4;
	spec.counters[1] = 2 | 0 << 2 | 1 << 4;
}

START_TEST(the_proposal_names_counts_by_id_in_any_order_of_slots)
{
	const unsigned int shift = PERFRING_BIG_ENDIAN ? 23 : 33;

	make_events(1 << 25);
	spec.event_id_count = 4;
	spec.event_ids[0] = 14;
	spec.event_ids[1] = UINT64_MAX;
	spec.event_ids[2] = 12;
	spec.event_ids[3] = 13;
	spec.branches[0][2] = (uint64_t)(0 | 1 << 4 | 3 << 6) << shift;
	spec.branches[1][2] = (uint64_t)(1 | 2 << 4 | 0 << 6) << shift;
	expect_counts(EXPECTED);
}
END_TEST

START_TEST(merged_counters_go_by_the_order_of_the_group)
{
	make_merged();
	expect_counts(EXPECTED);
}
END_TEST

START_TEST(a_group_whose_description_is_lost_starts_at_its_disabled_leader)
{
	make_merged();
	events[1].group_size = 0;
	expect_counts(EXPECTED);
}
END_TEST

START_TEST(the_recording_says_how_wide_a_count_is)
{
	make_events(0);
	recording.branch_counter_width = 4;
	spec.branch_count = 1;
	spec.counters[0] = 0x9f3;
	expect_counts("loads=3 stores=15+ misses=9 ;");
}
END_TEST

START_TEST(an_event_in_no_group_has_only_its_own_count)
{
	make_merged();
	for (uint32_t i = 0; i < EVENTS; i++) {
		events[i].group_size = 1;
		events[i].attr.disabled = false;
	}
	events[1].attr.branch_sample_type |= 1 << 19;
	expect_counts("cycles=1 ;cycles=2 ;");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("branch_counts", the_proposal_names_counts_by_id_in_any_order_of_slots,
			merged_counters_go_by_the_order_of_the_group,
			a_group_whose_description_is_lost_starts_at_its_disabled_leader,
			the_recording_says_how_wide_a_count_is,
			an_event_in_no_group_has_only_its_own_count);
}
