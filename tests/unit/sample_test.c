/* SPDX-License-Identifier: MIT */
#include <perfring/sample.h>
#include <string.h>

#include "support/record_builder.h"
#include "support/rounds.h"
#include "support/test.h"

#define HAS(field) (has & PERFRING_SAMPLE_##field)

/* Check's own assertions write to a file even when they hold, and these run a million times. */
#define EXPECT(condition)                                                           \
	((condition) ? (void)0                                                      \
		     : (void)ck_abort_msg("%s, with sample_type %#llx", #condition, \
					  (unsigned long long)event.attr.sample_type))
#define EXPECT_FIELD(bit, field) EXPECT(sample.field == (HAS(bit) ? spec.field : 0))

static struct perfring_event event;
static struct sample_spec spec;
static struct builder builder;
static struct perfring_sample sample;

static int decode_prefix(uint32_t size)
{
	const struct perfring_record record = built_prefix(&builder, size, &event);

	return perfring_sample_decode(&record, &sample);
}

static bool same(const void *actual, const void *expected, size_t size)
{
	return !size || memcmp(actual, expected, size) == 0;
}

static void expect_origin(uint64_t has)
{
	EXPECT(sample.fields == has);
	EXPECT(sample.size == builder.size);
	EXPECT(sample.id == (HAS(ID) || HAS(IDENTIFIER) ? spec.id : 0));
	EXPECT_FIELD(IP, ip);
	EXPECT_FIELD(TID, pid);
	EXPECT_FIELD(TID, tid);
	EXPECT_FIELD(TIME, time);
	EXPECT_FIELD(ADDR, addr);
	EXPECT_FIELD(STREAM_ID, stream_id);
	EXPECT_FIELD(CPU, cpu);
}

static void expect_read(uint64_t format)
{
	EXPECT(sample.read.count == (format & PERFRING_FORMAT_GROUP ? spec.read_count : 1));
	EXPECT(sample.read.time_enabled ==
	       (format & PERFRING_FORMAT_TOTAL_TIME_ENABLED ? spec.time_enabled : 0));
	EXPECT(sample.read.time_running ==
	       (format & PERFRING_FORMAT_TOTAL_TIME_RUNNING ? spec.time_running : 0));
	for (uint32_t i = 0; i < sample.read.count; i++) {
		const struct perfring_read_value read = perfring_read_get(&sample.read, i);

		EXPECT(read.value == spec.reads[i].value);
		EXPECT(read.id == (format & PERFRING_FORMAT_ID ? spec.reads[i].id : 0));
		EXPECT(read.lost == (format & PERFRING_FORMAT_LOST ? spec.reads[i].lost : 0));
	}
}

static bool has_hw_index(void)
{
	return event.attr.branch_sample_type & PERFRING_BRANCH_HW_INDEX && !spec.no_hw_index;
}

static bool has_counters(void)
{
	return (event.attr.branch_sample_type & PERFRING_BRANCH_COUNTERS ||
		event.group_counts_branches) &&
	       !(event.attr.sample_type & PERFRING_SAMPLE_BRANCH_EVENT_IDS) && !spec.no_counters;
}

static void expect_branches(const struct perfring_branch_stack *branches, size_t count)
{
	EXPECT(branches->count == count && same(branches->entries, spec.branches, 24 * count));
	EXPECT(branches->hw_index == (has_hw_index() ? spec.hw_index : 0));
	EXPECT(has_counters() ? same(branches->counters, spec.counters, 8 * count)
			      : !branches->counters);
}

static void expect_registers(const struct perfring_register_dump *dump, uint64_t mask,
			     const struct spec_registers *expected)
{
	const perfring_word *value = dump->values;

	EXPECT(dump->abi == expected->abi && dump->mask == (expected->abi ? mask : 0));
	for (int number = 0; number < 64; number++)
		if (dump->mask >> number & 1)
			EXPECT(*value++ == expected->values[number]);
}

static void expect_arrays(uint64_t has)
{
	EXPECT(sample.callchain.count == (HAS(CALLCHAIN) ? spec.frame_count : 0));
	EXPECT(same(sample.callchain.words, spec.frames, 8UL * sample.callchain.count));
	EXPECT(HAS(RAW) ? sample.raw.size - spec.raw_size < 8 &&
				  same(sample.raw.data, spec.raw, spec.raw_size)
			: !sample.raw.size);
	EXPECT_FIELD(STACK_USER, stack_room);
	EXPECT(sample.stack.size == (HAS(STACK_USER) ? spec.stack_valid : 0));
	EXPECT(same(sample.stack.data, spec.stack, sample.stack.size));
	EXPECT(sample.aux.size == (HAS(AUX) ? spec.aux_size : 0));
	EXPECT(same(sample.aux.data, spec.aux, sample.aux.size));
	EXPECT(sample.branches.event_id_count == (HAS(BRANCH_EVENT_IDS) ? spec.event_id_count : 0));
	EXPECT(same(sample.branches.event_ids, spec.event_ids,
		    8UL * sample.branches.event_id_count));
}

static void expect_numbers(uint64_t has)
{
	const uint64_t fixed_period = event.attr.sample_period;

	EXPECT(sample.period == (HAS(PERIOD) ? spec.period : fixed_period));
	if (HAS(WEIGHT_STRUCT))
		EXPECT(sample.weight == (uint32_t)spec.weight &&
		       sample.weight2 == (uint16_t)(spec.weight >> 32) &&
		       sample.weight3 == spec.weight >> 48);
	else
		EXPECT_FIELD(WEIGHT, weight);
	EXPECT_FIELD(DATA_SRC, data_src);
	EXPECT_FIELD(TRANSACTION, transaction);
	EXPECT_FIELD(PHYS_ADDR, phys_addr);
	EXPECT_FIELD(CGROUP, cgroup);
	EXPECT_FIELD(DATA_PAGE_SIZE, data_page_size);
	EXPECT_FIELD(CODE_PAGE_SIZE, code_page_size);
}

static void expect_decoded(void)
{
	const uint64_t has = event.attr.sample_type;

	expect_origin(has);
	expect_numbers(has);
	expect_arrays(has);
	if (HAS(READ))
		expect_read(event.attr.read_format);
	if (HAS(BRANCH_STACK))
		expect_branches(&sample.branches, spec.branch_count);
	if (HAS(REGS_USER))
		expect_registers(&sample.user_regs, event.attr.sample_regs_user, &spec.user_regs);
	if (HAS(REGS_INTR))
		expect_registers(&sample.intr_regs, event.attr.sample_regs_intr, &spec.intr_regs);
}

static void expect_round_trip(void)
{
	build_sample(&builder, &event, &spec);
	EXPECT(decode_prefix(builder.size) == 0);
	expect_decoded();
}

static void randomize(void)
{
	random_event(&event);
	random_sample_spec(&spec);
}

START_TEST(every_field_decodes_alone_and_with_any_other)
{
	for (int first = 0; first <= 25; first++) {
		for (int second = 0; second <= 25; second++) {
			randomize();
			event.attr.sample_type = 1ULL << first | 1ULL << second;
			expect_round_trip();
		}
	}
}
END_TEST

START_TEST(random_mixes_decode)
{
	for (int i = 0; i < test_rounds(5000); i++) {
		randomize();
		expect_round_trip();
	}
}
END_TEST

START_TEST(every_read_format_decodes_in_samples_and_read_records)
{
	for (uint64_t i = 0; i < 32UL * 8; i++) {
		randomize();
		event.attr.read_format = i % 32;
		event.attr.sample_type |= PERFRING_SAMPLE_READ;
		expect_round_trip();

		build_start(&builder, PERFRING_RECORD_READ, 0);
		build_u64(&builder, 1);
		build_read(&builder, i % 32, &spec);
		build_trailer(&builder, &event, &spec);
		EXPECT(decode_prefix(builder.size) == 0);
		expect_origin(event.attr.sample_type &
			      (PERFRING_SAMPLE_TRAILER | PERFRING_SAMPLE_READ));
		expect_read(i % 32);
		for (uint32_t size = 8; size < builder.size; size += 8)
			EXPECT(decode_prefix(size) == -EBADMSG);
	}
}
END_TEST

START_TEST(every_truncation_is_refused)
{
	for (int i = 0; i < test_rounds(1000); i++) {
		bool may_be_sparse;

		randomize();
		build_sample(&builder, &event, &spec);
		/* A cut can make a well-formed sample of the layout without these words. */
		may_be_sparse = event.attr.sample_type & PERFRING_SAMPLE_BRANCH_STACK &&
				(spec.branch_count ? has_counters() : has_hw_index());
		for (uint32_t size = 8; size < builder.size; size += 4)
			EXPECT(decode_prefix(size) == -EBADMSG ||
			       (may_be_sparse && sample.size == size / 8 * 8 &&
				!sample.branches.counters));
	}
}
END_TEST

static void expect_inside(const struct perfring_record *record, const void *start, uint64_t size)
{
	const uint64_t offset = (uintptr_t)start - (uintptr_t)record->data;

	EXPECT(!size || (offset <= record->size && size <= record->size - offset));
}

START_TEST(no_length_leads_outside_the_record)
{
	static const uint64_t lengths[] = {
		0,
		1,
		3,
		9,
		8191,
		UINT32_MAX,
		1ULL << 32,
		(1ULL << 32) + 1,
		0xfffffffcfffffffc,
		1ULL << 61,
		1ULL << 63,
		UINT64_MAX / 3 + 1,
		UINT64_MAX - 7,
		UINT64_MAX,
	};

	for (size_t i = 0; i < 100 * PERFRING_ARRAY_SIZE(lengths); i++) {
		randomize();
		build_sample(&builder, &event, &spec);
		for (uint32_t word = 0; word < builder.size / 8 - 1; word++) {
			const struct perfring_record record = built_record(&builder, &event);

			((perfring_word *)record.sample->words)[word] = lengths[i / 100];
			if (perfring_sample_decode(&record, &sample))
				continue;
			expect_inside(&record, sample.callchain.words,
				      8ULL * sample.callchain.count);
			expect_inside(&record, sample.raw.data, sample.raw.size);
			expect_inside(&record, sample.branches.entries,
				      24ULL * sample.branches.count);
			expect_inside(&record, sample.branches.event_ids,
				      8ULL * sample.branches.event_id_count);
			expect_inside(&record, sample.stack.data, sample.stack.size);
			expect_inside(&record, sample.aux.data, sample.aux.size);
			expect_inside(&record, sample.read.words,
				      8ULL * sample.read.count *
					      perfring_read_stride(sample.read.format));
		}
	}
}
END_TEST

START_TEST(fields_follow_no_registers_and_an_empty_stack)
{
	randomize();
	event.attr.sample_type = PERFRING_SAMPLE_REGS_USER | PERFRING_SAMPLE_STACK_USER |
				 PERFRING_SAMPLE_WEIGHT | PERFRING_SAMPLE_DATA_SRC;
	spec.user_regs.abi = spec.stack_room = spec.stack_valid = 0;
	expect_round_trip();
	ck_assert_uint_eq(builder.size, 40);

	spec.stack_room = 8;
	spec.stack_valid = 9;
	build_sample(&builder, &event, &spec);
	ck_assert_int_eq(decode_prefix(builder.size), -EBADMSG);

	spec.stack_valid = 8;
	spec.user_regs.abi = 3;
	build_sample(&builder, &event, &spec);
	ck_assert_int_eq(decode_prefix(builder.size), -EBADMSG);
}
END_TEST

START_TEST(branch_stacks_decode_in_every_layout)
{
	for (unsigned int layout = 0; layout < 128; layout++) {
		randomize();
		event.attr.sample_type = PERFRING_SAMPLE_BRANCH_STACK | PERFRING_SAMPLE_WEIGHT |
					 (layout & 1 ? PERFRING_SAMPLE_BRANCH_EVENT_IDS : 0);
		event.attr.branch_sample_type = (layout & 2 ? PERFRING_BRANCH_HW_INDEX : 0) |
						(layout & 4 ? PERFRING_BRANCH_COUNTERS : 0);
		event.group_counts_branches = layout & 8;
		spec.branch_count = layout & 16 ? 3 : 0;
		spec.no_hw_index = layout & 32 && !spec.branch_count;
		spec.no_counters = layout & 32 && spec.branch_count;
		spec.event_id_count = layout & 64 ? 4 : 0;
		expect_round_trip();
	}
}
END_TEST

START_TEST(spare_bytes_are_left)
{
	for (int i = 0; i < test_rounds(500); i++) {
		randomize();
		build_sample(&builder, &event, &spec);
		build_u64(&builder, UINT64_MAX);
		EXPECT(decode_prefix(builder.size) == 0);
		builder.size -= 8;
		expect_decoded();
	}
}
END_TEST

START_TEST(trailers_are_found_from_the_end)
{
	for (int i = 0; i < test_rounds(1000); i++) {
		uint32_t body;

		randomize();
		event.attr.sample_id_all = i % 8 != 0;
		build_start(&builder, PERFRING_RECORD_COMM, 0);
		build_bytes(&builder, spec.raw, 8 * (size_t)test_random_below(5));
		body = builder.size;
		build_trailer(&builder, &event, &spec);
		EXPECT(decode_prefix(builder.size) == 0);
		expect_origin(i % 8 ? event.attr.sample_type & PERFRING_SAMPLE_TRAILER : 0);
		for (uint32_t size = 8; size < 8 + builder.size - body; size += 8)
			EXPECT(decode_prefix(size) == -EBADMSG);
	}
}
END_TEST

START_TEST(only_the_kernels_records_need_an_event)
{
	struct perfring_record record;

	randomize();
	build_start(&builder, PERFRING_RECORD_FINISHED_ROUND, 0);
	ck_assert_int_eq(decode_prefix(8), 0);
	ck_assert_uint_eq(sample.fields, 0);

	build_sample(&builder, &event, &spec);
	record = built_record(&builder, NULL);
	ck_assert_int_eq(perfring_sample_decode(&record, &sample), -EINVAL);
	record.event = &event;
	record.size = 4;
	ck_assert_int_eq(perfring_sample_decode(&record, &sample), -EBADMSG);
}
END_TEST

START_TEST(callchains_yield_addresses_only)
{
	static const struct {
		int64_t words[SPEC_ITEMS]; /* up to a 0 */
		struct {
			int64_t address;
			enum perfring_mode mode;
		} frames[4];
		uint64_t cookie;
	} cases[] = {
		{ { 0 }, { { 0 } }, 0 },
		{ { 1, -4096 }, { { 1, 2 }, { -4096, 2 } }, 0 },
		{ { -128, 1, 2, -512, 3 }, { { 1, 1 }, { 2, 1 }, { 3, 2 } }, 0 },
		{ { -32, 1, -2048, -2176, 2, -2560, 3 }, { { 1, 3 }, { 2, 4 }, { 3, 5 } }, 0 },
		{ { -4095, 1, -512 }, { { 1, 0 } }, 0 },
		{ { -128, 1, -640, 77 }, { { 1, 1 } }, 77 },
		{ { -128, 1, -640 }, { { 1, 1 } }, 0 },
		/* perf has put the deferred frames in the cookie's place. */
		{ { -128, 1, -640, 2, 3 }, { { 1, 1 }, { 2, 2 }, { 3, 2 } }, 0 },
	};

	event.attr.sample_type = PERFRING_SAMPLE_CALLCHAIN;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		uint64_t address;

		for (spec.frame_count = 0; cases[i].words[spec.frame_count]; spec.frame_count++)
			spec.frames[spec.frame_count] = (uint64_t)cases[i].words[spec.frame_count];
		expect_round_trip();
		for (int frame = 0; cases[i].frames[frame].address; frame++) {
			ck_assert(perfring_callchain_next(&sample.callchain, &address));
			ck_assert_int_eq((int64_t)address, cases[i].frames[frame].address);
			ck_assert_int_eq(sample.callchain.mode, cases[i].frames[frame].mode);
		}
		ck_assert(!perfring_callchain_next(&sample.callchain, &address));
		ck_assert_uint_eq(sample.callchain.cookie, cases[i].cookie);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("sample", every_field_decodes_alone_and_with_any_other, random_mixes_decode,
			every_read_format_decodes_in_samples_and_read_records,
			every_truncation_is_refused, no_length_leads_outside_the_record,
			fields_follow_no_registers_and_an_empty_stack,
			branch_stacks_decode_in_every_layout, spare_bytes_are_left,
			trailers_are_found_from_the_end, only_the_kernels_records_need_an_event,
			callchains_yield_addresses_only);
}
