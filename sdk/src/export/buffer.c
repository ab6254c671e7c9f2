/* SPDX-License-Identifier: MIT */
#include "export/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/compat.h"

void perfring_buffer_add(struct perfring_buffer *buffer, const void *bytes, size_t size)
{
	if (!size || buffer->failed)
		return;
	if (size > buffer->capacity - buffer->size) {
		char *larger = perfring_reallocarray(buffer->bytes, 2, buffer->size + size);

		buffer->failed = !larger;
		if (!larger)
			return;
		buffer->bytes = larger;
		buffer->capacity = 2 * (buffer->size + size);
	}
	memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
}

static void write_to_buffer(const void *bytes, size_t size, void *buffer)
{
	perfring_buffer_add(buffer, bytes, size);
}

struct perfring_output perfring_buffer_output(struct perfring_buffer *buffer)
{
	return (struct perfring_output){ .write = write_to_buffer, .context = buffer };
}

void perfring_put_format(struct perfring_output *out, const char *format, ...)
{
	char text[256];
	va_list values;

	va_start(values, format);
	(void)vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	perfring_put(out, text);
}

const struct perfring_syntax perfring_xml_syntax = {
	.instead = { ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;" },
};
