/* SPDX-License-Identifier: MIT */
/* What comes before a recording's records: its events and features. */
#ifndef PERFRING_FILE_PREAMBLE_H
#define PERFRING_FILE_PREAMBLE_H

#include <perfring/writer.h>

/*
 * Notes in the writer where all that is between the file's header and its data lies. Appends it,
 * and fills the writer's copy of the features' payloads. Returns the size of those.
 */
uint64_t perfring_file_preamble(struct perfring_writer *writer,
				const struct perfring_recording *recording, bool only_measure);

/* Appends the pipe form's header and first records. Returns 0, or -E2BIG with nothing written. */
int perfring_pipe_preamble(struct perfring_writer *writer,
			   const struct perfring_recording *recording);

#endif
