/* SPDX-License-Identifier: MIT */
/* The open frame grows in place, at the end of the slot that is being filled. */
#include "file/chunks.h"

#include <string.h>

static int grow_frame(struct perfring_writer *writer, size_t size)
{
	writer->filled += (uint32_t)size;
	writer->compressor->frame_size += (uint32_t)size;
	return size ? 0 : (writer->error = -ENOMEM);
}

int perfring_chunk_end(struct perfring_writer *writer)
{
	struct perfring_compressor *compressor = writer->compressor;

	if (compressor->frame_size && !writer->error &&
	    !grow_frame(writer, compressor->end_frame(compressor, writer->slot + writer->filled)))
		*(struct perfring_header *)(void *)(writer->slot + writer->filled -
						    compressor->frame_size) =
			(struct perfring_header){ PERFRING_RECORD_COMPRESSED,
						  compressor->frame_misc,
						  (uint16_t)compressor->frame_size };
	compressor->frame_size = compressor->frame_content = 0;
	return writer->error;
}

static bool frame_can_take_stage(const struct perfring_writer *writer, uint32_t room)
{
	const struct perfring_compressor *compressor = writer->compressor;

	return room <= writer->slot_size - writer->filled &&
	       compressor->frame_size + room <= PERFRING_RECORD_SIZE_LIMIT &&
	       compressor->frame_content + compressor->staged <= PERFRING_FRAME_CONTENT_MAX;
}

int perfring_chunk_pack(struct perfring_writer *writer, bool wait)
{
	struct perfring_compressor *compressor = writer->compressor;
	const uint32_t room = compressor->staged + PERFRING_CHUNK_OVERHEAD;
	/* One huge record that would not shrink could outgrow its wrapper. */
	const bool stays_plain = room > PERFRING_RECORD_SIZE_LIMIT;
	int error = frame_can_take_stage(writer, room) ? writer->error : perfring_chunk_end(writer);

	if (!error && !compressor->frame_size)
		error = perfring_slots_make_room(writer, stays_plain ? compressor->staged : room,
						 wait);
	if (error)
		return error;
	if (stays_plain) {
		memcpy(writer->slot + writer->filled, compressor->stage, compressor->staged);
		writer->filled += compressor->staged;
	} else {
		if (!compressor->frame_size)
			grow_frame(writer, sizeof(struct perfring_header));
		error = grow_frame(writer,
				   compressor->pack(compressor, writer->slot + writer->filled,
						    room - PERFRING_FRAME_WRAPPING));
		compressor->frame_content += compressor->staged;
	}
	compressor->staged = 0;
	return error;
}
