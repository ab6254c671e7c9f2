/* SPDX-License-Identifier: MIT */
/* How a machine and a recorder reach an unwinder. */
#ifndef PERFRING_UNWIND_CALLS_H
#define PERFRING_UNWIND_CALLS_H

#include <perfring/unwinder.h>

struct perfring_unwinder_calls {
	/* Sets sample->callchain, which lasts until the next call. sample->machine has the maps. */
	void (*unwind)(struct perfring_unwinder *unwinder, struct perfring_sample *sample);
	/* Counts that stack, once. A recorder may unwind a sample again when its output was full.
	 */
	void (*count)(struct perfring_unwinder *unwinder);

	__typeof__(perfring_unwinder_load) *load;
	__typeof__(perfring_unwinder_rewrite) *rewrite;
};

#endif
