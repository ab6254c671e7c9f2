/* SPDX-License-Identifier: MIT */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#include "symbol/unpack/decoders.h"

int perfring_decode_zstd(struct perfring_decoding *job)
{
	const size_t size = ZSTD_estimateDCtxSize();
	void *memory = perfring_pool_take(job->pool, size);
	ZSTD_DCtx *context = memory ? ZSTD_initStaticDCtx(memory, size) : NULL;
	const size_t made = context ? ZSTD_decompressDCtx(context, job->out, job->out_size, job->in,
							  job->in_size)
				    : 0;

	perfring_pool_give(job->pool, memory);
	if (!context)
		return -ENOMEM;
	if (ZSTD_isError(made))
		return ZSTD_getErrorCode(made) == ZSTD_error_dstSize_tooSmall ? -ENOSPC : -EBADMSG;
	job->out_size = made;
	return 0;
}
