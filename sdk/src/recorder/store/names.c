/* SPDX-License-Identifier: MIT */
#include "recorder/store/names.h"

#include <fcntl.h>
#include <perfring/record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "file/layout.h"

#define STAMPS_A_DAY 8640000U
#define NO_STAMP UINT64_MAX

/* gmtime_r() and timegm() may allocate, to read the time zone. */
static uint32_t days_in_month(uint32_t months_since_1970)
{
	const uint32_t year = 1970 + months_since_1970 / 12, month = months_since_1970 % 12 + 1;

	if (month == 2)
		return 28U + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
	return 30 + (month + month / 8) % 2;
}

static struct perfring_name name_of(const struct perfring_dated_files *files, uint64_t stamp)
{
	const uint32_t in_day = (uint32_t)(stamp % STAMPS_A_DAY);
	uint32_t day = (uint32_t)(stamp / STAMPS_A_DAY), month = 0;
	char suffix[48];

	while (day >= days_in_month(month))
		day -= days_in_month(month++);
	(void)snprintf(suffix, sizeof(suffix), ".%04u%02u%02u%02u%02u%04u", 1970 + month / 12,
		       month % 12 + 1, day + 1, in_day / 360000, in_day / 6000 % 60, in_day % 6000);
	return perfring_name_with(files->folder, "", suffix);
}

/* Returns NO_STAMP for any name that name_of() would not give. */
static uint64_t stamp_of(const struct perfring_dated_files *files, const char *name)
{
	const size_t length = strlen(files->folder->name);
	uint64_t digits, stamp;
	uint32_t date, time, months;

	if (strlen(name) != length + PERFRING_STAMP_LENGTH ||
	    strspn(name + length + 1, "0123456789") != PERFRING_STAMP_LENGTH - 1)
		return NO_STAMP;
	digits = strtoull(name + length + 1, NULL, 10);
	date = (uint32_t)(digits / 100000000);
	time = (uint32_t)(digits % 100000000);
	if (date < 19700101 || !(date % 100))
		return NO_STAMP;
	stamp = date % 100 - 1;
	for (months = (date / 10000 - 1970) * 12 + date / 100 % 100 - 1; months;)
		stamp += days_in_month(--months);
	stamp = stamp * STAMPS_A_DAY + time / 1000000 * 360000 + time / 10000 % 100 * 6000 +
		time % 10000;
	return strcmp(name_of(files, stamp).text, name) ? NO_STAMP : stamp;
}

struct survey {
	uint64_t count, bytes;
	uint64_t oldest, next; /* the latter is the newest's stamp, plus one */
};

/* Of the files from `first` on. It may remove those before. */
static struct survey survey_from(const struct perfring_dated_files *files, uint64_t first,
				 bool removes)
{
	const int folder = files->folder->fd;
	struct survey survey = { .oldest = NO_STAMP };
	uint64_t buffer[256];
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_at(folder, "."), buffer, sizeof(buffer));

	for (const char *name; (name = perfring_scan_name(&scan));) {
		const uint64_t stamp = stamp_of(files, name);
		struct stat status;

		if (stamp < first && removes)
			unlinkat(folder, name, 0);
		if (stamp < first || stamp == NO_STAMP ||
		    fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		survey.count++;
		survey.bytes += (uint64_t)status.st_size;
		survey.oldest = stamp < survey.oldest ? stamp : survey.oldest;
		survey.next = stamp < survey.next ? survey.next : stamp + 1;
	}
	perfring_scan_close(&scan);
	return survey;
}

static bool may_tell_of_tasks(const struct perfring_header *record)
{
	return record->type == PERFRING_RECORD_COMPRESSED
		       ? !(record->misc & PERFRING_CHUNK_BEFORE_SAMPLES)
		       : perfring_tells_of_tasks(record->type);
}

/* A run that crashes at once leaves such a file. What cannot be made out is not taken for empty. */
static bool is_empty_file(const struct perfring_dated_files *files, const char *name)
{
	const int fd = perfring_open_at(files->folder->fd, name);
	struct perfring_file_header file;
	struct perfring_header record;
	ssize_t got = pread(fd, &file, sizeof(file), 0);

	if (got == (ssize_t)sizeof(file) && file.magic == PERFRING_FILE_MAGIC) {
		/* More records may follow a checkpoint. Features follow a file's end. */
		const uint64_t end = file.data.offset + file.data.size;
		uint64_t offset = file.data.offset, last_offset = 0;

		while ((got = pread(fd, &record, sizeof(record), (off_t)offset)) > 0 &&
		       !may_tell_of_tasks(&record) && record.size && offset > last_offset) {
			last_offset = offset;
			offset += record.size;
			if (offset == end) {
				got = 0;
				break;
			}
		}
	}
	perfring_close(fd);
	return !got;
}

uint64_t perfring_dated_files_find(struct perfring_dated_files *files)
{
	const struct survey all = survey_from(files, 0, false);

	files->next_stamp = all.next;
	files->newest_is_empty =
		all.count && is_empty_file(files, name_of(files, all.next - 1).text);
	return all.bytes;
}

static uint64_t stamp_now(void)
{
	return perfring_clock_ns(CLOCK_REALTIME) / 10000000;
}

/* A board with no clock starts each boot in 1970, and its files must still sort in their order. */
int perfring_dated_files_add(struct perfring_dated_files *files, const char *from, bool is_empty,
			     struct perfring_name *name)
{
	const uint64_t now = stamp_now();
	uint64_t stamp = now > files->next_stamp ? now : files->next_stamp;
	struct stat status;

	do
		*name = name_of(files, stamp++);
	while (!fstatat(files->folder->fd, name->text, &status, AT_SYMLINK_NOFOLLOW));
	if (perfring_rename(files->folder, from, name->text))
		return -1;
	if (files->is_bounded && files->newest_is_empty)
		unlinkat(files->folder->fd, name_of(files, files->next_stamp - 1).text, 0);
	files->next_stamp = stamp;
	files->newest_is_empty = is_empty;
	return 0;
}

int perfring_dated_files_adopt(struct perfring_dated_files *files, const char *from)
{
	struct perfring_name name;

	return perfring_dated_files_add(files, from, is_empty_file(files, from), &name) &&
			       errno != ENOENT
		       ? -1
		       : 0;
}

/* An empty file is the newest or gone, and pushes out none that has samples. */
static bool is_within(const struct perfring_dated_files *files, const struct survey *survey,
		      uint64_t max_bytes)
{
	return survey->bytes <= max_bytes &&
	       (!files->max_count || survey->count <= files->max_count + files->newest_is_empty);
}

void perfring_dated_files_spare_first(const struct perfring_dated_files *files)
{
	const struct survey all = survey_from(files, 0, false);

	if (all.count >= files->max_count + files->newest_is_empty && all.oldest + 1 < all.next &&
	    all.oldest + STAMPS_A_DAY > stamp_now())
		unlinkat(files->folder->fd,
			 name_of(files, survey_from(files, all.oldest + 1, false).oldest).text, 0);
}

/* There is no room to sort them, so it halves the range. Nearly always, the first try is right. */
uint64_t perfring_dated_files_prune(const struct perfring_dated_files *files, uint64_t max_bytes)
{
	struct survey survey = survey_from(files, 0, false);
	uint64_t too_early = survey.oldest, enough = survey.next;

	if (is_within(files, &survey, max_bytes))
		return survey.bytes;
	for (uint64_t first = too_early + 1; too_early < enough - 1;
	     first = too_early + (enough - too_early) / 2) {
		survey = survey_from(files, first, false);
		if (is_within(files, &survey, max_bytes))
			enough = first;
		else
			too_early = survey.oldest;
	}
	return survey_from(files, enough, true).bytes;
}
