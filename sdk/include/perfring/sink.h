/* SPDX-License-Identifier: MIT */
/* Where a writer's bytes go. Embed a struct perfring_sink in your own to add a destination. */
#ifndef PERFRING_SINK_H
#define PERFRING_SINK_H

#include <perfring/compiler.h>

PERFRING_BEGIN_DECLS

/* The most writes that a sink is given at once. */
#define PERFRING_SINK_DEPTH 8U

/* It and its data are the sink's from submit() until it has ended. */
struct perfring_write {
	const void *data;
	uint32_t size;
	uint64_t
		offset; /* in the file; a sink that cannot seek writes in the order of submission */

	/* The outcome. It starts as zero. The sink retries short writes, and stops at an error. */
	uint32_t written;
	int error;	   /* a negative errno */
	uint32_t progress; /* for the sink's own use */
};

/* One thread at a time calls these. */
struct perfring_sink {
	/* Starts a write. Those in flight never overlap, and may end in any order. */
	void (*submit)(struct perfring_sink *sink, struct perfring_write *write);
	/* Says whether a write has ended; with `wait`, once it has. NULL if submit() does it all.
	 */
	bool (*ended)(struct perfring_sink *sink, struct perfring_write *write, bool wait);
	/*
	 * Only with ended(): a descriptor that turns readable when a write ends after a `false`.
	 * At other times it may stay readable, so wait on it only then.
	 */
	int poll_fd;
	/* Chooses perf.data's file form. Otherwise it is the pipe form. */
	bool seekable;
};

PERFRING_END_DECLS

#endif
