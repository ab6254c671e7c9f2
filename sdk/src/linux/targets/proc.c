/* SPDX-License-Identifier: MIT */
#include "linux/targets/proc.h"

#include <perfring/note.h>
#include <sys/mman.h>
#include <unistd.h>

#include "linux/targets/build_id.h"

/*
 * How a map of the kernel's is repeated. Its first record has a module's build id, or the kernel's
 * mark: a copy of kallsyms has no build id, and a record has room for only one of the two.
 */
enum {
	AS_MMAP = 1, /* samply and perf 5.10 take the kernel's maps from no other */
	WITH_BUILD_ID,
};

static void scan_lines(struct perfring_proc *proc, int fd)
{
	proc->lines = perfring_scan_open(fd, proc->line, sizeof(proc->line));
}

void perfring_proc_begin(struct perfring_proc *proc, const struct perfring_target *target,
			 unsigned int topics, const struct perfring_event *event, uint64_t time)
{
	proc->event = event;
	proc->time = time;
	proc->topics = topics;
	proc->due = proc->kernel_records_left = 0;
	proc->thread = 0;
	proc->kernel.start = 0;
	scan_lines(proc, -EBADF);
	perfring_walk_begin(&proc->walk, target);
}

void perfring_proc_end(struct perfring_proc *proc)
{
	perfring_scan_close(&proc->lines);
	perfring_walk_end(&proc->walk);
}

static struct perfring_record_mmap2 *start_map(struct perfring_proc *proc, uint32_t pid)
{
	struct perfring_record_mmap2 *map = (void *)proc->record;
	const bool is_kernel = pid == PERFRING_KERNEL_PID;

	*map = (struct perfring_record_mmap2){
		.header = { PERFRING_RECORD_MMAP2,
			    is_kernel ? PERFRING_MODE_KERNEL : PERFRING_MODE_USER, 0 },
		.pid = pid,
		.tid = is_kernel ? 0 : pid,
	};
	return map;
}

/* Each of these leaves a record in proc->record and returns true, or has no more. */

static bool make(struct perfring_proc *proc, size_t size, const char *name)
{
	perfring_make_record(proc->record, size, name, proc->event, proc->time);
	return true;
}

static bool next_module_or_kernel(struct perfring_proc *proc)
{
	struct perfring_kernel_map *kernel = &proc->kernel;
	struct perfring_record_mmap2 *map;
	char *line;

	if (!kernel->start) {
		*kernel = perfring_find_kernel(proc->line, sizeof(proc->line));
		if (!kernel->start) {
			proc->notes |= PERFRING_NOTE_KERNEL_ADDRESSES_HIDDEN;
			proc->topics &= ~(unsigned int)PERFRING_PROC_KERNEL;
			return false;
		}
		scan_lines(proc, perfring_open_path("/proc/modules"));
	}
	map = start_map(proc, PERFRING_KERNEL_PID);
	proc->kernel_records_left = AS_MMAP;
	while ((line = perfring_scan_line(&proc->lines)))
		if (perfring_parse_module_line(line, map, kernel))
			return make(proc, sizeof(*map), map->filename);
	perfring_scan_close(&proc->lines);

	proc->topics &= ~(unsigned int)PERFRING_PROC_KERNEL;
	proc->kernel_records_left = WITH_BUILD_ID;
	map->addr = map->pgoff = kernel->start;
	map->len = kernel->end - kernel->start;
	map->inode = kernel->mark;
	return make(proc, sizeof(*map), kernel->name);
}

static bool repeat_kernel_map(struct perfring_proc *proc)
{
	struct perfring_record_mmap2 *map = (void *)proc->record;

	if (proc->kernel_records_left-- == WITH_BUILD_ID) {
		perfring_build_id_from_notes(map, perfring_open_path("/sys/kernel/notes"));
		return true;
	}
	map->header = (struct perfring_header){ PERFRING_RECORD_MMAP, PERFRING_MODE_KERNEL, 0 };
	return make(proc, sizeof(struct perfring_record_mmap), map->filename);
}

static bool next_of_kernel(struct perfring_proc *proc)
{
	if (proc->kernel_records_left)
		return repeat_kernel_map(proc);
	return proc->topics & PERFRING_PROC_KERNEL && next_module_or_kernel(proc);
}

static bool name_thread(struct perfring_proc *proc)
{
	struct perfring_record_comm *comm = (void *)proc->record;
	const int pid = proc->walk.pid;
	char name[16]; /* as in the kernel's records */

	*comm = (struct perfring_record_comm){ { .type = PERFRING_RECORD_COMM },
					       (uint32_t)pid,
					       (uint32_t)proc->thread };
	/* The kernel reports all of a command from its exec on. This names what comes before. */
	if (PERFRING_CONFIG_COMMAND && proc->walk.left.kind == PERFRING_TARGET_COMMAND) {
		proc->due = 0;
		return make(proc, sizeof(*comm), "perfring-exec");
	}
	return perfring_read_line(perfring_open_path("/proc/%d/task/%d/comm", pid, proc->thread),
				  name, sizeof(name)) >= 0 &&
	       make(proc, sizeof(*comm), name);
}

/* A thread that has ended shows none, and nor does one of the kernel's. */
static bool next_map(struct perfring_proc *proc)
{
	const int pid = proc->walk.pid;
	char *line;
	int error;

	if (proc->lines.fd < 0)
		scan_lines(proc, perfring_open_path("/proc/%d/task/%d/maps", pid, proc->thread));
	while ((line = perfring_scan_line(&proc->lines))) {
		struct perfring_record_mmap2 *map = start_map(proc, (uint32_t)pid);
		const char *path = perfring_parse_map_line(line, map);

		proc->has_maps = true;
		if (!(map->prot & PROT_EXEC))
			map->header.misc |= PERFRING_MISC_MMAP_DATA;
		else if (!PERFRING_CONFIG_IDENTIFY_FILES && pid == getpid())
			perfring_build_id_from_memory(map);
		if (path && (map->prot & PROT_EXEC || proc->event->attr.mmap_data))
			return make(proc, sizeof(*map), *path ? path : "//anon");
	}
	error = perfring_scan_close(&proc->lines);
	/* On a whole system, processes end all the time. */
	if (error == -EACCES || (error && proc->walk.is_unlisted))
		proc->notes |= PERFRING_NOTE_MAPS_UNREADABLE;
	return false;
}

static bool next_thread(struct perfring_proc *proc)
{
	const int last_pid = proc->walk.pid;

	proc->thread = perfring_walk_next(&proc->walk);
	proc->due = proc->topics;
	if (proc->walk.pid != last_pid)
		proc->has_maps = false;
	else
		proc->due &= proc->has_maps ? PERFRING_PROC_NAMES
					    : PERFRING_PROC_NAMES | PERFRING_PROC_MAPS;
	if (!proc->walk.pid)
		proc->notes |= PERFRING_NOTE_MAPS_UNREADABLE;
	return proc->thread;
}

static bool take(struct perfring_proc *proc, unsigned int topic)
{
	const bool is_due = proc->due & topic;

	proc->due &= ~topic;
	return is_due;
}

static bool next_of_tasks(struct perfring_proc *proc)
{
	do {
		if (take(proc, PERFRING_PROC_UNMAPS)) {
			perfring_make_unmap(proc->record, (uint32_t)proc->walk.pid, proc->event,
					    proc->time);
			return true;
		}
		if ((take(proc, PERFRING_PROC_NAMES) && name_thread(proc)) ||
		    (proc->due && next_map(proc)))
			return true;
	} while (next_thread(proc));
	perfring_proc_end(proc);
	return false;
}

bool perfring_proc_next(struct perfring_proc *proc, struct perfring_record *record)
{
	if (!next_of_kernel(proc) && !next_of_tasks(proc))
		return false;
	*record = perfring_record_at(proc->record, proc->event);
	return true;
}
