/* SPDX-License-Identifier: MIT */
/*
 * What the recorder adds to an MMAP2 record that has no build id. An inode's generation has 32 bits
 * in a field of 64, so the field's top byte can say that it holds something else. Other readers
 * only compare the field. A made-up build id would make them refuse the right file.
 */
#ifndef PERFRING_BASE_MAP_MARKS_H
#define PERFRING_BASE_MAP_MARKS_H

#include <perfring/kernel_record.h>

enum perfring_mark {
	PERFRING_MARK_NONE,
	/* The rest of the field is the file's fingerprint. */
	PERFRING_MARK_FINGERPRINT = 0xf1,
	/* The file was written between the map and the recorder's look at it. */
	PERFRING_MARK_CHANGED,
	/*
	 * The kernel's map. One function lies `minor` bytes into it, and the low half of the field
	 * is the hash of its name. `number` is the size of "Kernel code" in /proc/iomem, or 0.
	 */
	PERFRING_MARK_KERNEL,
	/*
	 * Code with no ELF file. The low half is the pid that the process knows itself by. Above it
	 * is its parent's, if it is a copy of that process, made by a fork with no exec.
	 */
	PERFRING_MARK_OWN_PID,
	/* The same, and the process does not share the recorder's /tmp. */
	PERFRING_MARK_OWN_PID_AND_TMP,
};

static inline uint64_t perfring_marked(enum perfring_mark mark, uint64_t value)
{
	return (uint64_t)mark << 56 | value;
}

static inline enum perfring_mark perfring_mark_of(uint64_t generation)
{
	const uint64_t top = generation >> 56;

	return top >= PERFRING_MARK_FINGERPRINT && top <= PERFRING_MARK_OWN_PID_AND_TMP
		       ? (enum perfring_mark)top
		       : PERFRING_MARK_NONE;
}

/* The kernel's PID_MAX_LIMIT needs 23 bits. */
#define PERFRING_MARK_PID_MASK 0xffffffU

static inline uint64_t perfring_mark_pids(uint32_t own_pid, uint32_t parent_pid, bool has_own_tmp)
{
	return perfring_marked(has_own_tmp ? PERFRING_MARK_OWN_PID_AND_TMP : PERFRING_MARK_OWN_PID,
			       (uint64_t)(parent_pid & PERFRING_MARK_PID_MASK) << 32 | own_pid);
}

static inline bool perfring_marks_pids(uint64_t generation)
{
	return perfring_mark_of(generation) >= PERFRING_MARK_OWN_PID;
}

static inline uint32_t perfring_mark_parent_pid(uint64_t generation)
{
	return generation >> 32 & PERFRING_MARK_PID_MASK;
}

/* Recordings hold these hashes, so they can never change. */
static inline uint32_t perfring_mark_hash(uint32_t hash, uint32_t word)
{
	hash = (hash ^ word) * 0x9e3779b1U;
	return hash ^ hash >> 15;
}

static inline uint32_t perfring_mark_hash_name(const char *name)
{
	uint32_t hash = 1;

	while (*name)
		hash = perfring_mark_hash(hash, (uint8_t)*name++);
	return hash;
}

#endif
