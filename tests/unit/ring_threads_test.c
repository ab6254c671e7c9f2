/* SPDX-License-Identifier: MIT */
#include <pthread.h>
#include <sched.h>

#include "support/fake_ring.h"
#include "support/test.h"

#define RECORDS 100000U

static uint32_t size_of(uint32_t number)
{
	return 8 + number * 7 % 31 * 8;
}

static void *produce(void *ring)
{
	for (uint32_t number = 0; number < RECORDS; number++)
		while (!fake_ring_put(ring, number, size_of(number)))
			sched_yield();
	return NULL;
}

/* Only the ring's own head and tail order the two threads, so TSan judges its barriers. */
START_TEST(every_byte_arrives_from_another_thread)
{
	struct fake_ring ring = { .size = 32768,
				  .scratch_size = 256,
				  .head = (1ULL << 32) - 1000000 };
	struct perfring_record record;
	uint32_t taken = 0;
	pthread_t producer;

	fake_ring_open(&ring);
	ck_assert_int_eq(pthread_create(&producer, NULL, produce, &ring), 0);
	while (taken < RECORDS) {
		int result;

		if (!perfring_ring_acquire(&ring.reader))
			sched_yield();
		while ((result = perfring_ring_next(&ring.reader, &record)) != 0) {
			if (result < 0 || !fake_record_is_intact(&record, taken, size_of(taken)))
				ck_abort_msg("record %u is wrong", taken);
			if (++taken % 16 == 0)
				perfring_ring_release(&ring.reader);
		}
		perfring_ring_release(&ring.reader);
	}
	ck_assert_int_eq(pthread_join(producer, NULL), 0);
	ck_assert_uint_eq(perfring_ring_acquire(&ring.reader), 0);
	ck_assert_uint_gt(ring.head, 1ULL << 32);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("ring_threads", every_byte_arrives_from_another_thread);
}
