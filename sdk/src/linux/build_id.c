/* SPDX-License-Identifier: MIT */
#include "linux/build_id.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/procfs.h"

/* Bounds on the work for one file. Linkers stay far below both. */
#define SEGMENTS_MAX 32
#define NOTES_SIZE_MAX 1024

static bool take_from_notes(struct perfring_record_mmap2 *map, const char *notes, ssize_t size)
{
	while (size >= (ssize_t)sizeof(Elf32_Nhdr)) {
		Elf32_Nhdr note;
		size_t id_offset, end;

		memcpy(&note, notes, sizeof(note));
		if (note.n_namesz > NOTES_SIZE_MAX || note.n_descsz > NOTES_SIZE_MAX)
			break;
		id_offset = sizeof(note) + (note.n_namesz + 3UL) / 4 * 4;
		end = id_offset + (note.n_descsz + 3UL) / 4 * 4;
		if (end > (size_t)size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && note.n_descsz &&
		    !memcmp(notes + sizeof(note), "GNU", 4)) {
			/* perf compares only the start of a longer one. */
			const uint8_t kept = (uint8_t)(note.n_descsz < PERFRING_BUILD_ID_MAX
							       ? note.n_descsz
							       : PERFRING_BUILD_ID_MAX);

			map->header.misc |= PERFRING_MISC_MMAP_BUILD_ID;
			map->build_id = (struct perfring_build_id){ .size = kept };
			memcpy(map->build_id.bytes, notes + id_offset, kept);
			return true;
		}
		notes += end;
		size -= (ssize_t)end;
	}
	return false;
}

void perfring_build_id_from_notes(struct perfring_record_mmap2 *map, int fd)
{
	char notes[NOTES_SIZE_MAX];

	take_from_notes(map, notes, perfring_read_all(fd, notes, sizeof(notes)));
}

/* The ELF image starts at `base` in the file, and is of either class. Takes over `fd`. */
static void take_from_elf(struct perfring_record_mmap2 *map, int fd, uint64_t base)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	union {
		Elf32_Phdr narrow[SEGMENTS_MAX];
		Elf64_Phdr wide[SEGMENTS_MAX];
	} segments;
	char notes[NOTES_SIZE_MAX];
	ssize_t count;
	bool wide;

	if (fd < 0)
		return;
	if (pread(fd, &header, sizeof(header), (off_t)base) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		goto out;

	wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	count = pread(fd, &segments, sizeof(segments),
		      (off_t)(base + (wide ? header.wide.e_phoff : header.narrow.e_phoff)));
	count /= (ssize_t)(wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	for (ssize_t i = 0; i < count && i < SEGMENTS_MAX &&
			    i < (wide ? header.wide.e_phnum : header.narrow.e_phnum);
	     i++) {
		const uint64_t offset =
			wide ? segments.wide[i].p_offset : segments.narrow[i].p_offset;
		const uint64_t size =
			wide ? segments.wide[i].p_filesz : segments.narrow[i].p_filesz;

		if ((wide ? segments.wide[i].p_type : segments.narrow[i].p_type) == PT_NOTE &&
		    take_from_notes(map, notes,
				    pread(fd, notes,
					  size < sizeof(notes) ? (size_t)size : sizeof(notes),
					  (off_t)(base + offset))))
			break;
	}
out:
	close(fd);
}

/* Returns whether `path` is the mapped file. Overlays and btrfs make devices no use for that. */
static bool take_from_path(struct perfring_record_mmap2 *map, const char *path)
{
	struct stat file;
	int fd;

	/* Look first, as opening a device can have effects; and again, as it may just be replaced.
	 */
	if (stat(path, &file) || !S_ISREG(file.st_mode) || file.st_ino != map->inode.number)
		return false;
	fd = perfring_open_path("%s", path);
	if (fd < 0)
		return false;
	if (fstat(fd, &file) || file.st_ino != map->inode.number) {
		close(fd);
		return false;
	}
	take_from_elf(map, fd, 0);
	return true;
}

void perfring_build_id_from_file(struct perfring_record_mmap2 *map)
{
	const uint64_t own_vdso = getauxval(AT_SYSINFO_EHDR);
	char path[PATH_MAX];

	/* Tasks of one width share one vDSO. */
	if (!strcmp(map->filename, "[vdso]") && (map->addr > UINT32_MAX) == (own_vdso > UINT32_MAX))
		take_from_elf(map, perfring_open_path("/proc/self/mem"), own_vdso);
	if (map->filename[0] != '/' || !map->inode.number || take_from_path(map, map->filename))
		return;

	/* It may lie in a container, or be a program that was replaced while it runs. */
	(void)snprintf(path, sizeof(path), "/proc/%u/root%s", map->pid, map->filename);
	if (take_from_path(map, path))
		return;
	(void)snprintf(path, sizeof(path), "/proc/%u/exe", map->pid);
	take_from_path(map, path);
}
