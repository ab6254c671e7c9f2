/* SPDX-License-Identifier: MIT */
#include "export/firefox/json.h"

#include <inttypes.h>
#include <perfring/escape.h>

#define NS_PER_MS 1000000
#define EXACT_MAX (1ULL << 53)

static void write_in_string(const void *bytes, size_t size, void *out)
{
	static const struct perfring_syntax json = { .instead = {
							     ['"'] = "\\\"", ['\\'] = "\\\\" } };

	perfring_escape(out, bytes, size, &json);
}

/* Twice, or the viewer would decode JSON's escapes, and get the control characters back. */
void perfring_json_text(struct perfring_output *out, const char *text, size_t size)
{
	struct perfring_output in_string = { .write = write_in_string, .context = out };

	perfring_escape(&in_string, text, size, NULL);
}

void perfring_json_string(struct perfring_output *out, const char *text)
{
	perfring_put(out, "\"");
	perfring_json_text(out, text, strlen(text));
	perfring_put(out, "\"");
}

void perfring_json_unsigned(struct perfring_output *out, uint64_t number)
{
	perfring_put_format(out, "%" PRIu64, number);
}

void perfring_json_exact(struct perfring_output *out, uint64_t number, bool is_signed)
{
	const bool is_negative = is_signed && (int64_t)number < 0;
	const uint64_t size = is_negative ? -number : number;
	const char *quote = size > EXACT_MAX ? "\"" : "";

	perfring_put_format(out, "%s%s%" PRIu64 "%s", quote, is_negative ? "-" : "", size, quote);
}

void perfring_json_milliseconds(struct perfring_output *out, uint64_t ns)
{
	perfring_put_format(out, "%" PRIu64 ".%06" PRIu64, ns / NS_PER_MS, ns % NS_PER_MS);
}

void perfring_json_key(struct perfring_output *out, const char *key)
{
	perfring_put_format(out, ",\"%s\":", key);
}

void perfring_json_table(struct perfring_output *out, const char *key, uint64_t length)
{
	perfring_put_format(out, ",\"%s\":{\"length\":%" PRIu64, key, length);
}

bool perfring_json_next_cell(struct perfring_output *out, const char *key, uint32_t cell,
			     uint32_t length)
{
	if (!cell)
		perfring_put_format(out, ",\"%s\":[", key);
	perfring_put(out, cell == length ? "]" : cell ? "," : "");
	return cell < length;
}

void perfring_json_constant_column(struct perfring_output *out, const char *key, uint32_t length,
				   const char *value)
{
	perfring_for_each_cell(out, key, i, length)
		perfring_put(out, value);
}
