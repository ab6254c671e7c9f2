/* SPDX-License-Identifier: MIT */
#include "linux/targets/build_id.h"

#include <link.h>
#include <linux/perf_event.h>
#include <perfring/map_anchor.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/compat.h"
#include "base/fingerprint.h"
#include "base/map_marks.h"
#include "base/procfs.h"

/* A bound on the work for one file. Linkers stay far below it. */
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

static int take_if_loaded_there(struct dl_phdr_info *object, size_t info_size, void *context)
{
	const ElfW(Phdr) *const end = object->dlpi_phdr + object->dlpi_phnum;
	struct perfring_record_mmap2 *map = context;
	bool is_there = false;

	(void)info_size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < end; segment++)
		is_there |= segment->p_type == PT_LOAD &&
			    segment->p_offset - map->pgoff < map->len &&
			    object->dlpi_addr + segment->p_vaddr - segment->p_offset ==
				    map->addr - map->pgoff;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr; is_there && segment < end; segment++)
		if (segment->p_type == PT_NOTE &&
		    take_from_notes(map, (const char *)(object->dlpi_addr + segment->p_vaddr),
				    (ssize_t)segment->p_filesz))
			break;
	return is_there;
}

void perfring_build_id_from_memory(struct perfring_record_mmap2 *map)
{
	dl_iterate_phdr(take_if_loaded_there, map);
}

static bool take_from_elf(struct perfring_record_mmap2 *map, const struct perfring_elf_header *elf)
{
	struct perfring_elf_segment segment;
	char notes[NOTES_SIZE_MAX];

	for (uint32_t i = 0; perfring_elf_header_segment(elf, i, &segment); i++) {
		const size_t size = segment.file_size < sizeof(notes) ? (size_t)segment.file_size
								      : sizeof(notes);

		if (segment.type == PT_NOTE &&
		    perfring_elf_header_copy(elf, segment.offset, notes, size) &&
		    take_from_notes(map, notes, (ssize_t)size))
			return true;
	}
	return false;
}

/* Tasks of one width share one vDSO. */
static void identify_vdso(struct perfring_record_mmap2 *map)
{
	const uint64_t own = perfring_getauxval(AT_SYSINFO_EHDR);
	const int fd = (map->addr > UINT32_MAX) == (own > UINT32_MAX)
			       ? perfring_open_path("/proc/self/mem")
			       : -1;
	struct perfring_elf_header elf;

	if (fd >= 0 && perfring_elf_header_read(&elf, fd, own))
		take_from_elf(map, &elf);
	perfring_close(fd);
}

static int64_t ns_of(struct timespec time)
{
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t date_now(void)
{
	return (int64_t)perfring_clock_ns(CLOCK_REALTIME);
}

void perfring_map_identifier_start(struct perfring_map_identifier *identifier)
{
	*identifier = (struct perfring_map_identifier){ .start_ns = date_now() };
}

/*
 * Turns a record's time into a date, or gives 0. No call reads the clock of an event's records, but
 * an event that reports maps reports that of its own ring, with the time.
 */
static int64_t date_of(uint64_t time, const struct perfring_attr *like)
{
	const struct perfring_attr attr = {
		.type = PERFRING_TYPE_SOFTWARE,
		.size = offsetof(struct perfring_attr, sample_regs_intr),
		.config = PERFRING_SW_DUMMY,
		.sample_type = PERFRING_SAMPLE_TIME,
		.exclude_kernel = true,
		.mmap = true,
		.mmap_data = true,
		.sample_id_all = true,
		.use_clockid = like->use_clockid,
		.clockid = like->clockid,
	};
	const size_t page_size = (size_t)getpagesize();
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	char *ring = mmap(NULL, 2 * page_size, PROT_READ, MAP_SHARED, fd, 0);
	int64_t date = 0;

	if (ring != MAP_FAILED) {
		const struct perfring_header *first = (const void *)(ring + page_size);
		const perfring_word *words = (const void *)first;

		if (first->size)
			date = date_now() - (int64_t)(words[first->size / 8 - 1] - time);
		munmap(ring, 2 * page_size);
	}
	perfring_close(fd);
	return date;
}

/*
 * A record waits in its ring, and meanwhile its program may end and be overwritten. A change that
 * lies in the future is none: the board has no clock. Nor is an unlink, since such a file was
 * opened as a running program, which nothing can write.
 */
static bool has_changed_since(const struct perfring_map_identifier *identifier,
			      const struct perfring_record *record, const struct stat *file)
{
	const int64_t changed = ns_of(file->st_ctim);

	return changed >= identifier->start_ns && changed <= date_now() && file->st_nlink &&
	       changed > date_of(perfring_origin_of(record)->time, &record->event->attr);
}

/* Returns false if the map has no ELF file that can be read. `past` is its record in a ring. */
static bool identify_file(const struct perfring_map_identifier *identifier,
			  struct perfring_record_mmap2 *map, const struct perfring_record *past)
{
	struct perfring_elf_header elf;
	struct stat status;
	const int fd =
		perfring_open_mapped_file(map->pid, map->filename, map->inode.number, &status);
	const bool is_elf = fd >= 0 && perfring_elf_header_read(&elf, fd, 0);

	if (is_elf && !take_from_elf(map, &elf))
		map->inode.generation =
			perfring_marked(PERFRING_MARK_FINGERPRINT, perfring_fingerprint(&elf));
	/* Last, so that a write during the reading counts too. */
	if (is_elf && past && !fstat(fd, &status) && has_changed_since(identifier, past, &status)) {
		map->header.misc = past->misc;
		map->inode = past->mmap2->inode;
		map->inode.generation = perfring_marked(PERFRING_MARK_CHANGED, 0);
	}
	perfring_close(fd);
	return is_elf;
}

bool perfring_needs_identity(struct perfring_map_identifier *identifier,
			     const struct perfring_record *record)
{
	const struct perfring_record_mmap2 *map = record->mmap2;

	if (record->type != PERFRING_RECORD_MMAP2 || record->size > PERFRING_MAP_RECORD_MAX ||
	    perfring_record_mode(record) != PERFRING_MODE_USER || perfring_map_anchor_of(record))
		return false;
	if (record->misc & PERFRING_MISC_MMAP_BUILD_ID) {
		if (PERFRING_CONFIG_ATTACH)
			perfring_jit_areas_forget(&identifier->jit_areas, map->pid);
		return false;
	}
	/* perf unwinds only if a file's first map, which is data, has its build id too. */
	return !(record->misc & PERFRING_MISC_MMAP_DATA) ||
	       (!map->pgoff && map->prot == PROT_READ && map->flags & MAP_PRIVATE);
}

static void trace_code(struct perfring_map_identifier *identifier,
		       struct perfring_record_mmap2 *map, const struct perfring_event *event)
{
	const size_t trailer_size = perfring_trailer_size(&event->attr);
	char trailer[64], *end;

	memcpy(trailer, (char *)map + map->header.size - trailer_size, trailer_size);
	if (!perfring_trace_code(&identifier->jit_areas, map))
		return;
	end = memset(strchr(map->filename, '\0'), 0, 8);
	map->header.size =
		(uint16_t)(perfring_align8((size_t)(end + 1 - (char *)map)) + trailer_size);
	memcpy((char *)map + map->header.size - trailer_size, trailer, trailer_size);
	identify_file(identifier, map, NULL);
}

struct perfring_record perfring_identify_map(struct perfring_map_identifier *identifier,
					     const struct perfring_record *record, void *room)
{
	struct perfring_record_mmap2 *map = memcpy(room, record->data, record->size);

	/* A record from /proc tells of the present, and one from a ring of its own time. */
	if (!strcmp(map->filename, "[vdso]"))
		identify_vdso(map);
	else if (identify_file(identifier, map, perfring_is_made(record) ? NULL : record))
		perfring_jit_areas_forget(&identifier->jit_areas, map->pid);
	else if (PERFRING_CONFIG_ATTACH && !(record->misc & PERFRING_MISC_MMAP_DATA))
		trace_code(identifier, map, record->event);
	return perfring_record_at(room, record->event);
}
