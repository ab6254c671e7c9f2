/* SPDX-License-Identifier: MIT */
/*
 * Usage: sdk_own_records MODE FILE. Records itself with an emitter in one of the ways below, and
 * prints how many records were lost, and whether damage was noted. It exits with EX_TEMPFAIL if the
 * machine kept it waiting for so long that the run proves nothing.
 */
#include <fcntl.h>
#include <perfring/compressor.h>
#include <perfring/layout.h>
#include <perfring/linux_stamp.h>
#include <perfring/machine.h>
#include <perfring/recorder.h>
#include <perfring/series.h>
#include <perfring/unwinder.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sysexits.h>

/* clang-format off */
#define LIMIT_FIELDS(FIELD, ARRAY) \
	FIELD(int8_t, s8)          \
	FIELD(uint8_t, u8)         \
	FIELD(int16_t, s16)        \
	FIELD(uint16_t, u16)       \
	FIELD(int32_t, s32)        \
	FIELD(uint32_t, u32)       \
	FIELD(int64_t, s64)        \
	FIELD(uint64_t, u64)       \
	FIELD(bool, flag)          \
	ARRAY(char, text, 8)       \
	ARRAY(char, full, 4)       \
	ARRAY(uint8_t, bytes, 3)   \
	ARRAY(int16_t, halves, 2)  \
	ARRAY(uint32_t, words, 2)  \
	ARRAY(uint64_t, longs, 2)
/* clang-format on */
PERFRING_LAYOUT(test, limits, 0, LIMIT_FIELDS)

#define STEP_FIELDS(FIELD, ARRAY) FIELD(uint32_t, number)
PERFRING_LAYOUT(test, step, 4095, STEP_FIELDS)

#define STEPS 400U
#define PAUSE_MAX_MS 900 /* After a second, the recorder stops waiting for a writer. */
#define RING_SIZE (4UL * 1024 * 1024)
#define RING_MEMORY PERFRING_EMITTER_MEMORY(RING_SIZE, 256)
#define SOME_MEMORY (16UL * 1024 * 1024)

static struct perfring_emitter emitter;
static struct perfring_recorder recorder;
static const char *mode;
static volatile unsigned int sum;

static bool is(const char *name)
{
	return !strcmp(mode, name);
}

static void must(int result)
{
	if (result >= 0)
		return;
	(void)fprintf(stderr, "error %d: %s\n", result, recorder.diagnosis.text);
	exit(1);
}

static void *some_memory(void)
{
	return mmap(NULL, SOME_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) static void take_step(uint32_t number)
{
	const clock_t end = clock() + CLOCKS_PER_SEC / 2000;

	while (clock() < end)
		for (unsigned int i = 0; i < 10000; i++)
			sum = sum + i;
	test_step_emit(&emitter, &(struct test_step){ number });
}

static void emit_limits(void)
{
	static const struct test_limits limits[] = {
		{ INT8_MIN,
		  UINT8_MAX,
		  INT16_MIN,
		  UINT16_MAX,
		  INT32_MIN,
		  UINT32_MAX,
		  INT64_MIN,
		  UINT64_MAX,
		  true,
		  "a b",
		  { 'f', 'u', 'l', 'l' },
		  { 1, 2, 255 },
		  { 0x102, -2 },
		  { 0x1020304, 5 },
		  { 0x102030405060708, 9 } },
		{ INT8_MAX,
		  1,
		  INT16_MAX,
		  2,
		  INT32_MAX,
		  3,
		  INT64_MAX,
		  4,
		  false,
		  "",
		  "x",
		  { 0 },
		  { 0 },
		  { 0 },
		  { 0 } },
	};

	test_limits_emit(&emitter, &limits[0]);
	test_limits_emit(&emitter, &limits[1]);
}

/* A writer that stops between its reserve and its commit: here, a copy of the record before it. */
static void *begin_record(void)
{
	const uint32_t size = PERFRING_LAYOUT_RECORD_SIZE(sizeof(struct test_step));
	struct perfring_layout_sample *record =
		perfring_emitter_reserve(&emitter, PERFRING_RECORD_SAMPLE, size);

	memcpy(record, (char *)record - size, size);
	((struct test_step *)(void *)(record + 1))->number++;
	return record;
}

/* With any other stamp than Linux's own, records go to the shared ring. */
static void own_stamp(struct perfring_stamp *stamp)
{
	perfring_linux_stamp(stamp);
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void take_steps(void)
{
	struct perfring_header *open = NULL;
	int64_t opened_ms = 0;

	for (uint32_t number = 0; number < STEPS; number++) {
		if (number == 100 && (strstr(mode, "paused") || is("dead"))) {
			opened_ms = now_ms();
			open = begin_record();
		} else {
			take_step(number);
		}
		if (number == 130 && strstr(mode, "paused")) {
			perfring_emitter_commit(&emitter, open, open->size);
			if (now_ms() - opened_ms > PAUSE_MAX_MS)
				exit(EX_TEMPFAIL);
		}
		if (PERFRING_CONFIG_FLIGHT && number == 300 && is("flight"))
			perfring_recorder_trigger(&recorder);
		/* The dump comes late, and must still end at the trigger. */
		if (number < 300 || !is("flight"))
			must(perfring_recorder_step(&recorder));
	}
}

static void *emit_many(void *running)
{
	for (uint32_t number = 0; number < 10000; number++) {
		for (unsigned int i = 0; i < 1000; i++)
			__asm__ volatile("");
		test_step_emit(&emitter, &(struct test_step){ number });
	}
	__atomic_fetch_sub((int *)running, 1, __ATOMIC_RELEASE);
	return NULL;
}

/* Rounds are as short as can be, so that a record that came late would be out of order. */
static void emit_from_a_crowd(void)
{
	pthread_t threads[4];
	int running = 4;

	for (int i = 0; i < 4; i++)
		must(-pthread_create(&threads[i], NULL, emit_many, &running));
	while (__atomic_load_n(&running, __ATOMIC_ACQUIRE))
		must(perfring_recorder_step(&recorder));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* It is not sampled, and lives until the recording has ended. */
static void take_steps_in_a_child(void)
{
	int done[2];

	must(pipe(done));
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, "other_process");
		for (uint32_t number = 0; number < STEPS; number++)
			take_step(number);
		close(done[1]);
		pause();
	}
	close(done[1]);
	while (!poll(&(struct pollfd){ .fd = done[0] }, 1, 5))
		must(perfring_recorder_step(&recorder));
}

static void choose_options(struct perfring_recorder_options *options)
{
	static struct perfring_series series;
	static struct perfring_machine machine;
	static struct perfring_unwinder unwinder;
	static struct perfring_compressor compressor;

	if (is("pipe")) {
		options->fd = open(options->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
		options->path = NULL;
	}
	if (PERFRING_CONFIG_COMPRESSOR && is("compressed")) {
		must(perfring_compressor_init(&compressor, 1, some_memory(), SOME_MEMORY));
		options->compressor = &compressor;
	}
	if (PERFRING_CONFIG_SERIES && is("rotated"))
		must(perfring_rotation_init(&series,
					    &(struct perfring_series_options){ .interval_ms = 60 },
					    some_memory(), SOME_MEMORY));
	if (PERFRING_CONFIG_FLIGHT && is("flight"))
		must(perfring_flight_init(&series, NULL, some_memory(), SOME_MEMORY));
	if (is("rotated") || is("flight"))
		options->series = &series;
	if (PERFRING_CONFIG_UNWINDER && (is("unwound") || strstr(mode, "merged"))) {
		must(perfring_unwinder_init(&unwinder, NULL, some_memory(), SOME_MEMORY));
		must(perfring_machine_init(
			&machine, &(struct perfring_machine_options){ .unwinder = &unwinder },
			some_memory(), SOME_MEMORY));
		options->machine = &machine;
	}
	if (is("unwound"))
		options->call_graph = PERFRING_CALL_GRAPH_UNWIND;
	options->switch_events = is("switches");
	if (is("events"))
		options->events = "{cpu-clock,page-faults}:S,task-clock";
}

int main(int argc, char **argv)
{
	const struct perfring_layout *const layouts[] = { test_limits_layout(), test_step_layout(),
							  NULL };
	struct perfring_recorder_options options = { .emitter = &emitter, .layouts = layouts };

	if (argc != 3)
		return 2;
	mode = argv[1];
	options.path = argv[2];
	choose_options(&options);
	must(perfring_emitter_init(&emitter, RING_SIZE, some_memory(), RING_MEMORY));
	emitter.stamp = strstr(mode, "paused") || strstr(mode, "shared") || is("dead")
				? own_stamp
				: perfring_linux_stamp;
	must(perfring_recorder_start(&recorder, &options, some_memory(), SOME_MEMORY));
	if (is("limits"))
		emit_limits();
	else if (strstr(mode, "crowd"))
		emit_from_a_crowd();
	else if (is("other_process"))
		take_steps_in_a_child();
	else
		take_steps();
	must(perfring_recorder_step(&recorder));
	must(perfring_recorder_finish(&recorder));
	printf("%llu lost, %s\n", (unsigned long long)recorder.summary.lost,
	       recorder.summary.notes & PERFRING_NOTE_EMITTER_DAMAGED ? "damaged" : "sound");
	return 0;
}
