/* SPDX-License-Identifier: MIT */
#include "linux/events/tracepoint.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <perfring/tracepoints.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "base/procfs.h"

#define USUAL_MOUNT "/sys/kernel/tracing"
#define FULL_NAME_SIZE (2 * (NAME_MAX + 1))
#define FILTER_LENGTH_MAX 4095U /* the kernel takes a page */

/* In the table of mounts, a space is \040. */
static void unescape(char *path)
{
	for (const char *from = path; (*path = *from++); path++) {
		if (*path != '\\' || strspn(from, "01234567") < 3)
			continue;
		*path = (char)((from[0] & 3) << 6 | (from[1] & 7) << 3 | (from[2] & 7));
		from += 3;
	}
}

static int open_events_in_mount(char *line)
{
	char *path, *type;

	strsep(&line, " ");
	path = strsep(&line, " ");
	type = strsep(&line, " ");
	if (!type || (strcmp(type, "tracefs") != 0 && strcmp(type, "debugfs") != 0))
		return -ENOENT;
	unescape(path);
	return perfring_open_path("%s%s/events/", path, type[0] == 'd' ? "/tracing" : "");
}

/* Returns a descriptor of the folder "events". */
static int open_events(struct perfring_diagnosis *diagnosis)
{
	uint64_t buffer[128];
	struct perfring_scan mounts =
		perfring_scan_open(perfring_open_path("/proc/self/mounts"), buffer, sizeof(buffer));
	int result = perfring_open_path(USUAL_MOUNT "/events/");

	for (char *line; result < 0 && (line = perfring_scan_line(&mounts));) {
		const int fd = open_events_in_mount(line);

		if (fd != -ENOENT)
			result = fd;
	}
	perfring_scan_close(&mounts);
	if (result == -ENOENT)
		return perfring_fail(diagnosis, result,
				     "tracepoints need tracefs, which is not mounted: with "
				     "CONFIG_EVENT_TRACING, mount -t tracefs nodev " USUAL_MOUNT);
	if (result == -EACCES)
		return perfring_fail(diagnosis, result,
				     "no permission to read tracefs: run as root, or mount it with "
				     "-o gid=GROUP,mode=750");
	return result < 0 ? perfring_fail_errno(diagnosis, result, "cannot read tracefs") : result;
}

static int open_below(int folder, const char *system, const char *name, const char *file)
{
	char path[FULL_NAME_SIZE + sizeof("printk_formats")];
	int fd;

	(void)snprintf(path, sizeof(path), "%s/%s/%s", system, name, file);
	fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

struct search {
	const char *systems, *names; /* patterns */
	int (*visit)(const struct perfring_tracepoint *tracepoint, void *context);
	void *context;
	struct perfring_diagnosis *diagnosis;
};

/* Beside the folders lie files such as "enable", and most of ftrace's own events have no number. */
static bool is_no_tracepoint(int error)
{
	return error == -ENOTDIR || error == -ENOENT;
}

static int search_system(const struct search *search, int events, const char *system)
{
	uint64_t buffer[128];
	struct perfring_scan scan =
		perfring_scan_open(open_below(events, system, ".", ""), buffer, sizeof(buffer));
	struct perfring_tracepoint tracepoint = { .system = system };
	int error = 0;

	while (!error && (tracepoint.name = perfring_scan_name(&scan))) {
		char id[24];

		if (tracepoint.name[0] == '.' || fnmatch(search->names, tracepoint.name, 0))
			continue;
		error = perfring_read_all(open_below(events, system, tracepoint.name, "id"), id,
					  sizeof(id));
		tracepoint.id = strtoull(id, NULL, 10);
		if (error >= 0)
			error = search->visit(&tracepoint, search->context);
		else if (is_no_tracepoint(error))
			error = 0;
		else
			perfring_fail_errno(search->diagnosis, error,
					    "cannot read %s:%s in tracefs", system,
					    tracepoint.name);
	}
	if (perfring_scan_close(&scan) && !is_no_tracepoint(scan.error))
		return perfring_fail_errno(search->diagnosis, scan.error,
					   "cannot read events/%s in tracefs", system);
	return error;
}

/* Ends at the first visit that does not return 0, and returns the same. */
static int search_all(const struct search *search)
{
	uint64_t buffer[128];
	struct perfring_scan scan =
		perfring_scan_open(open_events(search->diagnosis), buffer, sizeof(buffer));
	const char *system;
	int error = 0;

	while (!error && (system = perfring_scan_name(&scan)))
		if (system[0] != '.' && !fnmatch(search->systems, system, 0))
			error = search_system(search, scan.fd, system);
	if (perfring_scan_close(&scan))
		return perfring_fail_errno(search->diagnosis, scan.error, "cannot read tracefs");
	return error;
}

static int search_for(struct perfring_span pattern, struct search search)
{
	char text[FULL_NAME_SIZE], *names = text;

	if (snprintf(text, sizeof(text), "%.*s", PERFRING_SPAN_ARGS(pattern)) >= (int)sizeof(text))
		return 0;
	search.systems = strsep(&names, ":");
	search.names = names;
	return search_all(&search);
}

struct matches {
	struct perfring_tracepoint **found;
	uint32_t count, room;
	struct perfring_arena *arena;
};

static bool comes_before(const struct perfring_tracepoint *a, const struct perfring_tracepoint *b)
{
	const int order = strcmp(a->system, b->system);

	return (order ? order : strcmp(a->name, b->name)) < 0;
}

static int keep_match(const struct perfring_tracepoint *match, void *context)
{
	struct matches *matches = context;
	struct perfring_tracepoint *copy;
	uint32_t at = matches->count++;

	if (at >= matches->room)
		return 0;
	copy = perfring_arena_take(matches->arena, 1, sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	*copy = *match;
	copy->system = perfring_arena_string(matches->arena, match->system, strlen(match->system));
	copy->name = perfring_arena_string(matches->arena, match->name, strlen(match->name));
	for (; at && comes_before(match, matches->found[at - 1]); at--)
		matches->found[at] = matches->found[at - 1];
	matches->found[at] = copy;
	return copy->system && copy->name ? 0 : -ENOMEM;
}

int perfring_tracepoints_find(struct perfring_span pattern, struct perfring_tracepoint **found,
			      uint32_t room, struct perfring_arena *arena,
			      struct perfring_diagnosis *diagnosis)
{
	struct matches matches = { found, 0, room, arena };
	const int error = search_for(pattern, (struct search){ .visit = keep_match,
							       .context = &matches,
							       .diagnosis = diagnosis });

	if (error)
		return error;
	if (!matches.count)
		return perfring_reject(diagnosis, "this kernel has no tracepoint '%.*s'",
				       PERFRING_SPAN_ARGS(pattern));
	if (matches.count > room)
		return perfring_reject(
			diagnosis, "'%.*s' matches %u tracepoints, and the limit is %u events",
			PERFRING_SPAN_ARGS(pattern), matches.count, PERFRING_EVENTS_MAX);
	return (int)matches.count;
}

static int stop_at_first(const struct perfring_tracepoint *match, void *context)
{
	(void)match;
	(void)context;
	return 1;
}

bool perfring_tracepoint_exists(struct perfring_span pattern)
{
	struct perfring_diagnosis ignored = { 0 };

	return search_for(pattern,
			  (struct search){ .visit = stop_at_first, .diagnosis = &ignored }) > 0;
}

struct listing {
	void (*visit)(const char *name, void *context);
	void *context;
};

static int list_match(const struct perfring_tracepoint *match, void *context)
{
	const struct listing *listing = context;
	char name[FULL_NAME_SIZE];

	(void)snprintf(name, sizeof(name), "%s:%s", match->system, match->name);
	listing->visit(name, listing->context);
	return 0;
}

int perfring_tracepoints_list(void (*visit)(const char *name, void *context), void *context,
			      struct perfring_diagnosis *diagnosis)
{
	struct listing listing = { visit, context };

	*diagnosis = (struct perfring_diagnosis){ 0 };
	return search_all(&(struct search){ "*", "*", list_match, &listing, diagnosis });
}

int perfring_tracepoint_read_format(const struct perfring_tracepoint *tracepoint, char *text,
				    size_t size, struct perfring_diagnosis *diagnosis)
{
	const int events = open_events(diagnosis);
	int length;

	if (events < 0)
		return events;
	length = perfring_read_all(
		open_below(events, tracepoint->system, tracepoint->name, "format"), text, size);
	close(events);
	return length >= 0 ? length
			   : perfring_fail_errno(diagnosis, length,
						 "cannot read the format of %s:%s in tracefs",
						 tracepoint->system, tracepoint->name);
}

size_t perfring_tracepoints_read_strings(char *text, size_t size)
{
	struct perfring_diagnosis ignored = { 0 };
	const int events = open_events(&ignored);
	const char *last;

	if (events < 0)
		return 0;
	perfring_read_all(open_below(events, "..", ".", "printk_formats"), text, size);
	close(events);
	last = strrchr(text, '\n');
	return last ? (size_t)(last + 1 - text) : 0;
}

int perfring_tracepoints_keep_filters(struct perfring_event_list *list, const char *const *filters,
				      uint32_t count, struct perfring_arena *arena,
				      struct perfring_diagnosis *diagnosis)
{
	for (uint32_t place = 0; place < count; place++) {
		const char *filter = filters[place], *copy = NULL;

		if (filter && strlen(filter) > FILTER_LENGTH_MAX)
			return perfring_reject(diagnosis, "a filter has at most %u bytes",
					       FILTER_LENGTH_MAX);
		for (uint32_t i = 0; filter && i < list->count; i++) {
			struct perfring_tracepoint *tracepoint = perfring_tracepoint_of(list, i);

			if (!tracepoint || tracepoint->place != place)
				continue;
			if (!copy && !(copy = perfring_arena_string(arena, filter, strlen(filter))))
				return -ENOMEM;
			tracepoint->filter = copy;
		}
		if (filter && !copy)
			return perfring_reject(
				diagnosis, "only a tracepoint takes a filter, and event %u is none",
				place + 1);
	}
	return 0;
}

int perfring_tracepoint_set_filter(const struct perfring_event_list *list,
				   const struct perfring_event *event, int fd)
{
	const struct perfring_tracepoint *tracepoint =
		perfring_tracepoint_of(list, (uint32_t)(event - list->events));

	return tracepoint && tracepoint->filter &&
			       ioctl(fd, PERF_EVENT_IOC_SET_FILTER, tracepoint->filter)
		       ? PERFRING_BAD_FILTER
		       : 0;
}

int perfring_tracepoint_explain(const struct perfring_event_list *list,
				const struct perfring_event *event, int error,
				struct perfring_diagnosis *diagnosis)
{
	const struct perfring_tracepoint *tracepoint =
		perfring_tracepoint_of(list, (uint32_t)(event - list->events));
	const long paranoid = perfring_sysctl("perf_event_paranoid", -1);
	const bool has_fields = event->attr.sample_type & PERFRING_SAMPLE_RAW;

	if (!tracepoint)
		return 0;
	if (error == PERFRING_BAD_FILTER)
		return perfring_reject(diagnosis,
				       "the kernel refuses the filter '%.80s' for %s:%s: see the "
				       "fields in events/%s/%s/format of tracefs",
				       tracepoint->filter, tracepoint->system, tracepoint->name,
				       tracepoint->system, tracepoint->name);
	if ((error == -EPERM || error == -EACCES) && has_fields && paranoid >= 0 && geteuid())
		return perfring_fail(
			diagnosis, error,
			"no permission to record %s: a tracepoint's fields need "
			"CAP_PERFMON or kernel.perf_event_paranoid=-1, and that is %ld",
			event->name, paranoid);
	return 0;
}
