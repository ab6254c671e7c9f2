/* SPDX-License-Identifier: MIT */
/*
 * Usage: sdk_lines FILE [BUILD_ID] <ADDRESSES, which prints as `addr2line -afi` does;
 * or sdk_lines <SYMBOLS, as `c++filt -p` does.
 */
#include <inttypes.h>
#include <perfring/lines.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_names(void)
{
	char *name = NULL;
	size_t size;

	while (getline(&name, &size, stdin) > 0) {
		char *demangled;

		name[strcspn(name, "\n")] = '\0';
		demangled = perfring_demangle(name);
		puts(demangled ? demangled : name);
		free(demangled);
	}
	free(name);
}

static void print_lines(const char *path, const char *id)
{
	struct perfring_image image = { .file = path };
	struct perfring_lines *lines = perfring_lines_create();
	struct perfring_line_frame frames[64];
	char word[32];

	for (; id[0] && id[1] && image.build_id.size < PERFRING_BUILD_ID_MAX; id += 2)
		image.build_id.bytes[image.build_id.size++] =
			(uint8_t)strtoul((const char[]){ id[0], id[1], '\0' }, NULL, 16);
	/* A second word on a line gives the image another serial. */
	while (lines && fgets(word, sizeof(word), stdin)) {
		char *rest;
		const uint64_t address = strtoull(word, &rest, 16);
		uint32_t count;

		image.serial = strtoull(rest, NULL, 10);
		count = perfring_lines_at(lines, &image, address, frames,
					  PERFRING_ARRAY_SIZE(frames));
		printf("0x%" PRIx64 "\n%s", address, count ? "" : "??\n??:0\n");
		for (uint32_t i = 0; i < count; i++)
			printf("%s\n%s:%" PRIu32 "\n",
			       frames[i].function ? frames[i].function : "??",
			       frames[i].file ? frames[i].file : "??", frames[i].line);
	}
	perfring_lines_free(lines);
}

int main(int argc, char **argv)
{
	if (PERFRING_CONFIG_LINES && argc > 1)
		print_lines(argv[1], argc > 2 ? argv[2] : "");
	else if (PERFRING_CONFIG_DEMANGLE && argc == 1)
		print_names();
	else
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
