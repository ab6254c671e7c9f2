/* SPDX-License-Identifier: MIT */
/* perf.data as a file and as a stream, or as a directory where the input has its separator. */
#include <string.h>

#include "fuzz/fuzz.h"
#include "fuzz/read.h"

#define PARTS_MAX 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct perfring_reader_options options = { 0 };
	struct perfring_memory_source parts[PARTS_MAX];
	const uint8_t *end = data + size, *next = memmem(data, size, NEXT_PART, strlen(NEXT_PART));

	if (!next) {
		read_both_ways(data, size, options);
		return 0;
	}
	perfring_memory_source_init(parts, data, (size_t)(next - data));
	for (int i = 1; i < PARTS_MAX && next; i++) {
		data = next + strlen(NEXT_PART);
		next = memmem(data, (size_t)(end - data), NEXT_PART, strlen(NEXT_PART));
		perfring_memory_source_init(&parts[i], data, (size_t)((next ? next : end) - data));
		parts[i - 1].source.next_part = &parts[i].source;
	}
	read_all(&parts->source, options);
	return 0;
}
