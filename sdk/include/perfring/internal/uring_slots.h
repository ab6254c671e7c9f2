/* SPDX-License-Identifier: MIT */
/* The state of <perfring/uring_file.h>, and the circle of slots through which it writes. */
#ifndef PERFRING_INTERNAL_URING_SLOTS_H
#define PERFRING_INTERNAL_URING_SLOTS_H

/* First, as liburing.h sets feature macros of the C library. */
#include <perfring/internal/uring_queue.h>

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

struct perfring_uring_slot {
	struct perfring_write records, commit;
	struct perfring_file_header header; /* what `commit` writes */
};

struct perfring_uring_file {
	struct perfring_uring_queue queue;
	struct perfring_uring_slot slots[PERFRING_URING_FILE_SLOTS];
	struct perfring_file_header header;
	uint8_t *buffer;
	uint64_t offset; /* of the current slot in the file */
	uint32_t slot_size, current, used, trailer_size;
	int fd;
};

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

static inline uint8_t *perfring_uring_file_slot(const struct perfring_uring_file *file)
{
	return file->buffer + (size_t)file->current * file->slot_size;
}

static inline int perfring_uring_file_send(struct perfring_uring_file *file)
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

/* Gives the place for the file's next `size` bytes. */
static inline int perfring_uring_file_reserve(struct perfring_uring_file *file, size_t size,
					      void **place)
{
	const struct perfring_write *commit;

	if (size > file->slot_size || size >= PERFRING_RECORD_MAX)
		return -EMSGSIZE;
	if (size > file->slot_size - file->used)
		perfring_uring_file_send(file);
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

/* Adds a record's fixed part, then `text`, then a trailer that puts it first in time. */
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

/* Behind the records go a table, and the features that readers warn about missing. */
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

PERFRING_END_DECLS

#endif
