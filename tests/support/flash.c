/* SPDX-License-Identifier: MIT */
#include "support/flash.h"

#include <stdlib.h>
#include <string.h>

#include "support/test.h"

#define SECTOR_SIZE 512UL

static void forget_unsynced(struct flash *flash)
{
	while (flash->unsynced_count)
		free(flash->unsynced[--flash->unsynced_count].bytes);
}

static void put(struct flash *flash, struct perfring_write *write)
{
	struct flash_sectors *sectors = &flash->unsynced[flash->unsynced_count];
	size_t end;

	write->written = write->size;
	if (write->error) {
		end = (size_t)(write->offset + test_random_below(write->size));
		end -= end % SECTOR_SIZE;
		write->written = end > write->offset ? (uint32_t)(end - write->offset) : 0;
	}
	if (write->offset + write->written > flash->full_at) {
		write->written = write->offset < flash->full_at
					 ? (uint32_t)(flash->full_at - write->offset)
					 : 0;
		write->error = -ENOSPC;
	}
	if (!write->written)
		return;
	end = (size_t)write->offset + write->written;
	ck_assert(end < FLASH_CAPACITY && flash->unsynced_count < 256);
	memcpy(flash->cache + write->offset, write->data, write->written);
	flash->size = end > flash->size ? end : flash->size;

	sectors->start = (size_t)write->offset / SECTOR_SIZE * SECTOR_SIZE;
	sectors->end = (end + SECTOR_SIZE - 1) / SECTOR_SIZE * SECTOR_SIZE;
	sectors->bytes = malloc(sectors->end - sectors->start);
	memcpy(sectors->bytes, flash->cache + sectors->start, sectors->end - sectors->start);
	flash->unsynced_count++;
}

/* As on Linux, a later sync does not try again what a failed one has dropped. */
static void sync_data(struct flash *flash, bool fails)
{
	for (uint32_t i = 0; i < flash->unsynced_count && !fails; i++) {
		const struct flash_sectors *sectors = &flash->unsynced[i];

		memcpy(flash->synced + sectors->start, sectors->bytes,
		       sectors->end - sectors->start);
	}
	if (!fails)
		flash->synced_size = flash->size;
	forget_unsynced(flash);
}

static void end_one(struct flash *flash)
{
	uint32_t index = (uint32_t)test_random_below(flash->in_flight_count);
	struct perfring_write *write;

	if (flash->in_flight[index]->kind != PERFRING_PUT_DATA)
		index = 0;
	write = flash->in_flight[index];
	for (flash->in_flight_count--; index < flash->in_flight_count; index++)
		flash->in_flight[index] = flash->in_flight[index + 1];

	write->error = ++flash->operations == flash->failing ? -EIO : 0;
	if (write->kind == PERFRING_PUT_ORDERED && flash->failed)
		write->error = -ECANCELED;
	else if (write->kind == PERFRING_SYNC_NAME)
		flash->has_name |= !write->error;
	else if (write->kind == PERFRING_SYNC_DATA)
		sync_data(flash, write->error);
	else
		put(flash, write);
	if (write->error && !flash->failed)
		flash->failed_kind = write->kind;
	flash->failed |= write->error != 0;
	write->progress = true;
	if (flash->after_each)
		flash->after_each();
}

static void submit(struct perfring_sink *sink, struct perfring_write *write)
{
	struct flash *flash = (struct flash *)sink;

	ck_assert(!write->written && !write->error && !write->progress);
	ck_assert_uint_lt(flash->in_flight_count, FLASH_DEPTH);
	flash->in_flight[flash->in_flight_count++] = write;
}

static bool ended(struct perfring_sink *sink, struct perfring_write *write, bool wait)
{
	if (wait && ((struct flash *)sink)->forbids_waiting)
		ck_abort_msg("the writer waits for storage");
	while (!write->progress && (wait || test_random_below(3)))
		end_one((struct flash *)sink);
	return write->progress;
}

void flash_init(struct flash *flash, const uint8_t *old_blocks)
{
	forget_unsynced(flash);
	memset(flash, 0, sizeof(*flash));
	flash->sink = (struct perfring_sink){ .submit = submit,
					      .ended = ended,
					      .poll_fd = -1,
					      .seekable = true,
					      .syncs = true,
					      .hides_old_blocks = !old_blocks };
	flash->full_at = UINT64_MAX;
	if (old_blocks)
		memcpy(flash->synced, old_blocks, FLASH_CAPACITY);
}

size_t flash_cut(const struct flash *flash, enum flash_fate fate, uint8_t *image)
{
	memcpy(image, flash->synced, flash->size);
	for (uint32_t i = 0; i < flash->unsynced_count && fate != ALL_DROPPED; i++) {
		const struct flash_sectors *sectors = &flash->unsynced[i];

		if ((fate == NEWEST_KEPT && i + 1 < flash->unsynced_count) ||
		    (fate == SOME_KEPT && test_random_below(2)))
			continue;
		for (size_t at = sectors->start; at < sectors->end; at += SECTOR_SIZE)
			if (fate != SOME_SECTORS_KEPT || test_random_below(4))
				memcpy(image + at, sectors->bytes + at - sectors->start,
				       SECTOR_SIZE);
	}
	/* The size, too, may or may not have been stored. */
	if (fate == ALL_KEPT || test_random_below(4))
		return flash->size;
	return flash->synced_size + (size_t)test_random_below(flash->size - flash->synced_size + 1);
}
