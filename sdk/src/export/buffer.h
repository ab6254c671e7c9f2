/* SPDX-License-Identifier: MIT */
/* Bytes on their way to an output. */
#ifndef PERFRING_EXPORT_BUFFER_H
#define PERFRING_EXPORT_BUFFER_H

#include <perfring/escape.h>
#include <string.h>

/* Starts as zero, and grows. A lack of memory is remembered, to be tested once. */
struct perfring_buffer {
	char *bytes; /* the owner frees them */
	size_t size, capacity;
	bool failed;
};

void perfring_buffer_add(struct perfring_buffer *buffer, const void *bytes, size_t size);
/* An output that adds to the buffer. */
struct perfring_output perfring_buffer_output(struct perfring_buffer *buffer);

static inline void perfring_put(struct perfring_output *out, const char *text)
{
	perfring_output_put(out, text, strlen(text));
}

/* At most 255 bytes of our own words and of whole numbers: a fraction would follow the locale. */
__attribute__((format(printf, 2, 3))) void perfring_put_format(struct perfring_output *out,
							       const char *format, ...);

/* For the text of an element. */
extern const struct perfring_syntax perfring_xml_syntax;

#endif
