/* SPDX-License-Identifier: MIT */
/* The container of perf.data. */
#ifndef PERFRING_FILE_LAYOUT_H
#define PERFRING_FILE_LAYOUT_H

#include <perfring/writer.h>

/* "PERFILE2" when stored little-endian. */
#define PERFRING_FILE_MAGIC 0x32454c4946524550ULL

/* The pipe form has only the first two fields. */
struct perfring_file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size; /* of an attr and the section of its ids */
	struct perfring_section attrs, data, event_types;
	unsigned long features[32 / sizeof(unsigned long)];
};
PERFRING_ASSERT_OFFSET(perfring_file_header, features, 72);
PERFRING_ASSERT_SIZE(perfring_file_header, 104);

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

#endif
