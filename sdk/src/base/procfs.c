/* SPDX-License-Identifier: MIT */
#include "base/procfs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's linux_dirent64, which no header exports. */
struct directory_entry {
	uint64_t inode, offset;
	uint16_t size;
	uint8_t type;
	char name[];
};

int perfring_open_at(int folder, const char *path)
{
	const int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

void perfring_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

int perfring_open_path(const char *format, ...)
{
	char path[1024]; /* far more than any of /proc and /sys */
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length < (int)sizeof(path) ? perfring_open_at(AT_FDCWD, path) : -ENAMETOOLONG;
}

int perfring_read_all(int fd, char *buffer, size_t size)
{
	size_t length = 0;
	ssize_t got;
	int result;

	buffer[0] = '\0';
	if (fd < 0)
		return fd;
	while ((got = read(fd, buffer + length, size - 1 - length)) > 0)
		length += (size_t)got;
	buffer[length] = '\0';
	result = got < 0 ? -errno : (int)length;
	close(fd);
	return result;
}

int perfring_read_line(int fd, char *buffer, size_t size)
{
	int length = perfring_read_all(fd, buffer, size);

	if (length > 0 && buffer[length - 1] == '\n')
		buffer[--length] = '\0';
	return length;
}

long perfring_sysctl(const char *name, long missing)
{
	char text[24];

	if (perfring_read_all(perfring_open_path("/proc/sys/kernel/%s", name), text,
			      sizeof(text)) <= 0)
		return missing;
	return (long)strtoull(text, NULL, 10); /* which takes a sign too */
}

/* Before Linux 3.14, there is only the free memory. */
uint64_t perfring_available_memory(void)
{
	char text[128];
	const char *line;

	perfring_read_all(perfring_open_path("/proc/meminfo"), text, sizeof(text));
	line = strstr(text, "Available:");
	if (!line)
		line = strstr(text, "Free:");
	return line ? strtoull(strchr(line, ':') + 1, NULL, 10) * 1024 : 0;
}

struct perfring_scan perfring_scan_open(int fd, void *buffer, size_t size)
{
	return (struct perfring_scan){
		.fd = fd,
		.error = fd < 0 ? fd : 0,
		.buffer = buffer,
		.size = size,
	};
}

char *perfring_scan_line(struct perfring_scan *scan)
{
	while (!scan->error) {
		char *line = scan->buffer + scan->start;
		const size_t length = scan->end - scan->start;
		char *newline = memchr(line, '\n', length);
		ssize_t got;

		if (newline) {
			*newline = '\0';
			scan->start += (size_t)(newline - line) + 1;
			return line;
		}
		memmove(scan->buffer, line, length);
		got = read(scan->fd, scan->buffer + length, scan->size - 1 - length);
		if (got < 0) {
			scan->error = -errno;
			break;
		}
		scan->start = 0;
		scan->end = length + (size_t)got;
		if (!scan->end)
			break;
		if (!got)
			scan->buffer[scan->end++] = '\n';
	}
	return NULL;
}

const char *perfring_scan_name(struct perfring_scan *scan)
{
	const struct directory_entry *entry;

	if (scan->error)
		return NULL;
	if (scan->start == scan->end) {
		const long got = syscall(SYS_getdents64, scan->fd, scan->buffer, scan->size);

		if (got <= 0) {
			scan->error = got ? -errno : 0;
			return NULL;
		}
		scan->start = 0;
		scan->end = (size_t)got;
	}
	entry = (const void *)(scan->buffer + scan->start);
	scan->start += entry->size;
	return entry->name;
}

int perfring_scan_id(struct perfring_scan *scan)
{
	const char *name;

	while ((name = perfring_scan_name(scan)))
		if (name[0] >= '1' && name[0] <= '9')
			return (int)strtoull(name, NULL, 10);
	return 0;
}

int perfring_scan_close(struct perfring_scan *scan)
{
	perfring_close(scan->fd);
	scan->fd = -1;
	return scan->error;
}

uint64_t perfring_take_proc_number(char **text, int base)
{
	const uint64_t number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

/* Kernels before 4.1, and those without pid namespaces, have no such line. */
uint32_t perfring_own_pid_of(uint32_t pid)
{
	uint64_t buffer[64];
	struct perfring_scan scan = perfring_scan_open(perfring_open_path("/proc/%u/status", pid),
						       buffer, sizeof(buffer));

	for (const char *line; (line = perfring_scan_line(&scan));)
		if (!strncmp(line, "NSpid:\t", 7))
			pid = (uint32_t)strtoull(strrchr(line, '\t'), NULL, 10);
	return perfring_scan_close(&scan) ? 0 : pid;
}

enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_STACK_START = 28
};

/* A field of /proc/PID/stat, numbered as in proc(5), or 0. Field 2 may hold any bytes. */
static uint64_t stat_field(uint32_t pid, int number)
{
	char line[512];
	const bool has_line =
		perfring_read_all(perfring_open_path("/proc/%u/stat", pid), line, sizeof(line)) > 0;
	const char *field = has_line ? strrchr(line, ')') : NULL;

	for (int at = 2; field && at < number; at++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

uint32_t perfring_parent_of(uint32_t pid)
{
	return (uint32_t)stat_field(pid, STAT_PARENT);
}

bool perfring_has_exited(uint32_t tid)
{
	const uint64_t exiting = 0x4; /* PF_EXITING */

	return !tid || (kill((pid_t)tid, 0) && errno == ESRCH) ||
	       stat_field(tid, STAT_FLAGS) & exiting;
}

/* An orphan's new parent has its stack elsewhere. */
uint32_t perfring_forked_from(uint32_t pid)
{
	const uint64_t forked_without_exec = 0x40; /* PF_FORKNOEXEC */
	uint32_t parent;
	uint64_t stack;

	if (!(stat_field(pid, STAT_FLAGS) & forked_without_exec))
		return 0;
	parent = perfring_parent_of(pid);
	stack = stat_field(pid, STAT_STACK_START);
	return stack && stack == stat_field(parent, STAT_STACK_START) ? parent : 0;
}
