/* SPDX-License-Identifier: MIT */
/* Each compressed record is a zstd frame with a checksum, in which each stage is a block. */
#define ZSTD_STATIC_LINKING_ONLY
#include <perfring/compressor.h>
#include <perfring/record.h>
#include <string.h>
#include <zstd.h>

#include "base/arena.h"
#include "file/chunks.h"

/* zstd sizes its window and tables for this much. Stacks seldom repeat from further back. */
#define HISTORY_SIZE (128U * 1024)

/* A block of the stream that holds nothing is this many zeros. */
#define EMPTY_BLOCK_SIZE 3U

/* An empty last block, and the checksum. */
#define EPILOGUE_SIZE (EMPTY_BLOCK_SIZE + 4)

static size_t stream_size(int level)
{
	return ZSTD_estimateCStreamSize_usingCParams(ZSTD_getCParams(level, HISTORY_SIZE, 0));
}

size_t perfring_compressor_memory(int level)
{
	return 8 + PERFRING_RECORD_MAX + perfring_align8(stream_size(level ? level : 1));
}

static size_t pack(struct perfring_compressor *compressor, uint8_t *out, size_t room)
{
	ZSTD_inBuffer from = { compressor->stage, compressor->staged, 0 };
	ZSTD_outBuffer to = { out, room, 0 };

	if (!compressor->frame_content)
		ZSTD_CCtx_reset(compressor->stream, ZSTD_reset_session_only);
	return ZSTD_compressStream2(compressor->stream, &to, &from, ZSTD_e_flush) ? 0 : to.pos;
}

/* perf leaves these records unaligned. Empty blocks keep ours, and all behind them, aligned. */
static size_t end_frame(struct perfring_compressor *compressor, uint8_t *out)
{
	ZSTD_inBuffer nothing = { NULL, 0, 0 };
	ZSTD_outBuffer to = { out, 0, 0 };

	for (; (compressor->frame_size + to.pos + EPILOGUE_SIZE) % 8; to.pos += EMPTY_BLOCK_SIZE)
		memset(out + to.pos, 0, EMPTY_BLOCK_SIZE);
	to.size = to.pos + EPILOGUE_SIZE;
	return ZSTD_compressStream2(compressor->stream, &to, &nothing, ZSTD_e_end) ? 0 : to.pos;
}

static void set_parameters(ZSTD_CStream *stream, int level)
{
	const ZSTD_compressionParameters chosen = ZSTD_getCParams(level, HISTORY_SIZE, 0);

	ZSTD_CCtx_setParameter(stream, ZSTD_c_windowLog, (int)chosen.windowLog);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_chainLog, (int)chosen.chainLog);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_hashLog, (int)chosen.hashLog);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_searchLog, (int)chosen.searchLog);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_minMatch, (int)chosen.minMatch);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_targetLength, (int)chosen.targetLength);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_strategy, (int)chosen.strategy);
	ZSTD_CCtx_setParameter(stream, ZSTD_c_checksumFlag, true);
}

int perfring_compressor_init(struct perfring_compressor *compressor, int level, void *memory,
			     size_t memory_size)
{
	struct perfring_arena arena = perfring_arena_over(memory, memory_size);

	if (level < 0 || level > PERFRING_COMPRESSOR_LEVEL_MAX)
		return -EINVAL;
	*compressor = (struct perfring_compressor){
		.pack = pack,
		.end_frame = end_frame,
		.pack_chunk = perfring_chunk_pack,
		.end_chunk = perfring_chunk_end,
		.level = level ? level : 1,
		.stage = perfring_arena_take(&arena, 1, PERFRING_RECORD_MAX),
	};
	if (!compressor->stage || arena.left < stream_size(compressor->level))
		return -ENOMEM;
	compressor->stream = ZSTD_initStaticCStream(arena.next, stream_size(compressor->level));
	if (!compressor->stream)
		return -ENOMEM;
	set_parameters(compressor->stream, compressor->level);
	return 0;
}
