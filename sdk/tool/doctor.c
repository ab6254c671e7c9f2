/* SPDX-License-Identifier: MIT */
#include <perfring/doctor.h>
#include <stdlib.h>

#include "text.h"
#include "tool.h"

static const char help[] = "Usage: perfring doctor [FLAG...]\n"
			   "\n"
			   "Tries what this user can record on this board, and names the fix for\n"
			   "what does not work. Exits with 0 if recording works.\n"
			   "\n"
			   "Examples:\n"
			   "  perfring doctor\n"
			   "  perfring doctor --json | jq '.checks[] | select(.ok | not)'\n"
			   "\n"
			   "Flags:\n"
			   "      --json                  one JSON object\n"
			   "  -h, --help\n";

enum {
	JSON = 256
};

static const struct option long_flags[] = {
	COMMON_LONG_FLAGS,
	{ "json", no_argument, NULL, JSON },
	{ 0 },
};

static void print_json(const struct perfring_doctor *doctor)
{
	json_open(NULL, '{');
	json_bool("can_record", doctor->can_record);
	json_open("checks", '[');
	for (int i = 0; i < PERFRING_CHECKS; i++) {
		const struct perfring_check *check = &doctor->checks[i];

		json_open(NULL, '{');
		json_string("name", check->name);
		json_bool("ok", check->ok);
		json_bool("tried", check->tried);
		json_string("detail", check->detail);
		json_string("fix", check->fix);
		json_close('}');
	}
	json_close(']');
	json_close('}');
	json_end_line();
}

static void print_text(const struct perfring_doctor *doctor)
{
	bool all_ok = true;

	for (int i = 0; i < PERFRING_CHECKS; i++) {
		const struct perfring_check *check = &doctor->checks[i];
		const char *verdict = check->ok ? "ok" : "NO";

		text_format("%-4s%-18s%s\n", check->tried ? verdict : "-", check->name,
			    check->detail);
		if (!check->ok)
			text_format("%22sfix: %s\n", "", check->fix);
		all_ok &= check->ok;
	}
	if (!doctor->can_record)
		text_put("\nThis user cannot record here.\n");
	else
		text_format("\nThis user can record here%s.\n",
			    all_ok ? "" : ", without what is marked NO");
}

static int run(struct arguments *arguments)
{
	void (*print)(const struct perfring_doctor *doctor) = print_text;
	struct perfring_doctor doctor;

	while (next_flag(arguments, COMMON_SHORT_FLAGS, long_flags) == JSON)
		print = print_json;
	if (*other_words(arguments))
		usage_error(arguments, "unexpected argument '%s'", *other_words(arguments));
	perfring_doctor_run(&doctor);
	print(&doctor);
	text_flush();
	return doctor.can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct verb doctor_verb = {
	.name = "doctor",
	.purpose = "try what this board can record, and name the fixes",
	.help = help,
	.run = run,
};
