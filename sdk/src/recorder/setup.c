/* SPDX-License-Identifier: MIT */
#include "recorder/setup.h"

#include "base/clock.h"

void *perfring_add_stage(struct perfring_setup *setup, size_t size,
			 int (*next)(struct perfring_stage *stage, struct perfring_record *record))
{
	struct perfring_stage *stage = perfring_arena_zeros(&setup->arena, 1, size);

	if (stage) {
		stage->upstream = setup->source;
		stage->next = next;
		setup->source = stage;
	}
	return stage;
}

void perfring_tick_every(struct perfring_setup *setup, uint32_t interval_ms)
{
	const uint32_t longest = setup->tick_ms ? setup->tick_ms : PERFRING_DEFAULT_FLUSH_MS;

	setup->tick_ms = (interval_ms - 1) / ((interval_ms - 1) / longest + 1) + 1;
}

void perfring_note_clock(struct perfring_recording *recording)
{
	const clockid_t clock = recording->events->attr.clockid;
	struct timespec resolution;

	clock_getres(clock, &resolution);
	recording->clock_resolution = (uint32_t)resolution.tv_nsec;
	recording->clock_time = perfring_clock_ns(clock);
	recording->wall_time = perfring_clock_ns(CLOCK_REALTIME);
}
