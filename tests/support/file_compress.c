/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <zstd.h>

#include "support/file_builder.h"

/* As perf does, it flushes the stream after each piece and never ends it. */
void file_compress(size_t start, uint32_t type, size_t step)
{
	static uint8_t chunk[65000];
	ZSTD_CCtx *stream = ZSTD_createCCtx();
	struct blob plain = { 0 };

	blob_add(&plain, file.data.data + start, file.data.size - start);
	file.data.size = start;
	ZSTD_CCtx_setParameter(stream, ZSTD_c_compressionLevel, 1);
	for (size_t done = 0; done < plain.size; done += step) {
		ZSTD_inBuffer in = { plain.data + done,
				     step < plain.size - done ? step : plain.size - done, 0 };
		ZSTD_outBuffer out = { chunk, sizeof(chunk), 0 };

		if (ZSTD_compressStream2(stream, &out, &in, ZSTD_e_flush))
			abort();
		build_start(&file.record, type, 0);
		if (type == 83)
			build_u64(&file.record, out.pos);
		build_bytes(&file.record, chunk, out.pos);
		if (type == 83)
			build_padding(&file.record);
		file_add_record();
	}
	ZSTD_freeCCtx(stream);
	free(plain.data);
}
