/* SPDX-License-Identifier: MIT */
/* An unwinder among many images, in too little memory, and on a small stack. */
#include <pthread.h>

#include "support/tiny_stack.h"

#define IMAGES_APART 0x10000U

#if defined(__SANITIZE_ADDRESS__)
#define HAS_REDZONES true
#elif defined(__has_feature)
#define HAS_REDZONES __has_feature(address_sanitizer)
#else
#define HAS_REDZONES false
#endif

/* One file is many images, as each has another inode generation. */
static void map_images(uint32_t count)
{
	struct perfring_record_mmap2 map = { { PERFRING_RECORD_MMAP2, PERFRING_MODE_USER, 0 },
					     .pid = TINY_PID,
					     .tid = TINY_PID,
					     .len = TINY_AT(TINY_NAMES),
					     .prot = PROT_EXEC };
	const char *path = save("image", sizeof(image.bytes));

	for (uint32_t i = 0; i < count; i++) {
		map.addr = BASE + (uint64_t)i * IMAGES_APART;
		map.inode.generation = i + 1;
		feed(&machine, &map, sizeof(map), path);
	}
}

/* From CALLER in that image to FIRST in image 0. Returns whether it is whole. */
static bool unwind_in(uint32_t number)
{
	enum perfring_stack_end end;

	put_word(1, IN(FIRST));
	end = unwind(IN(CALLER) + (uint64_t)number * IMAGES_APART, 64);
	if (end == PERFRING_STACK_WHOLE ? frames.count != 2 || frames.words[1] != IN(FIRST)
					: end != PERFRING_STACK_NO_ROOM)
		ck_abort_msg("in image %u: %s", number, perfring_stack_end_text(end));
	return end == PERFRING_STACK_WHOLE;
}

START_TEST(thousands_of_images_are_seldom_read_twice)
{
	const size_t sizes[] = { 4 << 20, 0 };

	/* Little memory is no harm as long as each has had its turn before the next. */
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(sizes); i++) {
		uint32_t whole = 0;

		build(STEPS(COMPUTED));
		start(sizes[i], 0);
		map_images(2000);
		for (uint32_t turn = 0; turn < 4000; turn++)
			whole += unwind_in(sizes[i] ? turn % 2000 : turn / 2);
		ck_assert_uint_eq(whole, 4000);
		ck_assert_uint_le(readings, sizes[i] ? 2000 : 2100);
	}
}
END_TEST

START_TEST(plain_rules_outlast_their_tables)
{
	build(STEPS(PLAIN));
	start(0, 0);
	map_images(24);
	for (uint32_t turn = 0; turn < 2400; turn++)
		ck_assert(unwind_in(turn % 24));
	ck_assert_uint_le(readings, 240);
}
END_TEST

START_TEST(images_that_take_turns_are_not_read_for_each_sample)
{
	uint32_t whole = 0;

	build(STEPS(COMPUTED));
	start(0, 0);
	map_images(100);
	for (uint32_t turn = 0; turn < 10000; turn++)
		whole += unwind_in(turn % 100);
	ck_assert_uint_gt(readings, 100);
	ck_assert_uint_lt(readings, 2000);
	ck_assert_uint_gt(whole, 1000);
	/* None is left out for good. */
	for (uint32_t number = 0; number < 100; number++) {
		for (int turn = 0; turn < 32; turn++)
			unwind_in(number);
		ck_assert(unwind_in(number));
	}
}
END_TEST

START_TEST(tables_that_cannot_fit_are_said_to_be_too_large)
{
	build(STEPS(PLAIN));
	image.sizes[TINY_EH_FRAME] = TINY_ROOM;
	tiny_finish(&image);
	for (uint32_t rules = 512;; rules++) {
		static char memory[PERFRING_UNWINDER_MEMORY(0)];

		if (perfring_unwinder_init(
			    &unwinder,
			    &(struct perfring_unwinder_options){ .cached_rules = rules + 1 },
			    memory, sizeof(memory))) {
			start(0, rules);
			break;
		}
	}
	map_images(1);
	ck_assert(!unwind_in(0));
	ck_assert_uint_eq(frames.count, 1);
}
END_TEST

#define PAINT 0xa5
static _Alignas(4096) uint8_t thread_stack[256 << 10];
static uint64_t measured_ip;

static void *unwind_and_measure(void *depth)
{
	const uint8_t *deepest = thread_stack;

	tiny_unwind(&machine, image.arch, measured_ip, 0, (struct perfring_bytes){ stack, 64 });
	while (*deepest == PAINT)
		deepest++;
	*(size_t *)depth = (size_t)((uint8_t *)__builtin_frame_address(0) - deepest);
	return NULL;
}

static size_t stack_taken(uint64_t ip)
{
	pthread_attr_t attributes;
	pthread_t thread;
	size_t depth = 0;

	measured_ip = ip;
	memset(thread_stack, PAINT, sizeof(thread_stack));
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, thread_stack, sizeof(thread_stack));
	ck_assert_int_eq(pthread_create(&thread, &attributes, unwind_and_measure, &depth), 0);
	pthread_join(thread, NULL);
	return depth;
}

/* The image has few tables, so a debug file is looked for too. */
START_TEST(it_takes_the_stack_that_its_header_says)
{
	if (HAS_REDZONES)
		test_skip_optional("a sanitizer adds to each frame");
	build(STEPS(COMPUTED));
	start_with_image();
	ck_assert_uint_le(stack_taken(IN(LEAF)), 48 << 10);
	ck_assert_uint_le(stack_taken(IN(LEAF) + 1), 16 << 10);
	ck_assert_uint_le(stack_taken(IN(FIRST + FUNCTION_SIZE)), 16 << 10);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("unwinder_memory", thousands_of_images_are_seldom_read_twice,
			plain_rules_outlast_their_tables,
			images_that_take_turns_are_not_read_for_each_sample,
			tables_that_cannot_fit_are_said_to_be_too_large,
			it_takes_the_stack_that_its_header_says);
}
