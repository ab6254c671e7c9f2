/* SPDX-License-Identifier: MIT */
/* A file's compressed records are pieces of one zstd stream. A block or a record may span two. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#include "base/diagnose.h"
#include "file/read/perf/perf.h"

#define BLOCK_HEADER_SIZE 3U

static int read_inflated(struct perfring_source *source, void *buffer, uint32_t size,
			 uint64_t offset)
{
	struct perfring_inflater *inflater = (struct perfring_inflater *)source;
	ZSTD_inBuffer in = { inflater->chunk, inflater->chunk_left, 0 };
	ZSTD_outBuffer out = { buffer, size, 0 };

	(void)offset;
	/* zstd counts calls that do nothing, and fails after a few. */
	if (!inflater->chunk)
		return 0;
	do {
		const size_t result = ZSTD_decompressStream(inflater->stream, &out, &in);

		if (ZSTD_isError(result)) {
			inflater->damage = "a compressed record does not decompress";
			return -EBADMSG;
		}
		/* perf never ends its frame, but stops between blocks. Idle calls tell nothing. */
		if (in.pos || out.pos)
			inflater->within_block = result && (result != BLOCK_HEADER_SIZE ||
							    ZSTD_nextInputType(inflater->stream) !=
								    ZSTDnit_blockHeader);
	} while (!out.pos && in.pos < in.size);

	inflater->chunk_left -= in.pos;
	inflater->chunk =
		inflater->chunk_left || out.pos == out.size ? inflater->chunk + in.pos : NULL;
	inflater->produced += out.pos;
	if (inflater->produced > PERFRING_READER_CHUNK_MAX)
		return perfring_fail(&inflater->reading->reader->diagnosis, -E2BIG,
				     "a compressed record holds more than the limit of %u MiB",
				     PERFRING_READER_CHUNK_MAX >> 20);
	return (int)out.pos;
}

/* The stream's first bytes tell its window, and so the memory that it needs. */
static int create_inflater(struct perfring_reading *reading, struct perfring_part *part,
			   const uint8_t *chunk, size_t size)
{
	const size_t usual_window = 1 << 19;
	struct perfring_inflater *inflater =
		perfring_arena_take(&reading->arena, 1, sizeof(*inflater));
	size_t memory_size = ZSTD_estimateDStreamSize_fromFrame(chunk, size);
	void *memory;

	/* If they are damaged or cut short, let zstd say so. */
	if (ZSTD_isError(memory_size) || memory_size < ZSTD_estimateDStreamSize(usual_window))
		memory_size = ZSTD_estimateDStreamSize(usual_window);
	memory = perfring_arena_take(&reading->arena, 1, memory_size);
	if (!memory)
		return perfring_fail(
			&reading->reader->diagnosis, -ENOMEM,
			"the reader's memory is too small: decompressing needs %zu KiB",
			memory_size >> 10);
	if (!inflater)
		return perfring_out_of_memory(reading);
	*inflater = (struct perfring_inflater){
		.source.read = read_inflated,
		.reading = reading,
		.stream = ZSTD_initStaticDStream(memory, memory_size),
	};
	if (!inflater->stream ||
	    !perfring_input_init(&inflater->input, &inflater->source, 0, &reading->arena))
		return perfring_out_of_memory(reading);
	part->inflater = inflater;
	return 0;
}

int perfring_inflate(struct perfring_reading *reading, struct perfring_part *part,
		     const uint8_t *chunk, size_t size)
{
	int error;

	if (!size)
		return 0;
	error = part->inflater ? 0 : create_inflater(reading, part, chunk, size);
	if (!part->inflater)
		return error;
	part->inflater->chunk = chunk;
	part->inflater->chunk_left = size;
	part->inflater->produced = 0;
	return 0;
}

const char *perfring_check_frame(struct perfring_inflater *inflater, bool is_cut)
{
	struct perfring_input *input = &inflater->input;
	ZSTD_inBuffer in = { inflater->chunk, inflater->chunk_left, 0 };
	ZSTD_outBuffer out = { input->buffer, PERFRING_INPUT_SIZE, 0 };
	size_t result, produced = 0;

	if (inflater->within_block || input->end > input->start)
		return "the compressed data before a record is cut short";
	do {
		out.pos = 0;
		result = ZSTD_decompressStream(inflater->stream, &out, &in);
		produced += out.pos;
	} while (result && !ZSTD_isError(result) && out.pos == out.size &&
		 produced <= PERFRING_READER_CHUNK_MAX);
	ZSTD_DCtx_reset(inflater->stream, ZSTD_reset_session_only);
	input->start = input->end = 0;

	if (ZSTD_getErrorCode(result) == ZSTD_error_checksum_wrong)
		return "a compressed record fails its checksum";
	if (ZSTD_isError(result) || (!is_cut && (result || in.pos < in.size)))
		return "a compressed record does not decompress";
	return NULL;
}
