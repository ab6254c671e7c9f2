/* SPDX-License-Identifier: MIT */
/* Records that we make ourselves, for an event that has at least the fields IP, TID and TIME. */
#ifndef PERFRING_BASE_MAKE_RECORD_H
#define PERFRING_BASE_MAKE_RECORD_H

#include <limits.h>
#include <perfring/config.h>
#include <perfring/record.h>

#define PERFRING_TRAILER_MAX 48U

/* Bytes for a map with any path, which is the largest record but a sample. */
#define PERFRING_MAP_RECORD_MAX \
	(sizeof(struct perfring_record_mmap2) + PATH_MAX + PERFRING_TRAILER_MAX)

/* Words for one that has a short name or none. */
#define PERFRING_SMALL_RECORD_WORDS 18U

/*
 * Completes a record whose type, misc and other `size` bytes are filled in: adds `name`, unless it
 * is NULL, and a trailer that has only the time. It belongs to the recording's first event.
 */
struct perfring_record perfring_make_record(void *record, size_t size, const char *name,
					    const struct perfring_event *event, uint64_t time);

struct perfring_record perfring_make_lost(void *room, const struct perfring_event *event,
					  uint64_t lost, uint64_t time);

/*
 * Threads that all wait give no records, so this one says until when that went on. It repeats the
 * idle task's name, which changes nothing for any reader.
 */
struct perfring_record perfring_make_time_mark(void *room, const struct perfring_event *event,
					       uint64_t time);

/* A reading's task is no real one. In the place of a thread, it says what takes the samples. */
#define PERFRING_READING_OF_EVENT UINT32_MAX
#define PERFRING_READING_OF_TIMERS (UINT32_MAX - 1)

/* A READ record of a lone clock event, with the CPU time that has been counted so far. */
struct perfring_record perfring_make_reading(void *room, const struct perfring_event *event,
					     uint32_t kind, uint64_t count, uint64_t time);

/* Says that nothing is known of a process's maps. Other readers take it for a map with no names. */
struct perfring_record perfring_make_unmap(void *room, uint32_t pid,
					   const struct perfring_event *event, uint64_t time);

/* Every record has its task and then its time: behind a sample's id and ip, or as its trailer. */
static inline uint32_t perfring_origin_index(const struct perfring_record *record)
{
	if (record->type == PERFRING_RECORD_SAMPLE)
		return record->event->attr.sample_type & PERFRING_SAMPLE_IDENTIFIER ? 3 : 2;
	return perfring_record_body_size(record) / 8;
}

struct perfring_origin {
	uint32_t pid, tid;
	uint64_t time;
} PERFRING_WIRE;

const struct perfring_origin *perfring_origin_of(const struct perfring_record *record);

/* Those that we make have no task there. */
static inline bool perfring_is_made(const struct perfring_record *record)
{
	return !perfring_origin_of(record)->pid;
}

#endif
