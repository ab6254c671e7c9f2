/* SPDX-License-Identifier: MIT */
/* Sources over descriptors, and the reader's way from a path to them. */
#include <fcntl.h>
#include <perfring/reader.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/diagnose.h"

static int read_fd(struct perfring_source *source, void *buffer, uint32_t size, uint64_t offset)
{
	const struct perfring_fd_source *file = (struct perfring_fd_source *)source;
	ssize_t got;

	do
		got = source->seekable
			      ? pread(file->fd, buffer, size, (off_t)(file->start + offset))
			      : read(file->fd, buffer, size);
	while (got < 0 && errno == EINTR);
	return got < 0 ? -errno : (int)got;
}

static void close_fd(struct perfring_source *source)
{
	close(((struct perfring_fd_source *)source)->fd);
}

void perfring_fd_source_init(struct perfring_fd_source *file, int fd)
{
	const off_t start = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	*file = (struct perfring_fd_source){ .source.read = read_fd, .fd = fd };
	if (start >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    status.st_size > start) {
		file->source.seekable = true;
		file->source.size = (uint64_t)(status.st_size - start);
		file->start = (uint64_t)start;
	}
}

/* Opens a file as the source that `link` leads to. Returns 0 or a negative errno. */
static int link_source(struct perfring_source **link, struct perfring_arena *arena, int folder,
		       const char *name)
{
	struct perfring_fd_source *file = perfring_arena_take(arena, 1, sizeof(*file));
	/* In a directory, a FIFO is nothing to wait for. */
	const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (folder == AT_FDCWD ? 0 : O_NONBLOCK);
	const int fd = file ? openat(folder, name, flags) : -1;

	if (fd < 0)
		return file ? -errno : -ENOMEM;
	perfring_fd_source_init(file, fd);
	file->source.close = close_fd;
	*link = &file->source;
	return 0;
}

/* perf numbers the parts from 0 up. */
static int open_directory(struct perfring_source **link, struct perfring_arena *arena, int folder,
			  struct perfring_diagnosis *diagnosis)
{
	char name[24] = "data";
	int error = link_source(link, arena, folder, name);

	if (error == -ENOENT)
		return perfring_fail(diagnosis, -EISDIR,
				     "not a recording: it is a directory with no file named data");
	for (uint32_t part = 0; *link; part++) {
		if (part > PERFRING_READER_PARTS_MAX)
			return perfring_fail(diagnosis, -E2BIG,
					     "it has more files than the limit of %u",
					     PERFRING_READER_PARTS_MAX);
		(void)snprintf(name, sizeof(name), "data.%u", part);
		link = &(*link)->next_part;
		error = link_source(link, arena, folder, name);
		if (error == -ENOENT) {
			char after[sizeof(name)];

			(void)snprintf(after, sizeof(after), "data.%u", part + 1);
			if (faccessat(folder, after, F_OK, 0))
				return 0;
		}
	}
	return perfring_fail_errno(diagnosis, error, "cannot open its file %s", name);
}

int perfring_reader_open_path(struct perfring_reader *reader, const char *path,
			      const struct perfring_reader_options *options, void *memory,
			      size_t memory_size)
{
	struct perfring_arena arena = perfring_arena_over(memory, memory_size);
	const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct perfring_source *source = NULL;
	int error;

	memset(reader, 0, sizeof(*reader));
	if (folder >= 0) {
		error = open_directory(&source, &arena, folder, &reader->diagnosis);
		close(folder);
	} else {
		error = link_source(&source, &arena, AT_FDCWD, path);
	}
	if (!error)
		return perfring_reader_open(reader, source, options, arena.next, arena.left);
	for (; source; source = source->next_part)
		close_fd(source);
	return perfring_fail_errno(&reader->diagnosis, error, "cannot open it");
}
