/* SPDX-License-Identifier: MIT */
#include <perfring/config.h>
#include <stdio.h>
#include <string.h>

#include "common/tool.h"

/* A verb that is configured out is not linked, and its address is NULL. */
#define OPTIONAL __attribute__((weak))
extern OPTIONAL const struct verb record_verb, report_verb, latency_verb, top_verb, info_verb,
	script_verb, stat_verb, list_verb, doctor_verb, convert_verb;

static const struct {
	const char *name;
	const struct verb *verb;
	const char *options; /* that it needs */
} verbs[] = {
	{ "record", &record_verb, "CONFIG_PERFRING_RECORDER" },
	{ "report", &report_verb, "CONFIG_PERFRING_PROFILE" },
	{ "latency", &latency_verb, "CONFIG_PERFRING_PROFILE" },
	{ "top", &top_verb, "CONFIG_PERFRING_MACHINE" },
	{ "stat", &stat_verb, "CONFIG_PERFRING_COUNTERS" },
	{ "list", &list_verb, "CONFIG_PERFRING_COUNTERS" },
	{ "doctor", &doctor_verb, "CONFIG_PERFRING_DOCTOR" },
	{ "info", &info_verb, "CONFIG_PERFRING_READER" },
	{ "script", &script_verb, "CONFIG_PERFRING_MACHINE" },
	{ "convert", &convert_verb, "CONFIG_PERFRING_READER and CONFIG_PERFRING_PIPE_FORM" },
};

static _Noreturn void print_overview(void)
{
	puts("Usage: perfring VERB [FLAG...]\n\n"
	     "Profiles Linux programs into perf.data files.\n\n"
	     "Verbs:");
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(verbs); i++)
		if (verbs[i].verb)
			printf("  %-10s%s\n", verbs[i].name, verbs[i].verb->purpose);
	print_and_exit("\nExamples:\n"
		       "  perfring record -g -- ./program   profile a program, with call stacks\n"
		       "  perfring help record              a verb's flags, and more examples\n"
		       "  perfring --version\n");
}

static const struct verb *find_verb(const struct arguments *arguments, const char *name)
{
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(verbs); i++) {
		if (strcmp(verbs[i].name, name) != 0)
			continue;
		if (!verbs[i].verb)
			die("%s needs a build with %s", name, verbs[i].options);
		return verbs[i].verb;
	}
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
