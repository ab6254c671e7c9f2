/* SPDX-License-Identifier: MIT */
/* Tells a machine what a kernel would, a record at a time. */
#ifndef TESTS_SUPPORT_MACHINE_FEED_H
#define TESTS_SUPPORT_MACHINE_FEED_H

#include <perfring/machine.h>
#include <string.h>
#include <sys/mman.h>

/* The record has its type and misc. `name`, which follows it, has fewer than 256 bytes. */
static inline void feed(struct perfring_machine *machine, const void *start, size_t size,
			const char *name)
{
	uint64_t words[48] = { 0 };
	struct perfring_header *header = memcpy(words, start, size);

	header->size = sizeof(words);
	stpcpy((char *)words + size, name);
	const struct perfring_record record = perfring_record_at(words, NULL);

	perfring_machine_update(machine, &record);
}

static inline void feed_map(struct perfring_machine *machine, uint32_t pid, struct perfring_map map,
			    const char *path)
{
	const bool in_kernel = pid == PERFRING_KERNEL_PID;
	const struct perfring_record_mmap2 record = {
		{ PERFRING_RECORD_MMAP2, in_kernel ? PERFRING_MODE_KERNEL : PERFRING_MODE_USER, 0 },
		.pid = pid,
		.tid = pid,
		.addr = map.start,
		.len = map.end - map.start,
		.pgoff = map.offset,
		.prot = in_kernel ? 0 : PROT_EXEC,
	};

	feed(machine, &record, sizeof(record), path);
}

static inline void feed_name(struct perfring_machine *machine, uint32_t pid, uint32_t tid,
			     const char *name, bool exec)
{
	const struct perfring_record_comm record = {
		{ PERFRING_RECORD_COMM, exec ? PERFRING_MISC_COMM_EXEC : 0, 0 }, pid, tid
	};

	feed(machine, &record, sizeof(record), name);
}

static inline void feed_fork(struct perfring_machine *machine, uint32_t parent, uint32_t pid,
			     uint32_t tid)
{
	const struct perfring_record_task record = {
		{ PERFRING_RECORD_FORK, 0, 0 }, pid, parent, tid, parent, 0
	};

	feed(machine, &record, sizeof(record), "");
}

static inline void feed_exit(struct perfring_machine *machine, uint32_t pid, uint32_t tid)
{
	const struct perfring_record_task record = {
		{ PERFRING_RECORD_EXIT, 0, 0 }, pid, pid, tid, pid, 0
	};

	feed(machine, &record, sizeof(record), "");
}

static inline void feed_ksymbol(struct perfring_machine *machine, uint64_t address, uint32_t size,
				const char *name, bool remove)
{
	const struct perfring_record_ksymbol record = { { PERFRING_RECORD_KSYMBOL, 0, 0 },
							address,
							size,
							1,
							remove ? PERFRING_KSYMBOL_UNREGISTER : 0 };

	feed(machine, &record, sizeof(record), name);
}

static inline struct perfring_location feed_sample(struct perfring_machine *machine, uint32_t pid,
						   uint32_t tid, uint64_t address)
{
	const struct perfring_sample sample = { .pid = pid, .tid = tid };
	struct perfring_location place;

	perfring_machine_locate(machine, &sample,
				pid == PERFRING_KERNEL_PID ? PERFRING_MODE_KERNEL
							   : PERFRING_MODE_USER,
				address, &place);
	return place;
}

#endif
