/* SPDX-License-Identifier: MIT */
/* Usage: sdk_odd_recording KIND. Prints a recording in pipe form that no machine here can make. */
#include <err.h>
#include <perfring/config.h>
#include <perfring/writer.h>
#include <stdio.h>
#include <string.h>

#define TASK (7ULL << 32 | 7)
#define ADD(type, ...)                                  \
	add(type, (const uint64_t[]){ 0, __VA_ARGS__ }, \
	    sizeof((const uint64_t[]){ 0, __VA_ARGS__ }))

static const uint64_t ids[] = { 11, 12, 13 };
static struct perfring_event events[] = { { .name = "first" },
					  { .name = "second" },
					  { .name = "third" } };
static struct perfring_writer writer;

static void print(struct perfring_sink *sink, struct perfring_write *write)
{
	(void)sink;
	write->written = (uint32_t)fwrite(write->data, 1, write->size, stdout);
}

static void start(void)
{
	static uint64_t buffer[PERFRING_WRITER_BUFFER_MIN / 8];
	static struct perfring_sink sink = { .submit = print };
	const struct perfring_recording recording = {
		.events = events,
		.event_count = PERFRING_ARRAY_SIZE(events),
		.arch = "x86_64",
		.cpus_available = 8,
		.cpus_online = 8,
	};

	if (perfring_writer_open(&writer, &sink, &recording, buffer, sizeof(buffer)))
		errx(1, "cannot start");
}

static void add(uint32_t type, const uint64_t *words, uint32_t size)
{
	const struct perfring_record record = {
		.type = type, .misc = PERFRING_MODE_USER, .size = size, .data = words
	};

	if (perfring_writer_add(&writer, &record))
		errx(1, "cannot add a record");
}

static void scaled(void)
{
	static const uint16_t cpus[] = { 2, 5 };

	events[1].unit = "Joules";
	events[1].scale = 0.25;
	events[1].cpus = cpus;
	events[1].cpu_count = 2;
	start();
	ADD(PERFRING_RECORD_SAMPLE, 0x1000, TASK, 1, 12);
}

/* All that perf 6.1 refuses. */
static void newer(void)
{
	events[0].attr.config3 = 1;
	events[0].attr.sample_type |= PERFRING_SAMPLE_CALLCHAIN;
	events[0].attr.defer_callchain = true;
	events[1].attr.sample_type |= PERFRING_SAMPLE_CPU;
	events[2].attr.sample_id_all = false;
	events[2].attr.type = PERFRING_TYPE_TRACEPOINT;
	start();
	ADD(PERFRING_RECORD_SAMPLE, 0x1000, TASK, 1, 11, 2, PERFRING_CONTEXT_USER_DEFERRED, 99);
	ADD(PERFRING_RECORD_CALLCHAIN_DEFERRED, 99, 2, 0x1000, 0xabc, TASK, 2, 11);
	ADD(PERFRING_RECORD_SWITCH, TASK, 3, 404);
	ADD(PERFRING_RECORD_SAMPLE, 0x2000, TASK, 4, 12, 0);
	ADD(PERFRING_RECORD_SAMPLE, 0x3000, TASK, 5, 13, 0xdead);
	ADD(40, 0, TASK, 6, 11);
	ADD(100, 0);
}

/* The second event occurred once, and the third twice. */
static void proposal(void)
{
	const uint64_t flags = (uint64_t)(2 | 1 << 4) << (PERFRING_BIG_ENDIAN ? 23 : 33);

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(events); i++) {
		events[i].attr.sample_type |=
			PERFRING_SAMPLE_BRANCH_STACK | PERFRING_SAMPLE_BRANCH_EVENT_IDS;
		events[i].attr.branch_sample_type =
			PERFRING_BRANCH_ANY | (i ? PERFRING_BRANCH_COUNTERS : 0);
	}
	start();
	ADD(PERFRING_RECORD_SAMPLE, 0x1000, TASK, 1, 11, 1, 0x10, 0x20, flags, 4, 13, UINT64_MAX,
	    12, UINT64_MAX);
}

/* As on a machine with many CPUs: a task's name comes from the last ring of a round of 24 MB. */
static void wide(void)
{
	uint64_t name = 0;

	memcpy(&name, "named", 5);
	start();
	for (uint64_t time = 2; time < 600002; time++)
		ADD(PERFRING_RECORD_SAMPLE, 0x1000, TASK, time, 11);
	ADD(PERFRING_RECORD_COMM, TASK, name, TASK, 1, 11);
}

int main(int argc, char **argv)
{
	if (!PERFRING_CONFIG_PIPE_FORM || argc != 2)
		errx(2,
		     "give scaled, newer, wide or proposal, to a build with CONFIG_PERFRING_PIPE_FORM");
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(events); i++) {
		events[i].ids = &ids[i];
		events[i].id_count = 1;
		events[i].attr = (struct perfring_attr){
			.config = i,
			.sample_period = 1,
			.sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID |
				       PERFRING_SAMPLE_TIME | PERFRING_SAMPLE_ID,
			.sample_id_all = true,
		};
	}
	if (!strcmp(argv[1], "scaled"))
		scaled();
	else if (!strcmp(argv[1], "newer"))
		newer();
	else if (!strcmp(argv[1], "wide"))
		wide();
	else
		proposal();
	return perfring_writer_close(&writer) != 0;
}
