/* SPDX-License-Identifier: MIT */
/* Begins and ends files, without waiting for storage, so that one can follow another. */
#ifndef PERFRING_FILE_COMMIT_H
#define PERFRING_FILE_COMMIT_H

#include <perfring/writer.h>

/* perf 7.2 warns of a shorter record of that type. */
#define PERFRING_CHECKPOINT_BODY_MIN 72U

/* Bytes that a checkpoint adds: a round's marker, and a record that holds the feature table. */
static inline uint32_t perfring_checkpoint_size(const struct perfring_writer *writer)
{
	return 2 * (uint32_t)sizeof(struct perfring_header) +
	       (writer->table_size > PERFRING_CHECKPOINT_BODY_MIN ? writer->table_size
								  : PERFRING_CHECKPOINT_BODY_MIN);
}

/* The most bytes that complete a file, behind its records. */
static inline uint32_t perfring_end_size(const struct perfring_writer *writer)
{
	return perfring_checkpoint_size(writer) + writer->payload_size;
}

/* Sets up a writer with no file. The buffer is aligned to 8, and holds any record twice. */
void perfring_writer_init(struct perfring_writer *writer, struct perfring_sink *sink, void *buffer,
			  size_t buffer_size);

/* Before the start: also write what needs CONFIG_PERFRING_METADATA; and trim stack copies. */
void perfring_writer_use_metadata(struct perfring_writer *writer);
void perfring_writer_use_trimming(struct perfring_writer *writer);

/* The rest of perfring_writer_open(). */
int perfring_writer_start(struct perfring_writer *writer,
			  const struct perfring_recording *recording);

/* Starts the file form at the sink's offset 0. It waits only for room in the buffer. */
void perfring_writer_begin(struct perfring_writer *writer,
			   const struct perfring_recording *recording);

/* Each of these returns 0, -EAGAIN unless `wait`, or the writer's error. */

/* Whether the last commit has ended. */
int perfring_writer_settle(struct perfring_writer *writer, bool wait);

/* After that: starts the commit that completes the file. The sink may then turn to another. */
int perfring_writer_end(struct perfring_writer *writer, bool wait);

/* After that too: starts a commit of just the file's name. */
void perfring_writer_sync_name(struct perfring_writer *writer);

/* Completes the file form, and waits. */
int perfring_writer_close_file(struct perfring_writer *writer);

#endif
