/* SPDX-License-Identifier: MIT */
/* The symbols of the kernel and its modules, which may have been at other addresses in each boot.
 */
#include <fcntl.h>
#include <string.h>

#include "base/procfs.h"
#include "symbol/search.h"

#define PAGE_MASK_MIN 0xfffULL

/* The map's offset is where kernel_symbol lay during the recording. */
static void relocate(struct perfring_search *search, uint64_t listed_at)
{
	const uint64_t recorded_at = search->state->kernel.map.offset;

	search->entry->addressing = PERFRING_BY_ADDRESS;
	search->entry->bias = listed_at && recorded_at ? listed_at - recorded_at : 0;
}

static bool is_running_kernel(const struct perfring_machine_state *state)
{
	const struct perfring_build_id *recorded = &state->kernel.image->image.build_id;
	struct perfring_memory_source source;
	struct perfring_elf running = { .source = &source.source };
	char notes[1024];
	int size;

	if (!recorded->size)
		return state->same_host;
	size = perfring_read_all(perfring_open_path("/sys/kernel/notes"), notes, sizeof(notes));
	perfring_memory_source_init(&source, notes, size > 0 ? (size_t)size : 0);
	perfring_elf_find_build_id(&running, 0, source.source.size);
	return perfring_same_build(recorded, &running.build_id);
}

static bool load_kallsyms(struct perfring_search *search, const char *path, int fd,
			  struct perfring_table *kernel)
{
	uint64_t start = 0;
	const char *fault =
		fd < 0 ? strerror(-fd) : perfring_read_kallsyms(search->state, fd, kernel, &start);

	if (fault)
		perfring_search_fail(search, path,
				     fd < 0 ? PERFRING_IMAGE_NOT_FOUND : PERFRING_IMAGE_UNUSABLE,
				     fault);
	else if (kernel)
		relocate(search, start);
	return !fault;
}

/* With no `kernel`, it takes only the modules' symbols. */
static bool try_kallsyms(struct perfring_search *search, struct perfring_table *kernel)
{
	struct perfring_machine_state *state = search->state;
	const char *given = state->options.kallsyms;

	state->read_kallsyms = true;
	perfring_table_free(&state->module_table, &state->symbol_pool);
	if (given) {
		/* The user named it, so it may be a pipe. */
		const int fd = open(given, O_RDONLY | O_CLOEXEC | O_NOCTTY);

		return load_kallsyms(search, given, fd < 0 ? -errno : fd, kernel);
	}
	if (is_running_kernel(state))
		return load_kallsyms(search, "/proc/kallsyms", perfring_open_path("/proc/kallsyms"),
				     kernel);
	perfring_search_fail(search, "/proc/kallsyms", PERFRING_IMAGE_NOT_FOUND,
			     "not tried, as it is not known to be the recorded kernel's");
	return false;
}

static bool find_vmlinux(struct perfring_search *search, struct perfring_found *found)
{
	const char *release = search->state->os_release;
	struct perfring_root root = { .path = "", .trusted = true };

	if (search->state->options.vmlinux)
		return perfring_try_elf(search, &root, found, "%s", search->state->options.vmlinux);
	for (uint32_t index = 0; perfring_next_root(search, &index, &root);)
		if (root.path != root.room &&
		    (perfring_try_elf(search, &root, found, "/usr/lib/debug/boot/vmlinux-%s",
				      release) ||
		     perfring_try_elf(search, &root, found, "/boot/.debug/vmlinux-%s", release) ||
		     perfring_try_elf(search, &root, found, "/boot/vmlinux-%s", release) ||
		     perfring_try_elf(search, &root, found, "/lib/modules/%s/build/vmlinux",
				      release) ||
		     (root.path[0] && perfring_try_elf(search, &root, found, "/vmlinux"))))
			return true;
	return perfring_find_debug_file(search, NULL, found);
}

static bool try_vmlinux(struct perfring_search *search)
{
	struct perfring_found found = { .file.fd = -1 };
	uint64_t start = 0;
	bool loaded;

	if (!find_vmlinux(search, &found))
		return false;
	loaded = perfring_elf_add_symbols(&found.elf, SHT_SYMTAB, &search->entry->own_table,
					  &search->state->symbol_pool, search->state->kernel_symbol,
					  &start);
	if (loaded) {
		relocate(search, search->state->kernel_symbol[0] ? start : 0);
		perfring_keep_file(search, found.path);
	} else {
		perfring_search_fail(search, found.path, PERFRING_IMAGE_UNUSABLE, "it is stripped");
	}
	perfring_found_close(&found);
	return loaded;
}

/* vmlinux has sizes and lines. Live, kallsyms is at hand and needs less memory. */
bool perfring_load_kernel(struct perfring_search *search)
{
	const struct perfring_machine_state *state = search->state;

	if (state->options.vmlinux || (!state->options.kallsyms && !state->live))
		return try_vmlinux(search) || try_kallsyms(search, &search->entry->own_table);
	return try_kallsyms(search, &search->entry->own_table) || try_vmlinux(search);
}

static bool is_in_module(const struct perfring_table *all, const struct perfring_symbol *symbol,
			 const char *module)
{
	const char *name = perfring_symbol_name(all, symbol);

	return !strcmp(name + strlen(name) + 1, module);
}

static bool take_module_from_kallsyms(struct perfring_search *search)
{
	struct perfring_machine_state *state = search->state;
	struct perfring_image_entry *entry = search->entry;
	const struct perfring_table *all = &state->module_table;
	const struct perfring_map *map = search->map;
	uint64_t lowest = UINT64_MAX;

	if (!state->read_kallsyms && state->kernel.image->image.state == PERFRING_IMAGE_UNREAD)
		perfring_name_address(state, &state->kernel, 0, 0,
				      &(struct perfring_location){ 0 });
	if (!state->read_kallsyms)
		try_kallsyms(search, NULL);
	entry->own_table.full = all->full;
	for (uint32_t i = 0; i < all->count; i++) {
		const struct perfring_symbol *symbol = &all->symbols[i];
		const char *name = perfring_symbol_name(all, symbol);

		if (!is_in_module(all, symbol, entry->image.name))
			continue;
		perfring_table_add(&entry->own_table, &state->symbol_pool, symbol->address,
				   symbol->size, true, symbol->rank, name, strlen(name));
		if (symbol->address < lowest)
			lowest = symbol->address;
	}
	/* In another boot it lay elsewhere. Its code starts at a page's start in both. */
	entry->addressing = PERFRING_BY_MAP;
	entry->bias = lowest & ~PAGE_MASK_MIN;
	if (lowest >= map->start && lowest < map->end && !state->kernel.image->bias)
		entry->bias = map->start;
	return entry->own_table.count;
}

bool perfring_load_module(struct perfring_search *search)
{
	if (perfring_load_elf(search))
		return true;
	perfring_image_forget(search->state, search->entry);
	return take_module_from_kallsyms(search);
}
