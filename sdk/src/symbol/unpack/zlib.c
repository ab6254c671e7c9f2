/* SPDX-License-Identifier: MIT */
#define ZLIB_CONST
#include <zlib.h>

#include "symbol/unpack/decoders.h"

static void give(void *pool, void *room)
{
	perfring_pool_give(pool, room);
}

static void *take(void *pool, unsigned int count, unsigned int size)
{
	return perfring_pool_take(pool, (size_t)count * size);
}

int perfring_decode_zlib(struct perfring_decoding *job)
{
	const int zlib_or_gzip = 32;
	z_stream stream = { .next_in = job->in,
			    .avail_in = (uInt)job->in_size,
			    .next_out = job->out,
			    .avail_out = (uInt)job->out_size,
			    .zalloc = take,
			    .zfree = give,
			    .opaque = job->pool };
	int result;

	if (inflateInit2(&stream, MAX_WBITS + zlib_or_gzip) != Z_OK)
		return -ENOMEM;
	result = inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	if (result == Z_BUF_ERROR && !stream.avail_out)
		return -ENOSPC;
	if (result != Z_STREAM_END)
		return result == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
	job->out_size -= stream.avail_out;
	return 0;
}
