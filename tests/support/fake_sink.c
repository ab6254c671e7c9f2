/* SPDX-License-Identifier: MIT */
#include "support/fake_sink.h"

#include <string.h>

#include "support/test.h"

static void progress(struct fake_sink *fake)
{
	const uint64_t index = fake->sink.seekable ? test_random_below(fake->in_flight_count) : 0;
	struct perfring_write *write = fake->in_flight[index];
	const uint64_t start = write->offset + write->written;
	const bool spared = fake->recovers && fake->sink.seekable && write->offset > fake->full_at;
	uint64_t end = start + test_random_below(50000);

	if (end > write->offset + write->size)
		end = write->offset + write->size;
	if (end > fake->full_at && !spared) {
		end = start > fake->full_at ? start : fake->full_at;
		write->error = -ENOSPC;
	}
	memcpy(fake->bytes + start, (const uint8_t *)write->data + write->written,
	       (size_t)(end - start));
	write->written += (uint32_t)(end - start);
	if (end > start && end > fake->size)
		fake->size = (size_t)end;
	if (write->written < write->size && !write->error)
		return;

	write->progress = true;
	fake->overtaken += index > 0;
	fake->in_flight_count--;
	for (uint64_t i = index; i < fake->in_flight_count; i++)
		fake->in_flight[i] = fake->in_flight[i + 1];
}

static void submit(struct perfring_sink *sink, struct perfring_write *write)
{
	struct fake_sink *fake = (struct fake_sink *)sink;

	ck_assert(!write->written && !write->error && !write->progress);
	ck_assert_uint_le(write->offset + write->size, sizeof(fake->bytes));
	ck_assert_uint_lt(fake->in_flight_count, PERFRING_SINK_DEPTH);
	for (uint32_t i = 0; i < fake->in_flight_count; i++)
		ck_assert_uint_ge(write->offset,
				  fake->in_flight[i]->offset + fake->in_flight[i]->size);
	fake->in_flight[fake->in_flight_count++] = write;
}

static bool ended(struct perfring_sink *sink, struct perfring_write *write, bool wait)
{
	struct fake_sink *fake = (struct fake_sink *)sink;

	if (fake->stalled && wait)
		ck_abort_msg("the writer waits for a stalled sink");
	while (!write->progress && !fake->stalled && (wait || !test_random_below(4)))
		progress(fake);
	return write->progress;
}

void fake_sink_init(struct fake_sink *fake, bool seekable)
{
	memset(fake->bytes, 0, fake->size);
	fake->sink = (struct perfring_sink){ submit, ended, -1, seekable, false, false };
	fake->size = fake->in_flight_count = fake->overtaken = 0;
	fake->full_at = UINT64_MAX;
	fake->recovers = fake->stalled = false;
}
