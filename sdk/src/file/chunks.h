/* SPDX-License-Identifier: MIT */
/* With a compressor, records wait in its stage, and reach the slots as one record of many. */
#ifndef PERFRING_FILE_CHUNKS_H
#define PERFRING_FILE_CHUNKS_H

#include <perfring/compressor.h>

#include "file/layout.h"
#include "file/slots.h"

/* Half a slot, which needs room for a chunk that does not shrink. */
#define PERFRING_CHUNK_SIZE (30U * 1024)

/* perf sets this much aside for each compressed record. */
#define PERFRING_FRAME_CONTENT_MAX (1U << 20)

/* The most that the record's header, the padding and the frame's end take. */
#define PERFRING_FRAME_WRAPPING 36U

/* The most that a chunk grows by: that, the frame's header and zstd's bound for a stage. */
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
	writer->compressor->frame_size = writer->compressor->frame_content = 0;
	writer->compressor->frame_misc = PERFRING_CHUNK_IS_FRAME | PERFRING_CHUNK_BEFORE_SAMPLES;
	writer->compressor->staged = 0;
}

/* Each of these returns 0, -EAGAIN unless `wait`, or the error. */

/* Moves the stage into the open frame, or into a new one. */
int perfring_chunk_pack(struct perfring_writer *writer, bool wait);

/* Ends the open frame, if there is one. Until then, the slot must take nothing else. */
int perfring_chunk_end(struct perfring_writer *writer);

/* Leaves every record in the slots, whole. */
static inline int perfring_unstage(struct perfring_writer *writer, bool wait)
{
	int error;

	if (!PERFRING_CONFIG_COMPRESSOR || !writer->compressor)
		return 0;
	error = perfring_staged(writer) ? writer->compressor->pack_chunk(writer, wait) : 0;
	return error ? error : writer->compressor->end_chunk(writer);
}

#endif
