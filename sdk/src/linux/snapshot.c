/* SPDX-License-Identifier: MIT */
/*
 * The kernel reports only what changes. This makes the records for what was there before, from
 * /proc. It runs once the events are on, so that nothing falls between the two.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/procfs.h"
#include "linux/kernel_map.h"
#include "linux/session.h"

/* The rings' scratch is idle until the first drain. Three walks nest in it. */
enum scan_level {
	PROCESSES,
	THREADS,
	LINES
};
#define SCAN_BUFFER_SIZE (PERFRING_RECORD_MAX / 4)

static struct perfring_scan scan_at(const struct perfring_session *session, enum scan_level level,
				    int fd)
{
	return perfring_scan_open(
		fd, (char *)session->sampler.scratch + (size_t)level * SCAN_BUFFER_SIZE,
		SCAN_BUFFER_SIZE);
}

static struct perfring_record_mmap2 *draft_map(struct perfring_session *session, uint32_t pid)
{
	struct perfring_record_mmap2 *map = (void *)session->draft;
	const bool kernel = pid == PERFRING_KERNEL_PID;

	*map = (struct perfring_record_mmap2){
		.header = { PERFRING_RECORD_MMAP2,
			    kernel ? PERFRING_MODE_KERNEL : PERFRING_MODE_USER, 0 },
		.pid = pid,
		.tid = kernel ? 0 : pid,
	};
	return map;
}

/* Only MMAP2 has room for the build id, but samply and perf 5.10 take these maps only from MMAP. */
static int emit_kernel_map(struct perfring_session *session, const char *name)
{
	const int error = perfring_emit_draft(session, sizeof(struct perfring_record_mmap2), name);

	((struct perfring_record_mmap *)(void *)session->draft)->header =
		(struct perfring_header){ PERFRING_RECORD_MMAP, PERFRING_MODE_KERNEL, 0 };
	return error ? error
		     : perfring_emit_draft(session, sizeof(struct perfring_record_mmap), name);
}

/* A line of /proc/modules: "name size users dependents state 0xaddress". */
static int emit_module(struct perfring_session *session, char *line, uint64_t kernel_start,
		       uint64_t *kernel_end)
{
	struct perfring_record_mmap2 *map = draft_map(session, PERFRING_KERNEL_PID);
	char *size = strchr(line, ' '), *address = strstr(line, " 0x");
	char name[80];

	if (!address)
		return 0;
	map->addr = perfring_take_proc_number(&address, 16);
	*size++ = '\0';
	map->len = perfring_take_proc_number(&size, 10);
	if (map->addr > kernel_start && map->addr < *kernel_end)
		*kernel_end = map->addr;
	perfring_build_id_from_notes(
		map, perfring_open_path("/sys/module/%s/notes/.note.gnu.build-id", line));
	(void)snprintf(name, sizeof(name), "[%s]", line);
	return map->addr ? emit_kernel_map(session, name) : 0;
}

static int emit_kernel(struct perfring_session *session)
{
	const struct perfring_kernel_map kernel =
		perfring_find_kernel(session->sampler.scratch, SCAN_BUFFER_SIZE);
	const uint64_t start = kernel.start;
	uint64_t end = start > UINT32_MAX ? UINT64_MAX : UINT32_MAX;
	struct perfring_record_mmap2 *map;
	struct perfring_scan scan;
	int error = 0;
	char *line;

	if (!start) {
		session->summary->notes |= PERFRING_NOTE_KERNEL_ADDRESSES_HIDDEN;
		return 0;
	}
	scan = scan_at(session, LINES, perfring_open_path("/proc/modules"));
	while (!error && (line = perfring_scan_line(&scan)))
		error = emit_module(session, line, start, &end);
	perfring_scan_close(&scan);
	if (error)
		return error;

	/* Its true end is at the far end of kallsyms. Readers find it there. */
	map = draft_map(session, PERFRING_KERNEL_PID);
	map->addr = start;
	map->len = end - start;
	map->pgoff = start;
	/* A copy of kallsyms has no build id, and a record has room for just one of the two. */
	map->inode = kernel.mark;
	error = perfring_emit_draft(session, sizeof(*map), kernel.name);
	perfring_build_id_from_notes(map, perfring_open_path("/sys/kernel/notes"));
	return error ? error : emit_kernel_map(session, kernel.name);
}

static int emit_map(struct perfring_session *session, int pid, char *line)
{
	struct perfring_record_mmap2 *map = draft_map(session, (uint32_t)pid);
	const char *path = perfring_parse_map_line(line, map);

	if (!path || (!(map->prot & PROT_EXEC) && !session->sampler.list.events->attr.mmap_data))
		return 0;
	if (!(map->prot & PROT_EXEC))
		map->header.misc |= PERFRING_MISC_MMAP_DATA;
	return perfring_emit_draft(session, sizeof(*map), *path ? path : "//anon");
}

/* Returns the number of maps that the thread shows: none if it has ended, or is the kernel's. */
static int emit_maps(struct perfring_session *session, int pid, int thread)
{
	struct perfring_scan scan =
		scan_at(session, LINES, perfring_open_path("/proc/%d/task/%d/maps", pid, thread));
	int error = 0, count = 0;
	char *line;

	for (; !error && (line = perfring_scan_line(&scan)); count++)
		error = emit_map(session, pid, line);
	if (perfring_scan_close(&scan) == -EACCES)
		session->summary->notes |= PERFRING_NOTE_MAPS_UNREADABLE;
	return error ? error : count;
}

static int emit_name(struct perfring_session *session, int pid, int thread, const char *name)
{
	struct perfring_record_comm *comm = (void *)session->draft;

	*comm = (struct perfring_record_comm){
		.header.type = PERFRING_RECORD_COMM,
		.pid = (uint32_t)pid,
		.tid = (uint32_t)thread,
	};
	return perfring_emit_draft(session, sizeof(*comm), name);
}

/* Emits the process's maps too, unless `*mapped` says that another thread has shown them. */
static int emit_thread(struct perfring_session *session, int pid, int thread, bool *mapped)
{
	char name[16]; /* as in the kernel's records; perf refuses no longer one, but cuts it */
	int result;

	if (perfring_read_line(perfring_open_path("/proc/%d/task/%d/comm", pid, thread), name,
			       sizeof(name)) < 0)
		return 0;
	result = emit_name(session, pid, thread, name);
	if (result || *mapped)
		return result;
	result = emit_maps(session, pid, thread);
	*mapped = result > 0;
	return result < 0 ? result : 0;
}

static int emit_process(struct perfring_session *session, int pid)
{
	struct perfring_scan scan =
		scan_at(session, THREADS, perfring_open_path("/proc/%d/task", pid));
	bool mapped = false;
	int error = 0, thread;

	while (!error && (thread = perfring_scan_id(&scan)))
		error = emit_thread(session, pid, thread, &mapped);
	/* On a whole system, processes end all the time. */
	if (perfring_scan_close(&scan) && session->target != PERFRING_TARGET_CPUS)
		session->summary->notes |= PERFRING_NOTE_MAPS_UNREADABLE;
	return error;
}

int perfring_snapshot_processes(struct perfring_session *session)
{
	struct perfring_scan scan = scan_at(session, PROCESSES, perfring_open_path("/proc"));
	int error = 0, count = 0;

	for (int pid; !error && (pid = perfring_scan_id(&scan)); count++)
		error = emit_process(session, pid);
	if (perfring_scan_close(&scan) || !count)
		session->summary->notes |= PERFRING_NOTE_MAPS_UNREADABLE;
	return error;
}

int perfring_snapshot_process(struct perfring_session *session, int pid)
{
	const uint32_t notes = session->summary->notes;
	const int error = emit_process(session, pid);

	/* It may well have ended. */
	session->summary->notes = notes;
	return error;
}

#if PERFRING_CONFIG_EMITTER
int perfring_snapshot_name(struct perfring_session *session, int pid, int thread)
{
	return emit_thread(session, pid, thread, &(bool){ true });
}
#endif

static int process_of(struct perfring_session *session, int thread)
{
	char status[256];
	const char *field;

	perfring_read_all(perfring_open_path("/proc/%d/status", thread), status, sizeof(status));
	field = strstr(status, "\nTgid:");
	if (field)
		return (int)strtoull(field + strlen("\nTgid:"), NULL, 10);
	session->summary->notes |= PERFRING_NOTE_MAPS_UNREADABLE;
	return thread;
}

static int emit_tasks(struct perfring_session *session,
		      const struct perfring_recorder_options *options)
{
	int error = 0, last_pid = 0;
	bool mapped = false;

	for (uint32_t i = 0; !error && i < options->pid_count; i++)
		error = emit_process(session, process_of(session, options->pids[i]));
	for (uint32_t i = 0; !error && i < options->tid_count; i++) {
		const int pid = process_of(session, options->tids[i]);

		mapped = mapped && pid == last_pid;
		last_pid = pid;
		error = emit_thread(session, pid, options->tids[i], &mapped);
	}
	return error;
}

static bool samples_kernel(const struct perfring_event_list *list)
{
	for (uint32_t i = 0; i < perfring_count_of(list); i++)
		if (!list->events[i].attr.exclude_kernel)
			return true;
	return false;
}

int perfring_snapshot(struct perfring_session *session,
		      const struct perfring_recorder_options *options)
{
	const int error = samples_kernel(&session->sampler.list) &&
					  !(PERFRING_CONFIG_UNWINDER && session->is_loading_tables)
				  ? emit_kernel(session)
				  : 0;

	perfring_map_identifier_start(&session->map_identifier);
	if (error)
		return error;
	if (PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_TASKS)
		return emit_tasks(session, options);
	if (PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_CPUS)
		return perfring_snapshot_processes(session);
	/* The kernel reports all of a command from its exec on. This names what comes just before.
	 */
	if (PERFRING_CONFIG_COMMAND && session->target == PERFRING_TARGET_COMMAND)
		return emit_name(session, session->command.pid, session->command.pid,
				 "perfring-exec");
	return emit_process(session, session->owner);
}
