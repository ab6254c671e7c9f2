/* SPDX-License-Identifier: MIT */
/*
 * Prints what the machine finds: "function image" for each sample of a recording (-i), or
 * "function+offset" for each hexadecimal address on stdin, in the maps that the options describe.
 * Each image's state and search go to stderr.
 *
 *	-s SYMFS  -k KALLSYMS  -v VMLINUX  -c CACHE  -z SYMBOL_BYTES
 *	-H HOST,RELEASE,ARCH   who recorded; "here" is this machine
 *	-p PID                 it is live, and this process has the maps that follow
 *	-b BUILD_ID, -n INODE  of the next map; the inode is that of the file INODE
 *	-a ANCHOR              of the next map, as in a pmclog: 0 text, 1 bias, 2 entry
 *	-m START,SIZE,OFFSET,PATH, or -M for one of the kernel's
 */
#include <err.h>
#include <inttypes.h>
#include <perfring/machine.h>
#include <perfring/map_anchor.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#define OPTIONS "s:k:v:c:z:i:H:p:b:n:a:m:M:"
#define SYMBOLS_MAX (256U << 20)

static struct perfring_machine machine;
static struct perfring_sample sample = { .pid = 7, .tid = 7 };
static enum perfring_mode mode = PERFRING_MODE_USER;
static union {
	struct perfring_record_mmap2 mmap2;
	char room[8192];
} next;

static void print_image(const struct perfring_image *image, const char *search, void *context)
{
	static const char *const states[] = { "unread",	 "named",    "stripped", "not found",
					      "differs", "unusable", "no room" };

	(void)context;
	fprintf(stderr, "%s is %s, %sfile %s\n%s", image->name, states[image->state],
		image->unverified && image->kind != PERFRING_IMAGE_ELF ? "unverified, " : "",
		image->file ? image->file : "none", search);
}

static void add_map(char *text)
{
	struct perfring_record_mmap2 *map = &next.mmap2;

	map->header.type = PERFRING_RECORD_MMAP2;
	map->header.misc |= (uint16_t)mode;
	map->header.size = sizeof(next);
	map->pid = map->tid = sample.pid;
	map->addr = strtoull(strsep(&text, ","), NULL, 16);
	map->len = strtoull(strsep(&text, ","), NULL, 16);
	map->pgoff = strtoull(strsep(&text, ","), NULL, 16);
	map->prot = PROT_EXEC;
	snprintf(next.room + sizeof(*map), sizeof(next) - sizeof(*map), "%s", text);

	const struct perfring_record record = perfring_record_at(&next, NULL);

	perfring_machine_update(&machine, &record);
	memset(&next, 0, sizeof(next));
}

static void describe(char *text)
{
	struct perfring_recording recording = { 0 };
	struct utsname here;

	uname(&here);
	recording.hostname = strcmp(text, "here") ? strsep(&text, ",") : here.nodename;
	recording.os_release =
		recording.hostname == here.nodename ? here.release : strsep(&text, ",");
	recording.arch = recording.hostname == here.nodename ? here.machine : text;
	perfring_machine_describe(&machine, &recording);
}

static void apply(int option, char *text)
{
	struct perfring_record_mmap2 *map = &next.mmap2;
	struct stat status;

	if (option == 'H') {
		describe(text);
	} else if (option == 'p') {
		sample.pid = sample.tid = (uint32_t)strtoul(text, NULL, 10);
		perfring_machine_go_live(&machine);
	} else if (option == 'b') {
		map->header.misc |= PERFRING_MISC_MMAP_BUILD_ID;
		for (; text[0] && map->build_id.size < PERFRING_BUILD_ID_MAX; text += 2)
			map->build_id.bytes[map->build_id.size++] =
				(uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	} else if (option == 'n' && !stat(text, &status)) {
		map->inode = (struct perfring_inode){ major(status.st_dev), minor(status.st_dev),
						      status.st_ino, 0 };
	} else if (option == 'a') {
		map->inode.generation = PERFRING_ANCHOR_TEXT + strtoul(text, NULL, 10);
	} else if (option == 'm' || option == 'M') {
		mode = option == 'm' ? PERFRING_MODE_USER : PERFRING_MODE_KERNEL;
		add_map(text);
	}
}

static void locate_samples(const char *path)
{
	static char memory[PERFRING_READER_DEFAULT_MEMORY + (32 << 20)];
	const struct perfring_reader_options options = { .order_size = 16 << 20,
							 .on_symbol = perfring_machine_add_symbol,
							 .context = &machine };
	struct perfring_location place;
	struct perfring_reader reader;
	struct perfring_record record;
	int result = perfring_reader_open_path(&reader, path, &options, memory, sizeof(memory));

	while (result >= 0 &&
	       (result = perfring_machine_next(&machine, &reader, &record, &sample)) > 0) {
		if (record.type != PERFRING_RECORD_SAMPLE)
			continue;
		perfring_machine_locate(&machine, &sample, perfring_record_mode(&record), sample.ip,
					&place);
		printf("%s %s\n", place.function ? place.function : "?",
		       place.image ? place.image->name : "?");
	}
	if (result)
		errx(1, "%s", reader.diagnosis.text);
	perfring_reader_close(&reader);
}

static void locate_addresses(void)
{
	struct perfring_location place;

	for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		perfring_machine_locate(&machine, &sample, mode, strtoull(line, NULL, 16), &place);
		if (place.function)
			printf("%s+%" PRIx64 "\n", place.function, place.function_offset);
		else
			puts("?");
	}
}

int main(int argc, char **argv)
{
	static char memory[PERFRING_MACHINE_MEMORY(4096, 65536, 4096) + SYMBOLS_MAX];
	static const char *symfs[8];
	struct perfring_machine_options options = { SYMBOLS_MAX, symfs, .on_image = print_image };
	const char *input = NULL;

	for (int option, roots = 0; (option = getopt(argc, argv, OPTIONS)) != -1;) {
		if (option == 's' && roots < 7)
			symfs[roots++] = optarg;
		options.kallsyms = option == 'k' ? optarg : options.kallsyms;
		options.vmlinux = option == 'v' ? optarg : options.vmlinux;
		options.build_id_cache = option == 'c' ? optarg : options.build_id_cache;
		input = option == 'i' ? optarg : input;
		if (option == 'z')
			options.symbols_size = strtoul(optarg, NULL, 10);
	}
	if (perfring_machine_init(&machine, &options, memory, sizeof(memory)))
		errx(1, "too little memory");
	optind = 1;
	for (int option; (option = getopt(argc, argv, OPTIONS)) != -1;)
		apply(option, optarg);
	if (input)
		locate_samples(input);
	else
		locate_addresses();
	return machine.dropped != 0;
}
