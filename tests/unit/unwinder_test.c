/* SPDX-License-Identifier: MIT */
/* Bad input ends a stack where it is still true, and the cause is counted. */
#include <sys/stat.h>

#include "support/tiny_stack.h"

static const uint64_t true_frames[] = { IN(LEAF), IN(CALLER), IN(FIRST) };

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

START_TEST(a_worker_in_the_kernel_has_no_stack_to_cut)
{
	static const uint64_t zeros[24];
	struct perfring_sample sample = { .pid = TINY_PID, .tid = TINY_PID, .machine = &machine };

	build(STEPS(PLAIN));
	start_with_image();
	sample.user_regs.abi = PERFRING_ABI_64;
	sample.user_regs.mask = (1U << PERFRING_ARRAY_SIZE(zeros)) - 1;
	sample.user_regs.values = zeros;
	unwinder.calls->unwind(&unwinder, &sample, true);
	unwinder.calls->count(&unwinder);
	ck_assert_uint_eq(sample.callchain.count, 0);
	for (int end = 0; end < PERFRING_STACK_END_COUNT; end++)
		ck_assert_uint_eq(unwinder.stacks[end], 0);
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

/* As in getcontext(), whose link register is saved in a global and then clobbered. */
START_TEST(a_slot_far_below_the_stack_was_not_popped)
{
	begin_image(PERFRING_ARCH_ARM64);
	add(LEAF, false, STEPS("\x0c\x1f\x10\x9e\x80\x10")); /* lr at the CFA - 16 KiB */
	add(FIRST, false, STEPS("\x0c\x1f\x10\x07\x1e"));
	tiny_finish(&image);
	other_registers = IN(FIRST);
	start_with_image();
	ck_assert_int_ne(unwind(IN(LEAF), 64), PERFRING_STACK_WHOLE);
	ck_assert_uint_eq(frames.count, 1);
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

Suite *test_suite(void)
{
	return SUITE_OF("unwinder", a_dump_of_any_length_gives_true_frames,
			a_worker_in_the_kernel_has_no_stack_to_cut, senseless_rules_end_the_stack,
			signal_frames_do_not_lead_in_a_circle,
			a_handlers_own_stack_tells_nothing_of_the_other,
			a_slot_far_below_the_stack_was_not_popped, endless_recursion_is_cut,
			a_random_stack_has_no_callers, damaged_tables_make_up_no_frame,
			a_file_that_changes_after_it_was_read_still_serves,
			a_file_that_is_cut_short_is_no_file, a_file_that_was_replaced_is_not_used);
}
