/* SPDX-License-Identifier: MIT */
/* How a machine and a recorder reach an unwinder. */
#ifndef PERFRING_UNWIND_CALLS_H
#define PERFRING_UNWIND_CALLS_H

#include <perfring/unwinder.h>

struct perfring_unwinder_calls {
	/*
	 * Sets sample->callchain, which lasts until the next call. sample->machine has the maps.
	 * Unless it may read, it returns false where it would need a file, and changes nothing.
	 */
	bool (*unwind)(struct perfring_unwinder *unwinder, struct perfring_sample *sample,
		       bool may_read);
	/* Counts that stack, once. */
	void (*count)(struct perfring_unwinder *unwinder);

	__typeof__(perfring_unwinder_load) *load;
	__typeof__(perfring_unwinder_rewrite) *rewrite;
};

#endif
