/* SPDX-License-Identifier: MIT */
/* The usual store: one recording, to a path, a descriptor or the caller's sink. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "recorder/store/file.h"

/* An earlier file waits under this suffix, so that a start that fails loses no PATH.old. */
#define ASIDE ".old~"

struct single_file {
	struct perfring_file_store file;
	enum {
		NOTHING,
		EMPTY_IT,
		REMOVE_IT,
		RESTORE_EARLIER,
	} undo;
};
PERFRING_STATIC_ASSERT(sizeof(struct single_file) <= PERFRING_STORE_SIZE);

static int begin(struct perfring_store *store, struct perfring_setup *setup)
{
	struct perfring_file_store *file = (struct perfring_file_store *)store;
	const int error = perfring_file_store_begin(file, &setup->recording);

	if (file->writer.durable)
		perfring_tick_every(setup, file->checkpoint_ms);
	return error;
}

static int cannot_keep(struct perfring_file_store *file)
{
	return perfring_fail_errno(&file->status->diagnosis, -errno,
				   "cannot keep the earlier file as %s.old", file->folder.path);
}

static int commit(struct perfring_store *store)
{
	struct single_file *single = (struct single_file *)store;
	const struct perfring_folder *folder = &single->file.folder;

	if (single->undo == RESTORE_EARLIER &&
	    perfring_rename(folder, perfring_name_with(folder, "", ASIDE).text,
			    perfring_name_with(folder, "", ".old").text))
		return cannot_keep(&single->file);
	single->undo = NOTHING;
	return 0;
}

static int close_store(struct perfring_store *store, bool is_forked)
{
	struct single_file *single = (struct single_file *)store;
	const struct perfring_folder *folder = &single->file.folder;

	/* After a failed start, no write may be in flight once that is undone. */
	if (single->undo)
		perfring_file_store_settle(&single->file);
	if (single->undo == RESTORE_EARLIER)
		perfring_rename(folder, perfring_name_with(folder, "", ASIDE).text, folder->name);
	else if (single->undo == REMOVE_IT)
		unlinkat(folder->fd, folder->name, 0);
	else if (single->undo == EMPTY_IT)
		(void)!ftruncate(single->file.fd, 0);
	return perfring_file_store_close(store, is_forked);
}

/* Such as /dev/stdout, which leads to a file that the shell has opened. It must not be renamed. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6);
}

static int set_earlier_aside(struct single_file *single)
{
	const struct perfring_folder *folder = &single->file.folder;
	struct stat old;

	if (!fstatat(folder->fd, perfring_name_with(folder, "", ".old").text, &old,
		     AT_SYMLINK_NOFOLLOW) &&
	    S_ISDIR(old.st_mode))
		errno = EISDIR;
	else if (!perfring_rename(folder, folder->name, perfring_name_with(folder, "", ASIDE).text))
		single->undo = RESTORE_EARLIER;
	return single->undo ? 0 : cannot_keep(&single->file);
}

/* With nothing to keep, it writes in place: that may be a FIFO, or a file that the caller holds. */
static int open_file(struct single_file *single, const char *path)
{
	struct perfring_file_store *file = &single->file;
	struct perfring_diagnosis *diagnosis = &file->status->diagnosis;
	const struct perfring_folder *folder = &file->folder;
	int error = perfring_folder_open(&file->folder, path, diagnosis);
	struct stat status;
	const bool exists = !fstatat(folder->fd, folder->name, &status, 0);
	const bool is_ours = !exists || (S_ISREG(status.st_mode) && !names_descriptor(path));

	if (!error && is_ours)
		error = perfring_folder_claim(folder, diagnosis);
	if (!error && is_ours && exists && (status.st_size || status.st_uid != geteuid()))
		error = set_earlier_aside(single);
	if (error)
		return error;
	file->fd = openat(folder->fd, folder->name,
			  (is_ours ? O_RDWR : O_WRONLY) | O_CLOEXEC | O_NOCTTY | O_TRUNC |
				  (single->undo ? O_CREAT | O_EXCL
				   : exists	? 0
						: O_CREAT),
			  PERFRING_FILE_MODE);
	if (file->fd < 0)
		return perfring_folder_fail(folder, "write", diagnosis);
	if (exists && !S_ISREG(status.st_mode))
		return 0;
	fchmod(file->fd, PERFRING_FILE_MODE);
	file->storage.fd = file->fd;
	file->has_name = is_ours;
	if (!single->undo)
		single->undo = exists ? EMPTY_IT : REMOVE_IT;
	return 0;
}

int perfring_add_single_file(struct perfring_setup *setup)
{
	const struct perfring_recorder_options *options = setup->options;
	struct single_file *single = perfring_add_file_store(setup, sizeof(*single));
	struct perfring_file_store *file;
	int error;

	if (!single)
		return -ENOMEM;
	file = &single->file;
	file->store.begin = begin;
	file->store.commit = commit;
	file->store.end = perfring_file_store_end;
	file->store.close = close_store;
	file->storage.fd = -1;
	error = options->path ? open_file(single, options->path) : 0;
	if (error)
		return error;
	perfring_storage_init(&file->storage, options, file->storage.fd, file->fd);
	return perfring_file_store_open_sink(file, options, options->path ? file->fd : options->fd,
					     options->path && !lseek(file->fd, 0, SEEK_CUR));
}
