/* SPDX-License-Identifier: MIT */
/*
 * Usage: sdk_aux_trace file|pipe|checkpoints|unclosed >RECORDING 2>PIECES
 *
 * Stores the simulated traces of two CPUs: a stream that passes 2^32, and snapshots. They claim to
 * be Intel BTS, whose bytes perf dumps as they are. Lists each piece's CPU, offset and size.
 */
#include <perfring/fd_sink.h>
#include <perfring/writer.h>
#include <stdio.h>
#include <string.h>

#include "support/fake_aux.h"

#define SIZE (1U << 17)
#define PMU_TYPE 99U

static struct perfring_writer writer;

struct cpu {
	struct perfring_ring_control control;
	struct perfring_aux_ring ring;
	struct fake_aux fake;
	uint8_t area[SIZE];
};

static int start(struct cpu *cpu, enum perfring_aux_mode mode, uint64_t position)
{
	cpu->control.aux_tail = position;
	cpu->fake = (struct fake_aux){ &cpu->control, cpu->area, SIZE, position, UINT64_MAX };
	return perfring_aux_ring_init(&cpu->ring, &cpu->control, cpu->area, SIZE, mode);
}

static int trace(struct cpu *cpu, int number, uint32_t written)
{
	const struct perfring_aux_origin origin = { (uint32_t)number, number, -1, 0 };
	const uint32_t kept = written < SIZE ? written : SIZE;
	struct perfring_aux_piece piece;
	int error;

	fake_aux_write(&cpu->fake, written);
	(void)fprintf(stderr, "%d %llu %u\n", number, (unsigned long long)cpu->fake.written - kept,
		      kept);
	perfring_aux_ring_acquire(&cpu->ring);
	if (perfring_aux_ring_next(&cpu->ring, &piece) <= 0)
		return -EBADMSG;
	error = perfring_writer_add_aux(&writer, &piece, &origin);
	perfring_aux_ring_release(&cpu->ring);
	return error;
}

int main(int argc, char **argv)
{
	/* Pieces that are padded, that wrap at an odd byte, and that outgrow the writer's buffer.
	 */
	static const uint32_t sizes[][2] = {
		{ 48, 24 }, { 13, 1 }, { 99, SIZE + 77 }, { 2400, 5 }
	};
	static const uint64_t words[6] = { PMU_TYPE }, id = 1;
	static const struct perfring_aux_info info = { 2, PERFRING_ARRAY_SIZE(words), words };
	static const struct perfring_event event = {
		.attr = { .type = PMU_TYPE,
			  .sample_period = 1,
			  .exclude_kernel = 1,
			  .sample_id_all = 1,
			  .sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID |
					 PERFRING_SAMPLE_IDENTIFIER },
		.name = "simulated",
		.ids = &id,
		.id_count = 1,
	};
	static uint64_t buffer[PERFRING_WRITER_BUFFER_MIN / 8];
	static struct cpu cpus[2];
	const char *form = argc > 1 ? argv[1] : "file";
	const bool unclosed = !strcmp(form, "unclosed");
	const bool checkpoints = unclosed || !strcmp(form, "checkpoints");
	const struct perfring_recording recording = {
		.events = &event,
		.event_count = 1,
		.aux_info = &info,
		.cpus_available = 2,
		.cpus_online = 2,
		.without_checkpoints = !checkpoints,
	};
	static struct perfring_plain_sink plain;

	perfring_plain_sink_init(&plain, 1, strcmp(form, "pipe") != 0);
	if (start(&cpus[0], PERFRING_AUX_STREAM, (1ULL << 32) - 100) ||
	    start(&cpus[1], PERFRING_AUX_SNAPSHOT, 0) ||
	    perfring_writer_open(&writer, &plain.sink, &recording, buffer, sizeof(buffer)))
		return 1;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(sizes); i++)
		if (trace(&cpus[0], 0, sizes[i][0]) || trace(&cpus[1], 1, sizes[i][1]) ||
		    (checkpoints && perfring_writer_checkpoint(&writer)))
			return 1;
	return !unclosed && perfring_writer_close(&writer);
}
