/* SPDX-License-Identifier: MIT */
/* Any order of records, among a few tasks and addresses, in memory that soon runs out. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "support/machine_feed.h"

struct step {
	uint8_t kind, pid, tid, start, size, name;
};

static void take_step(struct perfring_machine *machine, const struct step *step)
{
	static const char *const names[] = { "[kernel.kallsyms]_text", "//anon", "[module]", "" };
	const uint32_t pid = step->pid % 32 - 1U, tid = step->tid & 128 ? pid : step->tid - 1U;
	const uint64_t start = (uint64_t)(int8_t)step->start << 12;
	const struct perfring_map map = { .start = start,
					  .end = start + ((uint64_t)step->size << 10),
					  .offset = step->tid };
	struct perfring_location place;
	char text[256];
	const char *name = step->name < 4 ? names[step->name] : text;

	/* No path starts with a slash, so no file of this machine's is read. */
	snprintf(text, sizeof(text), "%0*u", step->name, step->name);
	switch (step->kind % 10) {
	case 0:
	case 1:
		feed_map(machine, pid, map, name);
		break;
	case 2:
		feed_name(machine, pid, tid, name, step->size & 1);
		break;
	case 3:
		feed_fork(machine, step->size % 32, pid, tid);
		break;
	case 4:
		feed_exit(machine, pid, tid);
		break;
	case 5:
		feed_ksymbol(machine, start, step->size * 256U, name, step->tid & 1);
		break;
	case 6:
		perfring_machine_add_symbol(
			&(struct perfring_stored_symbol){ name, step->pid % 6, 0,
							  step->tid & 1 ? UINT64_MAX : 0, text,
							  step->start, step->size },
			machine);
		break;
	default:
		place = feed_sample(machine, pid, tid, start + step->size);
		assert(place.thread->tid == tid && !place.image == !place.map);
		assert(!place.map || (place.map->start <= start + step->size &&
				      start + step->size < place.map->end));
		touch_string(place.thread->name);
		touch_string(place.image ? place.image->name : NULL);
		touch_string(place.function);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct perfring_machine_options options = { .symbols_size =
								  size ? data[0] % 16 * 512U : 0 };
	const size_t memory_size =
		PERFRING_MACHINE_MEMORY(0, 0, 0) / 2 + 9216 + (size ? data[0] / 16 * 2001U : 0);
	void *memory = malloc(memory_size);
	struct perfring_machine machine;

	if (!perfring_machine_init(&machine, &options, memory, memory_size))
		for (size_t at = 1; at + sizeof(struct step) <= size; at += sizeof(struct step))
			take_step(&machine, (const struct step *)(data + at));
	free(memory);
	return 0;
}
