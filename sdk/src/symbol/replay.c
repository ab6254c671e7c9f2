/* SPDX-License-Identifier: MIT */
#include "symbol/replay.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "symbol/state.h"

/* Ends the record at replay->words, whose fixed part of `size` bytes is filled in. */
static bool put_name(struct perfring_replay *replay, size_t size, const char *name)
{
	struct perfring_header *header = (void *)replay->words;
	const size_t length = strnlen(name, PATH_MAX - 1);

	header->size = (uint16_t)perfring_align8(size + length + 1);
	memset((char *)header + header->size - 8, 0, 8);
	memcpy((char *)header + size, name, length);
	return true;
}

/* Its pid in a container, and its parent's, by which a later reader finds the lists of JIT code. */
static uint64_t pids_of(const struct perfring_jit_owner *self,
			const struct perfring_jit_owner *parent)
{
	const uint32_t parent_pid = parent->own_pid ? parent->own_pid : parent->pid;

	if (!self->own_pid && !parent_pid)
		return 0;
	return perfring_mark_pids(self->own_pid, parent_pid, self->has_own_tmp);
}

static bool put_map(struct perfring_replay *replay, uint32_t pid,
		    const struct perfring_map_node *node, const char *path)
{
	const struct perfring_image_entry *image = node->image;
	struct perfring_record_mmap2 *map = (void *)replay->words;
	const bool kernel = pid == PERFRING_KERNEL_PID;

	*map = (struct perfring_record_mmap2){
		.header = { PERFRING_RECORD_MMAP2,
			    kernel ? PERFRING_MODE_KERNEL : PERFRING_MODE_USER, 0 },
		.pid = pid,
		.tid = kernel ? 0 : pid,
		.addr = node->map.start,
		.len = node->map.end - node->map.start,
		.pgoff = node->map.offset,
		.prot = node->map.prot,
		.flags = node->map.flags,
	};
	if (!kernel && !(map->prot & PROT_EXEC))
		map->header.misc |= PERFRING_MISC_MMAP_DATA;
	replay->address = node->map.end;
	if (image->image.kind == PERFRING_IMAGE_SYMBOL_MAP) {
		path = "//anon";
	} else if (image->recorded_id.size) {
		map->header.misc |= PERFRING_MISC_MMAP_BUILD_ID;
		map->build_id = image->recorded_id;
	} else {
		map->inode = image->inode;
	}
	if (!kernel && map->prot & PROT_EXEC && !image->recorded_id.size &&
	    !map->inode.generation &&
	    (!map->inode.number || map->flags & MAP_SHARED || strstr(path, " (deleted)")))
		map->inode.generation =
			pid == replay->process->pid
				? pids_of(&replay->process->owners[0], &replay->process->owners[1])
				: pids_of(&image->owner, &(struct perfring_jit_owner){ 0 });
	return put_name(replay, sizeof(*map), path);
}

/* As in a recorder's snapshot, each map of the kernel comes again as an MMAP record. */
static bool repeat_as_mmap(struct perfring_replay *replay)
{
	struct perfring_record_mmap2 *map = (void *)replay->words;

	memmove(&map->inode, map->filename, replay->name_size);
	map->header = (struct perfring_header){ PERFRING_RECORD_MMAP, PERFRING_MODE_KERNEL,
						(uint16_t)(sizeof(struct perfring_record_mmap) +
							   replay->name_size) };
	replay->name_size = 0;
	return true;
}

static bool put_kernel_map(struct perfring_replay *replay, const struct perfring_map_node *node,
			   const char *path)
{
	put_map(replay, PERFRING_KERNEL_PID, node, path);
	replay->name_size = (uint32_t)perfring_align8(strnlen(path, PATH_MAX - 1) + 1);
	return true;
}

static bool next_module(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	const struct perfring_map_node *node =
		perfring_maps_next(&state->kernel_maps, replay->address);

	if (replay->name_size)
		return repeat_as_mmap(replay);
	return node && put_kernel_map(replay, node, node->image->image.path);
}

static bool next_kernel(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	char name[sizeof(PERFRING_KERNEL_NAME) + sizeof(state->kernel_symbol)];

	if (replay->name_size)
		return repeat_as_mmap(replay);
	if (replay->address || !state->kernel.map.start)
		return false;
	(void)snprintf(name, sizeof(name), PERFRING_KERNEL_NAME "%s", state->kernel_symbol);
	return put_kernel_map(replay, &state->kernel, name);
}

static bool next_kernel_mark(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	struct perfring_record_mmap2 *map = (void *)replay->words;

	if (!state->kernel_mark.generation || !next_kernel(replay, state))
		return false;
	map->header.misc = PERFRING_MODE_KERNEL;
	map->inode = state->kernel_mark;
	replay->name_size = 0;
	return true;
}

static bool next_name(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	while (replay->task || replay->bucket <= state->bucket_mask) {
		const struct perfring_task *task = replay->task;

		replay->task = task ? task->next : state->tasks[replay->bucket++];
		if (!task || task->dead || !task->named)
			continue;
		*(struct perfring_record_comm *)(void *)replay->words =
			(struct perfring_record_comm){ .header.type = PERFRING_RECORD_COMM,
						       .pid = task->thread.pid,
						       .tid = task->thread.tid };
		return put_name(replay, sizeof(struct perfring_record_comm), task->thread.name);
	}
	return false;
}

/* Anonymous code is named by the list of the process that mapped it. Returns that pid, or 0. */
static uint32_t lister_of(const struct perfring_map_node *node)
{
	return node->image->image.kind == PERFRING_IMAGE_SYMBOL_MAP
		       ? (uint32_t)node->image->inode.number
		       : 0;
}

/* The first process whose anonymous code this one has from a fork, or 0. */
static uint32_t find_donor(struct perfring_process *process)
{
	const struct perfring_map_node *node;

	for (uint64_t at = 0; (node = perfring_maps_next(&process->maps, at)); at = node->map.end)
		if (lister_of(node) && lister_of(node) != process->pid)
			return lister_of(node);
	return 0;
}

/* Moves on to the next process that lives. Returns false if there is none. */
static bool next_process(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	replay->address = 0;
	do {
		if (!replay->process && replay->bucket > state->bucket_mask)
			return false;
		replay->process = replay->process ? replay->process->next
						  : state->processes[replay->bucket++];
	} while (!replay->process || !replay->process->living);
	replay->donor = find_donor(replay->process);
	return true;
}

/* The process's next map among those that it has from its donor, or among the others. */
static const struct perfring_map_node *next_node(struct perfring_replay *replay, bool inherited)
{
	const struct perfring_map_node *node;

	while ((node = perfring_maps_next(&replay->process->maps, replay->address)) &&
	       inherited != (replay->donor && lister_of(node) == replay->donor))
		replay->address = node->map.end;
	return node;
}

/* No map can name another process's list, so the donor maps that code and then forks again. */
static bool next_inheritance(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	const struct perfring_map_node *node;

	while (!replay->donor)
		if (!next_process(replay, state))
			return false;
	node = next_node(replay, true);
	if (node)
		return put_map(replay, replay->donor, node, node->image->image.path);
	*(struct perfring_record_task *)(void *)replay->words = (struct perfring_record_task){
		.header = { PERFRING_RECORD_FORK, 0, sizeof(struct perfring_record_task) },
		.pid = replay->process->pid,
		.tid = replay->process->pid,
		.ppid = replay->donor,
		.ptid = replay->donor,
	};
	replay->donor = 0;
	return true;
}

static bool next_map(struct perfring_replay *replay, struct perfring_machine_state *state)
{
	const struct perfring_map_node *node = NULL;

	while (!replay->process || !(node = next_node(replay, false)))
		if (!next_process(replay, state))
			return false;
	return put_map(replay, replay->process->pid, node, node->image->image.path);
}

bool perfring_replay_next(struct perfring_replay *replay, struct perfring_machine *machine,
			  const struct perfring_event *event, struct perfring_record *record)
{
	static bool (*const phases[])(struct perfring_replay *, struct perfring_machine_state *) = {
		next_module, next_kernel_mark, next_kernel, next_inheritance, next_name, next_map,
	};
	struct perfring_header *header = (void *)replay->words;
	const uint32_t trailer_size = perfring_trailer_size(&event->attr);

	for (; replay->phase < PERFRING_ARRAY_SIZE(phases); replay->phase++) {
		if (phases[replay->phase](replay, machine->state)) {
			memset((char *)header + header->size, 0, trailer_size);
			header->size = (uint16_t)(header->size + trailer_size);
			*record = perfring_record_at(header, event);
			return true;
		}
		replay->address = replay->bucket = 0;
	}
	return false;
}

static struct perfring_task *first_ended(struct perfring_task *task)
{
	while (task && (task->dead || !task->thread.tid || !kill((pid_t)task->thread.tid, 0) ||
			errno != ESRCH))
		task = task->next;
	return task;
}

void perfring_machine_forget_ended(struct perfring_machine *machine)
{
	struct perfring_machine_state *state = machine->state;
	const struct perfring_task *task;

	/* An exit may bury any other thread, so each search starts from the bucket again. */
	for (uint32_t i = 0; i <= state->bucket_mask; i++)
		while ((task = first_ended(state->tasks[i])))
			perfring_task_exit(state, task->thread.pid, task->thread.tid);
}
