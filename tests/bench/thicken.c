/* SPDX-License-Identifier: MIT */
/*
 * Prints a recording in pipe form, with each sample several times over. Unlike lengthen's, its
 * samples stay within the lives of their processes. Usage: thicken IN TIMES
 */
#include <err.h>
#include <perfring/reader.h>
#include <perfring/writer.h>
#include <stdio.h>
#include <stdlib.h>

#define ORDER_SIZE (16U << 20)
#define RECORDS_A_ROUND 1024

static struct perfring_writer writer;

static void print(struct perfring_sink *sink, struct perfring_write *write)
{
	(void)sink;
	write->written = (uint32_t)fwrite(write->data, 1, write->size, stdout);
}

static void add(const struct perfring_record *record)
{
	static const perfring_word round_words[1];
	static const struct perfring_record round = { .type = PERFRING_RECORD_FINISHED_ROUND,
						      .size = sizeof(round_words),
						      .data = round_words };
	static uint64_t added;

	if (perfring_writer_add(&writer, record) ||
	    (++added % RECORDS_A_ROUND == 0 && perfring_writer_add(&writer, &round)))
		errx(1, "cannot write");
}

int main(int argc, char **argv)
{
	static const struct perfring_reader_options options = { .order_size = ORDER_SIZE };
	static char memory[PERFRING_READER_DEFAULT_MEMORY + ORDER_SIZE];
	static uint64_t buffer[PERFRING_WRITER_BUFFER_MIN / 8];
	static struct perfring_sink sink = { .submit = print };
	static struct perfring_reader reader;
	struct perfring_record record;
	long times;
	int result;

	if (argc != 3 || (times = strtol(argv[2], NULL, 10)) < 1)
		errx(2, "usage: thicken IN TIMES");
	if (perfring_reader_open_path(&reader, argv[1], &options, memory, sizeof(memory)))
		errx(1, "%s", reader.diagnosis.text);
	if (perfring_writer_open(&writer, &sink, &reader.recording, buffer, sizeof(buffer)))
		errx(1, "cannot write");
	while ((result = perfring_reader_next(&reader, &record)) > 0) {
		if (record.type < PERFRING_RECORD_ATTR)
			add(&record);
		for (long i = 1; i < times && record.type == PERFRING_RECORD_SAMPLE; i++)
			add(&record);
	}
	if (result)
		errx(1, "%s", reader.diagnosis.text);
	return perfring_writer_close(&writer) || fflush(stdout);
}
