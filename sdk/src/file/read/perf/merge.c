/* SPDX-License-Identifier: MIT */
/* Makes one stream of a recording's parts, by the time of each one's next record. */
#include <inttypes.h>

#include "base/diagnose.h"
#include "file/read/perf/perf.h"

/* Reads the part's next record, and lines the part up by its time. */
static int line_up(struct perfring_reading *reading, struct perfring_part *part)
{
	struct perfring_perf *perf = reading->perf;
	const int result = perfring_part_next(reading, part, &part->next);
	uint32_t place;

	if (result == -EBADMSG) {
		perf->damage = result;
		return 0;
	}
	if (result <= 0)
		return result;
	part->next_time = perfring_record_time(&part->next);
	for (place = perf->waiting_count++;
	     place && perf->waiting[place - 1]->next_time < part->next_time; place--)
		perf->waiting[place] = perf->waiting[place - 1];
	perf->waiting[place] = part;
	return 0;
}

static int next_merged(struct perfring_reading *reading, struct perfring_record *record)
{
	struct perfring_perf *perf = reading->perf;
	int error = perf->current ? line_up(reading, perf->current) : 0;

	/* The last first: of equal times, the part that was lined up last goes first. */
	while (!error && perf->parts_started < perf->part_count)
		error = line_up(reading, &perf->parts[perf->part_count - ++perf->parts_started]);
	if (error || !perf->waiting_count)
		return error ? error : perf->damage;
	perf->current = perf->waiting[--perf->waiting_count];
	*record = perf->current->next;
	return 1;
}

int perfring_perf_next(struct perfring_reading *reading, struct perfring_record *record)
{
	struct perfring_perf *perf = reading->perf;
	int result;

	if (perf->part_count == 1)
		perf->current = perf->parts;
	result = perf->part_count == 1 ? perfring_part_next(reading, perf->parts, record)
				       : next_merged(reading, record);
	if (result > 0)
		return result;

	perf->current = NULL;
	if (perf->unsettled)
		perfring_settle_events(reading);
	if (perf->strays)
		perfring_warn(
			reading,
			"%" PRIu64
			" samples have an id that no event has: they count as the first event's, if they fit it",
			perf->strays);
	if (!result && !reading->reader->recording.event_count)
		return perfring_fail(&reading->reader->diagnosis, -EBADMSG,
				     "the recording ends before its first event");
	return result;
}

int perfring_perf_payload(struct perfring_reading *reading, struct perfring_bytes *piece)
{
	struct perfring_part *part = reading->perf->current;
	uint32_t at_hand;

	if (!part || !part->payload_left)
		return 0;
	at_hand = perfring_input_need(&part->input, 1);
	if (!at_hand)
		return part->input.error ? perfring_input_ended(reading, &part->input) : 0;
	piece->data = perfring_input_data(&part->input);
	piece->size = part->payload_left < at_hand ? (uint32_t)part->payload_left : at_hand;
	perfring_input_advance(&part->input, piece->size);
	part->payload_left -= piece->size;
	return 1;
}
