/* SPDX-License-Identifier: MIT */
/*
 * Writes records as perf.data, with checkpoints and within the storage's limits. The stores that
 * make files start with this, and add what the files are called and when one ends.
 */
#ifndef PERFRING_RECORDER_STORE_FILE_H
#define PERFRING_RECORDER_STORE_FILE_H

#include <perfring/fd_sink.h>
#include <perfring/writer.h>

#include "recorder/setup.h"
#include "recorder/store/folder.h"
#include "recorder/store/storage.h"

struct perfring_file_store {
	struct perfring_store store;
	struct perfring_status *status;
	int fd;	       /* of the file being written, if that is ours to close; or -1 */
	bool has_name; /* which it may lose */
	bool is_open;  /* the writer has begun it, and not ended it */

	/* These are file.c's. */
	uint64_t size_limit; /* for the records */
	bool is_measured;    /* since the last record */
	bool is_last_look;   /* and with all records written back */
	bool has_unsafe_records, round_has_records, is_flush_due;
	uint32_t checkpoint_ms, flush_ms;		/* the intervals */
	uint32_t clock_ms, checkpoint_time, flush_time; /* in ticks' ms */

	struct perfring_folder folder;
	struct perfring_storage storage;
	struct perfring_writer writer;
	union {
		struct perfring_plain_sink plain;
		struct perfring_uring_sink uring;
	};
};

/* Makes a store of `size` bytes that starts with this one, and its buffer. NULL with no room. */
__attribute__((cold)) void *perfring_add_file_store(struct perfring_setup *setup, size_t size);

/* Takes the caller's sink, or opens one for `fd`, which may be -1 until there is a file. */
__attribute__((cold)) int
perfring_file_store_open_sink(struct perfring_file_store *file,
			      const struct perfring_recorder_options *options, int fd,
			      bool seekable);

/* These are as a store's calls. A series calls the first for each file. */
__attribute__((cold)) int perfring_file_store_begin(struct perfring_file_store *file,
						    const struct perfring_recording *recording);
int perfring_file_store_put(struct perfring_store *store, const struct perfring_record *record);
int perfring_file_store_tick(struct perfring_store *store, uint32_t elapsed_ms);
__attribute__((cold)) int perfring_file_store_end(struct perfring_store *store);
__attribute__((cold)) int perfring_file_store_close(struct perfring_store *store, bool is_forked);

/* For chores. */

/* Waits for all writes. Returns 0 or the writer's error. */
__attribute__((cold)) int perfring_file_store_settle(struct perfring_file_store *file);
/* As a put, but it waits until the record is dealt with. */
int perfring_file_store_write(struct perfring_file_store *file,
			      const struct perfring_record *record);
/* Ends a round, with a checkpoint unless the last is still under way. */
int perfring_file_store_checkpoint(struct perfring_file_store *file);
/* The bytes that the records of the open file, or else of a new one, may take. */
__attribute__((cold)) uint64_t perfring_file_store_room(struct perfring_file_store *file);
/* Ends the recording at the storage's limit, with an error unless the caller has asked for that. */
__attribute__((cold)) int perfring_file_store_declare_full(struct perfring_file_store *file);

/* Gives the writer's error its diagnosis, and updates the summary. */
int perfring_file_store_account(struct perfring_file_store *file, int error);

#endif
