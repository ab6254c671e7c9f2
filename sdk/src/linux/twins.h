/* SPDX-License-Identifier: MIT */
/*
 * A thread that starts while we attach to its process may or may not have inherited its creator's
 * events, and the kernel does not say. It gets its own to be sure, so it and its descendants can be
 * sampled twice. This keeps, for each thread, CPU and event, the descriptor that was heard first.
 */
#ifndef PERFRING_LINUX_TWINS_H
#define PERFRING_LINUX_TWINS_H

#include <perfring/compiler.h>

#define PERFRING_TWINS_BITS 9

struct perfring_twins {
	struct perfring_twin {
		uint32_t thread, source;
		uint64_t id;
	} heard[1 << PERFRING_TWINS_BITS];
};

/* `source` stands for the CPU and the event. */
static inline bool perfring_twins_repeat(struct perfring_twins *twins, uint32_t thread,
					 uint32_t source, uint64_t id)
{
	const uint32_t golden_ratio = 0x9e3779b9;
	struct perfring_twin *twin = &twins->heard[(thread + source * 4099) * golden_ratio >>
						   (32 - PERFRING_TWINS_BITS)];

	if (twin->thread != thread || twin->source != source)
		*twin = (struct perfring_twin){ thread, source, id };
	return twin->id != id;
}

/* For when a new thread has the number of an old one. */
static inline void perfring_twins_forget(struct perfring_twins *twins, uint32_t thread)
{
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(twins->heard); i++)
		if (twins->heard[i].thread == thread)
			twins->heard[i].thread = 0;
}

#endif
