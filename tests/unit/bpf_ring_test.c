/* SPDX-License-Identifier: MIT */
/* What a kernel cannot be made to do at will. tests/board/bpf_ring_test.sh has a real one. */
#include <perfring/bpf_ring.h>
#include <string.h>

#include "support/guarded.h"
#include "support/test.h"

#define SIZE 256U

static perfring_wide_position consumer, producer;
static struct perfring_bpf_ring ring;
static struct perfring_bytes record;
static uint8_t *data;

static int init(uint32_t size)
{
	const struct perfring_bpf_memory memory = { &consumer, &producer, data, size, false };

	return perfring_bpf_ring_init(&ring, &memory);
}

static void start(uint64_t position)
{
	consumer = producer = position;
	data = guarded_memory(2UL * SIZE);
	ck_assert_int_eq(init(SIZE), 0);
}

/* Its bytes all hold its size. Returns its length word. */
static uint32_t *put(uint32_t size, uint32_t flags)
{
	uint32_t *header = (uint32_t *)(void *)(data + producer % SIZE);

	header[0] = size | flags;
	memset(header + 2, (int)size, size);
	producer += 8 + (size + 7) / 8 * 8;
	return header;
}

static void expect(uint32_t size)
{
	uint8_t bytes[SIZE];

	memset(bytes, (int)size, size);
	ck_assert_int_eq(perfring_bpf_ring_next(&ring, &record), 1);
	ck_assert_uint_eq(record.size, size);
	ck_assert(!memcmp(record.data, bytes, size));
}

static void expect_end(int result)
{
	ck_assert_int_eq(perfring_bpf_ring_next(&ring, &record), result);
	perfring_bpf_ring_release(&ring);
}

static void pass_one(uint32_t size)
{
	put(size, 0);
	perfring_bpf_ring_acquire(&ring);
	expect(size);
	expect_end(0);
	ck_assert_uint_eq(consumer, producer);
}

START_TEST(records_of_every_size_pass_4_gib)
{
	start((1ULL << 32) - 8000);
	for (uint32_t size = 0; size <= SIZE - 8; size++)
		pass_one(size);
}
END_TEST

START_TEST(a_release_before_a_carry_keeps_the_old_upper_half)
{
	start((3ULL << 32) - 32);
	put(8, 0);
	put(40, 0);
	ck_assert_uint_eq(perfring_bpf_ring_acquire(&ring), 64);
	expect(8);
	ck_assert_int_eq(perfring_bpf_ring_peek(&ring, &record), 1);
	perfring_bpf_ring_release(&ring);
	ck_assert_uint_eq(consumer, (3ULL << 32) - 16);
	ck_assert_int_eq(init(SIZE), 0);
	perfring_bpf_ring_acquire(&ring);
	expect(40);
}
END_TEST

/* A little-endian 32-bit kernel has another position there. */
START_TEST(the_word_beside_a_32_bit_position_is_ignored)
{
	start(UINT32_MAX - 999);
	for (int i = 0; i < 50; i++) {
		producer = (uint32_t)producer | test_random() << 32;
		pass_one(30);
	}
}
END_TEST

START_TEST(records_wait_behind_a_busy_one_and_discarded_ones_are_skipped)
{
	uint32_t *busy;

	start(0);
	put(1, PERFRING_BPF_DISCARDED);
	put(2, 0);
	busy = put(3, PERFRING_BPF_BUSY);
	put(4, 0);
	put(5, PERFRING_BPF_DISCARDED);
	perfring_bpf_ring_acquire(&ring);
	expect(2);
	expect_end(0);
	ck_assert_uint_eq(consumer, 32);
	ck_assert_uint_eq(ring.busy, 1);

	*busy = 3;
	perfring_bpf_ring_acquire(&ring);
	expect(3);
	expect(4);
	expect_end(0);
	ck_assert_uint_eq(consumer, producer);
	ck_assert_uint_eq(ring.discarded, 2);
}
END_TEST

static void expect_damage_and_recovery(void)
{
	perfring_bpf_ring_acquire(&ring);
	expect_end(-EBADMSG);
	pass_one(20);
	ck_assert_uint_eq(ring.damaged, 1);
}

START_TEST(a_wild_length_is_counted)
{
	static const uint32_t sizes[] = { 9, SIZE, PERFRING_BPF_DISCARDED - 1 };

	for (uint32_t flags = 0; flags < 4; flags++) {
		for (size_t i = 0; i < PERFRING_ARRAY_SIZE(sizes); i++) {
			start(SIZE - 8);
			*put(8, 0) = sizes[i] | flags << 30;
			expect_damage_and_recovery();
		}
	}
}
END_TEST

START_TEST(a_wild_position_is_counted)
{
	static const uint64_t jumps[] = { SIZE + 8, -8ULL, 1U << 31 };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(jumps); i++) {
		start(1024);
		producer += jumps[i];
		expect_damage_and_recovery();
	}
	start(SIZE - 1);
	producer = SIZE + 64;
	expect_damage_and_recovery();
}
END_TEST

START_TEST(a_bad_size_is_refused)
{
	ck_assert_int_eq(init(0), -EINVAL);
	ck_assert_int_eq(init(4), -EINVAL);
	ck_assert_int_eq(init(24), -EINVAL);
	ck_assert_int_eq(init(2 * PERFRING_RING_SIZE_MAX), -EINVAL);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("bpf_ring", records_of_every_size_pass_4_gib,
			a_release_before_a_carry_keeps_the_old_upper_half,
			the_word_beside_a_32_bit_position_is_ignored,
			records_wait_behind_a_busy_one_and_discarded_ones_are_skipped,
			a_wild_length_is_counted, a_wild_position_is_counted,
			a_bad_size_is_refused);
}
