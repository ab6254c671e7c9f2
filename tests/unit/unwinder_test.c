/* SPDX-License-Identifier: MIT */
/* Bad input and too little memory end a stack where it is still true, and say why. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/guarded.h"
#include "support/test.h"
#include "support/tiny_image.h"

/* The image has three functions. FIRST is a thread's first, and has called CALLER; that, LEAF. */
enum {
	LEAF = 0x100,
	CALLER = 0x200,
	FIRST = 0x300,
	FUNCTION_SIZE = 0x80
};
#define BASE 0x100000U
#define IN(function) (BASE + TINY_AT(TINY_CODE) + (function) + 0x10)
#define IMAGES_APART 0x10000U

#if defined(__SANITIZE_ADDRESS__)
#define HAS_REDZONES true
#elif defined(__has_feature)
#define HAS_REDZONES __has_feature(address_sanitizer)
#else
#define HAS_REDZONES false
#endif

struct steps {
	const char *bytes;
	size_t size;
};
#define STEPS(text) ((struct steps){ text, sizeof(text) - 1 })

/* On x86-64: the CFA is sp + 16, and the return address lies right below it. */
#define PLAIN "\x0c\x07\x10\x90\x01"
/* The same by an expression. */
#define COMPUTED "\x0f\x02\x77\x10\x90\x01"

static const uint64_t true_frames[] = { IN(LEAF), IN(CALLER), IN(FIRST) };
static struct tiny_image image;
static struct perfring_unwinder unwinder;
static struct perfring_machine machine;
static uint8_t stack[8192];
static uint64_t other_registers;
static struct perfring_callchain frames;
static unsigned int readings;

static void on_tables(const struct perfring_image *read, unsigned int percent, void *context)
{
	(void)read, (void)percent, (void)context;
	readings++;
}

static void start(size_t table_bytes, uint32_t cached_rules)
{
	static char machine_memory[PERFRING_MACHINE_MEMORY(1, 4000, 4000)];
	const struct perfring_unwinder_options options = { cached_rules, on_tables, NULL, NULL };
	const size_t size = PERFRING_UNWINDER_MEMORY(table_bytes);
	static uint8_t *end;

	if (!end)
		end = (uint8_t *)guarded_memory(8 << 20) + (8 << 20);
	ck_assert_int_eq(perfring_unwinder_init(&unwinder, &options, end - size, size), 0);
	ck_assert_int_eq(
		tiny_start(&machine, &unwinder, image.arch, machine_memory, sizeof(machine_memory)),
		0);
	readings = 0;
}

static void begin_image(enum perfring_arch arch)
{
	if (!perfring_unwinder_knows(arch))
		test_skip_optional("this build does not unwind %s", perfring_arch_name(arch));
	image = (struct tiny_image){ .arch = arch };
}

static void add(uint32_t function, bool signal, struct steps steps)
{
	tiny_add_cfi(&image, TINY_EH_FRAME, function, FUNCTION_SIZE, signal, steps.bytes,
		     steps.size);
}

static void put_word(uint32_t index, uint64_t value)
{
	tiny_put(stack + (size_t)8 * index, value, 8);
}

static void build(struct steps caller)
{
	begin_image(PERFRING_ARCH_X86_64);
	add(LEAF, false, STEPS(PLAIN));
	add(CALLER, false, caller);
	add(FIRST, false, STEPS(PLAIN "\x07\x10"));
	tiny_finish(&image);
	put_word(1, IN(CALLER));
	put_word(3, IN(FIRST));
}

static const char *save(const char *name, size_t size)
{
	static char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", test_dir(), name);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	ck_assert_int_eq(write(fd, image.bytes, size), (ssize_t)size);
	close(fd);
	return path;
}

static void start_with_image(void)
{
	start(65536, 0);
	tiny_map(&machine, BASE, save("image", sizeof(image.bytes)));
}

/* Returns the one cause that was counted. */
static enum perfring_stack_end unwind(uint64_t ip, uint32_t stack_size)
{
	enum perfring_stack_end end = 0;
	uint64_t total = 0;

	memset(unwinder.stacks, 0, sizeof(unwinder.stacks));
	frames = tiny_unwind(&machine, image.arch, ip, other_registers,
			     (struct perfring_bytes){ stack, stack_size });
	for (int i = 0; i < PERFRING_STACK_ENDS; i++) {
		total += unwinder.stacks[i];
		end = unwinder.stacks[i] ? (enum perfring_stack_end)i : end;
	}
	if (total != 1)
		ck_abort_msg("a stack was counted %u times", (unsigned int)total);
	return end;
}

static void assert_true_frames(uint32_t count)
{
	ck_assert_uint_eq(frames.count, count);
	ck_assert(!memcmp(frames.words, true_frames, count * sizeof(*true_frames)));
}

START_TEST(a_dump_of_any_length_gives_true_frames)
{
	build(STEPS(COMPUTED));
	start_with_image();
	for (uint32_t size = 0; size <= 40; size++) {
		ck_assert_int_eq(unwind(IN(LEAF), size),
				 size < 32 ? PERFRING_STACK_SHORT_DUMP : PERFRING_STACK_WHOLE);
		assert_true_frames(1 + size / 16);
	}
}
END_TEST

START_TEST(senseless_rules_end_the_stack)
{
	const struct steps rules[] = {
		STEPS("\x0c\x07\x00\x90\x01"),			     /* the same frame again */
		STEPS("\x12\x07\x01\x90\x00"),			     /* a frame below this one */
		STEPS("\x0c\x07\x10"),				     /* returns to itself */
		STEPS("\x90\x01"),				     /* no CFA */
		STEPS("\x0c\x63\x10\x90\x01"),			     /* no such register */
		STEPS(PLAIN "\x09\x10\x63"),			     /* nor for the caller */
		STEPS(PLAIN "\x90\xff\xff\xff\xff\x7f"),	     /* too far away */
		STEPS(PLAIN "\x3f"),				     /* no such instruction */
		STEPS(PLAIN "\x0e\x80"),			     /* half of one */
		STEPS(PLAIN "\x0b"),				     /* nothing to restore */
		STEPS(PLAIN "\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a\x0a"), /* too much to remember */
		STEPS(PLAIN "\x0f\x7f\x77\x10"),		 /* an expression past the end */
		STEPS(PLAIN "\x0f\x05\x77\x10\x2f\xfd\xff"),	 /* that loops */
		STEPS(PLAIN "\x0f\x06\x77\x10\x12\x2f\xfc\xff"), /* that pushes for ever */
		STEPS(PLAIN "\x0f\x05\x77\x10\x2f\x00\x80"),	 /* that jumps out */
		STEPS(PLAIN "\x0f\x04\x77\x10\x30\x1b"),	 /* that divides by 0 */
		STEPS(PLAIN "\x0f\x03\x77\x10\x22"),		 /* that lacks an operand */
		STEPS(PLAIN "\x0f\x02\x30\x06"),		 /* that reads address 0 */
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(rules); i++) {
		build(rules[i]);
		start_with_image();
		ck_assert_msg(unwind(IN(LEAF), 64) == PERFRING_STACK_NO_SENSE, "rule %zu", i);
		assert_true_frames(2);
	}
}
END_TEST

START_TEST(signal_frames_do_not_lead_in_a_circle)
{
	begin_image(PERFRING_ARCH_X86_64);
	add(LEAF, false, STEPS(PLAIN));
	add(CALLER, true, STEPS("\x12\x07\x02\x90\x00")); /* back to sp - 16, and the pc there */
	tiny_finish(&image);
	put_word(0, IN(LEAF));
	put_word(1, IN(CALLER));
	start_with_image();
	ck_assert_int_eq(unwind(IN(LEAF), 64), PERFRING_STACK_NO_SENSE);
	ck_assert_uint_eq(frames.count, 2);
}
END_TEST

/* The interrupted frame lies below the dump, and its link register is stale. */
START_TEST(a_handlers_own_stack_tells_nothing_of_the_other)
{
	begin_image(PERFRING_ARCH_ARM64);
	add(LEAF, true, STEPS("\x12\x1f\x20\x11\x20\x60")); /* to sp - 256, with the pc at sp */
	add(CALLER, false, STEPS("\x0c\x1f\x10\x9e\x01"));
	add(FIRST, false, STEPS("\x0c\x1f\x10\x07\x1e"));
	/* The signal frame's CIE returns by the pc, which leaves the link register alone. */
	image.bytes[TINY_AT(TINY_EH_FRAME) + 15] = 32;
	tiny_finish(&image);
	put_word(0, IN(CALLER));
	other_registers = IN(FIRST);
	start_with_image();
	ck_assert_int_eq(unwind(IN(LEAF), 64), PERFRING_STACK_SHORT_DUMP);
	assert_true_frames(2);
}
END_TEST

START_TEST(endless_recursion_is_cut)
{
	build(STEPS(PLAIN));
	for (uint32_t i = 0; i < sizeof(stack) / 8; i++)
		put_word(i, IN(CALLER));
	start_with_image();
	ck_assert_int_eq(unwind(IN(LEAF), sizeof(stack)), PERFRING_STACK_TOO_DEEP);
	ck_assert_uint_eq(frames.count, PERFRING_UNWIND_DEPTH);
}
END_TEST

START_TEST(a_random_stack_has_no_callers)
{
	build(STEPS(PLAIN));
	start_with_image();
	for (int round = 0; round < 500; round++) {
		test_random_fill(stack, 64);
		ck_assert_int_eq(unwind(IN(LEAF), 64), PERFRING_STACK_NO_SENSE);
		assert_true_frames(1);
	}
}
END_TEST

/* Damage may skip a frame, as no reader can know better. It makes none up. */
START_TEST(damaged_tables_make_up_no_frame)
{
	unsigned int cut = 0;

	for (int round = 0; round < 300; round++) {
		build(STEPS(COMPUTED));
		image.bytes[TINY_AT(TINY_EH_FRAME) +
			    test_random_below(image.sizes[TINY_EH_FRAME])] = (uint8_t)test_random();
		start_with_image();
		cut += unwind(IN(LEAF), 64) != PERFRING_STACK_WHOLE;
		ck_assert_uint_le(frames.count, 3);
		for (uint32_t i = 1; i < frames.count; i++)
			ck_assert(frames.words[i] / 8 == IN(CALLER) / 8 ||
				  frames.words[i] / 8 == IN(FIRST) / 8);
	}
	ck_assert_uint_gt(cut, 100);
}
END_TEST

START_TEST(a_file_that_changes_after_it_was_read_still_serves)
{
	build(STEPS(COMPUTED));
	start_with_image();
	perfring_unwinder_load(&unwinder, &machine, TINY_PID, BASE);
	test_random_fill(image.bytes, sizeof(image.bytes));
	save("image", 100);
	ck_assert_int_eq(unwind(IN(LEAF), 64), PERFRING_STACK_WHOLE);
	assert_true_frames(3);
}
END_TEST

START_TEST(a_file_that_is_cut_short_is_no_file)
{
	build(STEPS(PLAIN));
	for (size_t size = 0; size < sizeof(image.bytes); size += 509) {
		start(65536, 0);
		tiny_map(&machine, BASE, save("image", size));
		ck_assert_int_eq(unwind(IN(LEAF), 64), PERFRING_STACK_NO_FILE);
		assert_true_frames(1);
	}
}
END_TEST

/* The new build's tables would skip CALLER. */
START_TEST(a_file_that_was_replaced_is_not_used)
{
	struct perfring_record_mmap2 map = { { PERFRING_RECORD_MMAP2, PERFRING_MODE_USER, 0 },
					     .pid = TINY_PID,
					     .tid = TINY_PID,
					     .addr = BASE,
					     .len = TINY_AT(TINY_NAMES),
					     .prot = PROT_EXEC };
	struct stat old;

	build(STEPS(PLAIN));
	ck_assert_int_eq(stat(save("image", sizeof(image.bytes)), &old), 0);
	map.inode.number = old.st_ino;
	for (int replaced = 0; replaced < 2; replaced++) {
		start(65536, 0);
		feed(&machine, &map, sizeof(map), test_path("image"));
		ck_assert_int_eq(unwind(IN(LEAF), 64),
				 replaced ? PERFRING_STACK_NO_FILE : PERFRING_STACK_WHOLE);
		assert_true_frames(replaced ? 1 : 3);
		begin_image(PERFRING_ARCH_X86_64);
		add(LEAF, false, STEPS("\x0c\x07\x20\x90\x01"));
		tiny_finish(&image);
		ck_assert_int_eq(rename(save("new", sizeof(image.bytes)), test_path("image")), 0);
	}
}
END_TEST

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
	return SUITE_OF("unwinder", a_dump_of_any_length_gives_true_frames,
			senseless_rules_end_the_stack, signal_frames_do_not_lead_in_a_circle,
			a_handlers_own_stack_tells_nothing_of_the_other, endless_recursion_is_cut,
			a_random_stack_has_no_callers, damaged_tables_make_up_no_frame,
			a_file_that_changes_after_it_was_read_still_serves,
			a_file_that_is_cut_short_is_no_file, a_file_that_was_replaced_is_not_used,
			thousands_of_images_are_seldom_read_twice, plain_rules_outlast_their_tables,
			images_that_take_turns_are_not_read_for_each_sample,
			tables_that_cannot_fit_are_said_to_be_too_large,
			it_takes_the_stack_that_its_header_says);
}
