/* SPDX-License-Identifier: MIT */
/*
 * Usage, as root in a guest: sdk_bpf_ring COUNT SIZE [PIN]
 *
 * A thread runs a BPF program COUNT times. That numbers a record of SIZE bytes, and discards every
 * fourth. Prints the bits of a long, and the records that arrived, were discarded and were damaged.
 * With PIN, it pins the map there instead of reading it, and takes its time.
 */
#include <err.h>
#include <linux/bpf.h>
#include <perfring/bpf_ring.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ETHERNET_HEADER 14

#define INSN(code, to, from, offset, value)   \
	{                                     \
		code, to, from, offset, value \
	}
#define SET(to, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define COPY(to, from) INSN(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define CALL(name) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##name)
#define SKIP_IF(reg, value, count) INSN(BPF_JMP | BPF_JEQ | BPF_K, reg, 0, count, value)
#define RETURN(value) SET(0, value), INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

struct packet_seen {
	uint64_t time;
	uint32_t number;
};

static uint32_t count, size, pause_us;
static int program;

static int bpf(int command, union bpf_attr *attr)
{
	const int result = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(1, "bpf command %d", command);
	return result;
}

/* The kernel wants the whole union zeroed, which an initializer does not promise. */
static int make_map(uint32_t type, uint32_t entry_size, uint32_t entries)
{
	static union bpf_attr attr;

	attr.map_type = type;
	attr.key_size = attr.value_size = entry_size;
	attr.max_entries = entries;
	return bpf(BPF_MAP_CREATE, &attr);
}

/* It takes the number from its packet, and returns 0 if the ring is full. */
static int load_program(int map)
{
	const struct bpf_insn code[] = {
		COPY(6, 1),
		INSN(BPF_LD | BPF_DW, 1, BPF_PSEUDO_MAP_FD, 0, map),
		INSN(0, 0, 0, 0, 0),
		SET(2, (int)size),
		SET(3, 0),
		CALL(ringbuf_reserve),
		INSN(BPF_JMP | BPF_JNE | BPF_K, 0, 0, 2, 0),
		RETURN(0),
		COPY(7, 0),
		CALL(ktime_get_ns),
		INSN(BPF_STX | BPF_MEM | BPF_DW, 7, 0, offsetof(struct packet_seen, time), 0),
		COPY(1, 6),
		SET(2, 0),
		COPY(3, 7),
		INSN(BPF_ALU64 | BPF_ADD, 3, 0, 0, offsetof(struct packet_seen, number)),
		SET(4, sizeof(uint32_t)),
		CALL(skb_load_bytes),
		INSN(BPF_LDX | BPF_MEM | BPF_W, 8, 7, offsetof(struct packet_seen, number), 0),
		INSN(BPF_ALU64 | BPF_AND, 8, 0, 0, 3),
		COPY(1, 7),
		SET(2, 0),
		SKIP_IF(8, 0, 3),
		CALL(ringbuf_submit),
		RETURN(1),
		CALL(ringbuf_discard),
		RETURN(1),
	};
	static union bpf_attr attr;

	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = PERFRING_ARRAY_SIZE(code);
	attr.license = (uintptr_t) "Dual MIT/GPL";
	return bpf(BPF_PROG_LOAD, &attr);
}

static void *produce(void *unused)
{
	static uint8_t packet[64];
	static union bpf_attr attr;

	for (uint32_t number = 0; number < count; number += attr.test.retval) {
		memcpy(packet + ETHERNET_HEADER, &number, sizeof(number));
		memset(&attr, 0, sizeof(attr));
		attr.test.prog_fd = (uint32_t)program;
		attr.test.data_in = (uintptr_t)packet;
		attr.test.data_size_in = sizeof(packet);
		bpf(BPF_PROG_TEST_RUN, &attr);
		if (pause_us || !attr.test.retval)
			usleep(pause_us);
	}
	return unused;
}

static void consume(int map)
{
	struct pollfd readable = { .fd = map, .events = POLLIN };
	struct perfring_bpf_ring ring;
	struct perfring_bytes record;
	uint32_t arrived = 0;

	if (perfring_bpf_ring_open(&ring, make_map(BPF_MAP_TYPE_ARRAY, 4, 4096)) != -EINVAL)
		errx(1, "an array was not refused");
	if (perfring_bpf_ring_open(&ring, map))
		errx(1, "the ring does not open");
	while (arrived + ring.discarded < count && poll(&readable, 1, 120000) > 0) {
		perfring_bpf_ring_acquire(&ring);
		for (; perfring_bpf_ring_next(&ring, &record) > 0; arrived++) {
			const struct packet_seen *seen = (const void *)record.data;

			if (record.size != size || seen->number != arrived + arrived / 3 + 1)
				errx(1, "record %u has number %u and %u bytes", arrived,
				     seen->number, record.size);
		}
		perfring_bpf_ring_release(&ring);
	}
	if (poll(&readable, 1, 0))
		errx(1, "to the kernel, the ring is not empty");
	printf("%zu %u %llu %llu\n", 8 * sizeof(long), arrived, (unsigned long long)ring.discarded,
	       (unsigned long long)ring.damaged);
	perfring_bpf_ring_close(&ring);
}

int main(int argc, char **argv)
{
	static union bpf_attr pin;
	pthread_t producer;
	int map;

	if (argc < 3)
		errx(2, "usage: sdk_bpf_ring COUNT SIZE [PIN]");
	count = (uint32_t)strtoul(argv[1], NULL, 10);
	size = (uint32_t)strtoul(argv[2], NULL, 10);
	map = make_map(BPF_MAP_TYPE_RINGBUF, 0,
		       (uint32_t)perfring_ring_mapping_size(8UL * size, 65536) - 65536);
	program = load_program(map);
	if (argc > 3) {
		pin.pathname = (uintptr_t)argv[3];
		pin.bpf_fd = (uint32_t)map;
		bpf(BPF_OBJ_PIN, &pin);
		pause_us = 2000;
		produce(NULL);
	} else if (pthread_create(&producer, NULL, produce, NULL)) {
		errx(1, "no thread");
	} else {
		consume(map);
	}
	return 0;
}
