/* SPDX-License-Identifier: MIT */
#include "linux/rings/tick_rate.h"

#include <perfring/internal/target_counter.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/procfs.h"

#define INTERVAL_MIN_NS 500000U
#define RATE_MAX (125ULL << 24) /* a slower counter than 8 MHz is too coarse */

bool perfring_ticks_are_usable(void)
{
	char name[32];

	return PERFRING_TARGET_READS_COUNTERS &&
	       perfring_read_line(perfring_open_path("/sys/devices/system/clocksource/clocksource0/"
						     "current_clocksource"),
				  name, sizeof(name)) > 0 &&
	       !strcmp(name, PERFRING_TARGET_CLOCKSOURCE);
}

/* An interval with a suspend in it, or a new slew of the clock, disagrees with the one before. */
void perfring_tick_rate_add(struct perfring_tick_rate *rate, uint64_t time, uint64_t ticks)
{
	const uint64_t ns = time - rate->time;
	const uint64_t measured =
		ticks > rate->ticks && ns < 1ULL << 40 ? (ns << 24) / (ticks - rate->ticks) : 0;

	rate->limit = 0;
	if (measured > 1U << 16 && measured <= RATE_MAX &&
	    MAX(measured, rate->last_rate) - MIN(measured, rate->last_rate) <= measured / 2048) {
		rate->rate = measured;
		rate->limit = (uint32_t)(((uint64_t)PERFRING_ANCHOR_LIFE_NS << 24) / measured);
	}
	rate->last_rate = rate->time ? measured : 0;
	rate->time = time;
	rate->ticks = ticks;
}

/* Of a few tries, the quickest was not interrupted. */
void perfring_tick_rate_measure(struct perfring_tick_rate *rate, uint64_t now)
{
	uint64_t least = UINT64_MAX, time = 0, ticks = 0;

	if (now - rate->time < INTERVAL_MIN_NS)
		return;
	for (int i = 0; i < 3; i++) {
		const uint64_t before = perfring_target_read_clock();
		const uint64_t between = perfring_now();
		const uint64_t taken = perfring_target_read_clock() - before;

		if (taken < least) {
			least = taken;
			time = between;
			ticks = before + taken / 2;
		}
	}
	perfring_tick_rate_add(rate, time, ticks);
}
