/* SPDX-License-Identifier: MIT */
/* The folder of a recording's path. Names are relative to it, so the program may chdir(). */
#ifndef PERFRING_RECORDER_STORE_FOLDER_H
#define PERFRING_RECORDER_STORE_FOLDER_H

#include <limits.h>
#include <perfring/diagnosis.h>

/* Recordings hold addresses and stack memory. */
#define PERFRING_FILE_MODE 0600

struct perfring_folder {
	int fd;
	const char *path, *name; /* the file's, and the last part of that */
};

/* With room for more than a name can have, so that one that is too long is refused and not cut. */
struct perfring_name {
	char text[NAME_MAX + 2];
};

/* These return 0, or a negative errno with the diagnosis. The folder borrows the path. */
int perfring_folder_open(struct perfring_folder *folder, const char *path,
			 struct perfring_diagnosis *diagnosis);
/* Keeps other recorders from the name until the close, or the end of this process. */
int perfring_folder_claim(const struct perfring_folder *folder,
			  struct perfring_diagnosis *diagnosis);
/* Explains errno. */
int perfring_folder_fail(const struct perfring_folder *folder, const char *verb,
			 struct perfring_diagnosis *diagnosis);

void perfring_folder_close(const struct perfring_folder *folder, bool is_forked);

struct perfring_name perfring_name_with(const struct perfring_folder *folder, const char *prefix,
					const char *suffix);

/* As renameat(), but a sync of the folder is then enough to make it durable, on FAT too. */
int perfring_rename(const struct perfring_folder *folder, const char *from, const char *to);

#endif
