/* SPDX-License-Identifier: MIT */
#include <perfring/backward_ring.h>
#include <string.h>

#include "support/fake_ring.h"
#include "support/rounds.h"
#include "support/test.h"

#define RING_SIZE 4096U
#define RECORD_MAX 256U
#define MARGIN (2 * RECORD_MAX)

static struct fake_ring ring;
static struct perfring_backward_walk walk;
static uint32_t written; /* records, each of which has its number in every word behind the header */
static uint16_t sizes[RING_SIZE];

static void open_at(uint64_t head)
{
	ring = (struct fake_ring){ .size = RING_SIZE, .scratch_size = RING_SIZE, .head = head };
	fake_ring_open(&ring);
}

/* As the kernel does: the head goes down, and nothing holds it back. */
static uint32_t put(uint32_t size)
{
	const struct perfring_header header = { PERFRING_RECORD_SAMPLE, 0, (uint16_t)size };
	const uint64_t number = written;

	ring.head -= size;
	memcpy(ring.data + ring.head % RING_SIZE, &header, 8);
	for (uint32_t at = 8; at < size; at += 8)
		memcpy(ring.data + (ring.head + at) % RING_SIZE, &number, 8);
	fake_ring_publish(&ring, 0);
	return sizes[written++ % RING_SIZE] = (uint16_t)size;
}

static void put_bytes(uint32_t bytes)
{
	for (uint32_t done = 0; done < bytes;)
		done += put(16 + 8 * (uint32_t)test_random_below(RECORD_MAX / 8 - 1));
}

/* The walk must give the newest of the records from `first` on, as many as fit beside the margin.
 */
static void expect_the_newest(uint32_t first)
{
	struct perfring_record record;
	uint32_t number = written, room = RING_SIZE - MARGIN;

	while (number > first && sizes[(number - 1) % RING_SIZE] <= room)
		room -= sizes[--number % RING_SIZE];
	perfring_backward_acquire(&walk, &ring.reader, MARGIN);
	ck_assert_int_eq(walk.lapped, number > first);
	for (; number < written; number++) {
		const perfring_word *words;

		ck_assert_int_eq(perfring_backward_peek(&walk, &ring.reader, &record), 1);
		words = record.data;
		ck_assert(record.size == sizes[number % RING_SIZE] && words[1] == number &&
			  words[record.size / 8 - 1] == number);
		perfring_backward_advance(&walk);
	}
	ck_assert_int_eq(perfring_backward_peek(&walk, &ring.reader, &record), 0);
}

START_TEST(a_ring_lapped_two_and_a_half_times_gives_its_newest_once)
{
	open_at(0);
	expect_the_newest(0);
	put_bytes(RING_SIZE * 5 / 2);
	expect_the_newest(0);
	ck_assert(walk.lapped);
	expect_the_newest(written);
}
END_TEST

START_TEST(positions_may_cross_four_gibibytes)
{
	open_at((1ULL << 32) + RING_SIZE / 4);
	put_bytes(RING_SIZE / 2);
	expect_the_newest(0);
	ck_assert(!walk.lapped);
}
END_TEST

START_TEST(each_walk_gives_what_is_new)
{
	open_at(100UL * RING_SIZE);
	for (int round = 0; round < test_rounds(500); round++) {
		const uint32_t first = written;

		put_bytes((uint32_t)test_random_below(3UL * RING_SIZE) >> test_random_below(4));
		expect_the_newest(first);
	}
}
END_TEST

START_TEST(a_late_writer_harms_only_the_margin)
{
	open_at(0);
	put_bytes(2 * RING_SIZE);
	for (uint32_t i = 1; i <= MARGIN; i++)
		ring.data[(ring.head - i) % RING_SIZE] = 0xff;
	expect_the_newest(0);
}
END_TEST

/* The ring lies between guard pages. */
START_TEST(damage_at_any_moment_ends_the_walk_in_bounds)
{
	struct perfring_record record;

	open_at(0);
	for (int round = 0; round < test_rounds(1000); round++) {
		uint32_t bytes = 0;

		put_bytes(RING_SIZE);
		test_random_fill(ring.data + test_random_below(RING_SIZE - 32), 32);
		perfring_backward_acquire(&walk, &ring.reader, MARGIN);
		while (perfring_backward_peek(&walk, &ring.reader, &record) > 0 &&
		       bytes <= RING_SIZE) {
			bytes += record.size;
			perfring_backward_advance(&walk);
			test_random_fill(ring.data + test_random_below(RING_SIZE - 8), 8);
		}
		ck_assert_uint_le(bytes, RING_SIZE - MARGIN);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("backward_ring", a_ring_lapped_two_and_a_half_times_gives_its_newest_once,
			positions_may_cross_four_gibibytes, each_walk_gives_what_is_new,
			a_late_writer_harms_only_the_margin,
			damage_at_any_moment_ends_the_walk_in_bounds);
}
