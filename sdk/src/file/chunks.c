/* SPDX-License-Identifier: MIT */
#include "file/chunks.h"

#include <string.h>

int perfring_chunk_pack(struct perfring_writer *writer, bool wait)
{
	struct perfring_compressor *compressor = writer->compressor;
	const uint32_t room = compressor->staged + PERFRING_CHUNK_OVERHEAD;
	/* One huge record that would not shrink could outgrow its wrapper. */
	const bool stays_plain = room > PERFRING_RECORD_SIZE_LIMIT;
	const int error =
		perfring_slots_make_room(writer, stays_plain ? compressor->staged : room, wait);
	struct perfring_header *header;
	size_t size;

	if (error)
		return error;
	header = (void *)(writer->slot + writer->filled);
	if (stays_plain) {
		memcpy(header, compressor->stage, compressor->staged);
	} else {
		size = compressor->pack(compressor, (uint8_t *)(header + 1),
					room - sizeof(*header));
		if (!size)
			return writer->error = -ENOMEM;
		*header = (struct perfring_header){ PERFRING_RECORD_COMPRESSED, 0,
						    (uint16_t)(sizeof(*header) + size) };
	}
	writer->filled += header->size;
	compressor->staged = 0;
	return 0;
}
