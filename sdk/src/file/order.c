/* SPDX-License-Identifier: MIT */
/*
 * Records wait in blocks, in the order of their arrival. A recorder copies one ring after another,
 * so a block is made of long runs that are in time order already. A heap holds only the first
 * record of each run. The block that was freed last is filled next, so little waiting touches
 * little memory.
 */
#include <perfring/order.h>
#include <perfring/sample.h>
#include <string.h>

#include "base/arena.h"

/* The heap's share of the memory: a run for every four small records. */
#define HEAP_SHARE 16
#define MEMORY_SIZE_MAX (1U << 31)

/* The reader may lengthen a stored record a little. */
#define RECORD_SIZE_MAX (PERFRING_RECORD_MAX + 64)
#define BLOCK_SIZE_MIN (RECORD_SIZE_MAX + 64)
#define BLOCK_SIZE_MAX (256U * 1024)
#define BLOCKS_WANTED 64
#define PREFETCH_DISTANCE 512

/* Its entries follow it. */
struct perfring_order_block {
	struct perfring_order_block *next_free;
	uint32_t used, waiting; /* bytes, and entries */
} __attribute__((aligned(8)));

/* The record's bytes follow it. */
struct perfring_order_entry {
	uint64_t time;
	const struct perfring_event *event;
	uint32_t size;
	uint32_t block : 31;	  /* its offset */
	uint32_t run_goes_on : 1; /* with the next entry */
} __attribute__((aligned(8)));

struct perfring_order_run {
	uint64_t time;	  /* of its first entry */
	uint32_t arrival; /* orders runs with equal times */
	uint32_t offset;
};

static void *at(const struct perfring_order *order, uint32_t offset)
{
	return order->blocks + offset;
}

static uint32_t entry_size(uint32_t record_size)
{
	return (uint32_t)(sizeof(struct perfring_order_entry) + perfring_align8(record_size));
}

static bool goes_before(const struct perfring_order_run *run,
			const struct perfring_order_run *other)
{
	if (run->time != other->time)
		return run->time < other->time;
	return (int32_t)(run->arrival - other->arrival) < 0;
}

static void add_run(struct perfring_order *order, struct perfring_order_run run)
{
	uint32_t place = order->run_count++;

	for (; place && goes_before(&run, &order->runs[(place - 1) / 2]); place = (place - 1) / 2)
		order->runs[place] = order->runs[(place - 1) / 2];
	order->runs[place] = run;
}

static void replace_first_run(struct perfring_order *order, struct perfring_order_run run)
{
	uint32_t place = 0;

	for (uint32_t child; (child = 2 * place + 1) < order->run_count; place = child) {
		if (child + 1 < order->run_count &&
		    goes_before(&order->runs[child + 1], &order->runs[child]))
			child++;
		if (!goes_before(&order->runs[child], &run))
			break;
		order->runs[place] = order->runs[child];
	}
	order->runs[place] = run;
}

/* Makes order->filling a block with `size` free bytes. A run does not go on into another. */
static bool find_room(struct perfring_order *order, uint32_t size)
{
	struct perfring_order_block *block = order->filling;

	if (block && block->waiting && size <= order->block_size - block->used)
		return true;
	if (!block || block->waiting) {
		if (order->free) {
			block = order->free;
			order->free = block->next_free;
		} else if (order->size - order->touched >= order->block_size) {
			block = at(order, order->touched);
			order->touched += order->block_size;
		} else {
			return false;
		}
	}
	*block = (struct perfring_order_block){ .used = sizeof(*block) };
	order->filling = block;
	order->newest = NULL;
	return true;
}

static bool enqueue_held(struct perfring_order *order)
{
	const uint32_t size = entry_size(order->held.size);
	const uint64_t time = order->held_time;
	struct perfring_order_entry *entry;

	if (order->run_count == order->run_capacity || !find_room(order, size))
		return false;
	const uint32_t block = (uint32_t)((uint8_t *)order->filling - order->blocks);
	const uint32_t offset = block + order->filling->used;

	entry = at(order, offset);
	*entry = (struct perfring_order_entry){ time, order->held.event, order->held.size,
						block & INT32_MAX, false };
	memcpy(entry + 1, order->held.data, order->held.size);

	if (order->newest && order->newest->time <= time)
		order->newest->run_goes_on = true;
	else
		add_run(order, (struct perfring_order_run){ time, order->arrivals++, offset });
	order->newest = entry;
	order->filling->used += size;
	order->filling->waiting++;
	if (time > order->max_time)
		order->max_time = time;
	return true;
}

static int deliver_oldest(struct perfring_order *order, struct perfring_record *record)
{
	struct perfring_order_run run = order->runs[0];
	struct perfring_order_entry *entry = at(order, run.offset);
	struct perfring_order_block *block = at(order, entry->block);

	*record = perfring_record_at(entry + 1, entry->event);
	record->size = entry->size;
	if (!--block->waiting && block != order->filling) {
		block->next_free = order->free;
		order->free = block;
	}
	if (entry == order->newest)
		order->newest = NULL;
	if (entry->time < order->last_time)
		order->late++;
	else
		order->last_time = entry->time;

	if (entry->run_goes_on) {
		run.offset += entry_size(entry->size);
		entry = at(order, run.offset);
		run.time = entry->time;
		/* A round is larger than the cache, so what has waited is no longer there. */
		__builtin_prefetch((const uint8_t *)entry + PREFETCH_DISTANCE);
		__builtin_prefetch((const uint8_t *)entry + PREFETCH_DISTANCE + 64);
	} else {
		run = order->runs[--order->run_count];
	}
	replace_first_run(order, run);
	return 1;
}

int perfring_order_next(struct perfring_order *order, struct perfring_record *record)
{
	for (;;) {
		if (order->run_count && order->runs[0].time <= order->release_time)
			return deliver_oldest(order, record);
		if (order->holding) {
			if (!enqueue_held(order))
				return deliver_oldest(order, record);
			order->holding = false;
		}
		if (order->source_result <= 0)
			return order->source_result;

		order->source_result = order->pull(order->source, &order->held);
		if (order->source_result <= 0) {
			order->release_time = UINT64_MAX;
			continue;
		}
		/* Nothing is released between markers: a record may be below the last limit. */
		order->release_time = 0;
		order->held_time = perfring_record_time(&order->held);
		order->holding = order->held_time && order->held_time != UINT64_MAX &&
				 order->held.size <= RECORD_SIZE_MAX;
		if (order->holding)
			continue;

		/* Each ring has been read again since the last marker, so its times are whole. */
		if (order->held.type == PERFRING_RECORD_FINISHED_ROUND) {
			order->release_time = order->round_time;
			order->round_time = order->max_time;
		}
		*record = order->held;
		return 1;
	}
}

int perfring_order_init(struct perfring_order *order, perfring_pull *pull, void *source,
			void *memory, size_t memory_size)
{
	struct perfring_arena arena = perfring_arena_over(
		memory, memory_size < MEMORY_SIZE_MAX ? memory_size : MEMORY_SIZE_MAX);

	*order = (struct perfring_order){ .pull = pull, .source = source, .source_result = 1 };
	if (!memory || memory_size < PERFRING_ORDER_MEMORY_MIN)
		return -ENOMEM;
	order->run_capacity = (uint32_t)(arena.left / HEAP_SHARE / sizeof(*order->runs));
	order->runs = perfring_arena_take(&arena, order->run_capacity, sizeof(*order->runs));
	order->blocks = arena.next;
	order->size = (uint32_t)arena.left;
	order->block_size = order->size / BLOCKS_WANTED / 8 * 8;
	if (order->block_size < BLOCK_SIZE_MIN)
		order->block_size = BLOCK_SIZE_MIN;
	if (order->block_size > BLOCK_SIZE_MAX)
		order->block_size = BLOCK_SIZE_MAX;
	return 0;
}
