/* SPDX-License-Identifier: MIT */
/* One decoder for each library. Each takes all its input at once. */
#ifndef PERFRING_SYMBOL_DECODERS_H
#define PERFRING_SYMBOL_DECODERS_H

#include "base/pool.h"

#define PERFRING_UNPACKED_MAX (1U << 30)

struct perfring_decoding {
	struct perfring_pool *pool;
	uint8_t *in, *out;
	size_t in_size, out_size; /* a decoder that succeeds cuts out_size to what it made */
};

/* These return 0, -ENOSPC if the output needs more room, -ENOMEM or -EBADMSG. */
int perfring_decode_zlib(struct perfring_decoding *job);
int perfring_decode_xz(struct perfring_decoding *job);
int perfring_decode_zstd(struct perfring_decoding *job);

#endif
