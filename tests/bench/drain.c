/* SPDX-License-Identifier: MIT */
/*
 * Drains batches of 40-byte samples from a ring in memory, and adds up their addresses.
 * Usage: drain perfring|bare_loop. Prints the nanoseconds a record, their number and that sum.
 */
#include <err.h>
#include <perfring/ring.h>
#include <stdio.h>
#include <string.h>

#include "bench/clock.h"

#define RING_SIZE (128U * 1024)
#define RECORD_SIZE 40U
/* Half a ring, as at a wake-up. Batches start everywhere, and some records wrap. */
#define BATCH (RING_SIZE / 2 / RECORD_SIZE)
#define BATCHES 10000

struct totals {
	uint64_t records, sum;
};

static struct {
	struct perfring_ring_control control;
	_Alignas(4096) uint64_t words[RING_SIZE / 8];
} mapping;
static uint64_t scratch[RECORD_SIZE / 8];
static struct perfring_ring ring;

static uint64_t *word_at(uint64_t position)
{
	return &mapping.words[position % RING_SIZE / 8];
}

static void produce(void)
{
	const struct perfring_header header = { PERFRING_RECORD_SAMPLE, 0, RECORD_SIZE };
	uint64_t head = mapping.control.data_head;

	for (unsigned int i = 0; i < BATCH; i++, head += RECORD_SIZE) {
		memcpy(word_at(head), &header, sizeof(header));
		*word_at(head + 8) = head % 1021;
	}
	mapping.control.data_head = head;
}

__attribute__((noinline)) static struct totals drain_with_perfring(struct totals totals)
{
	struct perfring_record record;

	perfring_ring_acquire(&ring);
	while (perfring_ring_next(&ring, &record) > 0) {
		if (record.type == PERFRING_RECORD_SAMPLE) {
			totals.records++;
			totals.sum += ((const perfring_word *)record.data)[1];
		}
	}
	perfring_ring_release(&ring);
	return totals;
}

/* It trusts each size, and never puts a wrapped record together. */
__attribute__((noinline)) static struct totals drain_bare(struct totals totals)
{
	const uint32_t head = __atomic_load_n(ring.head, __ATOMIC_ACQUIRE);

	for (uint32_t tail = *ring.tail; tail != head;) {
		const struct perfring_header *header = (const void *)word_at(tail);

		if (header->type == PERFRING_RECORD_SAMPLE) {
			totals.records++;
			totals.sum += *word_at(tail + 8);
		}
		tail += header->size;
	}
	__atomic_store_n(ring.tail, head, __ATOMIC_RELEASE);
	return totals;
}

int main(int argc, char **argv)
{
	struct totals totals = { 0, 0 };
	double spent_ms = 0;
	bool bare;

	bare = argc == 2 && !strcmp(argv[1], "bare_loop");
	if (!bare && (argc != 2 || strcmp(argv[1], "perfring") != 0))
		errx(2, "usage: drain perfring|bare_loop");
	mapping.control.data_offset = (uint64_t)((char *)mapping.words - (char *)&mapping);
	mapping.control.data_size = RING_SIZE;
	if (perfring_ring_init(&ring, &mapping, sizeof(mapping), NULL, scratch, sizeof(scratch)))
		errx(1, "the mapping holds no ring");

	for (int i = 0; i < BATCHES; i++) {
		produce();
		spent_ms -= now_ms();
		totals = bare ? drain_bare(totals) : drain_with_perfring(totals);
		spent_ms += now_ms();
	}
	printf("%.3f %llu %llu\n", spent_ms * 1e6 / (double)totals.records,
	       (unsigned long long)totals.records, (unsigned long long)totals.sum);
	return 0;
}
