/* SPDX-License-Identifier: MIT */
/* The reader of perf.data: its state, and the parts that work on it. */
#ifndef PERFRING_READ_PERF_H
#define PERFRING_READ_PERF_H

#include "file/layout.h"
#include "file/read/catalog.h"

/* A stretch of records: the data section, a pipe, or one file of a directory. */
struct perfring_part {
	struct perfring_input input;
	uint64_t end;	      /* UINT64_MAX if only the source's end tells */
	bool unfinished;      /* nothing vouches for what follows, so what is no record ends it */
	bool past_checkpoint; /* no sync covers what follows */
	bool is_feature;      /* damage to it costs no samples */
	bool cut;	      /* within the compressed record that is being read */
	struct perfring_inflater *inflater; /* from the first compressed record on */
	uint64_t record_offset; /* of the last record, or of the compressed one that held it */
	uint64_t payload_left;	/* behind that record, outside its header.size */
	uint8_t *copy;		/* for a record that cannot be used where it lies */

	/* For the merge of several parts. */
	struct perfring_record next;
	uint64_t next_time;
};

/* Room for the largest record, padded, grown to the long MMAP2, and given a trailer. */
#define PERFRING_PART_COPY_SIZE (PERFRING_RECORD_MAX + 64)

struct perfring_perf {
	struct perfring_part *parts;
	uint32_t part_count;
	struct perfring_part **waiting; /* those with a record, the latest first */
	uint32_t waiting_count, parts_started;
	struct perfring_part *current; /* gave the last record */

	bool numbers_features_from_69; /* as an old fork of perf did */
	bool unsettled;		       /* see perfring_settle_events() */
	uint64_t strays;	       /* samples with an id that no event has */
	int damage;		       /* to one part, to be told when the others have ended */
};

/* merge.c: the records of all the parts. */
int perfring_perf_next(struct perfring_reading *reading, struct perfring_record *record);

/* part.c: those of one. */
int perfring_part_next(struct perfring_reading *reading, struct perfring_part *part,
		       struct perfring_record *record);

/* stream.c: returns 1 with a record that is no wrapper, as stored, or what `next` should. */
int perfring_part_take(struct perfring_reading *reading, struct perfring_part *part,
		       struct perfring_record *record);
/* Returns what `next` should, for damage at the part's last record. */
int perfring_part_damaged(struct perfring_reading *reading, struct perfring_part *part,
			  const char *cause);

/*
 * record.c: finds a stored record's event, and makes it whole, aligned and of our byte order.
 * Returns 1; 0 for a record to leave out; or, with the cause and no diagnosis, -EMSGSIZE if
 * its size takes in the records behind it and -EBADMSG for other damage.
 */
int perfring_normalize(struct perfring_reading *reading, struct perfring_record *record,
		       uint8_t *copy, const char **cause);

/* metadata.c: applies a record that describes the recording. Returns 0 or an error. */
int perfring_apply_metadata(struct perfring_reading *reading, const struct perfring_record *record);

/*
 * features.c: checks a payload that lies in the arena, turns it to our byte order and applies it.
 * A damaged one gives a warning. Returns 0, or an error for a lack of memory.
 */
int perfring_apply_feature(struct perfring_reading *reading, uint32_t feature, uint8_t *payload,
			   uint32_t size);
/* The same for a payload that lies elsewhere. */
int perfring_copy_feature(struct perfring_reading *reading, uint32_t feature, const void *payload,
			  uint32_t size);
void perfring_leave_out_feature(struct perfring_reading *reading, uint32_t feature,
				const char *cause);
/* Returns 0 with room for a payload, or with NULL and a warning for a huge one; or an error. */
int perfring_feature_room(struct perfring_reading *reading, uint32_t feature, uint64_t size,
			  uint8_t **room);
/* Gives the events their names and groups. In a pipe, the events may come after those features. */
void perfring_settle_events(struct perfring_reading *reading);

/* tracing_data.c: names tracepoints. Returns 0, -EBADMSG with no diagnosis, or another error. */
int perfring_apply_tracing_data(struct perfring_reading *reading, uint8_t *payload, uint32_t size);

/* inflate.c: the records inside compressed ones come through `input`, whose end is the chunk's. */
struct perfring_inflater {
	struct perfring_source source;
	struct perfring_input input;
	struct perfring_reading *reading;
	void *stream;
	const uint8_t *chunk;
	size_t chunk_left;
	uint64_t produced;  /* from this chunk */
	bool within_block;  /* the chunks so far end in the middle of one, or of a frame's header */
	const char *damage; /* what is wrong, when input.error is -EBADMSG */
};

/* `chunk` lasts until `input` has given all of it. Returns 0, or an error with the diagnosis. */
int perfring_inflate(struct perfring_reading *reading, struct perfring_part *part,
		     const uint8_t *chunk, size_t size);

/*
 * Right after that, for a chunk that is a frame with a checksum: tries it out, so that no record
 * comes out of a damaged one. Returns what is wrong, or NULL.
 */
const char *perfring_check_frame(struct perfring_inflater *inflater, bool is_cut);

#endif
