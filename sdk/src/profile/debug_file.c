/* SPDX-License-Identifier: MIT */
#include "profile/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbol/search.h"

/* Where libdw lays a module's sections out. Code at 0 would pass for code that was discarded. */
#define MODULE_BASE 0x10000

/* libdw's own search would try this machine's files, and then debuginfod servers. */
static int find_nothing(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)user, (void)name, (void)base;
	(void)file, (void)link, (void)crc, (void)found;
	return -1;
}

static const Dwfl_Callbacks callbacks = {
	.find_debuginfo = find_nothing,
	.section_address = dwfl_offline_section_address,
};

static struct perfring_build_id build_id_of(const void *bytes, ssize_t size)
{
	struct perfring_build_id id = { 0 };

	if (size > 0) {
		id.size = (uint8_t)(size < PERFRING_BUILD_ID_MAX ? size : PERFRING_BUILD_ID_MAX);
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

static bool is_build(Elf *elf, const struct perfring_build_id *wanted)
{
	const void *bytes = NULL;
	const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	const struct perfring_build_id id = build_id_of(bytes, size);

	return wanted->size ? perfring_same_build(wanted, &id) : !id.size;
}

/* Returns NULL, or DWARF that lasts until the caller ends `*session`. */
static Dwarf *open_dwarf(const char *path, const struct perfring_build_id *id, Dwfl **session)
{
	struct stat status;
	const int fd = !stat(path, &status) && S_ISREG(status.st_mode)
			       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
			       : -1;
	Dwfl_Module *module;
	Dwarf_Addr bias;
	Dwarf *dwarf;

	if (fd < 0)
		return NULL;
	*session = dwfl_begin(&callbacks);
	module = *session ? dwfl_report_elf(*session, "", path, fd, MODULE_BASE, true) : NULL;
	if (!module)
		close(fd);
	dwarf = module ? dwfl_module_getdwarf(module, &bias) : NULL;
	if (dwarf && is_build(dwarf_getelf(dwarf), id))
		return dwarf;
	dwfl_end(*session);
	*session = NULL;
	return NULL;
}

/* The name is relative to the file, or to the target's root, which is some folder above it. */
static bool open_shared_part(struct perfring_debug_file *file, const char *path)
{
	const void *bytes = NULL;
	const char *name;
	const ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &bytes);
	const struct perfring_build_id id = build_id_of(bytes, size);
	char real[PATH_MAX], place[PATH_MAX];

	if (size <= 0 || !realpath(path, real))
		return !size;
	for (char *slash; (slash = strrchr(real, '/'));) {
		Dwarf *shared;

		*slash = '\0';
		if (snprintf(place, sizeof(place), "%s/%s", real, name) >= PATH_MAX)
			continue;
		shared = open_dwarf(place, &id, &file->shared_session);
		if (shared) {
			dwarf_setalt(file->dwarf, shared);
			return true;
		}
	}
	return false;
}

bool perfring_debug_file_open(struct perfring_debug_file *file, const struct perfring_image *image)
{
	GElf_Ehdr header;

	*file = (struct perfring_debug_file){ 0 };
	file->dwarf = open_dwarf(image->file, &image->build_id, &file->session);
	if (!file->dwarf || !gelf_getehdr(dwarf_getelf(file->dwarf), &header) ||
	    !open_shared_part(file, image->file)) {
		perfring_debug_file_close(file);
		return false;
	}
	if (header.e_type == ET_REL)
		file->module = dwarf_getelf(file->dwarf);
	return true;
}

void perfring_debug_file_close(struct perfring_debug_file *file)
{
	dwfl_end(file->session);
	dwfl_end(file->shared_session);
	*file = (struct perfring_debug_file){ 0 };
}

/* A module's link address counts through its code as the kernel lays it out, without .init. */
uint64_t perfring_debug_file_address(const struct perfring_debug_file *file, uint64_t link_address)
{
	Elf_Scn *section = NULL;
	uint64_t start = 0;
	GElf_Shdr header;
	size_t names;

	if (!file->module)
		return link_address;
	if (elf_getshdrstrndx(file->module, &names))
		return 0;
	while ((section = elf_nextscn(file->module, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(file->module, names, header.sh_name);

		if (!(header.sh_flags & SHF_EXECINSTR) || (name && !strncmp(name, ".init", 5)))
			continue;
		if (header.sh_addralign > 1)
			start += -start % header.sh_addralign;
		if (link_address - start < header.sh_size)
			return header.sh_addr + link_address - start;
		start += header.sh_size;
	}
	return 0;
}
