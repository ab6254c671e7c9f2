/* SPDX-License-Identifier: MIT */
/* Any tables, code and stack, for each arch, in memory that may be too small. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "support/tiny_image.h"
#include "symbol/unwind/state.h"

#define IMAGES 3U
#define ARM_AND_THUMB_TRAP 0xe7f0def0U

static struct tiny_image image;

/* Returns what is left for the stack. */
static struct perfring_bytes fill_image(const struct unwind_input *input, const uint8_t *data,
					size_t size)
{
	/* Zeros would be code that goes on and on, and take most of the time. */
	for (uint32_t at = 0; at < TINY_ROOM; at += 4)
		tiny_put(image.bytes + TINY_AT(TINY_CODE) + at, ARM_AND_THUMB_TRAP, 4);
	for (int section = TINY_CODE; section < TINY_NAMES; section++) {
		const uint32_t wanted = input->sizes[section - TINY_CODE] % TINY_ROOM;

		image.sizes[section] = wanted < size ? wanted : (uint32_t)size;
		memcpy(image.bytes + TINY_AT(section), data, image.sizes[section]);
		data += image.sizes[section];
		size -= image.sizes[section];
	}
	tiny_finish(&image);
	image.bytes[input->damaged_at % sizeof(image.bytes)] ^= input->damage;
	return (struct perfring_bytes){ data, (uint32_t)size };
}

static void map_images(struct perfring_machine *machine, size_t file_size)
{
	static int fd;
	char path[32];

	if (!fd)
		fd = memfd_create("image", 0);
	if (ftruncate(fd, 0) || pwrite(fd, image.bytes, file_size, 0) != (ssize_t)file_size)
		abort();
	for (unsigned int i = 0; i < IMAGES; i++) {
		snprintf(path, sizeof(path), "/proc/self/fd%.*s%d", (int)i + 1, "///", fd);
		tiny_map(machine, (uint64_t)i * TINY_AT(TINY_NAMES), path);
	}
}

static void walk(struct perfring_machine *machine, const struct unwind_input *input,
		 struct perfring_bytes stack)
{
	uint64_t stacks = 0, counted = 0;

	for (; stacks <= IMAGES; stacks++) {
		const uint64_t ip = stacks % IMAGES * TINY_AT(TINY_NAMES) + TINY_AT(TINY_CODE) +
				    input->ip + stacks / IMAGES * 2;
		const struct perfring_callchain frames =
			tiny_unwind(machine, image.arch, ip, input->registers, stack);

		assert(frames.count && frames.count <= PERFRING_UNWIND_DEPTH &&
		       frames.words[0] == ip);
		for (uint32_t i = 1; i < frames.count; i++)
			assert(frames.words[i] + 1 <=
			       IMAGES * TINY_AT(TINY_NAMES) + PERFRING_INTO_CALL);
	}
	for (int end = 0; end < PERFRING_STACK_END_COUNT; end++)
		counted += machine->unwinder->stacks[end];
	assert(counted == stacks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t machine_size = PERFRING_MACHINE_MEMORY(1, IMAGES, IMAGES);
	const struct perfring_unwinder_options options = { .cached_rules = 8 };
	struct perfring_unwinder unwinder;
	struct perfring_machine machine;
	struct unwind_input input;

	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	image = (struct tiny_image){ .arch = unwind_arches[input.arch % UNWIND_ARCHES] };

	const struct perfring_bytes stack =
		fill_image(&input, data + sizeof(input), size - sizeof(input));
	const size_t memory_size = sizeof(struct perfring_unwinding) + 5504 + input.room * 64U;
	void *memory = malloc(memory_size), *machine_memory = malloc(machine_size);

	if (perfring_unwinder_init(&unwinder, &options, memory, memory_size) ||
	    tiny_start(&machine, &unwinder, image.arch, machine_memory, machine_size))
		abort();
	map_images(&machine, sizeof(image.bytes) - input.cut % sizeof(image.bytes));
	walk(&machine, &input, stack);
	while (perfring_tables_evict(unwinder.state))
		;
	assert(perfring_pool_take(&unwinder.state->pool,
				  unwinder.state->pool_size / 8 * 8 - PERFRING_POOL_OVERHEAD));
	free(machine_memory);
	free(memory);
	return 0;
}
