/* SPDX-License-Identifier: MIT */
/* A series' names. All are relative to its folder's descriptor, so the program may chdir(). */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "linux/output_file.h"
#include "linux/series.h"

#define STAMP_SIZE sizeof(".YYYYMMDDhhmmsscc")

struct name {
	char text[NAME_MAX + 1];
};

static struct name name_with(const struct perfring_series_state *series, const char *prefix,
			     const char *suffix)
{
	struct name name;

	(void)snprintf(name.text, sizeof(name.text), "%s%.*s%s", prefix,
		       (int)(series->name_end - series->name_start),
		       series->path + series->name_start, suffix);
	return name;
}

static struct name name_of(const struct perfring_series_state *series, bool hidden)
{
	return hidden ? name_with(series, ".", ".part") : name_with(series, "", "");
}

static uint32_t days_in_month(uint32_t year, uint32_t month)
{
	if (month == 2)
		return 28U + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
	return 30 + (month + month / 8) % 2;
}

/* gmtime_r() may allocate, to read the time zone. */
static struct name dated_name(const struct perfring_series_state *series, uint64_t stamp)
{
	const uint32_t in_day = (uint32_t)(stamp % 8640000);
	uint32_t day = (uint32_t)(stamp / 8640000), year = 1970, month = 1;
	char suffix[48];

	while (day >= days_in_month(year, month)) {
		day -= days_in_month(year, month);
		year += month / 12;
		month = month % 12 + 1;
	}
	(void)snprintf(suffix, sizeof(suffix), ".%04u%02u%02u%02u%02u%04u", year, month, day + 1,
		       in_day / 360000, in_day / 6000 % 60, in_day % 6000);
	return name_with(series, "", suffix);
}

static int failed(struct perfring_series_state *series, const char *verb)
{
	return perfring_fail_errno(series->session->diagnosis, -errno, "cannot %s %s", verb,
				   series->path);
}

int perfring_series_check_path(struct perfring_series_state *series, const char *path)
{
	const struct perfring_session *session = series->session;
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const int folder_error = errno;
	struct stat status;

	if (strlen(name) + STAMP_SIZE > NAME_MAX || strlen(path) + STAMP_SIZE > PATH_MAX)
		return perfring_fail(session->diagnosis, -ENAMETOOLONG,
				     "the file's name leaves no room for a date");
	series->name_start = (uint32_t)(name - path);
	series->name_end = (uint32_t)(stpcpy(series->path, path) - series->path);
	errno = folder_error;
	if (session->directory_fd < 0 || faccessat(session->directory_fd, ".", W_OK, AT_EACCESS))
		return failed(series, "write");
	if (!*name || (!fstatat(session->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
		       !S_ISREG(status.st_mode)))
		return perfring_reject(session->diagnosis,
				       "%s is no plain file, so it cannot be one of a series",
				       path);
	return 0;
}

void perfring_series_remove(struct perfring_series_state *series, bool hidden)
{
	unlinkat(series->session->directory_fd, name_of(series, hidden).text, 0);
}

static bool move(const struct perfring_series_state *series, struct name from, struct name to)
{
	const int folder = series->session->directory_fd;

	return !perfring_rename(folder, from.text, to.text);
}

/* A board with no clock starts each boot at the same date, and its earlier files must stay. */
static struct name next_dated_name(struct perfring_series_state *series)
{
	struct timespec now;
	struct stat status;
	struct name name;
	uint64_t stamp;

	clock_gettime(CLOCK_REALTIME, &now);
	stamp = (uint64_t)now.tv_sec * 100 + (uint64_t)now.tv_nsec / 10000000;
	if (stamp > series->last_stamp)
		series->last_stamp = stamp - 1;
	do
		name = dated_name(series, ++series->last_stamp);
	while (!fstatat(series->session->directory_fd, name.text, &status, AT_SYMLINK_NOFOLLOW));
	return name;
}

int perfring_series_create_hidden(struct perfring_series_state *series)
{
	const struct name hidden = name_of(series, true);
	const int folder = series->session->directory_fd;
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = openat(folder, hidden.text, flags, 0600);

	/* An earlier recording was cut off in this file, which may tell why. */
	if (fd < 0 && errno == EEXIST && move(series, hidden, next_dated_name(series)))
		fd = openat(folder, hidden.text, flags, 0600);
	return fd < 0 ? failed(series, "create the next file beside") : fd;
}

static void keep_newest(struct perfring_series_state *series)
{
	const uint32_t most = series->options.max_files;
	struct perfring_kept_file *place;

	if (!most)
		return;
	place = series->ended_is_empty ? &series->empty : &series->kept[series->stamped % most];
	if (series->ended_is_empty ? place->stamp != 0 : series->stamped++ >= most) {
		unlinkat(series->session->directory_fd, dated_name(series, place->stamp).text, 0);
		series->session->storage.still_kept -= place->bytes;
	}
	*place = (struct perfring_kept_file){ series->last_stamp, series->ended.bytes };
}

int perfring_series_name_ended(struct perfring_series_state *series)
{
	const struct name name =
		series->ended_is_last ? name_of(series, false) : next_dated_name(series);

	if (series->ended_is_last && !move(series, name, name_with(series, "", ".old")) &&
	    errno != ENOENT)
		return failed(series, "keep the earlier");
	if (!move(series, name_of(series, series->ended_is_hidden), name))
		return failed(series, "rename a file of");
	if (!series->ended_is_last)
		keep_newest(series);

	stpcpy(series->path + series->name_start, name.text);
	if (series->options.on_file)
		series->options.on_file(&series->ended, series->options.context);
	series->path[series->name_end] = '\0';
	return 0;
}

int perfring_series_unhide(struct perfring_series_state *series)
{
	if (!move(series, name_of(series, true), name_of(series, false)))
		return failed(series, "rename the next file to");
	series->is_hidden = false;
	return 0;
}
