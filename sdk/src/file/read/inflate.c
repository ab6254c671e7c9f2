/* SPDX-License-Identifier: MIT */
/* A file's compressed records are pieces of one zstd stream, in which a record may span two. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "base/diagnose.h"
#include "file/read/perf.h"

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
