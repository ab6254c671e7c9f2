/* SPDX-License-Identifier: MIT */
/*
 * A series' dated files. The folder is the only record of them, so they are one set across runs
 * and boots, and another program may take any of them away.
 */
#ifndef PERFRING_RECORDER_STORE_NAMES_H
#define PERFRING_RECORDER_STORE_NAMES_H

#include "recorder/store/folder.h"

#define PERFRING_STAMP_LENGTH (sizeof(".YYYYMMDDhhmmsscc") - 1)

/* A stamp is a date, in hundredths of a second since 1970. */
struct perfring_dated_files {
	const struct perfring_folder *folder;
	uint32_t max_count;  /* or 0 */
	uint64_t next_stamp; /* the least that sorts behind all */
	bool newest_is_empty;
	bool is_bounded; /* by a count or by bytes, so that an empty file must make way */
};

/* Looks at what earlier runs have left. Returns its bytes. */
uint64_t perfring_dated_files_find(struct perfring_dated_files *files);

/* Gives a file the next dated name. Returns 0, or -1 with errno set. */
int perfring_dated_files_add(struct perfring_dated_files *files, const char *from, bool is_empty,
			     struct perfring_name *name);

/* The same for one that an earlier run did not get to date, if there is one. */
int perfring_dated_files_adopt(struct perfring_dated_files *files, const char *from);

/* If one more file would push out one of the last day's, removes the next oldest in its place. */
void perfring_dated_files_spare_first(const struct perfring_dated_files *files);

/* Removes the oldest until max_count and `max_bytes` hold. Returns the bytes that are left. */
uint64_t perfring_dated_files_prune(const struct perfring_dated_files *files, uint64_t max_bytes);

#endif
