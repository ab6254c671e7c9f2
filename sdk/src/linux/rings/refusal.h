/* SPDX-License-Identifier: MIT */
/* The causes behind the errnos of perf_event_open() and its rings. */
#ifndef PERFRING_LINUX_RINGS_REFUSAL_H
#define PERFRING_LINUX_RINGS_REFUSAL_H

#include "linux/rings/sampler.h"

/* Fills in the diagnosis for the last open, which was on `thread`. Returns the error. */
int perfring_explain_refusal(const struct perfring_sampler *sampler, int thread, int error);

/* For sampler->explain: the causes that the default event cannot have. */
int perfring_explain_named_event(const struct perfring_sampler *sampler, int thread, int error);

#endif
