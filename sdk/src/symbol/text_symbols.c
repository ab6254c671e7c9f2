/* SPDX-License-Identifier: MIT */
/* The two lists of symbols that are text: kallsyms, and a JIT's /tmp/perf-PID.map. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/procfs.h"
#include "symbol/search.h"

#define LINE_SIZE_MAX 8192

/* kallsyms gives no sizes, and the last function of a module ends somewhere before the next one. */
#define FUNCTION_SIZE_MAX (1U << 20)

struct kallsyms_line {
	uint64_t address;
	char type;
	char *name, *module;
};

/* "address type name", and for a module "[name]". A copy may have come through any terminal. */
static bool parse_kallsyms_line(char *text, struct kallsyms_line *line)
{
	static const char blanks[] = " \t\r";
	char *rest;

	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	line->address = strtoull(text, &rest, 16);
	if (rest == text || !*rest || !strchr(blanks, *rest))
		return false;
	rest += strspn(rest, blanks);
	line->type = *rest;
	if (!*rest || !rest[1] || !strchr(blanks, rest[1]))
		return false;
	line->name = strtok_r(rest + 1, blanks, &rest);
	line->module = strtok_r(NULL, blanks, &rest);
	return line->name;
}

/* Where the kernel's code ends. It gets a size of 0, so that it ends the function before it. */
static bool is_end_of_code(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
}

static void add_kallsyms_line(struct perfring_machine_state *state, struct perfring_table *kernel,
			      struct kallsyms_line *line)
{
	const enum perfring_rank strong =
		line->type == 'T' ? PERFRING_RANK_GLOBAL : PERFRING_RANK_LOCAL;
	const enum perfring_rank rank = tolower(line->type) == 'w' ? PERFRING_RANK_WEAK : strong;
	size_t length = strlen(line->name);
	const bool end = is_end_of_code(line->name);

	if (line->name[0] == '$' || (!end && !strchr("TtWw", line->type)))
		return;
	/* The kernel's generated code is listed as if in a module, but has no map of its own. */
	if (line->module && strcmp(line->module, "[bpf]") != 0 &&
	    strncmp(line->module, "[__builtin", 10) != 0) {
		memmove(line->name + length + 1, line->module, strlen(line->module) + 1);
		length += 1 + strlen(line->name + length + 1);
		perfring_table_add(&state->module_table, &state->symbol_pool, line->address,
				   FUNCTION_SIZE_MAX, true, rank, line->name, length);
	} else if (kernel && !line->module) {
		perfring_table_add(kernel, &state->symbol_pool, line->address,
				   end ? 0 : FUNCTION_SIZE_MAX, true, rank, line->name, length);
	}
}

const char *perfring_read_kallsyms(struct perfring_machine_state *state, int fd,
				   struct perfring_table *kernel, uint64_t *start)
{
	uint64_t buffer[LINE_SIZE_MAX / 8];
	struct perfring_scan scan = perfring_scan_open(fd, buffer, sizeof(buffer));
	bool has_lines = false, has_addresses = false;
	struct kallsyms_line line;
	char *text;

	while ((text = perfring_scan_line(&scan))) {
		if (!parse_kallsyms_line(text, &line))
			continue;
		has_lines = true;
		if (!line.address)
			continue;
		has_addresses = true;
		if (!line.module && !strcmp(line.name, state->kernel_symbol))
			*start = line.address;
		add_kallsyms_line(state, kernel, &line);
	}
	if (perfring_scan_close(&scan))
		return strerror(-scan.error);
	if (!has_lines)
		return "not a list of symbols like /proc/kallsyms";
	return has_addresses
		       ? NULL
		       : "all its addresses are zero: read it as root, with kernel.kptr_restrict below 2";
}

/* A line is "address size name", both numbers in hexadecimal. */
void perfring_read_jit_list(struct perfring_machine_state *state, int fd,
			    struct perfring_image_entry *entry)
{
	uint64_t buffer[LINE_SIZE_MAX / 8];
	struct perfring_scan scan = perfring_scan_open(fd, buffer, sizeof(buffer));
	const off_t size = lseek(fd, 0, SEEK_END);
	char *text;

	lseek(fd, (off_t)entry->bytes_read, SEEK_SET);
	while ((text = perfring_scan_line(&scan))) {
		const uint64_t end = entry->bytes_read + strlen(text) + 1;
		const uint64_t address = strtoull(text, &text, 16),
			       length = strtoull(text, &text, 16);

		/* A running JIT may be half way through its last line. */
		if (state->live && end > (uint64_t)size)
			break;
		entry->bytes_read = end;
		text += strspn(text, " ");
		if (length && *text)
			perfring_table_add(&entry->own_table, &state->symbol_pool, address, length,
					   false, PERFRING_RANK_LATEST, text, strcspn(text, "\r"));
	}
	perfring_scan_close(&scan);
}
