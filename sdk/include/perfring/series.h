/* SPDX-License-Identifier: MIT */
/*
 * Makes a recorder write a series of files, each of which stands alone (CONFIG_PERFRING_SERIES).
 *
 *	perfring_flight_init(&series, &series_options, memory, sizeof(memory));
 *	options.series = &series;
 *
 * A complete file is named PATH.YYYYMMDDhhmmsscc, in UTC and to a hundredth of a second, and never
 * earlier than one that is there. The start dates what an earlier run has left as PATH. The object
 * serves one recording; initialize it again for another.
 */
#ifndef PERFRING_SERIES_H
#define PERFRING_SERIES_H

#include <perfring/internal/parts.h>
#include <perfring/machine.h>

PERFRING_BEGIN_DECLS

struct perfring_series_file {
	const char *path; /* as the recorder was given it, with the date */
	/* For openat(), which finds it after a chdir() too. The descriptor stays the recorder's. */
	int directory_fd;
	const char *name;
	bool is_cut_short; /* by a failed write: it holds less than the counts say */
	uint64_t samples, bytes;
	uint64_t span_ns; /* from its first sample to its last */
};

#define PERFRING_NO_OVERRUN_DUMPS UINT32_MAX

/* Zero is each field's default. */
struct perfring_series_options {
	/*
	 * Of the dated files, from this run or any before, keep only the newest, and one more if
	 * that has no samples. At most 65536.
	 */
	uint32_t max_files;
	/* Called from a step or the finish, once a file is complete and has its name. */
	void (*on_file)(const struct perfring_series_file *file, void *context);
	void *context;

	/* A trigger that comes by itself. Rotation counts from a file's first sample. */
	uint32_t interval_ms;
	/* Bytes at which to rotate. If storage is behind, a file grows rather than lose samples. */
	uint64_t size;

	/* The past that a flight recorder sizes its rings for and dumps, up to its last sample. */
	uint32_t window_ms;
	/*
	 * Bytes of `memory` for the past of maps and names; by default 256 KiB, and at least 128. A
	 * short process takes about 1 KiB. With handlers, the samples are kept here too.
	 */
	size_t history_size;
	/*
	 * The least time between two dumps for spans that overran, or PERFRING_NO_OVERRUN_DUMPS. By
	 * default it doubles from a minute to an hour, and they stop short of max_files.
	 */
	uint32_t overrun_interval_ms;
	bool dump_at_finish; /* to PATH itself; it is what a recorder with a command does */
};

struct perfring_series {
	/* Private. The recorder calls through this, so that a program with no series links none. */
	struct perfring_series_state *state;
	perfring_part *add;
};

/*
 * Bytes for that many living threads, their maps and their images, of all that is sampled. For a
 * flight recorder, add its history and 512 bytes a CPU.
 */
#define PERFRING_SERIES_MEMORY(threads, maps, images) \
	((size_t)20 * 1024 + PERFRING_MACHINE_MEMORY(threads, maps, images))
#define PERFRING_FLIGHT_HISTORY_DEFAULT ((size_t)256 * 1024)

/*
 * `memory` needs no alignment or clearing, and is the series' until the recorder's finish; there is
 * nothing to close. `options` may be NULL. Returns 0; -ENOMEM; or -EINVAL for an option out of
 * range.
 */

/* Records to PATH as usual, and moves each complete file away. No sample is lost or repeated. */
PERFRING_MUST_CHECK int perfring_rotation_init(struct perfring_series *series,
					       const struct perfring_series_options *options,
					       void *memory, size_t memory_size)
	PERFRING_SAME_CONFIG(perfring_rotation_init);

/*
 * Keeps the recent past in memory, and writes nothing until perfring_recorder_trigger(). A dump
 * holds no sample that an earlier one had (CONFIG_PERFRING_FLIGHT).
 */
PERFRING_MUST_CHECK int perfring_flight_init(struct perfring_series *series,
					     const struct perfring_series_options *options,
					     void *memory, size_t memory_size)
	PERFRING_SAME_CONFIG(perfring_flight_init);

PERFRING_END_DECLS

#endif
