/* SPDX-License-Identifier: MIT */
/* Reads the kernel's text files and directories without stdio, which would allocate. */
#ifndef PERFRING_BASE_PROCFS_H
#define PERFRING_BASE_PROCFS_H

#include <perfring/compiler.h>

/* Returns a read-only descriptor, or a negative errno. */
__attribute__((format(printf, 1, 2))) int perfring_open_path(const char *format, ...);

/* The same for any path, from a folder or AT_FDCWD. */
int perfring_open_at(int folder, const char *path);

/* Closes a descriptor, unless it is negative. */
void perfring_close(int fd);

/*
 * These take over `fd`, which may be the error of perfring_open_path().
 */

/* Reads up to size - 1 bytes, and adds a NUL. Returns their number, or a negative errno. */
int perfring_read_all(int fd, char *buffer, size_t size);

/* The same, without the line's end. */
int perfring_read_line(int fd, char *buffer, size_t size);

/* Returns /proc/sys/kernel/NAME, or `missing`. */
long perfring_sysctl(const char *name, long missing);

/* Bytes that the kernel could give without swapping, or 0 if it does not say. */
uint64_t perfring_available_memory(void);

/* Takes a number and the character behind it. */
uint64_t perfring_take_proc_number(char **text, int base);

/* The pid that a process knows itself by, which differs in a container. 0 if it has ended. */
uint32_t perfring_own_pid_of(uint32_t pid);

/* 0 if it has none, or has ended. */
uint32_t perfring_parent_of(uint32_t pid);

/* Whether a thread will never run again. A zombie has exited. */
bool perfring_has_exited(uint32_t tid);

/* Its parent, if neither has had an exec since the fork; else 0. */
uint32_t perfring_forked_from(uint32_t pid);

/* Walks a file's lines or a directory's names. The caller's buffer is aligned to 8. */
struct perfring_scan {
	int fd;
	int error; /* why the walk ended early */
	char *buffer;
	size_t size, start, end;
};

struct perfring_scan perfring_scan_open(int fd, void *buffer, size_t size);

/* Each returns NULL at the end. A line longer than the buffer comes in pieces. */
char *perfring_scan_line(struct perfring_scan *scan);
const char *perfring_scan_name(struct perfring_scan *scan);

/* The next name that is a number, as in /proc and its task folders; 0 at the end. */
int perfring_scan_id(struct perfring_scan *scan);

/* Returns 0, or the error that ended the walk. A second call does nothing more. */
int perfring_scan_close(struct perfring_scan *scan);

#endif
