/* SPDX-License-Identifier: MIT */
/*
 * A series of files, in place of a recorder's one. Each starts with a replay of the ledger: a
 * machine that has followed all the maps and names before the file's first record.
 *
 * A file that has ended is synced while the next is written. It gets its name only once it is
 * whole, so one of the two is a hidden file meanwhile.
 */
#ifndef PERFRING_LINUX_SERIES_H
#define PERFRING_LINUX_SERIES_H

#include <perfring/series.h>
#include <sys/utsname.h>

#include "linux/session.h"
#include "symbol/replay.h"

/* The recorder calls through this, so that a program with no series links none. */
struct perfring_series_kind {
	/* The start calls these in order. The first comes before the events are open. */
	int (*plan)(struct perfring_series_state *series, struct perfring_session *session,
		    const struct perfring_recorder_options *options);
	int (*check_path)(struct perfring_series_state *series, const char *path);
	void (*describe)(struct perfring_series_state *series,
			 const struct perfring_recording *recording);

	/* These stand in for perfring_store(), perfring_move_records(), and the last drain and
	 * close. */
	int (*take)(struct perfring_series_state *series, const struct perfring_record *record,
		    bool wait);
	int (*step)(struct perfring_series_state *series, uint64_t elapsed_ms);
	int (*finish)(struct perfring_series_state *series);

	void (*trigger)(struct perfring_series_state *series); /* from any thread, or a handler */
};

struct perfring_kept_file {
	uint64_t stamp, bytes;
};

struct perfring_series_state {
	const struct perfring_series_kind *kind;
	struct perfring_series_options options;
	struct perfring_session *session;
	struct perfring_arena spare; /* until the plan gives it to the ledger */
	uint32_t triggered;	     /* atomic; RISC-V exchanges no byte */

	struct perfring_machine ledger;
	uint64_t dropped_at_last_look;
	struct perfring_replay replay;
	struct perfring_record replayed; /* that the output had no room for, unless its size is 0 */
	bool replaying;

	/* The file being written. */
	bool is_hidden;
	uint64_t samples, first_time, last_time;
	uint64_t head_size; /* with the replay */
	uint64_t age_ms;

	/* The one before it, until it is whole. */
	int ended_fd;
	bool ended_is_hidden, ended_is_last, ended_is_empty;
	struct perfring_series_file ended;

	char path[PATH_MAX]; /* as given, and while a file is named, with its stamp */
	uint32_t name_start, name_end;
	uint64_t last_stamp;		 /* hundredths of a second since 1970 */
	struct perfring_kept_file *kept; /* a circle of options.max_files */
	struct perfring_kept_file empty; /* the last with no samples, which displaces no other */
	uint64_t stamped;		 /* files so far */

	/* What every file says of itself. */
	struct perfring_recording recording;
	struct utsname host;
	const char *words[65];
	char command_line[2048];
};

/* series.c. With `wait`, none of these returns -EAGAIN. */

/* Takes the state, of `size` bytes, from the start of the memory. Returns as the public calls. */
int perfring_series_init(struct perfring_series *series, const struct perfring_series_kind *kind,
			 size_t size, const struct perfring_series_options *options, void *memory,
			 size_t memory_size);
int perfring_series_plan(struct perfring_series_state *series, struct perfring_session *session);
void perfring_series_describe(struct perfring_series_state *series,
			      const struct perfring_recording *recording);
void perfring_series_follow(struct perfring_series_state *series,
			    const struct perfring_record *record);

/* Opens the next file; that needs the hidden name to be free. Then replay until it returns 0. */
int perfring_series_begin(struct perfring_series_state *series, bool wait);
int perfring_series_replay(struct perfring_series_state *series, bool wait);
int perfring_series_store(struct perfring_series_state *series,
			  const struct perfring_record *record, bool wait);
/* Ends the file, once the one before is whole. */
int perfring_series_end(struct perfring_series_state *series, bool wait);
/* Gives the file that has ended its name, once it is whole. */
int perfring_series_settle(struct perfring_series_state *series, bool wait);
/* Completes and names all, whatever has failed. With `undated`, the last file becomes PATH. */
int perfring_series_close(struct perfring_series_state *series, bool undated);

/* series_names.c. Each returns a descriptor or 0, or a negative errno with the diagnosis. */
int perfring_series_check_path(struct perfring_series_state *series, const char *path);
int perfring_series_create_hidden(struct perfring_series_state *series);
/* Moves the file that has ended to a name with the date, and removes the oldest; or to PATH. */
int perfring_series_name_ended(struct perfring_series_state *series);
int perfring_series_unhide(struct perfring_series_state *series);
void perfring_series_remove(struct perfring_series_state *series, bool hidden);

#endif
