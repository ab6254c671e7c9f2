/* SPDX-License-Identifier: MIT */
#include "export/protobuf.h"

void perfring_proto_varint(struct perfring_buffer *message, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value > 0x7f; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	perfring_buffer_add(message, bytes, size);
}

void perfring_proto_number(struct perfring_buffer *message, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	perfring_proto_varint(message, field << 3);
	perfring_proto_varint(message, value);
}

void perfring_proto_field(struct perfring_buffer *message, unsigned int field, const void *bytes,
			  size_t size)
{
	perfring_proto_varint(message, field << 3 | 2);
	perfring_proto_varint(message, size);
	perfring_buffer_add(message, bytes, size);
}

void perfring_proto_part(struct perfring_buffer *message, unsigned int field,
			 struct perfring_buffer *part)
{
	perfring_proto_field(message, field, part->bytes, part->size);
	message->failed |= part->failed;
	part->size = 0;
}
