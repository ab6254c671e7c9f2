/* SPDX-License-Identifier: MIT */
/* Plugins that replace each other at one address. Each is a copy of the program's own file. */
#ifndef TESTS_PROGRAMS_PLUGIN_H
#define TESTS_PROGRAMS_PLUGIN_H

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTNEXTLINE: the linker's name for where the program's file is mapped */
extern const char __executable_start[];

/* Returns where the plugin has `function`, which must refer to nothing outside itself. */
static inline uintptr_t load_plugin(const char *path, uintptr_t function)
{
	const size_t offset = function - (uintptr_t)__executable_start;
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	static char *place;

	place = mmap(place, offset + 256, PROT_READ | PROT_EXEC,
		     MAP_PRIVATE | MAP_POPULATE | (place ? MAP_FIXED : 0), fd, 0);
	if (place == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return (uintptr_t)place + offset;
}

#endif
