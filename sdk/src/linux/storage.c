/* SPDX-License-Identifier: MIT */
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/diagnose.h"
#include "base/procfs.h"
#include "file/chunks.h"
#include "file/commit.h"
#include "linux/session.h"

#define RESERVE_MAX (64ULL << 20)
#define RESERVE_SHARE 20 /* 5% */
#define MEMORY_SHARE 4

/* Not every <linux/magic.h> has these. */
#define XFS_TYPE 0x58465342
#define UBIFS_TYPE 0x24051905
#define OVERLAYFS_TYPE 0x794c7630

/* Pipes and devices fill no file system. Between a series' files, there is only its folder. */
static bool file_system_of(const struct perfring_session *session, struct statfs *status)
{
	const int fd = PERFRING_CONFIG_SERIES && session->series ? session->directory_fd
								 : session->file_fd;
	struct stat file;

	return session->storage.reserve != PERFRING_NO_RESERVE && !fstat(fd, &file) &&
	       (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)) && !fstatfs(fd, status);
}

/* Others, such as FAT, may store a file's new size before its data. */
bool perfring_hides_old_blocks(int fd)
{
	static const uint32_t types[] = {
		EXT4_SUPER_MAGIC,  F2FS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, XFS_TYPE,
		JFFS2_SUPER_MAGIC, UBIFS_TYPE,	     OVERLAYFS_TYPE,	TMPFS_MAGIC,
	};
	struct statfs status;

	if (fstatfs(fd, &status))
		return false;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(types); i++)
		if ((uint32_t)status.f_type == types[i])
			return true;
	return false;
}

/* Returns 0 if /proc does not say. Before Linux 3.14, it has only the free memory. */
static uint64_t available_memory(void)
{
	char text[128];
	const char *line;

	perfring_read_all(perfring_open_path("/proc/meminfo"), text, sizeof(text));
	line = strstr(text, "Available:");
	if (!line)
		line = strstr(text, "Free:");
	return line ? strtoull(strchr(line, ':') + 1, NULL, 10) * 1024 : 0;
}

void perfring_storage_init(struct perfring_session *session,
			   const struct perfring_recorder_options *options)
{
	struct perfring_storage *storage = &session->storage;
	struct statfs status;

	storage->max_size = options->max_size ? options->max_size : UINT64_MAX;
	storage->reserve = options->storage_reserve;
	if (!storage->reserve && file_system_of(session, &status) &&
	    (status.f_type == TMPFS_MAGIC || (uint32_t)status.f_type == RAMFS_MAGIC))
		storage->memory_cap = available_memory() / MEMORY_SHARE;
}

static uint64_t less(uint64_t amount, uint64_t taken)
{
	return amount > taken ? amount - taken : 0;
}

static void limit_to(struct perfring_storage *storage, uint64_t size, enum perfring_limit limit)
{
	if (size < storage->size_limit) {
		storage->size_limit = size;
		storage->limit = limit;
	}
}

void perfring_storage_measure(struct perfring_session *session)
{
	const struct perfring_writer *writer = &session->writer;
	struct perfring_storage *storage = &session->storage;
	struct statfs status;

	if (storage->is_full)
		return;
	storage->size_limit = UINT64_MAX;
	limit_to(storage, less(storage->max_size, storage->earlier), PERFRING_LIMIT_MAX_SIZE);
	if (storage->memory_cap)
		limit_to(storage, less(storage->memory_cap, storage->still_kept),
			 PERFRING_LIMIT_MEMORY);
	/* One with no size of its own, such as ramfs, has no blocks. */
	if (file_system_of(session, &status) && status.f_blocks) {
		const uint64_t block = (uint64_t)status.f_frsize;
		const uint64_t share = status.f_blocks * block / RESERVE_SHARE;
		const uint64_t usual = share < RESERVE_MAX ? share : RESERVE_MAX;
		const uint64_t reserve = storage->reserve ? storage->reserve : usual;

		limit_to(storage,
			 less((session->file_is_closed ? 0 : writer->stored) +
				      status.f_bavail * block,
			      reserve + block),
			 PERFRING_LIMIT_RESERVE);
	}
	/* What completes a file comes behind its records. */
	storage->size_limit =
		less(storage->size_limit, perfring_end_size(writer) + PERFRING_CHUNK_OVERHEAD);
}

void perfring_storage_declare_full(struct perfring_session *session)
{
	struct perfring_storage *storage = &session->storage;

	storage->is_full = true;
	storage->size_limit = 0;
	if (storage->limit == PERFRING_LIMIT_MAX_SIZE)
		session->summary->notes |= PERFRING_NOTE_MAX_SIZE_REACHED;
	else if (!session->error)
		session->error = perfring_fail(
			session->diagnosis, -ENOSPC, "no space left for the recording: %s",
			storage->limit == PERFRING_LIMIT_MEMORY
				? "a tmpfs gets at most a quarter of the available memory"
				: "its file system is down to the free-space reserve");
}
