/* SPDX-License-Identifier: MIT */
/* Storage in memory, as awkward as the sink interface allows. */
#ifndef TESTS_SUPPORT_FAKE_SINK_H
#define TESTS_SUPPORT_FAKE_SINK_H

#include <perfring/sink.h>

#define FAKE_SINK_CAPACITY (4U << 20)

/* Writes progress in random pieces, and those to a file end in random order. */
struct fake_sink {
	struct perfring_sink sink;
	_Alignas(8) uint8_t bytes[FAKE_SINK_CAPACITY];
	size_t size;

	uint64_t full_at; /* the write that reaches this offset stops there, with -ENOSPC */
	bool recovers;	  /* those behind it in a file succeed, which leaves a hole */
	bool stalled;	  /* nothing progresses, and waiting fails the test */

	struct perfring_write *in_flight[PERFRING_SINK_DEPTH];
	uint32_t in_flight_count;
	uint32_t overtaken; /* writes that ended before an older one */
};

void fake_sink_init(struct fake_sink *fake, bool seekable);

#endif
