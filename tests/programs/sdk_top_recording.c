/* SPDX-License-Identifier: MIT */
/*
 * Usage: sdk_top_recording IMAGES. Prints a recording in pipe form with two events named "same".
 * The first has 3 * IMAGES samples in /hot. The second has one in each of IMAGES other images, each
 * in a process of its own.
 */
#include <err.h>
#include <perfring/writer.h>
#include <stdio.h>
#include <stdlib.h>

#define ADDRESS 0x1000

static struct perfring_writer writer;

static void print(struct perfring_sink *sink, struct perfring_write *write)
{
	(void)sink;
	write->written = (uint32_t)fwrite(write->data, 1, write->size, stdout);
}

static void add(uint32_t type, const uint64_t *words, uint32_t size)
{
	const struct perfring_record record = {
		.type = type, .misc = PERFRING_MODE_USER, .size = size, .data = words
	};

	if (perfring_writer_add(&writer, &record))
		errx(1, "cannot add a record");
}

static void add_process(uint64_t pid, const char *image, uint64_t event, uint64_t samples)
{
	const uint64_t task = pid << 32 | pid;
	const uint64_t sample[] = { 0, ADDRESS, task, event }, end[] = { 0, task, task, 0 };
	uint64_t map[8] = { 0, task, ADDRESS, ADDRESS };

	snprintf((char *)&map[5], 3 * sizeof(*map), "%s", image);
	add(PERFRING_RECORD_MMAP, map, sizeof(map));
	while (samples--)
		add(PERFRING_RECORD_SAMPLE, sample, sizeof(sample));
	add(PERFRING_RECORD_EXIT, end, sizeof(end));
}

int main(int argc, char **argv)
{
	static const uint64_t ids[] = { 1, 2 };
	static uint64_t buffer[PERFRING_WRITER_BUFFER_MIN / 8];
	static struct perfring_sink sink = { .submit = print };
	static struct perfring_event events[2];
	const struct perfring_recording recording = { .events = events, .event_count = 2 };
	const uint32_t images = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 1;

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(events); i++) {
		events[i] =
			(struct perfring_event){ .name = "same", .ids = &ids[i], .id_count = 1 };
		events[i].attr.sample_period = 1;
		events[i].attr.sample_type =
			PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_ID;
	}
	if (perfring_writer_open(&writer, &sink, &recording, buffer, sizeof(buffer)))
		errx(1, "cannot start");
	add_process(1, "/hot", ids[0], 3ULL * images);
	for (uint32_t i = 0; i < images; i++) {
		char image[24];

		snprintf(image, sizeof(image), "/cold%u", (unsigned int)i);
		add_process(2 + i, image, ids[1], 1);
	}
	return perfring_writer_close(&writer) != 0;
}
