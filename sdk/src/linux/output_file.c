/* SPDX-License-Identifier: MIT */
#include "linux/output_file.h"

#include <fcntl.h>
#include <perfring/config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "linux/storage.h"

/* Recordings hold addresses and stack memory. */
#define FILE_MODE 0600

/* Such as /dev/stdout, which leads to a file that the shell has opened. It must not be renamed. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6);
}

/* Returns a descriptor, or -1 with errno set. */
static int open_or_create(struct perfring_output_file *file)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
	struct stat earlier;
	int fd;

	fd = open(file->path, flags | O_CREAT | O_EXCL, FILE_MODE);
	if (fd >= 0)
		file->created = file->path;
	if (fd >= 0 || errno != EEXIST)
		return fd;

	/* With nothing to keep, write in place: it may be a FIFO, or a file that the caller holds.
	 */
	if (stat(file->path, &earlier))
		return open(file->path, flags | O_CREAT, FILE_MODE);
	if (!S_ISREG(earlier.st_mode))
		return open(file->path, flags);
	if ((!earlier.st_size && earlier.st_uid == geteuid()) || names_descriptor(file->path)) {
		fd = open(file->path, flags | O_TRUNC);
		if (fd >= 0)
			fchmod(fd, FILE_MODE);
		return fd;
	}

	/* A path that is cut short loses its X's, and mkostemp() refuses it. */
	(void)snprintf(file->stand_in, sizeof(file->stand_in), "%s.XXXXXX", file->path);
	fd = mkostemp(file->stand_in, O_CLOEXEC);
	if (fd >= 0)
		file->created = file->stand_in;
	return fd;
}

int perfring_output_file_open(struct perfring_output_file *file, const char *path,
			      struct perfring_diagnosis *diagnosis)
{
	int fd;

	file->path = path;
	file->created = NULL;
	fd = open_or_create(file);
	if (PERFRING_CONFIG_TOOL && fd < 0 && errno == EROFS)
		return perfring_fail(diagnosis, -EROFS,
				     "cannot write %s: Read-only file system; name a file on "
				     "another, such as a tmpfs",
				     path);
	return fd < 0 ? perfring_fail_errno(diagnosis, -errno, "cannot write %s", path) : fd;
}

/* FAT keeps a file's size and place in its name's entry, and a rename leaves that one empty. */
int perfring_rename(int folder, const char *from, const char *to)
{
	int fd;

	if (renameat(folder, from, folder, to))
		return -1;
	fd = openat(folder, to, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return 0;
	if (!perfring_hides_old_blocks(fd))
		fsync(fd);
	close(fd);
	return 0;
}

static int move(const char *from, const char *to)
{
	return perfring_rename(AT_FDCWD, from, to);
}

int perfring_output_file_commit(struct perfring_output_file *file, int (*start)(void *context),
				void *context, struct perfring_diagnosis *diagnosis)
{
	static const char cannot_keep[] = "cannot keep the earlier file as %s";
	char old[PATH_MAX], aside[PATH_MAX + 1]; /* the stand-in's longer name did fit */
	struct stat status;
	int error;

	if (file->created != file->stand_in)
		return start(context);

	/* Find out that the earlier file can move before anything starts, but keep PATH.old yet. */
	stpcpy(stpcpy(old, file->path), ".old");
	stpcpy(stpcpy(aside, file->stand_in), "~");
	errno = EISDIR;
	if ((!lstat(old, &status) && S_ISDIR(status.st_mode)) || move(file->path, aside))
		return perfring_fail_errno(diagnosis, -errno, cannot_keep, old);
	error = start(context);
	if (!error && !move(aside, old) && !move(file->stand_in, file->path))
		return 0;
	error = error ? error : -errno;
	(void)move(aside, file->path);
	return perfring_fail_errno(diagnosis, error, cannot_keep, old);
}

int perfring_open_directory_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	char folder[PATH_MAX];

	(void)snprintf(folder, sizeof(folder), "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
	const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* One that may only be written to cannot be synced, but still holds files. */
	return fd < 0 && errno == EACCES ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : fd;
}

void perfring_output_file_discard(const struct perfring_output_file *file, int fd)
{
	/* A file that was there was empty. On anything but a file this fails, harmlessly. */
	(void)!(file->created ? unlink(file->created) : ftruncate(fd, 0));
}
