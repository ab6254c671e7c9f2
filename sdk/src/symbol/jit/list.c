/* SPDX-License-Identifier: MIT */
/* Finds a JIT's /tmp/perf-PID.map, also in a container, where the process has another pid. */
#include <stdio.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "symbol/search.h"

struct perfring_image_key perfring_jit_list_key(const struct perfring_jit_owner *owner,
						char path[PERFRING_JIT_PATH_SIZE])
{
	(void)sprintf(path, "/tmp/perf-%u.map", owner->pid);
	return (struct perfring_image_key){ .path = path,
					    .kind = PERFRING_IMAGE_SYMBOL_MAP,
					    .inode = { .number = owner->pid,
						       .minor = owner->serial },
					    .owner = *owner };
}

void perfring_jit_take_mark(struct perfring_machine_state *state, struct perfring_process *process,
			    uint64_t mark)
{
	struct perfring_jit_owner *self = &process->owners[0], *parent = &process->owners[1];
	const uint32_t parent_pid = perfring_mark_parent_pid(mark);
	bool in_container;

	if (!perfring_marks_pids(mark))
		return;
	self->own_pid = mark & PERFRING_MARK_PID_MASK;
	self->has_own_tmp = perfring_mark_of(mark) == PERFRING_MARK_OWN_PID_AND_TMP;
	in_container = self->has_own_tmp || (self->own_pid && self->own_pid != self->pid);
	if (!parent_pid || parent->own_pid)
		return;
	/* The fork came before the recording. Each container has its own parent of that number. */
	if (!parent->pid)
		*parent = (struct perfring_jit_owner){
			.pid = parent_pid, .serial = in_container ? (uint32_t)++state->serials : 0
		};
	parent->own_pid = parent_pid & PERFRING_MARK_PID_MASK;
	parent->has_own_tmp = self->has_own_tmp;
}

static bool try_list(struct perfring_search *search, const struct perfring_root *root, uint32_t pid)
{
	char list[PERFRING_JIT_PATH_SIZE], path[PATH_MAX];
	int fd;

	(void)sprintf(list, "/tmp/perf-%u.map", pid);
	fd = pid ? perfring_search_open(search, root, list, path) : -1;
	if (fd >= 0)
		perfring_read_jit_list(search->state, fd, search->entry);
	return fd >= 0;
}

/* While a process runs, its /tmp can be reached, and so can the pid that it knows itself by. */
static bool try_process_root(struct perfring_search *search)
{
	const struct perfring_jit_owner *owner = &search->entry->owner;
	struct perfring_root root = { .path = root.room };

	(void)sprintf(root.room, "/proc/%u/root", search->pid);
	return try_list(search, &root,
			owner->own_pid ? owner->own_pid : perfring_own_pid_of(owner->pid));
}

bool perfring_load_jit_list(struct perfring_search *search)
{
	const struct perfring_jit_owner *owner = &search->entry->owner;
	struct perfring_root root;

	search->entry->addressing = PERFRING_BY_ADDRESS;
	search->entry->last_read_s = perfring_now() / PERFRING_NS_PER_S;
	for (uint32_t index = 0; perfring_next_root(search, &index, &root);) {
		const bool is_here = !root.path[0];

		if (!root.trusted)
			continue;
		if (root.path == root.room) {
			if (try_process_root(search))
				return true;
			continue;
		}
		/* In our /tmp, the number that it has in its container is another process's. */
		if ((owner->own_pid != owner->pid && !(is_here && owner->has_own_tmp) &&
		     try_list(search, &root, owner->own_pid)) ||
		    try_list(search, &root, owner->pid) ||
		    (is_here && !search->state->live && try_process_root(search)))
			return true;
	}
	return false;
}

struct perfring_image_entry *perfring_stored_jit_list(struct perfring_machine_state *state,
						      uint32_t pid)
{
	char name[PERFRING_JIT_PATH_SIZE];

	if (!state->has_stored_jit_lists)
		return NULL;
	(void)sprintf(name, "perf-%u.map", pid);
	return perfring_note_of(state, name, false);
}
