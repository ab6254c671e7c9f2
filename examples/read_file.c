/* SPDX-License-Identifier: MIT */
/* Reads any recording in time order, through a table of handlers. Usage: read_file FILE */
#include <perfring/reader.h>
#include <stdio.h>

#define ORDER_SIZE (4UL << 20)

static char memory[PERFRING_READER_DEFAULT_MEMORY + ORDER_SIZE];

struct totals {
	unsigned long long samples, in_kernel, frames, maps, execs;
};

static int on_sample(const struct perfring_record *record, const struct perfring_sample *sample,
		     void *context)
{
	struct perfring_callchain chain = sample->callchain;
	struct totals *totals = (struct totals *)context;
	uint64_t address;

	totals->samples++;
	totals->in_kernel += perfring_record_mode(record) == PERFRING_MODE_KERNEL;
	while (perfring_callchain_next(&chain, &address))
		totals->frames++;
	return 0;
}

static int on_map(const struct perfring_record *record, const struct perfring_sample *trailer,
		  void *context)
{
	(void)record;
	(void)trailer;
	((struct totals *)context)->maps++;
	return 0;
}

static int on_name(const struct perfring_record *record, const struct perfring_sample *trailer,
		   void *context)
{
	(void)trailer;
	if (record->misc & PERFRING_MISC_COMM_EXEC)
		((struct totals *)context)->execs++;
	return 0;
}

static const struct perfring_handlers handlers = {
	.on[PERFRING_RECORD_SAMPLE] = on_sample,
	.on[PERFRING_RECORD_MMAP] = on_map,
	.on[PERFRING_RECORD_MMAP2] = on_map,
	.on[PERFRING_RECORD_COMM] = on_name,
};

int main(int argc, char **argv)
{
	const struct perfring_reader_options options = { .order_size = ORDER_SIZE };
	const char *path = argc > 1 ? argv[1] : "perf.data";
	struct perfring_reader reader;
	struct totals totals = { 0 };
	int error;

	error = perfring_reader_open_path(&reader, path, &options, memory, sizeof(memory));
	if (!error) {
		error = perfring_reader_dispatch(&reader, &handlers, &totals);
		printf("%llu samples, %llu in the kernel, with %llu frames; %llu maps; %llu execs\n",
		       totals.samples, totals.in_kernel, totals.frames, totals.maps, totals.execs);
	}
	perfring_reader_close(&reader);

	for (uint32_t i = 0; i < reader.warning_count; i++)
		(void)fprintf(stderr, "%s: warning: %s\n", path, reader.warnings[i].text);
	if (error)
		(void)fprintf(stderr, "%s: %s\n", path, reader.diagnosis.text);
	return error != 0;
}
