/* SPDX-License-Identifier: MIT */
/*
 * Prints the CFI rule for each decimal address on its input, in the words of readelf's
 * frames-interp. Usage: sdk_cfi_rows FILE COLUMN_NAME...
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbol/unwind/state.h"

static struct perfring_unwinding state;
static struct perfring_frames tables[2];

static void read_table(struct perfring_elf *elf, uint8_t *bytes, bool is_debug)
{
	struct perfring_segment segments[PERFRING_SEGMENTS_MAX];
	struct perfring_frames *frames = &tables[is_debug];
	struct perfring_elf_section section;

	if (!perfring_elf_find_section(elf, is_debug ? ".debug_frame" : ".eh_frame", &section))
		return;
	bytes += section.offset;
	frames->index = malloc((size_t)section.size);
	if (!frames->index || !perfring_elf_read(elf, section.offset, bytes, (size_t)section.size))
		errx(1, "cannot read the tables");
	frames->section =
		(struct perfring_section_copy){ bytes, (uint32_t)section.size, section.address };
	frames->is_debug = is_debug;
	frames->word_size = elf->wide ? 8 : 4;
	perfring_elf_segments(elf, segments);
	perfring_frames_index(frames, segments);
}

static void read_frames(const char *path)
{
	struct perfring_fd_source file;
	struct perfring_elf elf;
	uint8_t *bytes;

	perfring_fd_source_init(&file, open(path, O_RDONLY));
	if (!perfring_elf_open(&elf, &file.source))
		errx(1, "%s is no ELF file", path);
	state.pool_start = bytes = malloc((size_t)file.source.size);
	if (!bytes)
		errx(1, "out of memory");
	read_table(&elf, bytes, false);
	read_table(&elf, bytes, true);
}

static void print_move(const char *name, const struct perfring_move *move)
{
	if (move->how >= PERFRING_IS_EXPRESSION)
		printf(" %s=%s", name, move->how == PERFRING_IS_EXPRESSION ? "vexp" : "exp");
	else if (move->how != PERFRING_UNDEFINED && move->base == PERFRING_CFA)
		printf(" %s=%c%+d", name, move->how == PERFRING_AT ? 'c' : 'v', move->offset);
	else if (move->how != PERFRING_UNDEFINED)
		printf(" %s=r%u", name, move->base);
}

static void print_rule(const struct perfring_rule *rule, char **names, int name_count)
{
	if (rule->kind == PERFRING_RULE_ENDS) {
		printf(rule->end == PERFRING_STACK_WHOLE ? " first" : " damaged");
		return;
	}
	if (rule->cfa.how == PERFRING_IS && rule->cfa.base < name_count)
		printf(" %s%+d", names[rule->cfa.base], rule->cfa.offset);
	else
		printf(" exp");
	for (const struct perfring_move *move = rule->moves; move < rule->moves + rule->count;
	     move++)
		if (move->column == rule->return_column)
			print_move("ra", move);
		else if (move->column < name_count)
			print_move(names[move->column], move);
}

int main(int argc, char **argv)
{
	char line[32];

	if (argc < 3)
		errx(2, "usage: sdk_cfi_rows FILE COLUMN_NAME...");
	read_frames(argv[1]);
	while (fgets(line, sizeof(line), stdin)) {
		const unsigned long long address = strtoull(line, NULL, 10);
		struct perfring_rule rule = { 0 };
		const struct perfring_frames *frames = tables;
		struct perfring_fde fde;

		printf("%llu", address);
		if (perfring_frames_find(frames, address, &fde) ||
		    perfring_frames_find(++frames, address, &fde)) {
			perfring_cfi_rule(&state, &fde, address, &rule);
			print_rule(&rule, argv + 2, argc - 2);
		}
		putchar('\n');
	}
	return 0;
}
