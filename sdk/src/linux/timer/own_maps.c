/* SPDX-License-Identifier: MIT */
#include "linux/timer/own_maps.h"

#include <sys/mman.h>

#include "base/map_marks.h"

/* A program that has loaded or unloaded a library may well go on, so we watch closely this long. */
#define RESTLESS_MS 1000U
/* After an unload, a new file is named only once each look for this long has found it. */
#define SETTLING_MS 100U

static bool is_file(const struct perfring_record_mmap2 *map)
{
	return map->filename[0] == '/' && map->filename[1] != '/';
}

/* Maps of data are listed only for readers that unwind, and those need only the libraries'. */
static bool matters(const struct perfring_record_mmap2 *map)
{
	return map->prot & PROT_EXEC || (is_file(map) && map->flags == MAP_PRIVATE);
}

/* Not by its path, which changes when an update replaces the file. */
static uint32_t identity_of(const struct perfring_record_mmap2 *map)
{
	const uint32_t words[] = { (uint32_t)map->pgoff, (uint32_t)map->inode.number,
				   map->inode.major, map->inode.minor, map->prot & PROT_EXEC };
	uint32_t hash = 1;

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(words); i++)
		hash = perfring_mark_hash(hash, words[i]);
	return hash;
}

/* /proc lists them in the same order each time, so the next one is nearly always next in line. */
static struct perfring_own_map *find(struct perfring_own_maps *maps,
				     const struct perfring_record_mmap2 *map)
{
	const uint32_t identity = identity_of(map);

	for (uint32_t i = 0; i < maps->count; i++) {
		const uint32_t place = (maps->last_found + i) % maps->count;
		struct perfring_own_map *known = &maps->list[place];

		if (known->start == map->addr && known->size == map->len &&
		    known->identity == identity) {
			maps->last_found = place;
			return known;
		}
	}
	return NULL;
}

static void add(struct perfring_own_maps *maps, const struct perfring_record_mmap2 *map,
		uint32_t now_ms, bool is_told)
{
	if (maps->count == PERFRING_OWN_MAPS_MAX) {
		maps->is_full = true;
		return;
	}
	maps->list[maps->count++] = (struct perfring_own_map){
		.start = (uintptr_t)map->addr,
		.size = (uintptr_t)map->len,
		.identity = identity_of(map),
		.found_ms = now_ms,
		.is_file = is_file(map),
		.is_library = is_file(map) && map->prot & PROT_EXEC,
		.is_there = true,
		/* Generated code brings no name that could be wrong. */
		.is_due = !is_told && !is_file(map),
		.is_told = is_told,
	};
}

static void take_stock(struct perfring_own_maps *maps, uint32_t now_ms)
{
	bool has_changed = false;

	for (struct perfring_own_map *map = maps->list; map < maps->list + maps->count; map++) {
		maps->has_unloaded |= map->is_library && !map->is_there;
		has_changed |= map->is_library && !(map->is_there && map->is_told);
	}
	if (has_changed)
		maps->calm_ms = now_ms + RESTLESS_MS;
	maps->is_restless =
		has_changed || (maps->is_restless && maps->calm_ms - now_ms < INT32_MAX);
	maps->has_unloaded &= maps->is_restless;
	for (struct perfring_own_map *map = maps->list; map < maps->list + maps->count; map++) {
		if (map->is_file && maps->has_unloaded && now_ms - map->found_ms < SETTLING_MS)
			map->is_due = false;
		maps->has_news |= map->is_due;
	}
}

bool perfring_own_maps_look(struct perfring_own_maps *maps, uint32_t now_ms)
{
	const bool is_first = !maps->proc.event;
	struct perfring_record record;
	bool has_any = false;

	for (uint32_t i = 0; i < maps->count; i++)
		maps->list[i].is_there = maps->list[i].is_due = false;
	perfring_proc_begin(&maps->proc, maps->target, PERFRING_PROC_MAPS, maps->event, 0);
	while (perfring_proc_next(&maps->proc, &record)) {
		struct perfring_own_map *known;

		has_any = true;
		if (!matters(record.mmap2))
			continue;
		known = find(maps, record.mmap2);
		if (known) {
			known->is_there = true;
			known->is_due = !known->is_told;
		} else {
			add(maps, record.mmap2, now_ms, is_first);
		}
	}
	/* If /proc could not be opened, all maps count as gone until a later scan. */
	take_stock(maps, now_ms);
	return has_any;
}

bool perfring_own_maps_next_gone(struct perfring_own_maps *maps, void *room, uint64_t time,
				 struct perfring_record *record)
{
	for (uint32_t i = maps->count; i--;) {
		const struct perfring_own_map map = maps->list[i];
		struct perfring_record_mmap2 *unmap = room;

		if (map.is_there)
			continue;
		maps->list[i] = maps->list[--maps->count];
		if (!map.is_told)
			continue;
		*record =
			perfring_make_unmap(room, (uint32_t)*maps->target->ids, maps->event, time);
		unmap->addr = map.start;
		unmap->len = map.size;
		return true;
	}
	return false;
}

bool perfring_own_maps_next_new(struct perfring_own_maps *maps, uint64_t time,
				struct perfring_record *record)
{
	if (!maps->is_telling)
		perfring_proc_begin(&maps->proc, maps->target, PERFRING_PROC_MAPS, maps->event,
				    time);
	maps->is_telling = true;
	while (perfring_proc_next(&maps->proc, record)) {
		struct perfring_own_map *known =
			matters(record->mmap2) ? find(maps, record->mmap2) : NULL;

		if (known && known->is_due) {
			known->is_due = false;
			known->is_told = true;
			return true;
		}
	}
	maps->is_telling = maps->has_news = false;
	return false;
}

bool perfring_own_maps_doubt(const volatile struct perfring_own_maps *maps, uintptr_t address)
{
	if (maps->is_restless)
		return true;
	for (uint32_t i = 0; i < maps->count; i++)
		if (address - maps->list[i].start < maps->list[i].size)
			return false;
	return !maps->is_full;
}

void perfring_own_maps_close(struct perfring_own_maps *maps)
{
	if (maps->is_telling)
		perfring_proc_end(&maps->proc);
}
