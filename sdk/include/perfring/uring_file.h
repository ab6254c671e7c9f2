/* SPDX-License-Identifier: MIT */
/*
 * Writes one event's records into a perf.data file through io_uring. It is all inline: link with
 * liburing 2.1 or later, and no archive. See docs/rings.md, and uring_queue.h about its thread.
 *
 * The caller's buffer is a circle of slots. Each goes out as one write, and once that has ended, a
 * new header takes it in. So a program that dies or fills its disk leaves a file that opens.
 *
 * Each call returns 0 or a negative errno. The first error of a write is returned from then on.
 */
#ifndef PERFRING_URING_FILE_H
#define PERFRING_URING_FILE_H

/* First, as liburing.h sets feature macros of the C library. */
#include <perfring/uring_queue.h>

#include <fcntl.h>
#include <perfring/file_header.h>
#include <perfring/record.h>
#include <perfring/recording.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

PERFRING_BEGIN_DECLS

#define PERFRING_URING_FILE_SLOTS 4U
PERFRING_STATIC_ASSERT(2 * PERFRING_URING_FILE_SLOTS <= PERFRING_URING_QUEUE_DEPTH);

/* Bytes of buffer that take any record. A smaller one takes records of up to a quarter of it. */
#define PERFRING_URING_FILE_BUFFER (PERFRING_URING_FILE_SLOTS * PERFRING_RECORD_MAX)

/* Each slot holds the file's head, and its features. */
#define PERFRING_URING_FILE_BUFFER_MIN 2048U

struct perfring_uring_slot {
	struct perfring_write records, commit;
	struct perfring_file_header header; /* what `commit` writes */
};

/* All private. It must not move between open and close. */
struct perfring_uring_file {
	struct perfring_uring_queue queue;
	struct perfring_uring_slot slots[PERFRING_URING_FILE_SLOTS];
	struct perfring_file_header header;
	uint8_t *buffer;
	uint64_t offset; /* of the current slot in the file */
	uint32_t slot_size, current, used, trailer_size;
	int fd;
};

/* Private. */
static inline void perfring_uring_file_submit(struct perfring_uring_file *file,
					      struct perfring_write *write, const void *data,
					      uint32_t size, enum perfring_write_kind kind)
{
	memset(write, 0, sizeof(*write));
	write->data = data;
	write->size = size;
	write->offset = kind == PERFRING_PUT_DATA ? file->offset : 0;
	write->kind = kind;
	write->fd = file->fd;
	perfring_uring_queue_add(&file->queue, write);
}

/* Private. */
static inline uint8_t *perfring_uring_file_slot(const struct perfring_uring_file *file)
{
	return file->buffer + (size_t)file->current * file->slot_size;
}

/* Starts to write what has been added, and carries earlier writes on. It does not wait. */
static inline int perfring_uring_file_flush(struct perfring_uring_file *file)
{
	struct perfring_uring_slot *slot = &file->slots[file->current];

	if (file->used) {
		perfring_uring_file_submit(file, &slot->records, perfring_uring_file_slot(file),
					   file->used, PERFRING_PUT_DATA);
		file->offset += file->used;
		slot->header = file->header;
		perfring_uring_file_submit(file, &slot->commit, &slot->header, sizeof(slot->header),
					   PERFRING_PUT_ORDERED);
		file->current = (file->current + 1) % PERFRING_URING_FILE_SLOTS;
		file->used = 0;
	}
	perfring_uring_queue_advance(&file->queue);
	return file->queue.first_error;
}

/* Private. Gives the place for the file's next `size` bytes. */
static inline int perfring_uring_file_reserve(struct perfring_uring_file *file, size_t size,
					      void **place)
{
	const struct perfring_write *commit;

	if (size > file->slot_size || size >= PERFRING_RECORD_MAX)
		return -EMSGSIZE;
	if (size > file->slot_size - file->used)
		perfring_uring_file_flush(file);
	commit = &file->slots[file->current].commit;
	while (commit->size && !perfring_uring_write_ended(commit)) {
		perfring_uring_queue_wait(&file->queue);
		perfring_uring_queue_advance(&file->queue);
	}
	if (file->queue.first_error)
		return file->queue.first_error;
	*place = perfring_uring_file_slot(file) + file->used;
	file->used += (uint32_t)size;
	file->header.data.size += size;
	return 0;
}

/*
 * Copies a record. It waits only while every slot is on its way to storage. A record that is larger
 * than a slot gives -EMSGSIZE, and is left out.
 */
static inline int perfring_uring_file_add(struct perfring_uring_file *file,
					  const struct perfring_record *record)
{
	void *place = NULL;
	const int error = perfring_uring_file_reserve(file, record->size, &place);

	if (!error)
		memcpy(place, record->data, record->size);
	return error;
}

/* Private. Adds a record's fixed part, then `text`, then a trailer that puts it first in time. */
static inline int perfring_uring_file_add_text(struct perfring_uring_file *file, uint32_t type,
					       const void *fields, size_t fields_size,
					       const char *text)
{
	const size_t length = strlen(text);
	const size_t size = fields_size + (length | 7) + 1 + file->trailer_size;
	const struct perfring_header header = { type, PERFRING_MODE_USER, (uint16_t)size };
	void *place = NULL;
	const int error = perfring_uring_file_reserve(file, size, &place);

	if (error)
		return error;
	memset(place, 0, size);
	memcpy(place, &header, sizeof(header));
	memcpy((uint8_t *)place + sizeof(header), fields, fields_size - sizeof(header));
	memcpy((uint8_t *)place + fields_size, text, length + 1);
	return 0;
}

/* Names a thread. The kernel tells only of the names and maps that come after an event's start. */
static inline int perfring_uring_file_add_name(struct perfring_uring_file *file, pid_t pid,
					       pid_t tid, const char *name)
{
	const uint32_t fields[] = { (uint32_t)pid, (uint32_t)tid };

	return perfring_uring_file_add_text(file, PERFRING_RECORD_COMM, fields,
					    sizeof(struct perfring_record_comm), name);
}

/* Says that a process has the code of `path`, from `offset` on, between two addresses. */
static inline int perfring_uring_file_add_map(struct perfring_uring_file *file, pid_t pid,
					      uint64_t start, uint64_t end, uint64_t offset,
					      const char *path)
{
	/* The pid and the tid share the first word. */
	const uint64_t fields[] = { (uint32_t)pid * 0x100000001ULL, start, end - start, offset };

	return perfring_uring_file_add_text(file, PERFRING_RECORD_MMAP, fields,
					    sizeof(struct perfring_record_mmap), path);
}

/*
 * Starts a recording of the event that was opened with `attr`. `fd` is an empty file, and stays
 * yours. The buffer is the file's until the close.
 * Returns -ESPIPE for a pipe, -EINVAL for O_APPEND or a small buffer, or why there is no io_uring.
 * After an error there is nothing to close.
 */
PERFRING_MUST_CHECK static inline int perfring_uring_file_open(struct perfring_uring_file *file,
							       int fd,
							       const struct perfring_attr *attr,
							       void *buffer, size_t size)
{
	const size_t slot_size = size / PERFRING_URING_FILE_SLOTS;
	struct perfring_file_header *header = &file->header;
	struct perfring_attr stored = perfring_stored_attr(attr);
	int error;

	if (lseek(fd, 0, SEEK_CUR) < 0)
		return -errno;
	if (size < PERFRING_URING_FILE_BUFFER_MIN || fcntl(fd, F_GETFL) & O_APPEND)
		return -EINVAL;
	memset(file, 0, sizeof(*file));
	error = perfring_uring_queue_open(&file->queue, true);
	if (error)
		return error;
	file->fd = fd;
	file->buffer = (uint8_t *)buffer;
	file->slot_size = slot_size < 1U << 30 ? (uint32_t)slot_size : 1U << 30;
	file->trailer_size = perfring_trailer_size(attr);

	/* A lone event needs no ids, so their section stays empty. */
	stored.size = perfring_stored_attr_size(&stored, PERFRING_ATTR_SIZE_MIN);
	header->magic = PERFRING_FILE_MAGIC;
	header->size = header->attrs.offset = sizeof(*header);
	header->attr_size = header->attrs.size = stored.size + sizeof(struct perfring_section);
	header->data.offset = PERFRING_DATA_OFFSET_MIN;
	file->used = (uint32_t)(header->attrs.offset + header->attrs.size);
	memset(buffer, 0, file->used);
	memcpy(buffer, header, sizeof(*header));
	memcpy(file->buffer + sizeof(*header), &stored, stored.size);
	perfring_uring_file_flush(file);
	file->offset = header->data.offset;
	return 0;
}

/* Private. Behind the records go a table, and the features that readers warn about missing. */
static inline void perfring_uring_file_add_features(struct perfring_uring_file *file)
{
	struct {
		struct perfring_section table[4];
		struct {
			uint32_t size;
			char text[68];
		} names[3];
		uint32_t cpus[2];
	} tail;
	struct utsname system;
	const char *const names[] = { system.nodename, system.release, system.machine };
	uint64_t offset = file->offset + file->used + sizeof(tail.table);
	void *place = NULL;

	if (uname(&system) || perfring_uring_file_reserve(file, sizeof(tail), &place))
		return;
	memset(&tail, 0, sizeof(tail));
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(names); i++) {
		tail.names[i].size = sizeof(tail.names[i].text);
		memcpy(tail.names[i].text, names[i], strlen(names[i]));
		tail.table[i].offset = offset;
		tail.table[i].size = sizeof(tail.names[i]);
		offset += sizeof(tail.names[i]);
	}
	tail.cpus[0] = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
	tail.cpus[1] = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	tail.table[3].offset = offset;
	tail.table[3].size = sizeof(tail.cpus);
	memcpy(place, &tail, sizeof(tail));

	file->header.data.size -= sizeof(tail);
	file->header.features[0] = 1UL << PERFRING_FEATURE_HOSTNAME |
				   1UL << PERFRING_FEATURE_OSRELEASE |
				   1UL << PERFRING_FEATURE_ARCH | 1UL << PERFRING_FEATURE_NRCPUS;
}

/* Writes the rest and waits for it. It does not sync: call fsync() to outlast a power cut. */
PERFRING_MUST_CHECK static inline int perfring_uring_file_close(struct perfring_uring_file *file)
{
	perfring_uring_file_add_features(file);
	perfring_uring_file_flush(file);
	while (file->queue.count) {
		perfring_uring_queue_wait(&file->queue);
		perfring_uring_queue_advance(&file->queue);
	}
	perfring_uring_queue_close(&file->queue);
	return file->queue.first_error;
}

PERFRING_END_DECLS

#endif
