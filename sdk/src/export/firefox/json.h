/* SPDX-License-Identifier: MIT */
/* The format's tables are objects of equally long arrays, and its times are milliseconds. */
#ifndef PERFRING_EXPORT_FIREFOX_JSON_H
#define PERFRING_EXPORT_FIREFOX_JSON_H

#include "export/buffer.h"

/* A name, without quotes and with them. */
void perfring_json_text(struct perfring_output *out, const char *text, size_t size);
void perfring_json_string(struct perfring_output *out, const char *text);

void perfring_json_unsigned(struct perfring_output *out, uint64_t number);
/* One that a double cannot hold becomes a string, and keeps its digits. */
void perfring_json_exact(struct perfring_output *out, uint64_t number, bool is_signed);
void perfring_json_milliseconds(struct perfring_output *out, uint64_t ns);

/* A comma and a member's key. */
void perfring_json_key(struct perfring_output *out, const char *key);
/* The same, and the start of a table. Its columns follow, and then the caller's "}". */
void perfring_json_table(struct perfring_output *out, const char *key, uint64_t length);
/* A member that is an array of one value. */
void perfring_json_constant_column(struct perfring_output *out, const char *key, uint32_t length,
				   const char *value);

/* Writes a member that is an array, whose element number `i` the loop's body writes. */
#define perfring_for_each_cell(out, key, i, length) \
	for (uint32_t i = 0; perfring_json_next_cell(out, key, i, length); (i)++)
bool perfring_json_next_cell(struct perfring_output *out, const char *key, uint32_t cell,
			     uint32_t length);

#endif
