/* SPDX-License-Identifier: MIT */
/*
 * A thread that starts while we attach to its process may or may not have inherited its creator's
 * events, and the kernel does not say. It gets its own to be sure, so it and its descendants can be
 * sampled twice. This keeps, for each thread, CPU and event, the descriptor that was heard first.
 */
#ifndef PERFRING_LINUX_TWINS_H
#define PERFRING_LINUX_TWINS_H

#include <perfring/compiler.h>

#define PERFRING_TWINS_MAX 512U

struct perfring_twins {
	struct perfring_twin {
		uint32_t thread, source;
		uint32_t id;	/* its low half */
		uint32_t since; /* see perfring_twin_time() */
	} heard[PERFRING_TWINS_MAX];
};

/* In units of about a millisecond: no thread's number is used again within one. */
static inline uint32_t perfring_twin_time(uint64_t ns)
{
	return (uint32_t)(ns >> 20);
}

/*
 * `source` stands for the CPU and the event, and is below `sources`. Each has its own part of the
 * table: a batch can end between two twins, and no other ring may displace the first meanwhile.
 */
static inline bool perfring_twins_repeat(struct perfring_twins *twins, struct perfring_twin record,
					 uint32_t sources)
{
	const uint32_t share = sources < PERFRING_TWINS_MAX ? PERFRING_TWINS_MAX / sources : 1;
	struct perfring_twin *first =
		&twins->heard[(record.source * share + record.thread % share) % PERFRING_TWINS_MAX];

	if (first->thread != record.thread || first->source != record.source)
		*first = record;
	return first->id != record.id;
}

/* For a new thread with an old one's number. Its own records may be drained before its FORK. */
static inline void perfring_twins_forget(struct perfring_twins *twins, uint32_t thread,
					 uint32_t born)
{
	for (size_t i = 0; i < PERFRING_TWINS_MAX; i++)
		if (twins->heard[i].thread == thread && (int32_t)(twins->heard[i].since - born) < 0)
			twins->heard[i].thread = 0;
}

#endif
