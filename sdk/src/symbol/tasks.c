/* SPDX-License-Identifier: MIT */
/* Threads and their processes, through fork, exec, exit and the reuse of their numbers. */
#include <stdio.h>
#include <string.h>

#include "symbol/state.h"

#define DEAD_MAX 256U

static struct perfring_task **link_of_task(struct perfring_machine_state *state, uint32_t tid)
{
	struct perfring_task **link = &state->tasks[tid & state->bucket_mask];

	while (*link && (*link)->thread.tid != tid)
		link = &(*link)->next;
	return link;
}

static struct perfring_process **link_of_process(struct perfring_machine_state *state, uint32_t pid)
{
	struct perfring_process **link = &state->processes[pid & state->bucket_mask];

	while (*link && (*link)->pid != pid)
		link = &(*link)->next;
	return link;
}

struct perfring_process *perfring_process_of(struct perfring_machine_state *state, uint32_t pid)
{
	return *link_of_process(state, pid);
}

/* Each chain is dealt out between its old bucket and a new one. */
static void double_buckets(struct perfring_machine_state *state)
{
	const uint32_t count = state->bucket_mask + 1;

	state->bucket_mask += count;
	for (uint32_t i = 0; i < count; i++) {
		struct perfring_task *task = state->tasks[i], *next_task;
		struct perfring_process *process = state->processes[i], *next_process;

		state->tasks[i] = state->tasks[count + i] = NULL;
		state->processes[i] = state->processes[count + i] = NULL;
		for (; task; task = next_task) {
			next_task = task->next;
			task->next = NULL;
			*link_of_task(state, task->thread.tid) = task;
		}
		for (; process; process = next_process) {
			next_process = process->next;
			process->next = NULL;
			*link_of_process(state, process->pid) = process;
		}
	}
}

static void leave_the_living(struct perfring_task *task)
{
	if (!task->peer_link)
		return;
	*task->peer_link = task->next_peer;
	if (task->next_peer)
		task->next_peer->peer_link = task->peer_link;
	task->next_peer = NULL;
	task->peer_link = NULL;
}

static void leave_relatives(struct perfring_process *process)
{
	process->next_relative->previous_relative = process->previous_relative;
	process->previous_relative->next_relative = process->next_relative;
	process->next_relative = process->previous_relative = process;
}

/* From here on, no other process has compiled any of its code. */
static void start_program(struct perfring_machine_state *state, struct perfring_process *process)
{
	leave_relatives(process);
	memset(process->owners, 0, sizeof(process->owners));
	process->owners[0].pid = process->pid;
	process->owners[0].serial = (uint32_t)++state->serials;
}

static void inherit(struct perfring_machine_state *state, struct perfring_process *child,
		    struct perfring_process *parent)
{
	perfring_maps_copy(state, &child->maps, &parent->maps);
	memcpy(&child->owners[1], parent->owners, sizeof(child->owners) - sizeof(child->owners[0]));
	leave_relatives(child);
	child->previous_relative = parent;
	child->next_relative = parent->next_relative;
	parent->next_relative = child->next_relative->previous_relative = child;
}

static void release_process(struct perfring_machine_state *state, struct perfring_process *process)
{
	struct perfring_process **link;

	if (!process || --process->threads)
		return;
	link = link_of_process(state, process->pid);
	if (*link == process)
		*link = process->next;
	leave_relatives(process);
	perfring_maps_clear(state, &process->maps);
	perfring_give_node(&state->spare_processes, process);
}

/* Takes it out of the table. If it has exited, the queue of exited threads still has it. */
static void retire(struct perfring_machine_state *state, struct perfring_task *task)
{
	struct perfring_task **link = link_of_task(state, task->thread.tid);

	if (*link == task) {
		*link = task->next;
		state->task_count--;
	}
	leave_the_living(task);
	release_process(state, task->process);
	task->process = NULL;
	if (!task->dead)
		perfring_give_node(&state->spare_tasks, task);
}

bool perfring_task_drop_oldest(struct perfring_machine_state *state)
{
	struct perfring_task *task = state->oldest_dead;

	if (!task)
		return false;
	state->oldest_dead = task->next_peer;
	state->dead_count--;
	task->dead = false;
	retire(state, task);
	return true;
}

/* It is kept only for its threads' late samples. An exec or a lost EXIT ends it too. */
static void end_process(struct perfring_machine_state *state, struct perfring_process *process)
{
	*link_of_process(state, process->pid) = process->next;
	process->threads++;
	while (process->living)
		perfring_task_exit(state, process->pid, process->living->thread.tid);
	release_process(state, process);
}

/* One with no maps is as good as `fresh`: perf may list a process's threads before its leader. */
static struct perfring_process *hold_process(struct perfring_machine_state *state, uint32_t pid,
					     bool fresh)
{
	struct perfring_process *process = perfring_process_of(state, pid), **link;

	if (process && (!fresh || !process->maps)) {
		process->threads++;
		return process;
	}
	if (process)
		end_process(state, process);
	process = perfring_take_node(state, &state->spare_processes, sizeof(*process));
	if (process) {
		link = &state->processes[pid & state->bucket_mask];
		*process = (struct perfring_process){ .next = *link,
						      .pid = pid,
						      .threads = 1,
						      .next_relative = process,
						      .previous_relative = process };
		start_program(state, process);
		*link = process;
	}
	return process;
}

static struct perfring_task *create(struct perfring_machine_state *state, uint32_t pid,
				    uint32_t tid, bool new_process)
{
	struct perfring_process *process = hold_process(state, pid, new_process);
	struct perfring_task **bucket = &state->tasks[tid & state->bucket_mask];
	struct perfring_task *task = *link_of_task(state, tid);

	if (task)
		retire(state, task);
	task = process ? perfring_take_node(state, &state->spare_tasks, sizeof(*task)) : NULL;
	if (task) {
		*task = (struct perfring_task){ .next = *bucket,
						.next_peer = process->living,
						.peer_link = &process->living,
						.process = process };
		if (process->living)
			process->living->peer_link = &task->next_peer;
		*bucket = process->living = task;
		state->task_count++;
	} else {
		release_process(state, process);
		task = memset(&state->untracked, 0, sizeof(*task));
	}
	task->thread.pid = pid;
	task->thread.tid = tid;
	task->named = !tid;
	if (tid)
		(void)snprintf(task->thread.name, sizeof(task->thread.name), ":%d", (int)tid);
	else
		strcpy(task->thread.name, "swapper");
	if (state->task_count > state->bucket_mask && state->bucket_mask + 1 < state->bucket_room)
		double_buckets(state);
	return task;
}

struct perfring_task *perfring_sampled_task(struct perfring_machine_state *state, uint32_t pid,
					    uint32_t tid)
{
	struct perfring_task *task = *link_of_task(state, tid);

	/* A task that is nearly gone is sampled with no process. */
	if (task && (task->thread.pid == pid || pid == UINT32_MAX))
		return task;
	/* No record told of its start, so none may tell of its end. */
	task = create(state, pid, tid, false);
	perfring_task_exit(state, pid, tid);
	return task;
}

struct perfring_task *perfring_living_task(struct perfring_machine_state *state, uint32_t pid,
					   uint32_t tid)
{
	struct perfring_task *task = *link_of_task(state, tid);

	return task && task->thread.pid == pid && !task->dead ? task
							      : create(state, pid, tid, false);
}

void perfring_task_fork(struct perfring_machine_state *state, const struct perfring_record *record)
{
	const struct perfring_record_task *fork = record->task;
	const struct perfring_task *known = *link_of_task(state, fork->ptid);
	const bool has_parent = known && known->thread.pid == fork->ppid;
	/* A copy, and a hold on its process: making room for the child may bury a dead parent. */
	const struct perfring_task parent =
		has_parent ? *known
			   : (struct perfring_task){ .process = perfring_process_of(state,
										    fork->ppid) };
	const bool new_process = fork->pid == fork->tid && fork->pid != fork->ppid;
	struct perfring_task *child;

	if (parent.process)
		parent.process->threads++;
	child = create(state, fork->pid, fork->tid, new_process);
	if (parent.named) {
		memcpy(child->thread.name, parent.thread.name, sizeof(parent.thread.name));
		child->named = true;
	}
	if (new_process && parent.process && child->process &&
	    !(record->misc & PERFRING_MISC_FORK_EXEC))
		inherit(state, child->process, parent.process);
	release_process(state, parent.process);
}

void perfring_task_exit(struct perfring_machine_state *state, uint32_t pid, uint32_t tid)
{
	struct perfring_task *task = *link_of_task(state, tid);

	if (!task || task->dead || task->thread.pid != pid)
		return;
	task->dead = true;
	leave_the_living(task);
	*(state->oldest_dead ? &state->newest_dead->next_peer : &state->oldest_dead) = task;
	state->newest_dead = task;
	if (++state->dead_count > DEAD_MAX)
		perfring_task_drop_oldest(state);
}

void perfring_task_rename(struct perfring_machine_state *state,
			  const struct perfring_record *record)
{
	const uint32_t pid = record->comm->pid, tid = record->comm->tid;
	struct perfring_task *task = perfring_living_task(state, pid, tid);

	if (record->misc & PERFRING_MISC_COMM_EXEC) {
		if (task->process && task->process->threads == 1)
			perfring_maps_clear(state, &task->process->maps);
		else
			task = create(state, pid, tid, true);
		if (task->process) {
			start_program(state, task->process);
			task->process->awaits_program = true;
		}
	}
	*(char *)mempcpy(task->thread.name, record->comm->comm,
			 strnlen(record->comm->comm, sizeof(task->thread.name) - 1)) = '\0';
	task->named = true;
}
