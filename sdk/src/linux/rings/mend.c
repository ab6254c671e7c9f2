/* SPDX-License-Identifier: MIT */
#include "linux/rings/mend.h"

#include <perfring/sample.h>
#include <sys/param.h>

/* Without its stack copy. */
#define SAMPLE_SIZE_MAX 4096U

bool perfring_mend_sample(struct perfring_sampler *sampler, const struct perfring_ring *ring,
			  uint32_t position, uint32_t end, struct perfring_record *record)
{
	const uint32_t enough = MIN(MIN(end - position, sampler->stack_size + SAMPLE_SIZE_MAX),
				    MIN(ring->scratch_size, UINT16_MAX)) /
				8 * 8;
	struct perfring_header *header = (void *)ring->scratch;
	perfring_word *words = (void *)ring->scratch;
	struct perfring_sample sample;
	struct perfring_event opened;
	struct perfring_record raw;

	for (uint32_t i = 1; i < MAX(enough / 8, 2); i++)
		words[i] = perfring_ring_word(ring, position, i);
	*header = (struct perfring_header){ PERFRING_RECORD_SAMPLE, 0, (uint16_t)enough };
	raw = perfring_record_at(header, ring->event);
	perfring_for_each_ring(cpu, sampler)
		if (&cpu->ring == ring)
			perfring_sampler_identify(sampler, cpu, &raw);
	opened = *raw.event;
	if (opened.attr.sample_type & PERFRING_SAMPLE_IDENTIFIER &&
	    !perfring_sampler_find(sampler, raw.event, words[1]))
		return false;
	if (opened.attr.sample_type & PERFRING_SAMPLE_CALLCHAIN)
		perfring_ask_for_stacks(&opened.attr, sampler->stack_size);
	*record = raw;
	raw.event = &opened;
	if (perfring_sample_decode(&raw, &sample))
		return false;
	/* The kernel was asked for no user frames, so only a sample in its own mode has any. */
	header->misc = perfring_is_tracepoint(&opened.attr) || sample.callchain.count ||
				       (opened.attr.exclude_callchain_kernel &&
					!opened.attr.exclude_kernel)
			       ? PERFRING_MODE_KERNEL
			       : PERFRING_MODE_USER;
	header->size = (uint16_t)sample.size;
	*record = perfring_record_at(header, record->event);
	return true;
}

/* It starts with a task, where a sample has its event's id. */
static bool is_switch(const struct perfring_attr *attr, uint64_t first_word)
{
	return attr->context_switch && attr->sample_type & PERFRING_SAMPLE_IDENTIFIER &&
	       (!first_word || first_word >> 32);
}

uint32_t perfring_mending_size(void *context, const struct perfring_ring *ring, uint32_t position,
			       uint32_t end)
{
	struct perfring_sampler *sampler = context;
	const struct perfring_attr *attr = &sampler->list.events->attr;
	const uint32_t switch_size =
		8U * (1U + perfring_targets_cpus(&sampler->target) +
		      (uint32_t)__builtin_popcountll(attr->sample_type & PERFRING_SAMPLE_TRAILER));
	struct perfring_record record;

	if (!sampler->stack_size || position == end || perfring_ring_word(ring, position, 0))
		return perfring_backward_size(ring, position, end);
	if (!is_switch(attr, perfring_ring_word(ring, position, 1)))
		return perfring_mend_sample(sampler, ring, position, end, &record) ? record.size
										   : 0;
	return switch_size <= end - position ? switch_size : 0;
}
