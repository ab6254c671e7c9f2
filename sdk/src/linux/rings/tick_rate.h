/* SPDX-License-Identifier: MIT */
/* The rate of the CPU's counter against the monotonic clock, for the stamps in thread rings. */
#ifndef PERFRING_LINUX_RINGS_TICK_RATE_H
#define PERFRING_LINUX_RINGS_TICK_RATE_H

#include <perfring/compiler.h>

/* How long a writer may count ticks from one reading of the clock. */
#define PERFRING_ANCHOR_LIFE_NS 100000U

/* It starts as zeros. Rates are ns a tick, times 2^24. */
struct perfring_tick_rate {
	uint64_t time, ticks; /* the last pair of readings */
	uint64_t last_rate;   /* up to that pair */
	uint64_t rate;	      /* the last that held for two intervals */
	uint32_t limit;	      /* an anchor's life in ticks; 0 while the rate is in doubt */
};

/* Whether the counter is the kernel's clock source, and so steady and alike on all CPUs. */
bool perfring_ticks_are_usable(void);

/* Reads the counter and the clock, unless the last readings are too close to `now`. */
void perfring_tick_rate_measure(struct perfring_tick_rate *rate, uint64_t now);

void perfring_tick_rate_add(struct perfring_tick_rate *rate, uint64_t time, uint64_t ticks);

/* It errs low by a thousandth, so that no stamp passes the writer's next anchor. */
static inline uint64_t perfring_ticks_to_ns(const struct perfring_tick_rate *rate, uint32_t ticks)
{
	const uint64_t ns = ticks * (rate->rate - rate->rate / 1024) >> 24;

	return ns < PERFRING_ANCHOR_LIFE_NS ? ns : PERFRING_ANCHOR_LIFE_NS;
}

#endif
