/* SPDX-License-Identifier: MIT */
/* Builds one perf.data at a time, field by field. It shares nothing with our reader or writer. */
#ifndef TESTS_SUPPORT_FILE_BUILDER_H
#define TESTS_SUPPORT_FILE_BUILDER_H

#include "support/record_builder.h"

struct blob {
	uint8_t *data;
	size_t size, capacity;
};

void blob_add(struct blob *blob, const void *data, size_t size);

/* Zero is a finished file of this CPU's, from a recent perf. */
struct file_style {
	bool swapped, pipe;
	bool old_magic, narrow_bitmap;
	bool unfinished;    /* data.size stays 0 */
	uint32_t attr_size; /* 0 means 136 */
	uint32_t slot_size; /* the room for an attr, if that is larger */
};

extern struct built_file {
	struct file_style style;
	struct builder record; /* in the file's byte order */
	struct blob data;      /* the records so far; by itself, a directory's data.N */
	struct blob event_types;
	size_t data_size; /* what the header says, unless 0; the table is then left to the caller */

	/* From file_finish(). */
	struct blob whole;
	size_t data_offset;

	struct blob ids, attrs, features[256];
	bool has_feature[256];
} file;

void file_start(struct file_style style);

/* Appends `size` bytes of an attr to file.record. */
void build_attr(const struct perfring_attr *attr, uint32_t size);
/* perf's string: its length, then its text with padding. */
void build_counted_string(const char *text);

/* Its ids count up from `first_id`. */
void file_add_event(const struct perfring_attr *attr, uint64_t first_id, uint32_t id_count);
/* These take file.record: all of it, or what follows its header. */
void file_add_record(void);
void file_add_feature(uint32_t feature); /* a file's grows with each call */

/* Replaces file.data from `start` on by records of type 81 or 83, with `step` bytes in each. */
void file_compress(size_t start, uint32_t type, size_t step);

/* The features' payloads come before the records if file.data_size is set, as in a checkpoint. */
void file_finish(void);

/* Appends the feature table of such a file to file.record. */
void build_early_table(void);

#endif
