/* SPDX-License-Identifier: MIT */
/* With a compressor, records wait in its stage, and reach the slots as one record of many. */
#ifndef PERFRING_FILE_CHUNKS_H
#define PERFRING_FILE_CHUNKS_H

#include <perfring/compressor.h>

#include "file/layout.h"
#include "file/slots.h"

/* Half a slot, which needs room for a chunk that does not shrink. */
#define PERFRING_CHUNK_SIZE (30U * 1024)

/* The most that a chunk's headers and padding add, with zstd's bound for a stage. */
#define PERFRING_CHUNK_OVERHEAD 384U

static inline uint32_t perfring_staged(const struct perfring_writer *writer)
{
	return PERFRING_CONFIG_COMPRESSOR && writer->compressor ? writer->compressor->staged : 0;
}

static inline void perfring_start_stream(struct perfring_writer *writer,
					 const struct perfring_recording *recording)
{
	if (!PERFRING_CONFIG_COMPRESSOR || !recording->compressor)
		return;
	writer->compressor = recording->compressor;
	writer->compressor->starts_stream = true;
	writer->compressor->staged = 0;
}

/* Returns 0, -EAGAIN unless `wait`, or the error. */
int perfring_chunk_pack(struct perfring_writer *writer, bool wait);

static inline int perfring_unstage(struct perfring_writer *writer, bool wait)
{
	return PERFRING_CONFIG_COMPRESSOR && perfring_staged(writer)
		       ? perfring_chunk_pack(writer, wait)
		       : 0;
}

#endif
