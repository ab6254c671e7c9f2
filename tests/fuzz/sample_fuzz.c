/* SPDX-License-Identifier: MIT */
/* Any record, under any event. */
#include <string.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t words[PERFRING_RECORD_MAX / 8];
	struct perfring_event event = { 0 };
	struct perfring_record record;
	struct sample_input input;

	if (size < sizeof(input) + sizeof(struct perfring_header) || size > sizeof(words))
		return 0;
	memcpy(&input, data, sizeof(input));
	size -= sizeof(input);
	memcpy(words, data + sizeof(input), size);
	event.attr.sample_type = input.sample_type;
	event.attr.read_format = input.read_format;
	event.attr.branch_sample_type = input.branch_sample_type;
	event.attr.sample_regs_user = input.user_mask;
	event.attr.sample_regs_intr = input.intr_mask;
	event.attr.sample_id_all = (bool)(input.sample_id_all & 1);
	event.group_counts_branches = input.group_counts_branches & 1;

	record = perfring_record_at(words, input.has_no_event & 1 ? NULL : &event);
	record.size = (uint32_t)size;
	touch_record(&record, input.arch);
	return 0;
}
