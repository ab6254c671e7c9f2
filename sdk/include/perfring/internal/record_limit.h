/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_INTERNAL_RECORD_LIMIT_H
#define PERFRING_INTERNAL_RECORD_LIMIT_H

#include <perfring/config.h>
#include <perfring/record.h>

/*
 * Bytes that hold any record that this build can make. Without stack copies, raw data,
 * branches and compression, that is a map or a callchain of 1,000 frames.
 */
#define PERFRING_RECORDER_RECORD_MAX                                                         \
	(PERFRING_CONFIG_STACK_DUMPS || PERFRING_CONFIG_EVENTS || PERFRING_CONFIG_EMITTER || \
			 PERFRING_CONFIG_COMPRESSOR                                          \
		 ? PERFRING_RECORD_MAX                                                       \
		 : 8448U)

/* Bytes for a record that wraps, and for the state of all stages that this build has. */
#define PERFRING_RECORDER_STATE_SIZE                                                    \
	((size_t)PERFRING_RECORDER_RECORD_MAX +                                         \
	 (size_t)1024 * (19 + 5 * (PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_COMMAND) + \
			 15 * PERFRING_CONFIG_EMITTER + 14 * PERFRING_CONFIG_MACHINE))

#endif
