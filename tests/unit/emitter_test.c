/* SPDX-License-Identifier: MIT */
/* An emitter's shared ring whose other side is full, stopped or buggy, and what the recorder
 * refuses. */
#include <perfring/linux_stamp.h>

#include "linux/rings/emitter.h"
#include "support/guarded.h"
#include "support/live.h"
#include "support/rounds.h"

#define SMALL_FIELDS(FIELD, ARRAY) FIELD(uint64_t, number)
PERFRING_LAYOUT(test, small, 1, SMALL_FIELDS)
PERFRING_LAYOUT(test, unlisted, 2, SMALL_FIELDS)
#define LARGE_FIELDS(FIELD, ARRAY) ARRAY(uint8_t, bytes, 100)
PERFRING_LAYOUT(test, large, 3, LARGE_FIELDS)
PERFRING_LAYOUT(test, outdated, 1, LARGE_FIELDS)

#define SMALL_SIZE 64U
#define LARGE_SIZE 160U
#define RING_SIZE 4096U
/* With no thread rings, the guard page follows the shared one. */
#define MEMORY_SIZE (sizeof(union perfring_emitter_control) + RING_SIZE + LARGE_SIZE)

static const struct perfring_layout *layouts[3];
static struct perfring_emitter emitter;
static struct perfring_own_ring ring;
static union perfring_emitter_control *control;
static uint64_t time_now;

static uint64_t read_clock(void)
{
	return ++time_now;
}

static void stamp(struct perfring_stamp *stamp)
{
	stamp->time = read_clock();
}

/* Positions start a little short of their wrap. */
static void make_ring(void)
{
	static struct perfring_layout_sample *next;

	if (!control) {
		control = guarded_memory(MEMORY_SIZE);
		next = guarded_memory(LARGE_SIZE);
	}
	ck_assert_int_eq(perfring_emitter_init(&emitter, RING_SIZE, control, MEMORY_SIZE), 0);
	control->counts.reserved = control->counts.committed = UINT32_MAX - 999;
	control->ring.data_head = control->ring.data_tail = UINT32_MAX - 999;
	emitter.stamp = stamp;
	layouts[0] = test_small_layout();
	layouts[1] = test_large_layout();
	ring = (struct perfring_own_ring){
		.emitter = emitter, .layouts = layouts, .layout_count = 2, .next = next
	};
	perfring_own_ring_start(&ring, read_clock());
}

static bool emit_small(uint64_t number)
{
	return test_small_emit(&emitter, &(struct test_small){ number });
}

/* Whatever the memory holds, these are records of a layout, in time order, from one ring's worth.
 */
static uint32_t drain(void)
{
	uint64_t last_time = ring.horizon;
	uint32_t count = 0;
	bool is_sound = true;

	perfring_own_ring_look(&ring, read_clock);
	for (; perfring_own_ring_peek(&ring); count++) {
		const struct perfring_layout_sample *next = ring.next;

		is_sound &=
			next->header.size == (ring.next_layout ? LARGE_SIZE : SMALL_SIZE) &&
			next->id == PERFRING_LAYOUT_FIRST_ID + layouts[ring.next_layout]->number &&
			next->raw_size == next->header.size - 44U &&
			next->stamp.time >= last_time && next->stamp.time <= time_now;
		last_time = next->stamp.time;
		perfring_own_ring_take(&ring);
	}
	perfring_own_ring_release(&ring);
	if (!is_sound || count >= RING_SIZE / SMALL_SIZE)
		ck_abort_msg("a batch of %u records is not sound", count);
	return count;
}

START_TEST(a_full_ring_drops_and_counts)
{
	make_ring();
	for (uint32_t i = 0; i < 100; i++)
		ck_assert_int_eq(emit_small(i), i < 63);
	ck_assert_uint_eq(drain(), 63);
	ck_assert_uint_eq(ring.lost, 37);
	ck_assert(emit_small(0));
	ck_assert(!ring.met_damage);
}
END_TEST

START_TEST(bad_sizes_and_memory_are_refused)
{
	make_ring();
	ck_assert_ptr_null(perfring_emitter_reserve(&emitter, 1, 0));
	ck_assert_ptr_null(perfring_emitter_reserve(&emitter, 1, 12));
	ck_assert_ptr_null(perfring_emitter_reserve(&emitter, 1, LARGE_SIZE + 8));
	ck_assert_uint_eq(perfring_emitter_dropped(&emitter), 3);
	ck_assert_int_eq(perfring_emitter_attach(&emitter, control, RING_SIZE), -EINVAL);
	ck_assert_int_eq(perfring_emitter_init(&emitter, 3000, control, MEMORY_SIZE), -EINVAL);
	ck_assert_int_eq(perfring_emitter_init(&emitter, 2UL * RING_SIZE, control, MEMORY_SIZE),
			 -EINVAL);
}
END_TEST

START_TEST(an_open_reservation_holds_back_records_and_time)
{
	void *open;

	make_ring();
	emit_small(0);
	open = perfring_emitter_reserve(&emitter, 1, 8);
	emit_small(1);
	ck_assert_uint_eq(drain(), 1);
	ck_assert_uint_eq(ring.horizon, 2);
	ck_assert_uint_eq(perfring_emitter_stranded(&emitter), 2);
	perfring_emitter_commit(&emitter, open, 8);
	ck_assert_uint_eq(drain(), 1);
	ck_assert_uint_eq(ring.horizon, time_now);
}
END_TEST

START_TEST(a_head_past_what_is_reserved_brings_no_old_records)
{
	make_ring();
	for (uint32_t i = 0; i < 2 * RING_SIZE / SMALL_SIZE; i++) {
		ck_assert(emit_small(i));
		ck_assert_uint_eq(drain(), 1);
	}
	control->ring.data_head += RING_SIZE / 2;
	ck_assert_uint_eq(drain(), 0);
	ck_assert(ring.met_damage);
}
END_TEST

START_TEST(an_impossible_count_of_drops_is_damage)
{
	make_ring();
	control->counts.dropped = 0x41414141;
	drain();
	ck_assert_uint_eq(ring.lost, 1);
	ck_assert(ring.met_damage);
}
END_TEST

START_TEST(records_of_other_layouts_count_one_each)
{
	make_ring();
	test_unlisted_emit(&emitter, &(struct test_unlisted){ 0 });
	test_outdated_emit(&emitter, &(struct test_outdated){ 0 });
	emit_small(0);
	ck_assert_uint_eq(drain(), 1);
	ck_assert_uint_eq(ring.lost, 2);
	ck_assert(ring.met_damage);
}
END_TEST

START_TEST(a_bad_size_costs_just_its_record)
{
	make_ring();
	for (uint32_t size = 0; size <= UINT16_MAX; size += size < 512 ? 1 : 509) {
		const uint32_t second = (control->counts.reserved + SMALL_SIZE) % RING_SIZE;
		struct perfring_header *header = (void *)(perfring_emitter_data(&emitter) + second);

		for (uint32_t i = 0; i < 5; i++)
			emit_small(test_random());
		header->size = (uint16_t)size;
		ring.lost = 0;
		ck_assert_uint_eq(drain(), size == SMALL_SIZE ? 5 : 4);
		ck_assert_uint_eq(ring.lost, size != SMALL_SIZE);
	}
}
END_TEST

static void scribble(void)
{
	uint32_t *const words[] = { perfring_low_half(&control->ring.data_head),
				    perfring_low_half(&control->ring.data_tail),
				    &control->counts.reserved, &control->counts.committed,
				    &control->counts.dropped };
	uint32_t *const word = words[test_random_below(PERFRING_ARRAY_SIZE(words))];
	const uint64_t kind = test_random_below(10);

	if (kind == 0)
		*word = (uint32_t)test_random();
	else if (kind == 1)
		*word += 8 * (uint32_t)test_random_below(RING_SIZE / 4) - RING_SIZE;
	else if (kind == 2)
		control->ring.data_size = control->ring.data_offset = test_random();
	else
		test_random_fill(perfring_emitter_data(&emitter) +
					 test_random_below(RING_SIZE - 64),
				 1 + (size_t)test_random_below(64));
}

START_TEST(neither_side_leaves_the_ring_whatever_the_other_writes)
{
	uint32_t arrived = 0, damaged = 0;

	for (int round = 0; round < test_rounds(2000); round++) {
		make_ring();
		for (uint32_t i = 0; i < 300; i++) {
			const uint64_t action = test_random_below(20);

			if (action == 0)
				scribble();
			else if (action == 1)
				arrived += drain();
			else if (action < 6)
				test_large_emit(&emitter, &(struct test_large){ 0 });
			else
				emit_small(i);
		}
		ck_assert_uint_le(perfring_emitter_stranded(&emitter), RING_SIZE / 8);
		damaged += ring.met_damage;
	}
	ck_assert_uint_gt(arrived, 0);
	ck_assert_uint_gt(damaged, 0);
}
END_TEST

static struct perfring_recorder_options options_with_emitter(void)
{
	test_need_perf_events();
	make_ring();
	emitter.stamp = perfring_linux_stamp;
	return (struct perfring_recorder_options){ .handlers = &live_handlers,
						   .events = "dummy:u",
						   .emitter = &emitter,
						   .layouts = layouts };
}

START_TEST(a_wild_head_does_not_end_the_recording)
{
	const struct perfring_recorder_options options = options_with_emitter();

	live_start(&options);
	emit_small(0);
	ck_assert_int_eq(perfring_recorder_step(&live), 1);
	control->ring.data_head = 0x12345678;
	for (uint32_t i = 0; i < 100; i++) {
		emit_small(i);
		ck_assert_int_eq(perfring_recorder_step(&live), 1);
	}
	live_finish();
	ck_assert_uint_eq(live.summary.samples, 1);
	ck_assert_uint_eq(live.summary.lost, 1 + 100);
	ck_assert_uint_eq(tally.lost, 1 + 100);
	ck_assert(live.summary.notes & PERFRING_NOTE_EMITTER_DAMAGED);
}
END_TEST

START_TEST(a_recording_has_nothing_from_before_its_start)
{
	const struct perfring_recorder_options options = options_with_emitter();

	for (uint32_t i = 0; i < 100; i++)
		emit_small(i);
	live_start(&options);
	ck_assert(emit_small(0));
	live_finish();
	ck_assert_uint_eq(live.summary.samples, 1);
	ck_assert_uint_eq(live.summary.lost, 0);
}
END_TEST

START_TEST(the_start_names_what_is_wrong_with_layouts)
{
	struct perfring_recorder_options options = options_with_emitter();

	layouts[1] = test_outdated_layout();
	live_assert_refused(&options, -EINVAL,
			    "test:small and test:outdated both have the number 1");
	ck_assert_int_eq(perfring_emitter_attach(&emitter, control, MEMORY_SIZE - 8), 0);
	live_assert_refused(&options, -EINVAL, "test:outdated has 160 bytes");
	emitter.control = NULL;
	live_assert_refused(&options, -EINVAL, "perfring_emitter_init");
	options.layouts = NULL;
	live_assert_refused(&options, -EINVAL, "an emitter and its layouts");
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("emitter", a_full_ring_drops_and_counts, bad_sizes_and_memory_are_refused,
			an_open_reservation_holds_back_records_and_time,
			a_head_past_what_is_reserved_brings_no_old_records,
			an_impossible_count_of_drops_is_damage,
			records_of_other_layouts_count_one_each, a_bad_size_costs_just_its_record,
			neither_side_leaves_the_ring_whatever_the_other_writes,
			a_wild_head_does_not_end_the_recording,
			a_recording_has_nothing_from_before_its_start,
			the_start_names_what_is_wrong_with_layouts);
}
