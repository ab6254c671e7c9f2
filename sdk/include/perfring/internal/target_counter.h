/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_INTERNAL_TARGET_COUNTER_H
#define PERFRING_INTERNAL_TARGET_COUNTER_H

#include <perfring/config.h>

#ifdef PERFRING_TARGET_COUNTER_H
#include PERFRING_TARGET_COUNTER_H
#else
#include <perfring/arch/generic/counter.h>
#endif

#endif
