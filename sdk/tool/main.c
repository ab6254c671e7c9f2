/* SPDX-License-Identifier: MIT */
#include <perfring/config.h>
#include <stdio.h>
#include <string.h>

#include "tool.h"

#define EACH_VERB(X) X(record)

#define DECLARE(name) extern const struct verb name##_verb;
#define LIST(name) &name##_verb,

EACH_VERB(DECLARE)
static const struct verb *const verbs[] = { EACH_VERB(LIST) NULL };

static _Noreturn void print_overview(void)
{
	puts("Usage: perfring VERB [FLAG...]\n\n"
	     "Profiles Linux programs into perf.data files.\n\n"
	     "Verbs:");
	for (const struct verb *const *verb = verbs; *verb; verb++)
		printf("  %-10s%s\n", (*verb)->name, (*verb)->purpose);
	print_and_exit("\nExamples:\n"
		       "  perfring record -g -- ./program   profile a program, with call stacks\n"
		       "  perfring help record              a verb's flags, and more examples\n"
		       "  perfring --version\n");
}

static const struct verb *find_verb(const struct arguments *arguments, const char *name)
{
	for (const struct verb *const *verb = verbs; *verb; verb++)
		if (!strcmp((*verb)->name, name))
			return *verb;
	usage_error(arguments, "unknown %s '%s'", name[0] == '-' ? "flag" : "verb", name);
}

int main(int argc, char **argv)
{
	struct arguments arguments = {
		.command_line = (const char *const *)argv,
		.count = argc - 1,
		.words = argv + 1,
	};

	if (argc < 2)
		usage_error(&arguments, "give a verb, such as 'record'");
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-v") || !strcmp(argv[1], "version"))
		print_and_exit("perfring " PERFRING_VERSION "\n");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		if (argc == 2)
			print_overview();
		print_and_exit(find_verb(&arguments, argv[2])->help);
	}
	arguments.verb = find_verb(&arguments, argv[1]);
	return arguments.verb->run(&arguments);
}
