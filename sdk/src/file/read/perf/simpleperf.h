/* SPDX-License-Identifier: MIT */
/* What Android's simpleperf adds to perf.data. */
#ifndef PERFRING_READ_SIMPLEPERF_H
#define PERFRING_READ_SIMPLEPERF_H

#include <perfring/writer.h>

#include "file/read/catalog.h"
#include "file/read/fields.h"

#define PERFRING_SIMPLEPERF_FIRST_TYPE 32768U
#define PERFRING_SIMPLEPERF_FIRST_FEATURE 128U
#define PERFRING_SIMPLEPERF_INIT_MAP 134U /* records, which are read as a part of their own */

/* NULL for one that is not simpleperf's. */
const char *perfring_simpleperf_type_name(uint32_t type);
const char *perfring_simpleperf_feature_name(uint32_t feature); /* in features.c */

/*
 * Applies a record of simpleperf's own, which is aligned and padded to 8; `stored_size` is its size
 * before that. Returns 1 to hand `record` out; 0 for a piece of a larger one, which is applied at
 * its end; -EBADMSG with the cause and no diagnosis; or another error with the diagnosis.
 */
int perfring_simpleperf_record(struct perfring_reading *reading, struct perfring_record *record,
			       uint32_t stored_size, const char **cause);

/* simpleperf counts the size of its own records on in `misc`. Their body is read as a payload. */
static inline bool perfring_simpleperf_is_oversized(const struct perfring_record *record)
{
	return record->type >= PERFRING_SIMPLEPERF_FIRST_TYPE && record->misc;
}

/* A large record comes in pieces, from its header on. These return 0, or errors as above. */
int perfring_simpleperf_add_piece(struct perfring_reading *reading,
				  const struct perfring_fields *piece);
int perfring_simpleperf_apply_pieces(struct perfring_reading *reading, const char **cause);

/*
 * Applies one of its features, whose section lies within the source. It may move reading->input.
 * A damaged one gives a warning. Returns 0, or an error with the diagnosis.
 */
int perfring_simpleperf_feature(struct perfring_reading *reading, uint32_t feature,
				struct perfring_section section);

/* simpleperf_symbols.c gives symbols to options.on_symbol. These return false for damage. */

struct perfring_simpleperf {
	uint8_t *joined; /* the SPLIT records so far */
	uint32_t joined_size, joined_capacity;
	bool skipping; /* they are only counted */

	/* From the DSO records, by their ids, which count up. The latest of a slot stays. */
	const struct perfring_simpleperf_image {
		uint64_t id;
		struct perfring_stored_symbol symbol;
	} * images[512];
};

/* An entry of the features "file" and "file2". The second is changed as it is read. */
bool perfring_simpleperf_file(const struct perfring_reading *reading,
			      struct perfring_fields *entry);
bool perfring_simpleperf_file2(const struct perfring_reading *reading,
			       struct perfring_fields *entry);

/* The bodies of the records KERNEL_SYMBOL, DSO and SYMBOL. */
bool perfring_simpleperf_kallsyms(const struct perfring_reading *reading,
				  struct perfring_fields *body);
bool perfring_simpleperf_image(struct perfring_reading *reading, struct perfring_fields *body);
bool perfring_simpleperf_symbol(const struct perfring_reading *reading,
				struct perfring_fields *body);

#endif
