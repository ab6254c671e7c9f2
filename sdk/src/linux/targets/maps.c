/* SPDX-License-Identifier: MIT */
#include "linux/targets/maps.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/elf_header.h"
#include "base/map_marks.h"
#include "base/mapped_inode.h"
#include "base/procfs.h"

/* "start-end rwxp offset major:minor inode   path". */
char *perfring_parse_map_line(char *line, struct perfring_record_mmap2 *map)
{
	map->addr = perfring_take_proc_number(&line, 16);
	map->len = perfring_take_proc_number(&line, 16) - map->addr;
	if (strnlen(line, 5) < 5)
		return NULL;
	map->prot =
		(uint32_t)((line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
			   (line[2] == 'x' ? PROT_EXEC : 0));
	map->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += 5;
	map->pgoff = perfring_take_proc_number(&line, 16);
	map->inode.major = (uint32_t)perfring_take_proc_number(&line, 16);
	map->inode.minor = (uint32_t)perfring_take_proc_number(&line, 16);
	map->inode.number = perfring_take_proc_number(&line, 10);
	while (*line == ' ')
		line++;
	return line;
}

/* Overlays and btrfs make devices no use for telling files apart. */
static int open_inode(int folder, const char *path, uint64_t inode, struct stat *status)
{
	int fd;

	/* Opening a device can have effects, so stat first. Stat again in case of a swap. */
	if (fstatat(folder, path, status, 0) || !S_ISREG(status->st_mode))
		return -1;
	fd = perfring_open_at(folder, path);
	if (fd < 0 || (!fstat(fd, status) && perfring_mapped_inode(fd, status) == inode))
		return fd;
	close(fd);
	return -1;
}

int perfring_open_mapped_file(uint32_t pid, const char *path, uint64_t inode, struct stat *status)
{
	char link[32];
	int fd, root;

	if (path[0] != '/' || !inode)
		return -1;
	fd = open_inode(AT_FDCWD, path, inode, status);
	if (fd >= 0)
		return fd;
	/* It may lie in a container, or be a program that was replaced while it runs. */
	(void)sprintf(link, "/proc/%u/root", pid);
	root = open(link, O_PATH | O_CLOEXEC);
	fd = open_inode(root, path + 1, inode, status);
	perfring_close(root);
	stpcpy(strchr(link, '\0') - strlen("root"), "exe");
	return fd >= 0 ? fd : open_inode(AT_FDCWD, link, inode, status);
}

/* The first loaded segment that overlaps a range of addresses, and has that flag. */
static bool find_segment(const struct perfring_elf_header *elf, uint32_t flag, uint64_t address,
			 uint64_t size, struct perfring_elf_segment *segment)
{
	for (uint32_t i = 0; perfring_elf_header_segment(elf, i, segment); i++)
		if (segment->type == PT_LOAD && segment->flags & flag &&
		    address < segment->address + segment->memory_size &&
		    segment->address < address + size)
			return true;
	return false;
}

/* How far the loader moved the file, going by its lowest map. Segments may share a page of it. */
static bool find_bias(const struct perfring_elf_header *elf,
		      const struct perfring_record_mmap2 *lowest, uint64_t *bias)
{
	struct perfring_elf_segment segment;

	for (uint32_t i = 0; perfring_elf_header_segment(elf, i, &segment); i++) {
		if (segment.type != PT_LOAD ||
		    !(segment.flags & PF_X) != !(lowest->prot & PROT_EXEC) ||
		    lowest->pgoff >= segment.offset + segment.file_size)
			continue;
		*bias = lowest->addr - lowest->pgoff - (segment.address - segment.offset);
		return true;
	}
	return false;
}

/* A file whose data lies where its headers say is loaded, so its code's place holds its code. */
static bool restore_file(struct perfring_record_mmap2 *map,
			 const struct perfring_record_mmap2 *lowest,
			 const struct perfring_record_mmap2 *data, const char *path)
{
	struct perfring_elf_segment segment;
	struct perfring_elf_header elf;
	struct stat status;
	const int fd = perfring_open_mapped_file(map->pid, path, data->inode.number, &status);
	uint64_t bias;
	bool is_text;

	if (fd < 0)
		return false;
	is_text = perfring_elf_header_read(&elf, fd, 0) && find_bias(&elf, lowest, &bias) &&
		  find_segment(&elf, PF_W, data->addr - bias, data->len, &segment) &&
		  data->addr - bias - data->pgoff == segment.address - segment.offset &&
		  find_segment(&elf, PF_X, map->addr - bias, map->len, &segment) &&
		  map->addr - bias + segment.offset >= segment.address;
	close(fd);
	if (!is_text)
		return false;
	map->pgoff = map->addr - bias + segment.offset - segment.address;
	map->inode = data->inode;
	map->flags = MAP_PRIVATE;
	stpcpy(map->filename, path);
	return true;
}

/* A file's data follows its code. Other code lies in `area`, which is empty if the map is gone. */
static bool find_remapped_text(struct perfring_record_mmap2 *map, struct perfring_jit_area *area)
{
	uint64_t buffer[256];
	struct perfring_scan scan = perfring_scan_open(
		perfring_open_path("/proc/%u/maps", map->pid), buffer, sizeof(buffer));
	struct perfring_record_mmap2 line = { 0 }, lowest = { 0 };
	bool found = false, is_covered = false;
	char *text;

	while ((text = perfring_scan_line(&scan))) {
		const char *path = perfring_parse_map_line(text, &line);
		const bool holds_it = map->addr - line.addr < line.len;

		if (!path || !line.inode.number || line.inode.number == map->inode.number ||
		    line.flags != MAP_PRIVATE)
			continue;
		is_covered |= holds_it;
		if (is_covered || (area->end && line.inode.number != lowest.inode.number))
			break;
		if (line.inode.number != lowest.inode.number)
			lowest = line;
		if (line.addr < map->addr) {
			area->start = line.addr + line.len;
			continue;
		}
		area->end = area->end ? area->end : line.addr;
		if (line.prot & PROT_WRITE) {
			found = restore_file(map, &lowest, &line, path);
			break;
		}
	}
	perfring_scan_close(&scan);
	if (!area->end && !is_covered)
		area->end = UINT64_MAX;
	return found;
}

static uint64_t mark_of_process(uint32_t pid)
{
	const uint32_t own_pid = perfring_own_pid_of(pid), parent = perfring_forked_from(pid);
	struct stat ours, theirs;
	bool has_own_tmp;
	char path[32];

	(void)sprintf(path, "/proc/%u/root/tmp", pid);
	has_own_tmp =
		!stat(path, &theirs) && (stat("/tmp", &ours) || ours.st_dev != theirs.st_dev ||
					 ours.st_ino != theirs.st_ino);
	if (!own_pid || (own_pid == pid && !parent && !has_own_tmp))
		return 0;
	return perfring_mark_pids(own_pid, parent ? perfring_own_pid_of(parent) : 0, has_own_tmp);
}

void perfring_jit_areas_forget(struct perfring_jit_areas *known, uint32_t pid)
{
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(known->areas); i++)
		if (known->areas[i].pid == pid)
			known->areas[i].end = 0;
}

/* A JIT may change its maps thousands of times a second, so /proc is asked once for each area. */
bool perfring_trace_code(struct perfring_jit_areas *known, struct perfring_record_mmap2 *map)
{
	const size_t count = PERFRING_ARRAY_SIZE(known->areas);
	struct perfring_jit_area *area = known->areas;

	while (area < known->areas + count &&
	       (area->pid != map->pid || map->addr < area->start || map->addr >= area->end))
		area++;
	if (area == known->areas + count) {
		struct perfring_jit_area fresh = { .pid = map->pid };

		if (find_remapped_text(map, &fresh))
			return true;
		fresh.mark = mark_of_process(map->pid);
		area = &known->areas[known->next++ % count];
		*area = fresh;
	}
	if (area->mark)
		map->inode.generation = area->mark;
	return false;
}
