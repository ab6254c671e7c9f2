/* SPDX-License-Identifier: MIT */
/* A piece of a longer text, which is neither copied nor ended by a NUL. */
#ifndef PERFRING_BASE_SPAN_H
#define PERFRING_BASE_SPAN_H

#include <perfring/compiler.h>
#include <string.h>

#include "base/compat.h"

struct perfring_span {
	const char *at, *end;
};

/* The arguments for a "%.*s". */
#define PERFRING_SPAN_ARGS(span) (int)perfring_span_length(span), (span).at

static inline struct perfring_span perfring_span_of(const char *text)
{
	return (struct perfring_span){ text, text + strlen(text) };
}

static inline size_t perfring_span_length(struct perfring_span span)
{
	return (size_t)(span.end - span.at);
}

static inline bool perfring_span_equal(struct perfring_span a, struct perfring_span b)
{
	return perfring_span_length(a) == perfring_span_length(b) &&
	       !memcmp(a.at, b.at, perfring_span_length(a));
}

static inline bool perfring_span_is(struct perfring_span span, const char *text)
{
	return perfring_span_equal(span, perfring_span_of(text));
}

/* Steps over `prefix`, if the span starts with it. */
static inline bool perfring_span_skip(struct perfring_span *span, const char *prefix)
{
	const size_t length = strlen(prefix);

	if (perfring_span_length(*span) < length || memcmp(span->at, prefix, length) != 0)
		return false;
	span->at += length;
	return true;
}

/* Takes from the front all that comes before one of `stops`. */
static inline struct perfring_span perfring_span_until(struct perfring_span *span,
						       const char *stops)
{
	const char *start = span->at;

	while (span->at < span->end && !strchr(stops, *span->at))
		span->at++;
	return (struct perfring_span){ start, span->at };
}

/* Reads the whole span as a number in base 10 or 16. After "0x" the base is always 16. */
static inline bool perfring_span_number(struct perfring_span span, unsigned int base,
					uint64_t *number)
{
	if (perfring_span_skip(&span, "0x") || perfring_span_skip(&span, "0X"))
		base = 16;
	*number = 0;
	for (const char *c = span.at; c < span.end; c++) {
		const int letter = *c | 0x20;
		const int digit = *c >= '0' && *c <= '9'	   ? *c - '0'
				  : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
								   : 16;

		if (digit >= (int)base || PERFRING_PRODUCT_OVERFLOWS(*number, base, number) ||
		    *number > UINT64_MAX - (uint64_t)digit)
			return false;
		*number += (uint64_t)digit;
	}
	return span.at < span.end;
}

#endif
