/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "support/fake_ring.h"
#include "support/guarded.h"
#include "support/record_builder.h"
#include "support/rounds.h"
#include "support/test.h"

#include <perfring/dispatch.h>

#define LARGEST 65528U

static struct perfring_record record;

static void expect_next(struct fake_ring *ring, uint32_t number, uint32_t size)
{
	ck_assert_msg(perfring_ring_next(&ring->reader, &record) == 1 &&
			      fake_record_is_intact(&record, number, size),
		      "record %u is missing or wrong", number);
}

static void expect_end(struct fake_ring *ring)
{
	ck_assert_int_eq(perfring_ring_next(&ring->reader, &record), 0);
	perfring_ring_release(&ring->reader);
}

static uint32_t size_of(uint32_t number)
{
	return 8 + number * 7 % 61 * 8;
}

/* Fills the ring and drains it, again and again. */
static void expect_every_record_once(struct fake_ring *ring, int laps)
{
	uint32_t put = 0, taken = 0;

	while (laps--) {
		const uint64_t start = ring->head;

		while (fake_ring_put(ring, put, size_of(put)))
			put++;
		ck_assert_uint_gt(ring->head - start, ring->size - 512);
		ck_assert_uint_eq(perfring_ring_acquire(&ring->reader), ring->head - start);
		for (; taken < put; taken++)
			expect_next(ring, taken, size_of(taken));
		expect_end(ring);
	}
	ck_assert_uint_eq(ring->reader.skipped, 0);
}

START_TEST(positions_cross_2_to_the_32)
{
	static const uint64_t edges[] = { 1ULL << 31, 1ULL << 32, 5ULL << 32, 0 };

	for (size_t i = 0; i < 2 * PERFRING_ARRAY_SIZE(edges); i++) {
		struct fake_ring ring = { .size = 4096,
					  .scratch_size = 512,
					  .head = edges[i / 2] - 10000,
					  .head_is_32_bit = i % 2 };

		fake_ring_open(&ring);
		expect_every_record_once(&ring, 6);
	}
}
END_TEST

/* Each record leaves the head 8 bytes before its own start. */
START_TEST(the_largest_record_wraps_at_every_offset)
{
	struct fake_ring ring = { .size = 65536, .scratch_size = LARGEST };

	fake_ring_open(&ring);
	for (uint32_t number = 0; number < ring.size / 8; number++) {
		const uint8_t *in_place = ring.data + ring.head % ring.size;

		ck_assert(fake_ring_put(&ring, number, LARGEST));
		perfring_ring_acquire(&ring.reader);
		expect_next(&ring, number, LARGEST);
		ck_assert_int_eq(record.data == in_place, in_place <= ring.data + 8);
		expect_end(&ring);
	}
}
END_TEST

START_TEST(too_little_scratch_is_a_counted_skip)
{
	static const uint32_t scratch_sizes[] = { 0, 8, LARGEST - 8 };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(scratch_sizes); i++) {
		struct fake_ring ring = { .size = 131072,
					  .scratch_size = scratch_sizes[i],
					  .head = 131072 - 64 };

		fake_ring_open(&ring);
		ck_assert(fake_ring_put(&ring, 0, 16) && fake_ring_put(&ring, 1, LARGEST) &&
			  fake_ring_put(&ring, 2, 60000));
		perfring_ring_acquire(&ring.reader);
		expect_next(&ring, 0, 16);
		expect_next(&ring, 2, 60000);
		expect_end(&ring);
		ck_assert_uint_eq(ring.reader.skipped, 1);
	}
}
END_TEST

START_TEST(held_records_outlast_an_eager_producer)
{
	struct fake_ring ring = { .size = 4096, .scratch_size = 512 };
	struct perfring_record held[512];
	uint32_t put = 0, taken = 0;

	fake_ring_open(&ring);
	for (int batch = 0; batch < 200; batch++) {
		const uint64_t wanted = test_random_below(20);
		uint32_t count = 0;

		perfring_ring_acquire(&ring.reader);
		do {
			while (fake_ring_put(&ring, put, size_of(put)))
				put++;
			for (uint32_t i = 0; i < count; i++)
				ck_assert(fake_record_is_intact(&held[i], taken + i,
								size_of(taken + i)));
		} while (count < wanted && perfring_ring_next(&ring.reader, &held[count]) == 1 &&
			 ++count);
		taken += count;
		perfring_ring_release(&ring.reader);
	}
	ck_assert_uint_gt(taken, 1000);
}
END_TEST

START_TEST(a_peeked_record_keeps_its_room)
{
	struct fake_ring ring = { .size = 4096 };

	fake_ring_open(&ring);
	ck_assert(fake_ring_put(&ring, 0, 1024) && fake_ring_put(&ring, 1, 3064));
	perfring_ring_acquire(&ring.reader);
	expect_next(&ring, 0, 1024);
	ck_assert_int_eq(perfring_ring_peek(&ring.reader, &record), 1);
	ck_assert(!fake_ring_put(&ring, 2, 8));
	perfring_ring_release(&ring.reader);
	ck_assert(!fake_ring_put(&ring, 2, 1032));
	ck_assert_uint_eq(perfring_ring_acquire(&ring.reader), 3064);
	expect_next(&ring, 1, 3064);
	expect_end(&ring);
}
END_TEST

START_TEST(a_bad_header_ends_its_batch_and_no_other)
{
	static const uint16_t sizes[] = { 0, 4, 7, 12, 72, 4096, 65528, 65535 };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(sizes); i++) {
		struct fake_ring ring = { .size = 4096, .scratch_size = 64, .head = 4096 - 24 };

		fake_ring_open(&ring);
		ck_assert(fake_ring_put(&ring, 0, 16) && fake_ring_put(&ring, 1, 64));
		memcpy(ring.data + ring.size - 2, &sizes[i], 2);
		perfring_ring_acquire(&ring.reader);
		expect_next(&ring, 0, 16);
		ck_assert_int_eq(perfring_ring_next(&ring.reader, &record), -EBADMSG);
		expect_end(&ring);

		ck_assert(fake_ring_put(&ring, 2, 32));
		perfring_ring_acquire(&ring.reader);
		expect_next(&ring, 2, 32);
	}
}
END_TEST

START_TEST(a_head_out_of_line_is_damage)
{
	static const struct {
		uint32_t tail, distance;
	} cases[] = { { 4092, 16 }, { 4095, 8 }, { 4088, 4 }, { 0, 4104 }, { 64, -8U } };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		struct fake_ring ring = { .size = 4096, .scratch_size = 64, .head = cases[i].tail };

		fake_ring_open(&ring);
		ck_assert(fake_ring_put(&ring, 0, 8));
		fake_ring_publish(&ring, cases[i].distance - 8);
		perfring_ring_acquire(&ring.reader);
		ck_assert_int_eq(perfring_ring_next(&ring.reader, &record), -EBADMSG);
		expect_end(&ring);
	}
}
END_TEST

START_TEST(a_batch_ends_although_the_producer_does_not)
{
	struct fake_ring ring = { .size = 4096 };

	fake_ring_open(&ring);
	for (uint32_t number = 0; number < 100; number++)
		ck_assert(fake_ring_put(&ring, number, 32));
	perfring_ring_acquire(&ring.reader);
	for (uint32_t number = 0; number < 100; number++) {
		expect_next(&ring, number, 32);
		perfring_ring_release(&ring.reader);
		ck_assert(fake_ring_put(&ring, 100 + number, 32));
	}
	expect_end(&ring);
}
END_TEST

static bool lies_within(const uint8_t *start, size_t size)
{
	return (uintptr_t)record.data >= (uintptr_t)start &&
	       (uintptr_t)record.data + record.size <= (uintptr_t)start + size;
}

START_TEST(a_scribbling_producer_leads_no_read_outside)
{
	struct fake_ring ring = { .size = 256, .scratch_size = 64 };
	uint32_t delivered = 0;

	fake_ring_open(&ring);
	for (int batch = 0; batch < test_rounds(20000); batch++) {
		uint32_t bytes = 0;

		ring.control->data_size = ring.control->data_offset = test_random();
		fake_ring_publish(&ring, (uint32_t)test_random_below(75) * 4);
		perfring_ring_acquire(&ring.reader);
		while (perfring_ring_next(&ring.reader, &record) == 1) {
			bytes += record.size;
			delivered++;
			ck_assert(record.size >= 8 && bytes <= ring.size &&
				  (lies_within(ring.data, ring.size) ||
				   lies_within(ring.reader.scratch, 64)));
		}
		perfring_ring_release(&ring.reader);
		for (uint32_t offset = 0; offset < ring.size; offset += 8)
			((struct perfring_header *)(void *)(ring.data + offset))->size =
				(uint16_t)(test_random_below(30) * 4);
	}
	ck_assert_uint_gt(delivered, (unsigned int)test_rounds(1000));
	ck_assert_uint_gt(ring.reader.skipped, 0);
}
END_TEST

static int check_comm(const struct perfring_record *comm, const struct perfring_sample *sample,
		      void *calls)
{
	ck_assert_str_eq(comm->comm->comm, "abcdefgh");
	ck_assert_uint_eq(sample->cpu, 3);
	++*(int *)calls;
	return 0;
}

START_TEST(nothing_depends_on_zero_padding)
{
	static const struct perfring_handlers handlers = { .other = check_comm };
	static const struct perfring_event event = {
		.attr = { .sample_type = PERFRING_SAMPLE_CPU, .sample_id_all = 1 },
	};
	static struct builder comm;
	struct fake_ring ring = { .size = 64, .scratch_size = 64 };
	int calls = 0;

	build_start(&comm, PERFRING_RECORD_COMM, 0);
	build_u64(&comm, 1);
	build_string(&comm, "abcdefgh");
	build_trailer(&comm, &event, &(struct sample_spec){ .cpu = 3 });
	fake_ring_open(&ring);
	ring.reader.event = &event;
	for (int i = 0; i < 8; i++) {
		ck_assert(fake_ring_write(&ring, comm.bytes, comm.size));
		perfring_ring_acquire(&ring.reader);
		ck_assert_int_eq(perfring_ring_next(&ring.reader, &record), 1);
		ck_assert_int_eq(perfring_dispatch(&handlers, &record, &calls), 0);
		expect_end(&ring);
	}
	ck_assert_int_eq(calls, 8);
}
END_TEST

START_TEST(any_size_and_page_size_give_a_valid_ring)
{
	static const struct {
		uint32_t wanted, page, size;
	} cases[] = {
		{ 0, 4096, 4096 },	  { 4097, 4096, 8192 },	     { 12288, 4096, 16384 },
		{ 131072, 4096, 131072 }, { 4096, 16384, 16384 },    { 100000, 16384, 131072 },
		{ 1, 65536, 65536 },	  { 196608, 65536, 262144 },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		struct fake_ring ring = { .size = cases[i].size,
					  .page_size = cases[i].page,
					  .scratch_size = 512 };

		ck_assert_uint_eq(perfring_ring_mapping_size(cases[i].wanted, cases[i].page),
				  cases[i].page + cases[i].size);
		fake_ring_open(&ring);
		expect_every_record_once(&ring, 3);
	}
	ck_assert_uint_eq(perfring_ring_mapping_size(SIZE_MAX, 4096), 4096 + (1U << 30));
}
END_TEST

START_TEST(a_hostile_control_page_is_refused)
{
	static const struct {
		uint64_t offset, size;
	} cases[] = {
		{ 0, 0 },
		{ 4096, 0 },
		{ 4096, 4 },
		{ 4096, 3072 },
		{ 4096, 8192 },
		{ 0, 4096 },
		{ 1080, 4096 },
		{ 4092, 4096 },
		{ 4104, 4096 },
		{ 8200, 8 },
		{ -4096ULL, 8192 },
		{ 4096, 1ULL << 32 },
		{ 4096, (1ULL << 32) + 4096 },
		{ (1ULL << 32) + 4096, 4096 },
	};
	struct perfring_ring_control *control = guarded_memory(8192);
	struct perfring_ring ring;

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		control->data_offset = cases[i].offset;
		control->data_size = cases[i].size;
		ck_assert_msg(perfring_ring_init(&ring, control, 8192, NULL, NULL, 0) == -EINVAL,
			      "case %zu", i);
	}
	control->data_offset = control->data_size = 4096;
	ck_assert_int_eq(perfring_ring_init(&ring, control, 8192, NULL, NULL, 0), 0);
	ck_assert_int_eq(perfring_ring_init(&ring, control, 8192, NULL, (char *)control + 4, 8),
			 -EINVAL);
	ck_assert_int_eq(perfring_ring_init(&ring, guarded_memory(1024), 1024, NULL, NULL, 0),
			 -EINVAL);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF(
		"ring", positions_cross_2_to_the_32, the_largest_record_wraps_at_every_offset,
		too_little_scratch_is_a_counted_skip, held_records_outlast_an_eager_producer,
		a_peeked_record_keeps_its_room, a_bad_header_ends_its_batch_and_no_other,
		a_head_out_of_line_is_damage, a_batch_ends_although_the_producer_does_not,
		a_scribbling_producer_leads_no_read_outside, nothing_depends_on_zero_padding,
		any_size_and_page_size_give_a_valid_ring, a_hostile_control_page_is_refused);
}
