/* SPDX-License-Identifier: MIT */
/*
 * Processes and threads. On FreeBSD no thread has its process's id, and the log is silent about a
 * child's first thread. So the pid stands for a leader that holds the maps, and a thread is
 * announced as its child before the thread's first sample.
 */
#include <string.h>

#include "file/read/pmclog/pmclog.h"

/* FreeBSD has 100,000 pids, so a longer chain is not of a real log. */
#define CHAIN_MAX 128

/* Samples wait in the kernel, and may be logged after their process's exit. */
#define EXIT_GRACE NS_PER_SECOND

/* A new process takes the room of one that has exited, but never that of `spared`. */
static struct pmclog_process *find_process(struct perfring_pmclog *log, uint32_t pid,
					   const struct pmclog_process *spared)
{
	struct pmclog_process **chain = &log->processes[pid % PERFRING_ARRAY_SIZE(log->processes)];
	struct pmclog_process *process, *room = NULL;
	uint32_t length = 0;

	if (pid == PERFRING_KERNEL_PID)
		return &log->kernel;
	for (process = *chain; process; process = process->next) {
		if (process->pid == pid)
			return process;
		if ((++length >= CHAIN_MAX || process->exited) && process != spared)
			room = process;
	}
	if (!room) {
		room = perfring_arena_take(&log->reading->arena, 1, sizeof(*room));
		if (!room)
			return NULL;
		*room = (struct pmclog_process){ .next = *chain };
		*chain = room;
	}
	*room = (struct pmclog_process){
		.next = room->next,
		.pid = pid,
		.maps = room->maps,
		.map_capacity = room->map_capacity,
	};
	return room;
}

static struct pmclog_thread *slot_for(struct perfring_pmclog *log, uint32_t tid)
{
	return &log->threads[tid % PERFRING_ARRAY_SIZE(log->threads)];
}

static void queue_fork(struct perfring_pmclog *log, uint32_t parent, uint32_t pid, uint32_t tid,
		       uint64_t time)
{
	const struct perfring_record_task task = {
		{ .type = PERFRING_RECORD_FORK }, pid, parent, tid, parent, time
	};

	perfring_pmclog_queue_task(log, task, time);
}

static void queue_exit(struct perfring_pmclog *log, uint32_t pid, uint32_t tid, uint64_t time,
		       uint64_t release_time)
{
	const struct perfring_record_task task = {
		{ .type = PERFRING_RECORD_EXIT }, pid, pid, tid, pid, time
	};

	perfring_pmclog_queue_task(log, task, release_time);
}

static void copy_name(char name[PMCLOG_NAME_SIZE], struct perfring_span text)
{
	const size_t length = perfring_span_length(text);

	*(char *)mempcpy(name, text.at, length < PMCLOG_NAME_SIZE ? length : PMCLOG_NAME_SIZE - 1) =
		'\0';
}

static struct perfring_span base_name(struct perfring_span path)
{
	const char *slash = memrchr(path.at, '/', perfring_span_length(path));

	return (struct perfring_span){ slash ? slash + 1 : path.at, path.end };
}

static const char *name_at(const struct pmclog_process *process, uint64_t time)
{
	return time < process->rename_time ? process->former_name : process->name;
}

/* A name that is older than the one at hand becomes the former one. */
static void set_name(struct pmclog_process *process, const char name[PMCLOG_NAME_SIZE],
		     uint64_t time)
{
	if (time < process->rename_time) {
		memcpy(process->former_name, name, PMCLOG_NAME_SIZE);
	} else if (strcmp(process->name, name) != 0) {
		memcpy(process->former_name, process->name, PMCLOG_NAME_SIZE);
		memcpy(process->name, name, PMCLOG_NAME_SIZE);
		process->rename_time = time;
		process->renames++;
	}
}

static void name_process(struct perfring_pmclog *log, struct pmclog_process *process,
			 struct perfring_span text, uint16_t misc, uint64_t time)
{
	const struct pmclog_thread *thread = slot_for(log, process->last_tid);
	char name[PMCLOG_NAME_SIZE] = "";

	copy_name(name, text);
	set_name(process, name, time);
	perfring_pmclog_queue_comm(log, process->pid, process->pid, name, misc, time);
	/* Its samples from after the exec may have gone out already. */
	if (misc && thread->tid && thread->tid == process->last_tid && thread->pid == process->pid)
		perfring_pmclog_queue_comm(log, process->pid, thread->tid, name, 0, time);
}

static void create_thread(struct perfring_pmclog *log, struct pmclog_process *process,
			  const struct pmclog_entry *entry)
{
	char name[PMCLOG_NAME_SIZE];

	copy_name(name, entry->text);
	*slot_for(log, entry->tid) = (struct pmclog_thread){ entry->pid, entry->tid, entry->time,
							     process->renames, *name };
	process->last_tid = entry->tid;
	if (entry->tid != entry->pid)
		queue_fork(log, entry->pid, entry->pid, entry->tid, entry->time);
	if (*name)
		perfring_pmclog_queue_comm(log, entry->pid, entry->tid, name, 0, entry->time);
}

/* Sees to it that a sample's thread belongs to its process, and has the name of that time. */
static void announce_thread(struct perfring_pmclog *log, struct pmclog_process *process,
			    const struct pmclog_entry *entry)
{
	struct pmclog_thread *thread = slot_for(log, entry->tid);
	const uint32_t renames = process->renames - (entry->time < process->rename_time);
	const bool known = thread->tid == entry->tid && thread->pid == entry->pid;
	const bool too_late = entry->time < thread->time;
	const char *name = name_at(process, entry->time);

	if (entry->tid == entry->pid)
		return;
	process->last_tid = entry->tid;
	if (known && thread->own_name &&
	    (renames <= thread->renames || process->rename_time < thread->time))
		return;
	if (known && !too_late && renames == thread->renames)
		return;
	if (!known || too_late)
		queue_fork(log, entry->pid, entry->pid, entry->tid, entry->time);
	if (*name)
		perfring_pmclog_queue_comm(log, entry->pid, entry->tid, name, 0, entry->time);
	*thread = (struct pmclog_thread){ entry->pid, entry->tid, entry->time, renames, false };
}

static void end_thread(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	struct pmclog_thread *thread = slot_for(log, entry->tid);

	/* Only an earlier entry can tell its process. */
	if (!entry->tid || thread->tid != entry->tid || entry->time < thread->time)
		return;
	queue_exit(log, thread->pid, thread->tid, entry->time, entry->time);
	*thread = (struct pmclog_thread){ 0 };
}

static struct pmclog_exit *held_exit(struct perfring_pmclog *log, uint32_t place)
{
	return &log->exits[(log->first_exit + place) % PERFRING_ARRAY_SIZE(log->exits)];
}

bool perfring_pmclog_release_exit(struct perfring_pmclog *log, bool any)
{
	const struct pmclog_exit *oldest = held_exit(log, 0);
	const bool due = log->newest_time - oldest->time > EXIT_GRACE;

	if (!log->exit_count || !(any || due))
		return false;
	queue_exit(log, oldest->pid, oldest->pid, oldest->time,
		   due ? oldest->time + EXIT_GRACE : log->newest_time);
	log->first_exit++;
	log->exit_count--;
	return true;
}

/* The log has an exit for each of the process's PMCs. */
static void hold_exit(struct perfring_pmclog *log, struct pmclog_process *process, uint64_t time)
{
	if (process->exited)
		return;
	process->exited = true;
	if (log->exit_count == PERFRING_ARRAY_SIZE(log->exits))
		perfring_pmclog_release_exit(log, true);
	*held_exit(log, log->exit_count++) = (struct pmclog_exit){ process->pid, time };
}

/* A pid that is used again must have exited first. Its later exit may also have come early. */
static void revive(struct perfring_pmclog *log, struct pmclog_process *process, uint64_t time)
{
	for (uint32_t i = 0; i < log->exit_count; i++) {
		const struct pmclog_exit held = *held_exit(log, i);

		if (held.pid != process->pid)
			continue;
		if (held.time > time)
			return;
		queue_exit(log, held.pid, held.pid, held.time, held.time);
		for (log->exit_count--; i < log->exit_count; i++)
			*held_exit(log, i) = *held_exit(log, i + 1);
	}
	process->exited = false;
}

static int fork_process(struct perfring_pmclog *log, const struct pmclog_process *parent,
			const struct pmclog_entry *entry)
{
	struct pmclog_process *child = find_process(log, entry->child, parent);

	if (!child)
		return perfring_out_of_memory(log->reading);
	if (child == parent || child == &log->kernel)
		return 0;
	revive(log, child, entry->time);
	set_name(child, name_at(parent, entry->time), entry->time);
	queue_fork(log, parent->pid, child->pid, child->pid, entry->time);
	return perfring_pmclog_inherit_maps(log, child, parent, entry->time);
}

int perfring_pmclog_follow_task(struct perfring_pmclog *log, const struct pmclog_entry *entry)
{
	struct perfring_reading *reading = log->reading;
	struct pmclog_process *process = find_process(log, entry->pid, NULL);

	if (!process)
		return perfring_out_of_memory(reading);
	switch (entry->type) {
	case PMCLOG_MAP_IN:
		return perfring_pmclog_map_in(log, process, entry);
	case PMCLOG_MAP_OUT:
		perfring_pmclog_map_out(log, process, entry);
		break;
	case PMCLOG_PROCEXEC:
		name_process(log, process, base_name(entry->text), PERFRING_MISC_COMM_EXEC,
			     entry->time);
		return perfring_pmclog_map_program(log, process, entry);
	case PMCLOG_PROCFORK:
		return fork_process(log, process, entry);
	case PMCLOG_PROCEXIT:
	case PMCLOG_SYSEXIT:
		hold_exit(log, process, entry->time);
		break;
	case PMCLOG_PMCATTACH:
		if (!*process->name)
			name_process(log, process, base_name(entry->text), 0, entry->time);
		break;
	case PMCLOG_PROC_CREATE:
		name_process(log, process, entry->text, 0, entry->time);
		break;
	case PMCLOG_THR_CREATE:
		create_thread(log, process, entry);
		break;
	case PMCLOG_THR_EXIT:
		end_thread(log, entry);
		break;
	default:
		announce_thread(log, process, entry);
	}
	return 0;
}
