/* SPDX-License-Identifier: MIT */
/* Draws a recording that was made on this machine. Usage: flame_graph FILE >flame.svg */
#include <perfring/export.h>
#include <perfring/reader.h>
#include <perfring/tally.h>
#include <stdio.h>

#define SYMBOLS_SIZE (64UL << 20)

static char reader_memory[PERFRING_READER_DEFAULT_MEMORY];
static char machine_memory[PERFRING_MACHINE_MEMORY(1000, 10000, 1000) + SYMBOLS_SIZE];

/* Returns 0 or a negative errno. */
static int add_up(struct perfring_reader *reader, struct perfring_profile *profile,
		  struct perfring_tally *tally)
{
	const struct perfring_machine_options options = { .symbols_size = SYMBOLS_SIZE };
	static struct perfring_machine machine;
	struct perfring_record record;
	struct perfring_sample sample;
	int result;

	result = perfring_machine_init(&machine, &options, machine_memory, sizeof(machine_memory));
	while (!result &&
	       (result = perfring_machine_next(&machine, reader, &record, &sample)) > 0) {
		perfring_tally_add(tally, &record, &sample);
		result = perfring_profile_add(profile, &record, &sample);
	}
	return result ? result : perfring_profile_finish(profile);
}

static void print(const void *bytes, size_t size, void *context)
{
	(void)context;
	(void)fwrite(bytes, 1, size, stdout);
}

static int draw(struct perfring_reader *reader)
{
	struct perfring_profile profile = { .keep = PERFRING_KEEP_COMMAND | PERFRING_KEEP_CALLERS };
	struct perfring_export source = { .profile = &profile };
	struct perfring_output out = { .write = print };
	struct perfring_tally tally = { 0 };
	int error = add_up(reader, &profile, &tally);

	source.lost = perfring_tally_lost(&tally);
	if (!error)
		error = perfring_export_select(&source);
	if (!error)
		error = perfring_export_svg(&source, &out);
	perfring_export_free(&source);
	perfring_profile_free(&profile);
	return error;
}

int main(int argc, char **argv)
{
	const struct perfring_reader_options options = { 0 };
	const char *path = argc > 1 ? argv[1] : "perf.data";
	struct perfring_reader reader;
	int error;

	error = perfring_reader_open_path(&reader, path, &options, reader_memory,
					  sizeof(reader_memory));
	if (!error)
		error = draw(&reader);
	perfring_reader_close(&reader);
	if (error)
		(void)fprintf(stderr, "%s: %s\n", path,
			      reader.diagnosis.text[0] ? reader.diagnosis.text : "out of memory");
	return error || fflush(stdout) || ferror(stdout);
}
