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

/* The most bytes of state that each kind of part has. Each part asserts that it fits. */
#define PERFRING_LOOP_SIZE 1536U
#define PERFRING_STORE_SIZE 2560U
#define PERFRING_STAGE_SIZE 512U
#define PERFRING_MAP_STAGE_SIZE 5120U /* one that holds a map's record */
#define PERFRING_PROC_STAGE_SIZE \
	(PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_COMMAND ? 14336U : 10240U)
#define PERFRING_THREAD_RINGS_SIZE 4096U /* the reader of an emitter's */
#define PERFRING_DEADLINES_SIZE 6656U
#define PERFRING_CPU_STATE_SIZE 320U /* for each CPU */

/*
 * Bytes for a record that wraps, and for all parts of this build at once. There are seven small
 * stages. A flight recorder holds a second record that wraps.
 */
#define PERFRING_RECORDER_STATE_SIZE                                                               \
	((size_t)PERFRING_RECORDER_RECORD_MAX + PERFRING_LOOP_SIZE + PERFRING_STORE_SIZE +         \
	 (size_t)7 * PERFRING_STAGE_SIZE +                                                         \
	 (size_t)PERFRING_CONFIG_EMITTER *                                                         \
		 (PERFRING_THREAD_RINGS_SIZE + PERFRING_CONFIG_FLIGHT * PERFRING_DEADLINES_SIZE) + \
	 (size_t)(1 + PERFRING_CONFIG_EMITTER) * PERFRING_PROC_STAGE_SIZE +                        \
	 (size_t)(PERFRING_CONFIG_IDENTIFY_FILES + PERFRING_CONFIG_FLIGHT) *                       \
		 PERFRING_MAP_STAGE_SIZE)

#endif
