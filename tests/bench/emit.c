/* SPDX-License-Identifier: MIT */
/* Usage: emit perfring|lttng_ust. Prints the ns of a record with three fields, and their number. */
#include <perfring/layout.h>
#include <perfring/linux_stamp.h>
#include <stdio.h>
#include <string.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/emit_tracepoint.h"

#define PACKET_FIELDS(FIELD, ARRAY) \
	FIELD(uint32_t, number) FIELD(uint32_t, length) FIELD(uint64_t, flow)
PERFRING_LAYOUT(bench, packet, 1, PACKET_FIELDS)

#define RING_SIZE (2UL * 1024 * 1024) /* as LTTng's for a CPU */
#define BATCH 10000U
#define BATCHES 100U

static uint64_t memory[PERFRING_EMITTER_MEMORY(RING_SIZE, 128) / 8], scratch[128 / 8];
static struct perfring_emitter emitter;
static struct perfring_ring ring;

static void emit_ours(void)
{
	for (uint32_t i = 0; i < BATCH; i++)
		bench_packet_emit(&emitter, &(struct bench_packet){ i, 1500, i * 7ULL });
}

static void emit_lttngs(void)
{
	for (uint32_t i = 0; i < BATCH; i++)
		lttng_ust_tracepoint(bench, packet, i, 1500, i * 7ULL);
}

static uint32_t count_ours(void)
{
	struct perfring_record record;
	uint32_t count = 0;

	perfring_ring_acquire(&ring);
	while (perfring_ring_next(&ring, &record) > 0)
		count++;
	perfring_ring_release(&ring);
	return count;
}

/* Its ring overwrites, and so drops nothing. */
static uint32_t count_lttngs(void)
{
	return lttng_ust_tracepoint_enabled(bench, packet) ? BATCH : 0;
}

int main(int argc, char **argv)
{
	const bool is_ours = argc > 1 && !strcmp(argv[1], "perfring");
	uint32_t records = 0;
	clock_t spent = 0;

	if (perfring_emitter_init(&emitter, RING_SIZE, memory, sizeof(memory)) ||
	    perfring_ring_init(&ring, memory, sizeof(memory), NULL, scratch, sizeof(scratch)))
		return 1;
	emitter.stamp = perfring_linux_stamp;
	for (uint32_t i = 0; i < BATCHES; i++) {
		const clock_t start = clock();

		(is_ours ? emit_ours : emit_lttngs)();
		spent += clock() - start;
		records += is_ours ? count_ours() : count_lttngs();
	}
	printf("%.2f %u\n", (double)spent * 1e9 / CLOCKS_PER_SEC / (BATCH * BATCHES), records);
	return 0;
}
