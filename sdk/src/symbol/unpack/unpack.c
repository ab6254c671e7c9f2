/* SPDX-License-Identifier: MIT */
#include "symbol/unpack/unpack.h"

#include <perfring/config.h>
#include <string.h>

#include "symbol/unpack/decoders.h"

/* ELF files compress four to six times. */
#define FIRST_RATIO 6U

typedef int decoder(struct perfring_decoding *job);

static decoder *decoder_of(enum perfring_packing packing)
{
	if (PERFRING_CONFIG_ZLIB && packing == PERFRING_PACKED_ZLIB)
		return perfring_decode_zlib;
	if (PERFRING_CONFIG_MINI_DEBUG_INFO && packing == PERFRING_PACKED_XZ)
		return perfring_decode_xz;
	if (PERFRING_CONFIG_ZSTD && packing == PERFRING_PACKED_ZSTD)
		return perfring_decode_zstd;
	return NULL;
}

bool perfring_read_fully(struct perfring_source *source, uint64_t offset, void *copy, size_t size)
{
	for (uint8_t *at = copy; size;) {
		const int got = source->read(source, at,
					     size < 1U << 30 ? (uint32_t)size : 1U << 30, offset);

		if (got <= 0)
			return false;
		at += got;
		offset += (uint32_t)got;
		size -= (size_t)got;
	}
	return true;
}

struct perfring_packed perfring_packed_file(struct perfring_source *source)
{
	struct perfring_packed packed = { .source = source, .size = source->size };
	uint8_t magic[4];

	if (!source->seekable || !perfring_read_fully(source, 0, magic, sizeof(magic)))
		return packed;
	if (!memcmp(magic, "\x1f\x8b", 2))
		packed.packing = PERFRING_PACKED_ZLIB;
	else if (!memcmp(magic, "\3757zX", 4))
		packed.packing = PERFRING_PACKED_XZ;
	else if (!memcmp(magic, "\x28\xb5\x2f\xfd", 4))
		packed.packing = PERFRING_PACKED_ZSTD;
	return packed;
}

/* The output is taken first, so that the input leaves no hole in the pool. */
static int unpack_within(const struct perfring_packed *packed, struct perfring_decoding *job)
{
	int error = -ENOMEM;

	job->out = perfring_pool_take(job->pool, job->out_size);
	job->in = perfring_pool_take(job->pool, job->in_size);
	if (job->out && job->in)
		error = perfring_read_fully(packed->source, packed->offset, job->in, job->in_size)
				? decoder_of(packed->packing)(job)
				: -EBADMSG;
	if (packed->unpacked_size &&
	    (error == -ENOSPC || (!error && job->out_size != packed->unpacked_size)))
		error = -EBADMSG;
	perfring_pool_give(job->pool, job->in);
	if (error)
		perfring_pool_give(job->pool, job->out);
	return error;
}

int perfring_unpack(struct perfring_packed *packed, struct perfring_pool *pool, uint8_t **bytes)
{
	uint64_t room = packed->unpacked_size ? packed->unpacked_size : FIRST_RATIO * packed->size;
	struct perfring_decoding job = { .pool = pool, .in_size = (size_t)packed->size };
	int error;

	if (!decoder_of(packed->packing))
		return -ENOTSUP;
	if (!packed->size)
		return -EBADMSG;
	if (packed->size > PERFRING_UNPACKED_MAX || packed->unpacked_size > PERFRING_UNPACKED_MAX)
		return -EFBIG;
	do {
		job.out_size = room < PERFRING_UNPACKED_MAX ? (size_t)room : PERFRING_UNPACKED_MAX;
		error = unpack_within(packed, &job);
		room *= 2;
	} while (error == -ENOSPC && job.out_size < PERFRING_UNPACKED_MAX);
	if (error)
		return error == -ENOSPC ? -EFBIG : error;
	*bytes = job.out;
	packed->unpacked_size = job.out_size;
	return 0;
}

const char *perfring_unpack_fault(const struct perfring_packed *packed, int error)
{
	if (error == -ENOMEM)
		return "there is no room to decompress it";
	if (error == -EFBIG)
		return "it decompresses to more than the limit of 1 GiB";
	if (error != -ENOTSUP)
		return "its compressed data is damaged or cut short";
	if (packed->packing == PERFRING_PACKED_XZ)
		return "to decompress it, build with CONFIG_PERFRING_MINI_DEBUG_INFO";
	return packed->packing == PERFRING_PACKED_ZSTD
		       ? "to decompress it, build with CONFIG_PERFRING_ZSTD"
		       : "to decompress it, build with CONFIG_PERFRING_ZLIB";
}
