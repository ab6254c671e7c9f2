/* SPDX-License-Identifier: MIT */
/*
 * Profiles itself, and puts a BPF program's records among its samples, until COUNT have come.
 * Usage: bpf_timeline PINNED_MAP FILE COUNT
 */
#include <perfring/bpf_ring.h>
#include <perfring/layout.h>
#include <perfring/recorder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What the BPF program submits. bpf_ktime_get_ns() is on the clock of a recorder's samples. */
struct packet_seen {
	uint64_t time;
	uint32_t number;
};

#define PACKET_FIELDS(FIELD, ARRAY) FIELD(uint32_t, number)
PERFRING_LAYOUT(bpf, packet, 1, PACKET_FIELDS)

#define EMITTER_SIZE 65536U
#define RECORD_SIZE PERFRING_LAYOUT_RECORD_SIZE(sizeof(struct bpf_packet))

static char memory[PERFRING_RECORDER_DEFAULT_MEMORY];
static uint64_t emitter_memory[PERFRING_EMITTER_MEMORY(EMITTER_SIZE, RECORD_SIZE) / 8];
static struct perfring_emitter emitter;
static struct perfring_stamp forwarded;

/* A record keeps the time at which the BPF program made it. */
static void stamp_as_forwarded(struct perfring_stamp *stamp)
{
	*stamp = forwarded;
}

/* Takes no more than the emitter holds. The rest waits in the BPF ring. */
static unsigned long forward(struct perfring_bpf_ring *ring)
{
	struct perfring_bytes record;
	unsigned long count = 0;

	perfring_bpf_ring_acquire(ring);
	while (count < EMITTER_SIZE / RECORD_SIZE - 1 &&
	       perfring_bpf_ring_next(ring, &record) > 0) {
		const struct packet_seen *seen = (const void *)record.data;

		if (record.size < sizeof(*seen))
			continue;
		forwarded.time = seen->time;
		bpf_packet_emit(&emitter, &(struct bpf_packet){ seen->number });
		count++;
	}
	perfring_bpf_ring_release(ring);
	return count;
}

/* libbpf's bpf_obj_get(), spelled out for toolchains that predate <linux/bpf.h>. */
#ifndef SYS_bpf
#define SYS_bpf (-1)
#endif
#define BPF_OBJ_GET 7

static int open_pinned(const char *path)
{
	const uint64_t request = (uintptr_t)path;

	return (int)syscall(SYS_bpf, BPF_OBJ_GET, &request, sizeof(request));
}

static int fail(const char *reason)
{
	(void)fprintf(stderr, "bpf_timeline: %s\n", reason);
	return 1;
}

int main(int argc, char **argv)
{
	const struct perfring_layout *const layouts[] = { bpf_packet_layout(), NULL };
	static struct perfring_recorder_options options;
	static struct perfring_recorder recorder;
	struct perfring_bpf_ring ring;
	unsigned long count = 0, wanted;
	int fd, error;

	if (argc != 4)
		return fail("usage: bpf_timeline PINNED_MAP FILE COUNT");
	wanted = strtoul(argv[3], NULL, 10);
	fd = open_pinned(argv[1]);
	if (fd < 0)
		return fail(strerror(errno));
	error = perfring_bpf_ring_open(&ring, fd);
	if (!error)
		error = perfring_emitter_init(&emitter, EMITTER_SIZE, emitter_memory,
					      sizeof(emitter_memory));
	if (error)
		return fail(strerror(-error));
	emitter.stamp = stamp_as_forwarded;
	forwarded.pid = forwarded.tid = (uint32_t)getpid();

	options.path = argv[2];
	options.emitter = &emitter;
	options.layouts = layouts;
	if (perfring_recorder_start(&recorder, &options, memory, sizeof(memory)) < 0)
		return fail(recorder.diagnosis.text);
	/* Before each step, so that no record is older than what the file has put in order. */
	do
		count += forward(&ring);
	while (count < wanted && perfring_recorder_step(&recorder) > 0);
	if (perfring_recorder_finish(&recorder) < 0)
		return fail(recorder.diagnosis.text);
	perfring_bpf_ring_close(&ring);
	printf("%lu BPF records in %s\n", count, options.path);
	return 0;
}
