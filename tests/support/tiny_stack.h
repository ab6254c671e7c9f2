/* SPDX-License-Identifier: MIT */
/* A tiny image, a stack of calls in it and an unwinder, for one unit test at a time. */
#ifndef TESTS_SUPPORT_TINY_STACK_H
#define TESTS_SUPPORT_TINY_STACK_H

#include <fcntl.h>
#include <stdio.h>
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

struct steps {
	const char *bytes;
	size_t size;
};
#define STEPS(text) ((struct steps){ text, sizeof(text) - 1 })

/* On x86-64: the CFA is sp + 16, and the return address lies right below it. */
#define PLAIN "\x0c\x07\x10\x90\x01"
/* The same by an expression. */
#define COMPUTED "\x0f\x02\x77\x10\x90\x01"

static struct tiny_image image;
static struct perfring_unwinder unwinder;
static struct perfring_machine machine;
static uint8_t stack[8192];
static uint64_t other_registers;
static struct perfring_callchain frames;
static unsigned int readings;

static inline void on_tables(const struct perfring_image *read, unsigned int percent, void *context)
{
	(void)read, (void)percent, (void)context;
	readings++;
}

static inline void start(size_t table_bytes, uint32_t cached_rules)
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

static inline void begin_image(enum perfring_arch arch)
{
	if (!perfring_unwinder_knows(arch))
		test_skip_optional("this build does not unwind %s", perfring_arch_name(arch));
	image = (struct tiny_image){ .arch = arch };
}

static inline void add(uint32_t function, bool signal, struct steps steps)
{
	tiny_add_cfi(&image, TINY_EH_FRAME, function, FUNCTION_SIZE, signal, steps.bytes,
		     steps.size);
}

static inline void put_word(uint32_t index, uint64_t value)
{
	tiny_put(stack + (size_t)8 * index, value, 8);
}

static inline void build(struct steps caller)
{
	begin_image(PERFRING_ARCH_X86_64);
	add(LEAF, false, STEPS(PLAIN));
	add(CALLER, false, caller);
	add(FIRST, false, STEPS(PLAIN "\x07\x10"));
	tiny_finish(&image);
	put_word(1, IN(CALLER));
	put_word(3, IN(FIRST));
}

static inline const char *save(const char *name, size_t size)
{
	static char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", test_dir(), name);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	ck_assert_int_eq(write(fd, image.bytes, size), (ssize_t)size);
	close(fd);
	return path;
}

static inline void start_with_image(void)
{
	start(65536, 0);
	tiny_map(&machine, BASE, save("image", sizeof(image.bytes)));
}

/* Returns the one cause that was counted. */
static inline enum perfring_stack_end unwind(uint64_t ip, uint32_t stack_size)
{
	enum perfring_stack_end end = 0;
	uint64_t total = 0;

	memset(unwinder.stacks, 0, sizeof(unwinder.stacks));
	frames = tiny_unwind(&machine, image.arch, ip, other_registers,
			     (struct perfring_bytes){ stack, stack_size });
	for (int i = 0; i < PERFRING_STACK_END_COUNT; i++) {
		total += unwinder.stacks[i];
		end = unwinder.stacks[i] ? (enum perfring_stack_end)i : end;
	}
	if (total != 1)
		ck_abort_msg("a stack was counted %u times", (unsigned int)total);
	return end;
}

#endif
