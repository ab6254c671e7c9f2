/* SPDX-License-Identifier: MIT */
/* LTTng-UST's tracepoint with the fields of emit.c's layout. LTTng reads this file many times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/emit_tracepoint.h"

#if !defined(TESTS_BENCH_EMIT_TRACEPOINT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TESTS_BENCH_EMIT_TRACEPOINT_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, packet,
	LTTNG_UST_TP_ARGS(uint32_t, number, uint32_t, length, uint64_t, flow),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint32_t, number, number)
		lttng_ust_field_integer(uint32_t, length, length)
		lttng_ust_field_integer(uint64_t, flow, flow)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
