/* SPDX-License-Identifier: MIT */
/* The container of perf.data. */
#ifndef PERFRING_FILE_LAYOUT_H
#define PERFRING_FILE_LAYOUT_H

#include <perfring/writer.h>

#define PERFRING_PIPE_HEADER_SIZE 16U

/* The largest multiple of 8 that header.size holds. */
#define PERFRING_RECORD_SIZE_LIMIT (PERFRING_RECORD_MAX - 8)

/*
 * A checkpoint's feature table is the body of an EVENT_TYPE, which every reader skips. Its misc,
 * which is 0 in a real one, has these. In files of perfring 0.1.0 it is a FINISHED_ROUND's body.
 */
#define PERFRING_CHECKPOINT_DOUBTS_TAIL 1U  /* after a power cut, old records may lie behind it */
#define PERFRING_CHECKPOINT_MARK (1U << 11) /* no kernel or perf uses this bit */

/* In a COMPRESSED record's misc, where perf has 0: it is one whole zstd frame, with a checksum. */
#define PERFRING_CHUNK_IS_FRAME (1U << 10)
/* And that neither it nor one before it tells what tasks did, so the file may count as empty. */
#define PERFRING_CHUNK_BEFORE_SAMPLES (1U << 9)

static inline bool perfring_tells_of_tasks(uint32_t type)
{
	return type == PERFRING_RECORD_SAMPLE || type == PERFRING_RECORD_SWITCH ||
	       type == PERFRING_RECORD_SWITCH_CPU_WIDE;
}

#endif
