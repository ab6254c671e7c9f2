/* SPDX-License-Identifier: MIT */
#include <lzma.h>

#include "symbol/unpack/decoders.h"

static void give(void *pool, void *room)
{
	perfring_pool_give(pool, room);
}

static void *take(void *pool, size_t count, size_t size)
{
	return perfring_pool_take(pool, count * size);
}

/* lzma_stream_buffer_decode() would take input that is cut short for a lack of room. */
int perfring_decode_xz(struct perfring_decoding *job)
{
	const lzma_allocator allocator = { take, give, job->pool };
	lzma_stream stream = { .next_in = job->in,
			       .avail_in = job->in_size,
			       .next_out = job->out,
			       .avail_out = job->out_size,
			       .allocator = &allocator };
	lzma_ret result = lzma_stream_decoder(&stream, PERFRING_UNPACKED_MAX, 0);

	if (result == LZMA_OK)
		result = lzma_code(&stream, LZMA_FINISH);
	lzma_end(&stream);
	if (result == LZMA_OK && !stream.avail_out)
		return -ENOSPC;
	if (result != LZMA_STREAM_END)
		return result == LZMA_MEM_ERROR ? -ENOMEM : -EBADMSG;
	job->out_size -= stream.avail_out;
	return 0;
}
