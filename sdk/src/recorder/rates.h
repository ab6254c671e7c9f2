/* SPDX-License-Identifier: MIT */
/* How many records to expect of one busy CPU, for sizing the rings and the history. */
#ifndef PERFRING_RECORDER_RATES_H
#define PERFRING_RECORDER_RATES_H

#include <sys/param.h>

#include "base/clock.h"
#include "linux/rings/sampler.h"

#define PERFRING_SWITCHES_A_SECOND 5000U
#define PERFRING_SAMPLES_A_SECOND_MAX 100000U

/* Of one event. Only a clock's period tells a rate; any other gets the default frequency. */
static inline uint64_t perfring_samples_a_second(uint64_t frequency, uint64_t period, bool is_clock)
{
	if (!frequency)
		frequency = period && is_clock ? PERFRING_NS_PER_S / period + 1
					       : PERFRING_DEFAULT_FREQUENCY;
	return MIN(frequency, PERFRING_SAMPLES_A_SECOND_MAX);
}

#endif
