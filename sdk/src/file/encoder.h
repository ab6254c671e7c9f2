/* SPDX-License-Identifier: MIT */
/* Puts the fields of features and of perf's own records into a writer. */
#ifndef PERFRING_FILE_ENCODER_H
#define PERFRING_FILE_ENCODER_H

#include <string.h>

#include "file/layout.h"
#include "file/slots.h"

/* With no writer, it only measures. */
struct perfring_encoder {
	struct perfring_writer *writer;
	const struct perfring_recording *recording;
	uint32_t attr_size;
	bool pipe;
	uint64_t size;
	uint8_t *copy; /* if not NULL, gets the bytes too */
	bool (*put_other_feature)(struct perfring_encoder *out, uint32_t feature); /* or NULL */
};

/* The most that a pipe's FEATURE record holds. */
#define FEATURE_RECORD_ROOM (PERFRING_RECORD_SIZE_LIMIT - sizeof(struct perfring_record_feature))

/* NULL puts zeros. */
void perfring_encode(struct perfring_encoder *out, const void *data, size_t size);

static inline void put(struct perfring_encoder *out, const void *data, size_t size)
{
	perfring_encode(out, data, size);
}

static inline void put_u32(struct perfring_encoder *out, uint32_t value)
{
	put(out, &value, sizeof(value));
}

static inline void put_u64(struct perfring_encoder *out, uint64_t value)
{
	put(out, &value, sizeof(value));
}

static inline void put_string(struct perfring_encoder *out, const char *text)
{
	const size_t length = strlen(text), padding = 64 - length % 64;

	put_u32(out, (uint32_t)(length + padding));
	put(out, text, length);
	put(out, NULL, padding);
}

static inline void put_header(struct perfring_encoder *out, uint32_t type, size_t body_size)
{
	const struct perfring_header header = { type, 0, (uint16_t)(sizeof(header) + body_size) };

	put(out, &header, sizeof(header));
}

static inline bool put_optional_string(struct perfring_encoder *out, const char *text)
{
	if (text)
		put_string(out, text);
	return text;
}

#endif
