/* SPDX-License-Identifier: MIT */
/* Loads an image's symbols from whatever has them: its files, or the recording. */
#include <string.h>

#include "symbol/search.h"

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
