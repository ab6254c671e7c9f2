/* SPDX-License-Identifier: MIT */
/*
 * A log tells where a map starts, but not where it ends. So each reaches up to the next higher one
 * of its process. One that comes later takes the rest of the map below it, as on Linux.
 */
#include <string.h>

#include "base/diagnose.h"
#include "file/read/pmclog/pmclog.h"

#define REACH_MAX (UINT64_C(1) << 30)
#define MAPS_MAX 4096U /* of a process */

/* Programs are linked below this, and their loader is mapped above. */
#define LOADER_ADDRESS_MIN 0x20000000U

/* The place of the first map that starts at or above `address`. */
static uint32_t place_of(const struct pmclog_process *process, uint64_t address)
{
	uint32_t low = 0, high = process->map_count;

	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (process->maps[middle].start < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Gives the place of the map with this start, which is added if there is none. */
static int note_map(struct perfring_pmclog *log, struct pmclog_process *process, uint64_t start,
		    uint32_t *place)
{
	struct perfring_reading *reading = log->reading;
	struct pmclog_map *maps;

	*place = place_of(process, start);
	if (*place < process->map_count && process->maps[*place].start == start)
		return 0;
	if (process->map_count == MAPS_MAX)
		return perfring_fail(&reading->reader->diagnosis, -E2BIG,
				     "a process of the log has more maps than the limit of %u",
				     MAPS_MAX);
	maps = perfring_arena_grow(&reading->arena, process->maps, process->map_count,
				   &process->map_capacity, sizeof(*maps));
	if (!maps)
		return perfring_out_of_memory(reading);
	memmove(&maps[*place + 1], &maps[*place], (process->map_count++ - *place) * sizeof(*maps));
	maps[*place] = (struct pmclog_map){ .start = start };
	process->maps = maps;
	return 0;
}

int perfring_pmclog_foresee_kernel_map(struct perfring_pmclog *log, uint64_t start)
{
	uint32_t place;

	return log->kernel.map_count < MAPS_MAX ? note_map(log, &log->kernel, start, &place) : 0;
}

static uint64_t reach_of(const struct perfring_pmclog *log, const struct pmclog_process *process,
			 uint32_t place)
{
	const uint64_t top = log->address_size == 8 ? UINT64_MAX : UINT32_MAX;
	const uint64_t end = place + 1 < process->map_count ? process->maps[place + 1].start : top;
	const uint64_t reach = end - process->maps[place].start;

	return reach < REACH_MAX ? reach : REACH_MAX;
}

static int add_map(struct perfring_pmclog *log, struct pmclog_process *process, uint64_t start,
		   enum perfring_map_anchor anchor, struct perfring_span path, uint64_t time)
{
	const bool in_kernel = process == &log->kernel;
	uint32_t place;
	const int error = note_map(log, process, start, &place);
	uint64_t reach;

	/* Some kernels log their modules again for each PMC. */
	if (error || (in_kernel && process->maps[place].announced))
		return error;
	process->maps[place] = (struct pmclog_map){ start, time, true };
	reach = reach_of(log, process, place);
	perfring_pmclog_queue_map(log, process->pid, start, reach, anchor, path, time);
	/* A map from another CPU's buffer has gone out, and in time order may cover this one. */
	if (time < process->map_time && !in_kernel)
		perfring_pmclog_queue_map(log, process->pid, start, reach, anchor, path,
					  process->map_time);
	else
		process->map_time = time;
	return 0;
}

int perfring_pmclog_map_in(struct perfring_pmclog *log, struct pmclog_process *process,
			   const struct pmclog_entry *entry)
{
	return add_map(log, process, entry->address, PERFRING_ANCHOR_TEXT, entry->text,
		       entry->time);
}

/* Those from after `time` stay: they only came early in the file. */
static void forget_maps(struct pmclog_process *process, uint64_t start, uint64_t end, uint64_t time)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < process->map_count; i++) {
		const struct pmclog_map map = process->maps[i];

		if (map.start < start || map.start >= end || map.time > time)
			process->maps[kept++] = map;
	}
	process->map_count = kept;
}

/* perf has no record for it, so a map of nothing takes the place. */
void perfring_pmclog_map_out(struct perfring_pmclog *log, struct pmclog_process *process,
			     const struct pmclog_entry *entry)
{
	const uint64_t start = entry->address, end = entry->second_address;

	if (end <= start)
		return;
	forget_maps(process, start, end, entry->time);
	perfring_pmclog_queue_map(log, process->pid, start, end - start, PERFRING_ANCHOR_UNMAPPED,
				  perfring_span_of("[unknown]"), entry->time);
}

/* No MAP_IN follows an exec for the program or its loader, and only the program names that. */
int perfring_pmclog_map_program(struct perfring_pmclog *log, struct pmclog_process *process,
				const struct pmclog_entry *entry)
{
	const bool has_biases = log->version >> 24 >= 10;
	const uint64_t loader = entry->address, bias = entry->second_address;
	int error = 0;

	forget_maps(process, 0, UINT64_MAX, entry->time);
	if (has_biases ? loader && loader != bias : loader >= LOADER_ADDRESS_MIN)
		error = add_map(log, process, loader,
				has_biases ? PERFRING_ANCHOR_BIAS : PERFRING_ANCHOR_ENTRY,
				perfring_span_of("/libexec/ld-elf.so.1"), entry->time);
	return error ? error
		     : add_map(log, process, bias, PERFRING_ANCHOR_BIAS, entry->text, entry->time);
}

int perfring_pmclog_inherit_maps(struct perfring_pmclog *log, struct pmclog_process *child,
				 const struct pmclog_process *parent, uint64_t time)
{
	forget_maps(child, 0, UINT64_MAX, time);
	for (uint32_t i = 0, place; i < parent->map_count; i++) {
		const int error = parent->maps[i].time <= time
					  ? note_map(log, child, parent->maps[i].start, &place)
					  : 0;

		if (error)
			return error;
	}
	return 0;
}
