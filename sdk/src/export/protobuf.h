/* SPDX-License-Identifier: MIT */
/* Adds to a message in protobuf's wire format. */
#ifndef PERFRING_EXPORT_PROTOBUF_H
#define PERFRING_EXPORT_PROTOBUF_H

#include "export/buffer.h"

/* With no field, as in a packed list. */
void perfring_proto_varint(struct perfring_buffer *message, uint64_t value);
/* A 0 is left out. */
void perfring_proto_number(struct perfring_buffer *message, unsigned int field, uint64_t value);
void perfring_proto_field(struct perfring_buffer *message, unsigned int field, const void *bytes,
			  size_t size);
/* Leaves the part empty. */
void perfring_proto_part(struct perfring_buffer *message, unsigned int field,
			 struct perfring_buffer *part);

#endif
