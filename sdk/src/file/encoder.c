/* SPDX-License-Identifier: MIT */
#include "file/encoder.h"

void perfring_encode(struct perfring_encoder *out, const void *data, size_t size)
{
	if (out->writer)
		perfring_slots_append(out->writer, data, size);
	if (out->copy) {
		if (data)
			memcpy(out->copy, data, size);
		else
			memset(out->copy, 0, size);
		out->copy += size;
	}
	out->size += size;
}
