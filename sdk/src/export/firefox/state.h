/* SPDX-License-Identifier: MIT */
/*
 * collect.c takes the records, and arrange.c makes one sorted list of all that is shown. profile.c
 * writes that, with markers.c and fields.c for the markers. Calls that return an int give 0 or
 * -ENOMEM.
 */
#ifndef PERFRING_EXPORT_FIREFOX_STATE_H
#define PERFRING_EXPORT_FIREFOX_STATE_H

#include <perfring/export.h>
#include <perfring/firefox.h>

#include "export/buffer.h"
#include "export/firefox/json.h"
#include "profile/schedule/state.h"

enum perfring_item_kind {
	PERFRING_ITEM_SAMPLE,
	/* These are markers. */
	PERFRING_ITEM_SPAN,
	PERFRING_ITEM_STATE,
	PERFRING_ITEM_RECORD,
	PERFRING_ITEM_COUNTER,
	PERFRING_ITEM_LOSS,
	/* A sample of an event that turned out not to be the chosen one. */
	PERFRING_ITEM_DROPPED,
};

/* A track is a pid above a tid. These two are of no task, and come last. */
#define PERFRING_TRACK(pid, tid) ((uint64_t)(pid) << 32 | (tid))
#define PERFRING_TRACK_UNSAMPLED PERFRING_TRACK(UINT32_MAX - 2, UINT32_MAX - 2)
#define PERFRING_TRACK_LOST PERFRING_TRACK(UINT32_MAX - 1, UINT32_MAX - 1)

struct perfring_item {
	uint64_t track;
	uint64_t start, end;
	union {
		uint64_t period; /* of a sample */
		const struct perfring_timed_span *span;
		const struct perfring_slice *slice;
		const struct perfring_counter_value *counter;
		struct {
			uint32_t event;	 /* in the recording */
			uint32_t fields; /* where they start in the state's `fields` */
		} record;
	};
	uint32_t stack;
	uint32_t order; /* among those of one time */
	uint8_t kind;
};

struct perfring_track {
	uint64_t id;
	const char *name;
	uint32_t first, first_marker, end; /* of its items, once they are sorted */
};

/* Indexes meta.categories. The states follow the last, in their own order. */
enum perfring_category {
	PERFRING_CATEGORY_OTHER,
	PERFRING_CATEGORY_USER,
	PERFRING_CATEGORY_KERNEL,
	PERFRING_CATEGORY_SPAN,
	PERFRING_CATEGORY_OVERRUN,
	PERFRING_CATEGORY_RECORD,
	PERFRING_CATEGORY_COUNTER,
	PERFRING_CATEGORY_LOSS,
	PERFRING_CATEGORY_STATES
};

struct perfring_firefox_state {
	struct perfring_profile profile;
	struct perfring_schedule schedule;
	struct perfring_export selection;
	uint32_t first_event; /* that could give the call tree: its number plus one */
	char plain_name[PERFRING_EVENT_NAME_MAX];

	struct perfring_item *items;
	uint32_t item_count;
	struct perfring_index names;   /* of tracks, by id */
	struct perfring_buffer fields; /* each record's fields as JSON, which ends in a NUL */

	/* From the finish on. */
	uint64_t start, end;
	struct perfring_track *tracks;
	uint32_t track_count;
	bool *has_records; /* by event */
	/* The output has only the stacks and frames that it uses: their numbers there. */
	uint32_t *stack_numbers, *frame_numbers;
	uint32_t stack_count, frame_count;

	struct perfring_set strings;
	bool failed; /* for want of memory, while it wrote */
};

/* collect.c */

/* Makes the state, unless it is there. These three give NULL if there is no memory. */
struct perfring_firefox_state *perfring_firefox_state_of(struct perfring_firefox *firefox);
/* The last name that a track is given stays. */
struct perfring_item *perfring_firefox_append(struct perfring_firefox_state *state,
					      enum perfring_item_kind kind, uint64_t track,
					      const char *name, uint64_t time);
const char *perfring_firefox_track_name(struct perfring_firefox_state *state, uint64_t track);
/* What stands for the call tree's event; NULL if none has samples. */
const char *perfring_firefox_event_wanted(const struct perfring_firefox *firefox);

/* fields.c */

/* Members of a marker's data, each behind a comma. */
void perfring_firefox_put_fields(struct perfring_output *out, struct perfring_trace_walk walk);
/* The marker schema for an event's records. */
void perfring_firefox_put_schema(struct perfring_output *out, const char *event,
				 const struct perfring_trace_format *format);

/* markers.c. Each writes one member, behind a comma. */

void perfring_firefox_put_markers(const struct perfring_firefox *firefox,
				  const struct perfring_track *track, struct perfring_output *out);
void perfring_firefox_put_schemas(const struct perfring_firefox *firefox,
				  struct perfring_output *out);
void perfring_firefox_put_categories(struct perfring_output *out);

/* counters.c */
void perfring_firefox_put_counters(const struct perfring_firefox *firefox,
				   struct perfring_output *out);

/* Writes a text's number in the table of strings. */
static inline void perfring_firefox_put_number_of(struct perfring_firefox_state *state,
						  struct perfring_set *table, const char *text,
						  struct perfring_output *out)
{
	void **place = perfring_set_get_text(table, text);

	state->failed |= !place;
	perfring_json_unsigned(out, place ? (uint64_t)(place - table->items) : 0);
}

#endif
