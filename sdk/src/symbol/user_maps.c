/* SPDX-License-Identifier: MIT */
/* Which image a process's new map shows: a file, a JIT's list, or still the program. */
#include <string.h>
#include <sys/mman.h>

#include "symbol/state.h"

void perfring_map_image(struct perfring_machine_state *state, struct perfring_map_node **root,
			const struct perfring_image_key *key, struct perfring_map map)
{
	struct perfring_image_entry *image =
		key->anchor == PERFRING_ANCHOR_UNMAPPED ? NULL : perfring_image_of(state, key);

	perfring_maps_add(state, root, map, image);
	if (image)
		perfring_image_release(state, image);
}

static bool is_anonymous(const char *path)
{
	static const char starts[][16] = { "//anon", "/dev/zero",    "/anon_hugepage", "/SYSV",
					   "[anon:", "[anon_shmem:", "[stack",	       "[heap]" };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(starts); i++)
		if (!strncmp(path, starts[i], strlen(starts[i])))
			return true;
	return false;
}

/* Huge pages also come from a memfd, or from a nameless file in hugetlbfs. */
static bool is_mere_memory(const struct perfring_image_key *key)
{
	return is_anonymous(key->path) ||
	       (strstr(key->path, " (deleted)") && !key->build_id.size &&
		perfring_mark_of(key->inode.generation) != PERFRING_MARK_FINGERPRINT);
}

static void map_part(struct perfring_machine_state *state, struct perfring_process *process,
		     const struct perfring_image_key *key, struct perfring_map map, uint64_t start,
		     uint64_t end)
{
	map.offset += start - map.start;
	map.start = start;
	map.end = end;
	if (start < end)
		perfring_map_image(state, &process->maps, key, map);
}

/*
 * Memory that takes the place of a program's code is a copy of it, as on huge pages. A library's
 * place may have been freed by dlclose(), of which no record tells: only the recorder can know.
 * And the kernel reports inherited code again when a child protects it, or maps more beside it.
 */
static bool stays(const struct perfring_map_node *node, const struct perfring_process *process,
		  const struct perfring_image_key *key)
{
	const struct perfring_image_entry *old = node->image;

	if (old->image.kind == PERFRING_IMAGE_SYMBOL_MAP)
		return old->owner.pid != process->pid &&
		       (key->kind == PERFRING_IMAGE_SYMBOL_MAP || is_anonymous(key->path));
	return old->is_program && node->map.prot & PROT_EXEC;
}

static void map_memory(struct perfring_machine_state *state, struct perfring_process *process,
		       const struct perfring_image_key *key, struct perfring_map map)
{
	const struct perfring_map_node *node;
	uint64_t start = map.start, at = map.start;

	while ((node = perfring_maps_next(&process->maps, at)) && node->map.start < map.end) {
		at = node->map.end;
		if (stays(node, process, key)) {
			map_part(state, process, key, map, start, node->map.start);
			start = at;
		}
	}
	map_part(state, process, key, map, start, map.end);
}

/* An exec maps the program before its loader. */
static void note_program(struct perfring_process *process, uint64_t address)
{
	const struct perfring_map_node *node = perfring_maps_find(&process->maps, address);

	if (node && node->image->image.kind == PERFRING_IMAGE_ELF)
		node->image->is_program = true;
	process->awaits_program = false;
}

void perfring_map_in_process(struct perfring_machine_state *state, struct perfring_image_key *key,
			     struct perfring_map map, const struct perfring_record_mmap *record)
{
	struct perfring_process *process =
		perfring_living_task(state, record->pid, record->tid)->process;
	const bool is_code = map.prot & PROT_EXEC, is_memory = is_mere_memory(key);
	char list[PERFRING_JIT_PATH_SIZE];

	/* With no room for the thread, its process's older map must still go. */
	if (!process)
		process = perfring_process_of(state, record->pid);
	if (!process)
		return;
	perfring_jit_take_mark(state, process, key->inode.generation);
	if (perfring_marks_pids(key->inode.generation))
		key->inode.generation = 0;
	/* All its anonymous code is one image, as in perf. */
	if (is_code && is_anonymous(key->path) && !perfring_note_of(state, key->path, false)) {
		*key = perfring_jit_list_key(&process->owners[0], list);
		map.offset = map.start;
	}
	if (is_memory)
		map_memory(state, process, key, map);
	else
		perfring_map_image(state, &process->maps, key, map);
	if (is_code && process->awaits_program)
		note_program(process, map.start);
}
