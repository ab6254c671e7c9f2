/* SPDX-License-Identifier: MIT */
/* Loads an image's symbols at its first use, from whatever has them, and names addresses. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "symbol/search.h"

/* More than any vDSO has. Its section table, which is last, says how much is really there. */
#define VDSO_SIZE_MAX (1U << 20)

void perfring_keep_file(struct perfring_search *search, const char *path)
{
	char *copy = perfring_pool_take(&search->state->symbol_pool, strlen(path) + 1);

	if (copy)
		stpcpy(copy, path);
	search->entry->image.file = copy;
}

static bool add_symbols(struct perfring_search *search, struct perfring_elf *elf, uint32_t type)
{
	return perfring_elf_add_symbols(elf, type, &search->entry->own_table,
					&search->state->symbol_pool, NULL, NULL);
}

static void take_segments(struct perfring_search *search, struct perfring_elf *elf)
{
	struct perfring_image_entry *entry = search->entry;
	const bool has_offsets = perfring_elf_segments(elf, entry->segments);
	const struct perfring_segment *text = entry->segments;

	entry->addressing = has_offsets ? PERFRING_BY_SEGMENT : PERFRING_BY_FIRST_SEGMENT;
	if (entry->anchor)
		entry->addressing = PERFRING_BY_OFFSET;
	if (entry->anchor == PERFRING_ANCHOR_TEXT && elf->type != ET_REL)
		entry->bias =
			text->address - (text->alignment ? text->address % text->alignment : 0);
	if (entry->anchor == PERFRING_ANCHOR_ENTRY)
		entry->bias = elf->entry;
	if (elf->type == ET_REL)
		entry->addressing = PERFRING_BY_MAP;
	if (!entry->image.build_id.size)
		entry->image.build_id = elf->build_id;
}

static bool has_lines(struct perfring_elf *elf)
{
	struct perfring_packed section;

	return perfring_elf_find_debug_section(elf, "line", &section);
}

/* The vDSO is no file, but this process has the running kernel's, if it is of our width. */
bool perfring_open_own_vdso(const struct perfring_search *search,
			    struct perfring_memory_source *memory, struct perfring_elf *elf)
{
	const uintptr_t start = getauxval(AT_SYSINFO_EHDR);
	const struct perfring_build_id *wanted = &search->entry->image.build_id;

	perfring_memory_source_init(memory, (const void *)start, sizeof(Elf64_Ehdr)); /* NOLINT */
	if (!start || !perfring_elf_open(elf, &memory->source))
		return false;
	memory->source.size =
		elf->sections_offset + (uint64_t)elf->section_count * PERFRING_ELF_SIZE(elf, Shdr);
	if (memory->source.size > VDSO_SIZE_MAX || !perfring_elf_open(elf, &memory->source))
		return false;
	if (wanted->size)
		return perfring_same_build(wanted, &elf->build_id);
	return search->state->same_host &&
	       (search->map->start > UINT32_MAX) == (start > UINT32_MAX);
}

bool perfring_load_elf(struct perfring_search *search)
{
	struct perfring_found image = { .file.fd = -1 }, debug = { .file.fd = -1 };
	struct perfring_image_entry *entry = search->entry;
	struct perfring_pool *pool = &search->state->symbol_pool;
	const bool is_vdso = !strcmp(entry->image.path, "[vdso]");
	struct perfring_memory_source memory;
	const bool found = is_vdso ? perfring_open_own_vdso(search, &memory, &image.elf)
				   : perfring_find_image(search, &image);
	bool named = false;

	/* The stubs go first, so that the table need not grow once it is large. */
	if (found) {
		search->failure = PERFRING_IMAGE_NOT_FOUND;
		take_segments(search, &image.elf);
		perfring_elf_add_plt(&image.elf, &entry->own_table, pool);
	} else if (is_vdso) {
		perfring_search_fail(search, "[vdso]", PERFRING_IMAGE_NOT_FOUND,
				     "this machine's is not known to be the recorded one");
	}
	if ((!found || !has_lines(&image.elf)) &&
	    perfring_find_debug_file(search, found && !is_vdso ? &image : NULL, &debug)) {
		if (!found)
			take_segments(search, &debug.elf);
		named = add_symbols(search, &debug.elf, SHT_SYMTAB);
	}
	entry->image.unverified =
		!is_vdso && ((found && !image.verified) || (named && !debug.verified));
	if (named || (found && !is_vdso))
		perfring_keep_file(search, named ? debug.path : image.path);
	if (found && !named)
		named = add_symbols(search, &image.elf, SHT_SYMTAB);
	if (found && !named) {
		named = add_symbols(search, &image.elf, SHT_DYNSYM) && is_vdso;
		named |= PERFRING_CONFIG_MINI_DEBUG_INFO &&
			 perfring_elf_add_debugdata(&image.elf, &entry->own_table, pool);
		if (search->failure == PERFRING_IMAGE_NOT_FOUND)
			search->failure = PERFRING_IMAGE_STRIPPED;
		if (perfring_elf_is_cut_short(&image.elf)) {
			perfring_search_fail(search, image.path, PERFRING_IMAGE_UNUSABLE,
					     "it is cut short");
			search->failure = PERFRING_IMAGE_UNUSABLE;
		}
	}
	perfring_found_close(&image);
	perfring_found_close(&debug);
	return named;
}

void perfring_machine_add_symbol(const struct perfring_stored_symbol *symbol, void *machine)
{
	struct perfring_machine_state *state = ((struct perfring_machine *)machine)->state;
	struct perfring_image_entry *note = state->last_note;
	const bool has_offset = symbol->image_offset != UINT64_MAX;

	if (!note || strcmp(note->image.path, symbol->image) != 0)
		note = state->last_note = perfring_note_of(state, symbol->image, true);
	if (!note)
		return;
	/* The oldest files bring each symbol just ahead of its first sample. */
	if (!note->own_table.count && !note->own_table.full)
		note->lists = ++state->lists;
	if (symbol->kind == PERFRING_IMAGE_SYMBOL_MAP) {
		state->has_stored_jit_lists = true;
		note->image.kind = PERFRING_IMAGE_SYMBOL_MAP;
		note->image.state = PERFRING_IMAGE_NAMED;
	}
	note->bias = symbol->image_address - (has_offset ? symbol->image_offset : 0);
	if (symbol->kind == PERFRING_IMAGE_DEX) {
		note->addressing = PERFRING_BY_OFFSET;
	} else if (symbol->kind == PERFRING_IMAGE_MODULE && has_offset) {
		note->addressing = PERFRING_BY_MAP;
	} else if (symbol->kind == PERFRING_IMAGE_ELF && strncmp(symbol->image, "[JIT ", 5) != 0) {
		note->addressing = has_offset ? PERFRING_BY_OFFSET : PERFRING_BY_MAP;
	} else {
		note->addressing = PERFRING_BY_ADDRESS;
		note->bias = 0;
	}
	perfring_table_add(&note->own_table, &state->symbol_pool, symbol->address,
			   symbol->size ? symbol->size : PERFRING_SYMBOL_SIZE_MAX, !symbol->size,
			   PERFRING_RANK_GLOBAL, symbol->name, strlen(symbol->name));
}

static bool load_files(struct perfring_search *search)
{
	switch (search->entry->image.kind) {
	case PERFRING_IMAGE_KERNEL:
		return perfring_load_kernel(search);
	case PERFRING_IMAGE_MODULE:
		return perfring_load_module(search);
	case PERFRING_IMAGE_SYMBOL_MAP:
		return perfring_load_jit_list(search);
	default:
		return perfring_load_elf(search);
	}
}

/* simpleperf's symbols for it. Those of a module that came from kallsyms are with the kernel's. */
static struct perfring_image_entry *list_of(struct perfring_machine_state *state,
					    const struct perfring_image *image)
{
	struct perfring_image_entry *note = perfring_note_of(state, image->path, false);

	if (image->kind == PERFRING_IMAGE_MODULE && (!note || !note->own_table.count))
		note = perfring_note_of(state, PERFRING_KERNEL_NAME, false);
	return note && (note->own_table.count || note->own_table.full) ? note : NULL;
}

void perfring_take_noted_build_id(struct perfring_machine_state *state,
				  struct perfring_image_entry *entry)
{
	const struct perfring_image_entry *note = perfring_note_of(state, entry->image.path, false);

	if (note && !entry->recorded_id.size && note->recorded_id.size)
		entry->image.build_id = note->recorded_id;
}

/* A file also has lines, and functions that simpleperf did not keep, so its list comes second. */
static enum perfring_image_state load(struct perfring_search *search)
{
	struct perfring_image_entry *entry = search->entry;
	struct perfring_image_entry *note =
		perfring_note_of(search->state, entry->image.path, false);
	struct perfring_image_entry *list = list_of(search->state, &entry->image);

	perfring_take_noted_build_id(search->state, entry);
	if ((entry->image.build_id.size || !list || list != note) && load_files(search) &&
	    !entry->own_table.full)
		return PERFRING_IMAGE_NAMED;
	if (!list)
		return entry->own_table.full ? PERFRING_IMAGE_NO_ROOM : search->failure;
	perfring_image_forget(search->state, entry);
	entry->table = &list->own_table;
	entry->addressing = list->addressing;
	entry->bias = list->bias;
	return list->own_table.full ? PERFRING_IMAGE_NO_ROOM : PERFRING_IMAGE_NAMED;
}

static bool evict_unused(struct perfring_machine_state *state)
{
	bool evicted = false;

	while (perfring_image_evict(state))
		evicted = true;
	return evicted;
}

void perfring_read_symbols(struct perfring_search *search)
{
	enum perfring_image_state outcome;

	do {
		search->failure = PERFRING_IMAGE_NOT_FOUND;
		search->log[0] = '\0';
		outcome = load(search);
		if (outcome == PERFRING_IMAGE_NO_ROOM)
			perfring_image_forget(search->state, search->entry);
	} while (outcome == PERFRING_IMAGE_NO_ROOM && evict_unused(search->state));
	search->entry->image.state = outcome;
	search->entry->lists = search->state->lists;
}

/* Memory, or a file that nothing shows to be ELF: a memfd, a file in /dev/shm, a code cache. */
static bool may_hold_jit_code(const struct perfring_image_entry *entry)
{
	return entry->image.kind == PERFRING_IMAGE_SYMBOL_MAP ||
	       (!entry->image.file && !entry->table->count && !entry->image.build_id.size &&
		!perfring_has_fingerprint(entry) && entry->image.state != PERFRING_IMAGE_DIFFERS);
}

/* Not inlined, so that only a first use pays for the stack that the search takes. */
__attribute__((noinline)) static void use_first(struct perfring_machine_state *state,
						struct perfring_process *process,
						const struct perfring_map_node *node,
						uint64_t address)
{
	struct perfring_image_entry *entry = node->image;
	struct perfring_search search = {
		.state = state, .entry = entry, .map = &node->map, .pid = process ? process->pid : 0
	};
	struct perfring_location listed = { 0 };

	perfring_read_symbols(&search);
	if (process && may_hold_jit_code(entry))
		perfring_name_jit_code(state, process, node, address, &listed);
	if (listed.function)
		entry->image.state = PERFRING_IMAGE_NAMED;
	if (state->options.on_image)
		state->options.on_image(&entry->image, search.log, state->options.context);
}

/* An image with no names gets another try if the recording has brought its symbols since. */
static void retry_if_listed(struct perfring_machine_state *state,
			    struct perfring_image_entry *entry)
{
	const struct perfring_image_entry *note = perfring_note_of(state, entry->image.path, false);

	if (note && note->lists > entry->lists)
		perfring_image_forget(state, entry);
	entry->lists = state->lists;
}

/* With no offsets, only a map that holds the one segment whole can be placed. */
static uint64_t in_only_segment(const struct perfring_segment *segment,
				const struct perfring_map *map, uint64_t in_map)
{
	/* A segment's offset and address agree below its alignment. */
	const uint64_t lead =
		segment->alignment ? (segment->address - map->offset) % segment->alignment : 0;

	if (segment[1].size || lead + segment->size > map->end - map->start ||
	    in_map - lead >= segment->size)
		return 0;
	return segment->address + in_map - lead;
}

uint64_t perfring_segment_address(const struct perfring_segment *segments, bool has_offsets,
				  const struct perfring_map *map, uint64_t address)
{
	const uint64_t offset = address - map->start + map->offset;

	if (!has_offsets)
		return in_only_segment(segments, map, address - map->start);
	for (size_t i = 0; i < PERFRING_SEGMENTS_MAX; i++)
		if (offset - segments[i].offset < segments[i].size)
			return offset - segments[i].offset + segments[i].address;
	return 0;
}

/* Returns 0 if it is not known. */
static uint64_t link_address_of(const struct perfring_map_node *node, uint64_t address)
{
	const struct perfring_image_entry *entry = node->image;
	const uint64_t in_map = address - node->map.start, offset = in_map + node->map.offset;

	switch (entry->addressing) {
	case PERFRING_BY_SEGMENT:
	case PERFRING_BY_FIRST_SEGMENT:
		return perfring_segment_address(entry->segments,
						entry->addressing == PERFRING_BY_SEGMENT,
						&node->map, address);
	case PERFRING_BY_MAP:
		return (entry->image.kind == PERFRING_IMAGE_MODULE ? offset : in_map) + entry->bias;
	case PERFRING_BY_OFFSET:
		return offset + entry->bias;
	default:
		return address + entry->bias;
	}
}

void perfring_name_address(struct perfring_machine_state *state, struct perfring_process *process,
			   const struct perfring_map_node *node, uint64_t address,
			   struct perfring_location *location)
{
	struct perfring_image_entry *entry = node->image;
	const struct perfring_symbol *symbol;

	if (entry->image.kind == PERFRING_IMAGE_GENERATED) {
		entry->image.state = PERFRING_IMAGE_NAMED;
		location->function = entry->image.path;
		location->function_offset = address - node->map.start;
		return;
	}
	if (entry->lists != state->lists && entry->image.state != PERFRING_IMAGE_NAMED)
		retry_if_listed(state, entry);
	/* A module's search needs the kernel's build id and place, and kallsyms may be a pipe. */
	if (entry->image.kind == PERFRING_IMAGE_MODULE && state->kernel.map.end &&
	    state->kernel.image->image.state == PERFRING_IMAGE_UNREAD)
		use_first(state, NULL, &state->kernel, address);
	if (entry->image.state == PERFRING_IMAGE_UNREAD)
		use_first(state, process, node, address);
	location->link_address = link_address_of(node, address);
	/* A JIT may also fill a program's own data, and make that executable. */
	if (process &&
	    (may_hold_jit_code(entry) || (entry->image.file && !location->link_address)) &&
	    node->map.prot & PROT_EXEC) {
		perfring_name_jit_code(state, process, node, address, location);
		return;
	}
	if (!location->link_address && entry->addressing <= PERFRING_BY_FIRST_SEGMENT)
		return;
	symbol = perfring_table_find(entry->table, location->link_address);
	/* In a list of the whole kernel, what lies before a module is another's. */
	if (symbol && entry->image.kind == PERFRING_IMAGE_MODULE && !entry->anchor &&
	    location->link_address - symbol->address > location->offset)
		return;
	if (symbol) {
		location->function = perfring_symbol_name(entry->table, symbol);
		location->function_offset = location->link_address - symbol->address;
	}
}
