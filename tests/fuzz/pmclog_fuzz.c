/* SPDX-License-Identifier: MIT */
/* A pmcstat log, with its kernel's width left to the reader or given. */
#include "fuzz/fuzz.h"
#include "fuzz/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Records are whole words, so the bytes behind the last can make the choice. */
	const uint32_t width = size % 4 == 3 ? 0 : 4 * (uint32_t)(size % 4);

	read_both_ways(data, size,
		       (struct perfring_reader_options){ .pmclog_address_size = width });
	return 0;
}
