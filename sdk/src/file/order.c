/* SPDX-License-Identifier: MIT */
/*
 * Records wait in a circular log, in the order of their arrival. A recorder copies one ring after
 * another, so the log is made of long runs that are in time order already. A heap holds only the
 * first record of each run.
 */
#include <perfring/order.h>
#include <perfring/sample.h>
#include <string.h>

#include "base/arena.h"

/* The heap's share of the memory: a run for every four small records. */
#define HEAP_SHARE 16
#define LOG_SIZE_MAX (1U << 31)

/* The record's bytes follow it in the log. */
struct perfring_order_entry {
	uint64_t time;
	const struct perfring_event *event;
	uint32_t size;
	bool run_goes_on; /* with the log's next entry */
	bool delivered;
} __attribute__((aligned(8)));

struct perfring_order_run {
	uint64_t time;	  /* of its first entry */
	uint32_t arrival; /* orders runs with equal times */
	uint32_t offset;
};

static struct perfring_order_entry *entry_at(const struct perfring_order *order, uint32_t offset)
{
	return (struct perfring_order_entry *)(void *)(order->log + offset);
}

static uint32_t entry_size(uint32_t record_size)
{
	return (uint32_t)(sizeof(struct perfring_order_entry) + perfring_align8(record_size));
}

static uint32_t offset_after(const struct perfring_order *order, uint32_t offset)
{
	offset += entry_size(entry_at(order, offset)->size);
	return offset == order->wrap ? 0 : offset;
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

/* Frees the delivered entries at the log's tail, and moves its head to `size` free bytes. */
static bool find_room(struct perfring_order *order, uint32_t size)
{
	for (; order->count && entry_at(order, order->tail)->delivered; order->count--) {
		order->tail = offset_after(order, order->tail);
		if (!order->tail)
			order->wrap = 0;
	}
	if (!order->count)
		order->head = order->tail = order->wrap = 0;

	if (order->wrap)
		return size <= order->tail - order->head;
	if (size <= order->size - order->head)
		return true;
	if (size > order->tail)
		return false;
	order->wrap = order->head;
	order->head = 0;
	return true;
}

static bool enqueue_held(struct perfring_order *order)
{
	const uint32_t size = entry_size(order->held.size);
	const uint64_t time = order->held_time;
	struct perfring_order_entry *entry;

	if (order->run_count == order->run_capacity || !find_room(order, size))
		return false;
	entry = entry_at(order, order->head);
	*entry = (struct perfring_order_entry){ time, order->held.event, order->held.size, false,
						false };
	memcpy(entry + 1, order->held.data, order->held.size);

	if (order->newest && order->newest->time <= time)
		order->newest->run_goes_on = true;
	else
		add_run(order, (struct perfring_order_run){ time, order->arrivals++, order->head });
	order->newest = entry;
	order->head += size;
	order->count++;
	if (time > order->max_time)
		order->max_time = time;
	return true;
}

static int deliver_oldest(struct perfring_order *order, struct perfring_record *record)
{
	struct perfring_order_run run = order->runs[0];
	struct perfring_order_entry *entry = entry_at(order, run.offset);

	*record = perfring_record_at(entry + 1, entry->event);
	record->size = entry->size;
	entry->delivered = true;
	if (entry == order->newest)
		order->newest = NULL;
	if (entry->time < order->last_time)
		order->late++;
	else
		order->last_time = entry->time;

	if (entry->run_goes_on) {
		run.offset = offset_after(order, run.offset);
		run.time = entry_at(order, run.offset)->time;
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
				 order->held.size <= 2 * PERFRING_RECORD_MAX;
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
		memory, memory_size < LOG_SIZE_MAX ? memory_size : LOG_SIZE_MAX);

	*order = (struct perfring_order){ .pull = pull, .source = source, .source_result = 1 };
	if (!memory || memory_size < PERFRING_ORDER_MEMORY_MIN)
		return -EINVAL;
	order->run_capacity = (uint32_t)(arena.left / HEAP_SHARE / sizeof(*order->runs));
	order->runs = perfring_arena_take(&arena, order->run_capacity, sizeof(*order->runs));
	order->log = arena.next;
	order->size = (uint32_t)arena.left;
	return 0;
}
