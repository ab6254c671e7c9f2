/* SPDX-License-Identifier: MIT */
/* How large the output may grow: a profiler must not fill a device's disk, or its RAM. */
#ifndef PERFRING_LINUX_STORAGE_H
#define PERFRING_LINUX_STORAGE_H

#include <perfring/recorder.h>

struct perfring_session;

enum perfring_limit {
	PERFRING_LIMIT_MAX_SIZE,
	PERFRING_LIMIT_RESERVE,
	PERFRING_LIMIT_MEMORY,
};

struct perfring_storage {
	uint64_t max_size, reserve;   /* as in the options */
	uint64_t memory_cap;	      /* for all our files, if they lie in RAM; or 0 */
	uint64_t earlier, still_kept; /* bytes of a series' earlier files */

	uint64_t size_limit; /* for the records of the file being written */
	enum perfring_limit limit;
	bool is_full;
};

void perfring_storage_init(struct perfring_session *session,
			   const struct perfring_recorder_options *options);

/* For a sink's hides_old_blocks, of the file system that holds `fd`. */
bool perfring_hides_old_blocks(int fd);

/* Sets the limit by the room that is free now. */
void perfring_storage_measure(struct perfring_session *session);

/* Ends the recording, with an error unless the caller has asked for that limit. */
void perfring_storage_declare_full(struct perfring_session *session);

#endif
