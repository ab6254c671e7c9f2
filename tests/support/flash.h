/* SPDX-License-Identifier: MIT */
/* A sink behind a cache, which can show what a power cut would leave at any moment. */
#ifndef TESTS_SUPPORT_FLASH_H
#define TESTS_SUPPORT_FLASH_H

#include <perfring/sink.h>

#define FLASH_CAPACITY (512U << 10)
#define FLASH_DEPTH (PERFRING_SINK_DEPTH + PERFRING_CHECKPOINT_DEPTH)

/* What becomes of the writes that no sync has covered. */
enum flash_fate {
	ALL_KEPT, /* as after a kill */
	ALL_DROPPED,
	NEWEST_KEPT,
	SOME_KEPT,
	SOME_SECTORS_KEPT,
	FLASH_FATES
};

/* Writes end in any order that sink.h allows. */
struct flash {
	struct perfring_sink sink;
	void (*after_each)(void); /* write or sync */
	uint32_t failing;     /* this one of them, counted from 1, ends with -EIO, at a sector */
	uint64_t full_at;     /* a write that reaches this offset stops there, with -ENOSPC */
	bool forbids_waiting; /* which then fails the test */

	uint32_t operations;
	bool has_name, failed;
	enum perfring_write_kind failed_kind;

	struct perfring_write *in_flight[FLASH_DEPTH];
	uint32_t in_flight_count;
	uint8_t cache[FLASH_CAPACITY], synced[FLASH_CAPACITY];
	size_t size, synced_size;
	/* The sectors of each write, as the cache had them after it. */
	struct flash_sectors {
		size_t start, end;
		uint8_t *bytes;
	} unsynced[256];
	uint32_t unsynced_count;
};

/* `old_blocks`, FLASH_CAPACITY bytes, is what storage held before; NULL hides them. */
void flash_init(struct flash *flash, const uint8_t *old_blocks);

/* Fills `image` with the file after a cut, and returns its size. */
size_t flash_cut(const struct flash *flash, enum flash_fate fate, uint8_t *image);

#endif
