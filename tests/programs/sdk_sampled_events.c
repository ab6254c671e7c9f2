/* SPDX-License-Identifier: MIT */
/*
 * Usage: sdk_sampled_events LOST [EVENT PERIOD SAMPLES]...
 * Prints a recording in pipe form, as of a CPU with several kinds of core, which no machine here
 * has. The samples of the Nth event are of thread N, with as many frames as $DEPTH says.
 */
#include <err.h>
#include <perfring/config.h>
#include <perfring/writer.h>
#include <stdio.h>
#include <stdlib.h>

#define EVENTS_MAX 8
#define DEPTH_MAX 4000

static struct perfring_writer writer;

static void print(struct perfring_sink *sink, struct perfring_write *write)
{
	(void)sink;
	write->written = (uint32_t)fwrite(write->data, 1, write->size, stdout);
}

/* `words` has room for the header first. */
static void add(uint32_t type, const uint64_t *words, uint64_t count)
{
	const struct perfring_record record = {
		.type = type, .misc = PERFRING_MODE_USER, .size = 8 * (uint32_t)count, .data = words
	};

	if (perfring_writer_add(&writer, &record))
		errx(1, "cannot add a record");
}

static void add_sample(uint64_t id)
{
	const char *wanted = getenv("DEPTH");
	const uint64_t depth = wanted ? strtoull(wanted, NULL, 10) % DEPTH_MAX : 0;
	uint64_t words[5 + DEPTH_MAX] = { 0, id, 0x1000, id << 32 | id, depth };

	for (uint64_t i = 0; i < depth; i++)
		words[5 + i] = 0x1000 + 16 * i;
	add(PERFRING_RECORD_SAMPLE, words, 5 + depth);
}

int main(int argc, char **argv)
{
	static uint64_t buffer[PERFRING_WRITER_BUFFER_MIN / 8], ids[EVENTS_MAX];
	static struct perfring_event events[EVENTS_MAX];
	static struct perfring_sink sink = { .submit = print };
	const struct perfring_recording recording = { .events = events,
						      .event_count = (uint32_t)(argc - 2) / 3 };

	if (!PERFRING_CONFIG_PIPE_FORM || argc < 5 || recording.event_count > EVENTS_MAX)
		errx(2, "give LOST and events, to a build with CONFIG_PERFRING_PIPE_FORM");
	for (size_t i = 0; i < recording.event_count; i++) {
		ids[i] = i + 1;
		events[i] = (struct perfring_event){
			.name = argv[2 + 3 * i],
			.ids = &ids[i],
			.id_count = 1,
			.attr.sample_period = strtoull(argv[3 + 3 * i], NULL, 10),
			.attr.sample_type = PERFRING_SAMPLE_IDENTIFIER | PERFRING_SAMPLE_IP |
					    PERFRING_SAMPLE_TID | PERFRING_SAMPLE_CALLCHAIN,
		};
	}
	if (perfring_writer_open(&writer, &sink, &recording, buffer, sizeof(buffer)))
		errx(1, "cannot start");
	for (size_t i = 0; i < recording.event_count; i++)
		for (uint64_t left = strtoull(argv[4 + 3 * i], NULL, 10); left; left--)
			add_sample(ids[i]);
	add(PERFRING_RECORD_LOST, (const uint64_t[]){ 0, ids[0], strtoull(argv[1], NULL, 10) }, 3);
	return perfring_writer_close(&writer) != 0;
}
