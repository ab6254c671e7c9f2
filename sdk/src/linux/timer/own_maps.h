/* SPDX-License-Identifier: MIT */
/*
 * Follows this process's maps by comparing one look at /proc with the next. A file's code is named
 * only in samples that lie between two looks which both found it.
 */
#ifndef PERFRING_LINUX_TIMER_OWN_MAPS_H
#define PERFRING_LINUX_TIMER_OWN_MAPS_H

#include "linux/targets/proc.h"

#define PERFRING_OWN_MAPS_MAX 4096U

struct perfring_own_map {
	uintptr_t start, size;
	uint32_t identity; /* a hash of the rest of its record */
	uint32_t found_ms;
	bool is_file, is_library; /* the latter is a file's code */
	bool is_there;		  /* at the last look */
	bool is_due;		  /* for a record */
	bool is_told;		  /* a record has announced it */
};

/* It starts as zeros, but for the first two fields. */
struct perfring_own_maps {
	const struct perfring_target *target;
	const struct perfring_event *event;

	uint32_t count, last_found;
	uint32_t calm_ms; /* until then it is restless, and each sample calls for a look */
	bool is_restless, has_unloaded, is_full;
	bool has_news;	 /* some map is due */
	bool is_telling; /* `proc` is open, between two records */
	struct perfring_proc proc;
	struct perfring_own_map list[PERFRING_OWN_MAPS_MAX];
};

/*
 * May wait. What the first look finds counts as told. Returns false if /proc has no maps.
 * `now_ms` is the process's CPU time: on a busy system, much wall time may hold only a few looks.
 */
bool perfring_own_maps_look(struct perfring_own_maps *maps, uint32_t now_ms);

/* After a look, first this: each range that is gone. `room` is for a small record. */
bool perfring_own_maps_next_gone(struct perfring_own_maps *maps, void *room, uint64_t time,
				 struct perfring_record *record);

/* And then this, while has_news. May wait. The record lasts until the next call. */
bool perfring_own_maps_next_new(struct perfring_own_maps *maps, uint64_t time,
				struct perfring_record *record);

/* Whether a sample there calls for a look at once. Only a hint, and safe in a signal handler. */
bool perfring_own_maps_doubt(const volatile struct perfring_own_maps *maps, uintptr_t address);

void perfring_own_maps_close(struct perfring_own_maps *maps);

#endif
