/* SPDX-License-Identifier: MIT */
/* Decompresses a part of an untrusted file. The decoders' memory comes from a pool too. */
#ifndef PERFRING_SYMBOL_UNPACK_H
#define PERFRING_SYMBOL_UNPACK_H

#include <perfring/source.h>

#include "symbol/unpack/decoders.h"

enum perfring_packing {
	PERFRING_NOT_PACKED,
	PERFRING_PACKED_ZLIB, /* or gzip */
	PERFRING_PACKED_XZ,
	PERFRING_PACKED_ZSTD,
	PERFRING_PACKED_OTHERWISE,
};

struct perfring_packed {
	struct perfring_source *source;
	uint64_t offset, size;
	enum perfring_packing packing;
	uint64_t unpacked_size; /* 0 if it is not known */
};

/* Returns false if the bytes are not all there. */
bool perfring_read_fully(struct perfring_source *source, uint64_t offset, void *copy, size_t size);

/* Describes a whole file, by its first bytes. */
struct perfring_packed perfring_packed_file(struct perfring_source *source);

/*
 * Sets `*bytes` to room of the pool, and packed->unpacked_size. Returns 0; -ENOMEM; -EFBIG past
 * the limit above; -EBADMSG for damage; or -ENOTSUP if the build lacks the decoder.
 */
int perfring_unpack(struct perfring_packed *packed, struct perfring_pool *pool, uint8_t **bytes);

/* Says in a few words why that failed. */
const char *perfring_unpack_fault(const struct perfring_packed *packed, int error);

#endif
