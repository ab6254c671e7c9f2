/* SPDX-License-Identifier: MIT */
/* The writer's buffer: bytes in at one end, writes out at the other. */
#ifndef PERFRING_FILE_SLOTS_H
#define PERFRING_FILE_SLOTS_H

#include <perfring/writer.h>

void perfring_slots_init(struct perfring_writer *writer, void *buffer, size_t size);

/* Makes writer->payloads room for `size` bytes, unless that is over half the buffer. May wait. */
bool perfring_slots_set_aside(struct perfring_writer *writer, uint64_t size);

/* Submits the slot being filled, if it holds anything. */
void perfring_slots_submit(struct perfring_writer *writer);

/* Takes back the slots whose writes have ended, and waits until at most `in_flight` are left. */
void perfring_slots_reclaim(struct perfring_writer *writer, uint32_t in_flight);

/* Moves on to a slot with `size` bytes free. Returns 0, -EAGAIN unless `wait`, or the error. */
int perfring_slots_make_room(struct perfring_writer *writer, uint32_t size, bool wait);

/* Appends any number of bytes, or zeros for NULL, waiting as needed. Errors stay in the writer. */
void perfring_slots_append(struct perfring_writer *writer, const void *data, size_t size);

#endif
