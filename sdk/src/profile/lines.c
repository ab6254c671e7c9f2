/* SPDX-License-Identifier: MIT */
/*
 * libdw finds a unit only through .debug_aranges, which clang leaves out, and walks the whole unit
 * for each address. So a file's units are sorted here, and a unit's functions at its first use.
 */
#include <dwarf.h>
#include <perfring/lines.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/debug_file.h"
#include "profile/index.h"

#define OPEN_FILES_MAX 64
#define NESTING_MAX 256
#define NONE UINT32_MAX

/* The units of a file, or the functions of a unit, with the addresses that they cover. */
struct scopes {
	struct scope {
		Dwarf_Die die;
		uint32_t inlined_into;	  /* an earlier scope, or NONE */
		struct scopes *functions; /* of a unit that has been used */
	} * list;
	struct span {
		uint64_t start, end;
		uint32_t scope;
		uint32_t around; /* the last span before it that reaches its start, or NONE */
	} * spans;
	uint32_t count, span_count;
};

struct open_file {
	uint64_t serial;
	uint64_t last_use; /* 0 if it is not open */
	struct perfring_debug_file debug;
	struct scopes units;
};

struct image_note {
	uint64_t serial;
	bool has_no_lines;
};

struct perfring_lines {
	struct open_file files[OPEN_FILES_MAX];
	uint64_t uses;
	struct perfring_index notes;
	char **strings; /* made for the last answer */
	uint32_t string_count;
	void (*tell)(const char *file, const char *cause, void *context);
	void *context;
};

static bool add_span(struct scopes *scopes, uint64_t start, uint64_t end)
{
	struct span *spans = perfring_with_room(scopes->spans, scopes->span_count, sizeof(*spans));

	if (!spans)
		return false;
	scopes->spans = spans;
	spans[scopes->span_count++] = (struct span){ start, end, scopes->count - 1, NONE };
	return true;
}

/* Returns its number; NONE if it has no code, or there is no memory. */
static uint32_t add_scope(struct scopes *scopes, Dwarf_Die *die, uint32_t inlined_into)
{
	struct scope *list = perfring_with_room(scopes->list, scopes->count, sizeof(*list));
	const uint32_t spans_before = scopes->span_count;
	Dwarf_Addr base, start, end;

	if (!list)
		return NONE;
	scopes->list = list;
	list[scopes->count++] = (struct scope){ *die, inlined_into, NULL };
	/* A linker moves the code that it discards to address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end && !add_span(scopes, start, end))
			break;
	if (scopes->span_count > spans_before)
		return scopes->count - 1;
	scopes->count--;
	return NONE;
}

static int compare_spans(const void *one, const void *other)
{
	const struct span *a = one, *b = other;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->scope > b->scope) - (a->scope < b->scope);
}

static uint32_t span_reaching(const struct scopes *scopes, uint32_t last, uint64_t address)
{
	while (last != NONE && scopes->spans[last].end <= address)
		last = scopes->spans[last].around;
	return last;
}

static void sort_spans(struct scopes *scopes)
{
	if (scopes->span_count)
		qsort(scopes->spans, scopes->span_count, sizeof(*scopes->spans), compare_spans);
	for (uint32_t i = 1; i < scopes->span_count; i++)
		scopes->spans[i].around = span_reaching(scopes, i - 1, scopes->spans[i].start);
}

/* The innermost one, or NULL. */
static struct scope *scope_at(const struct scopes *scopes, uint64_t address)
{
	uint32_t low = 0, high = scopes->span_count, found;

	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (scopes->spans[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	found = low ? span_reaching(scopes, low - 1, address) : NONE;
	return found == NONE ? NULL : &scopes->list[scopes->spans[found].scope];
}

static void list_units(struct scopes *units, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	/* Asking for a split unit's other half would make libdw open the path that it names. */
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			add_scope(units, &die, NONE);
	sort_spans(units);
}

static void list_functions(struct scopes *functions, Dwarf_Die *unit)
{
	struct level {
		Dwarf_Die die;
		uint32_t function; /* that it lies in */
	} path[NESTING_MAX], *level = path;
	const void *last = unit->addr;

	level->function = NONE;
	if (dwarf_child(unit, &level->die))
		return;
	/* In a damaged file, a sibling may lie among the children that were just walked. */
	while (level->die.addr > last) {
		const int tag = dwarf_tag(&level->die);
		uint32_t function = level->function;

		last = level->die.addr;
		if (tag == DW_TAG_subprogram)
			function = add_scope(functions, &level->die, NONE);
		else if (tag == DW_TAG_inlined_subroutine && function != NONE)
			function = add_scope(functions, &level->die, function);
		if (level + 1 < path + NESTING_MAX && !dwarf_child(&level->die, &level[1].die)) {
			(++level)->function = function;
			continue;
		}
		while (dwarf_siblingof(&level->die, &level->die)) {
			if (level == path)
				return;
			level--;
		}
	}
}

static const struct scopes *functions_of(struct scope *unit)
{
	if (unit->functions)
		return unit->functions;
	unit->functions = calloc(1, sizeof(*unit->functions));
	if (unit->functions) {
		list_functions(unit->functions, &unit->die);
		sort_spans(unit->functions);
	}
	return unit->functions;
}

static void close_file(struct open_file *file)
{
	for (uint32_t i = 0; i < file->units.count; i++) {
		struct scopes *functions = file->units.list[i].functions;

		if (!functions)
			continue;
		free(functions->list);
		free(functions->spans);
		free(functions);
	}
	free(file->units.list);
	free(file->units.spans);
	perfring_debug_file_close(&file->debug);
	*file = (struct open_file){ 0 };
}

static struct open_file *file_of(struct perfring_lines *lines, const struct perfring_image *image)
{
	struct image_note *note = perfring_index_get(&lines->notes, &image->serial,
						     sizeof(image->serial), sizeof(*note));
	struct open_file *oldest = lines->files;
	struct perfring_debug_file debug;
	const char *cause;

	if (!note || note->has_no_lines)
		return NULL;
	for (struct open_file *file = oldest; file < lines->files + OPEN_FILES_MAX; file++) {
		if (file->last_use && file->serial == image->serial)
			return file;
		if (file->last_use < oldest->last_use)
			oldest = file;
	}
	note->has_no_lines = !perfring_debug_file_open(&debug, image, &cause);
	if (cause && lines->tell)
		lines->tell(image->file, cause, lines->context);
	if (note->has_no_lines)
		return NULL;
	close_file(oldest);
	oldest->serial = image->serial;
	oldest->debug = debug;
	list_units(&oldest->units, debug.dwarf);
	return oldest;
}

/* Takes `made`, which may be NULL, until the next answer. */
static const char *keep_or(struct perfring_lines *lines, char *made, const char *otherwise)
{
	char **strings =
		made ? perfring_with_room(lines->strings, lines->string_count, sizeof(*strings))
		     : NULL;

	if (!strings) {
		free(made);
		return otherwise;
	}
	lines->strings = strings;
	strings[lines->string_count++] = made;
	return made;
}

static void drop_strings(struct perfring_lines *lines)
{
	while (lines->string_count)
		free(lines->strings[--lines->string_count]);
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

static const char *function_name(struct perfring_lines *lines, Dwarf_Die *die)
{
	const char *name = text_of(die, DW_AT_linkage_name);

	if (!name)
		name = text_of(die, DW_AT_MIPS_linkage_name);
	return keep_or(lines, PERFRING_CONFIG_DEMANGLE && name ? perfring_demangle(name) : NULL,
		       name ? name : text_of(die, DW_AT_name));
}

static const char *full_path(struct perfring_lines *lines, Dwarf_Die *unit, const char *file)
{
	const char *folder = text_of(unit, DW_AT_comp_dir);
	const size_t length = folder ? strlen(folder) : 0;
	char *path;

	/* libdw has already put the folder before the files that lie right in it. */
	if (!file || file[0] == '/' || !length ||
	    (!strncmp(file, folder, length) && file[length] == '/') ||
	    asprintf(&path, "%s/%s", folder, file) < 0)
		return file;
	return keep_or(lines, path, file);
}

static const char *calling_file(Dwarf_Die *unit, Dwarf_Die *call)
{
	const Dwarf_Word number = number_of(call, DW_AT_call_file, UINT64_MAX);
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(unit, &files, &count) || number >= count)
		return NULL;
	return dwarf_filesrc(files, (size_t)number, NULL, NULL);
}

static uint32_t frames_in(struct perfring_lines *lines, struct scope *unit, uint64_t address,
			  struct perfring_line_frame *frames, uint32_t capacity)
{
	const struct scopes *functions = functions_of(unit);
	struct scope *scope = functions ? scope_at(functions, address) : NULL;
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	const char *file = dwarf_linesrc(row, NULL, NULL);
	uint32_t count = 0;
	int line = 0;

	if (!scope && !row)
		return 0;
	dwarf_lineno(row, &line);
	while (count < capacity) {
		const bool inlined = scope && scope->inlined_into != NONE;

		frames[count++] = (struct perfring_line_frame){
			.function = scope ? function_name(lines, &scope->die) : NULL,
			.file = full_path(lines, &unit->die, file),
			.line = (uint32_t)line,
			.inlined = inlined,
		};
		if (!inlined)
			break;
		file = calling_file(&unit->die, &scope->die);
		line = (int)number_of(&scope->die, DW_AT_call_line, 0);
		scope = &functions->list[scope->inlined_into];
	}
	return count;
}

uint32_t perfring_lines_at(struct perfring_lines *lines, const struct perfring_image *image,
			   uint64_t link_address, struct perfring_line_frame *frames,
			   uint32_t capacity)
{
	struct open_file *file;
	struct scope *unit;
	uint64_t address;

	drop_strings(lines);
	file = image && image->file ? file_of(lines, image) : NULL;
	if (!file)
		return 0;
	file->last_use = ++lines->uses;
	address = perfring_debug_file_address(&file->debug, link_address);
	unit = scope_at(&file->units, address);
	return unit ? frames_in(lines, unit, address, frames, capacity) : 0;
}

struct perfring_lines *perfring_lines_create(void)
{
	return calloc(1, sizeof(struct perfring_lines));
}

void perfring_lines_on_unreadable(struct perfring_lines *lines,
				  void (*tell)(const char *file, const char *cause, void *context),
				  void *context)
{
	lines->tell = tell;
	lines->context = context;
}

void perfring_lines_free(struct perfring_lines *lines)
{
	if (!lines)
		return;
	for (size_t i = 0; i < OPEN_FILES_MAX; i++)
		close_file(&lines->files[i]);
	drop_strings(lines);
	perfring_index_free(&lines->notes);
	free(lines->strings);
	free(lines);
}
