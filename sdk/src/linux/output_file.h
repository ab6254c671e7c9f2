/* SPDX-License-Identifier: MIT */
/* A file that takes an earlier one's place only once the recording has started. */
#ifndef PERFRING_LINUX_OUTPUT_FILE_H
#define PERFRING_LINUX_OUTPUT_FILE_H

#include <limits.h>
#include <perfring/diagnosis.h>

struct perfring_output_file {
	const char *path;
	const char *created; /* `path` or `stand_in`, if we made it */
	char stand_in[PATH_MAX];
};

/* Returns a descriptor, or a negative errno with the diagnosis. */
int perfring_output_file_open(struct perfring_output_file *file, const char *path,
			      struct perfring_diagnosis *diagnosis);

/*
 * Calls `start`, the last step that can fail. If that works, the earlier file becomes PATH.old and
 * this one takes its place.
 */
int perfring_output_file_commit(struct perfring_output_file *file, int (*start)(void *context),
				void *context, struct perfring_diagnosis *diagnosis);

/* As renameat(), but a sync of the folder is then enough to make it durable, on FAT too. */
int perfring_rename(int folder, const char *from, const char *to);

/* Returns a descriptor of the folder that holds the file, or -1 with errno set. */
int perfring_open_directory_of(const char *path);

/* Undoes the open, but leaves the descriptor. */
void perfring_output_file_discard(const struct perfring_output_file *file, int fd);

#endif
