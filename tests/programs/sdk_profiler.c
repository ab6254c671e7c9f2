/* SPDX-License-Identifier: MIT */
/*
 * Usage: sdk_profiler own|caller fp|unwind FILE. A flight recorder with a window of 0.4 s and the
 * default sizes, in a program that emits nearly as many records as those are for. It triggers after
 * 0.8 s of CPU time, and prints its pid, the last record's number, and 1 if the window was cut.
 */
#include <perfring/profiler.h>
#include <stdio.h>
#include <string.h>

#define RECORDS 6400U
#define RECORD_NS 125000U

/* `earlier` is a time just before that of the record before. */
#define STEP_FIELDS(FIELD, ARRAY) \
	FIELD(uint64_t, earlier) FIELD(uint32_t, number) ARRAY(char, padding, 196)
PERFRING_LAYOUT(test, step, 1, STEP_FIELDS)

static struct perfring_profiler profiler;
static volatile unsigned int sum;

static uint64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

__attribute__((noinline)) static void work(void)
{
	for (const uint64_t end = time_on(CLOCK_THREAD_CPUTIME_ID) + RECORD_NS;
	     time_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (unsigned int i = 0; i < 5000; i++)
			sum = sum + i;
}

int main(int argc, char **argv)
{
	const struct perfring_layout *const layouts[] = { test_step_layout(), NULL };
	struct perfring_profiler_options options = { .stacks = true,
						     .window_ms = 400,
						     .layouts = layouts };
	uint64_t earlier = 0;
	int error;

	if (argc != 4)
		return 2;
	options.on_callers_thread = !strcmp(argv[1], "caller");
	if (!strcmp(argv[2], "unwind"))
		options.recorder.call_graph = PERFRING_CALL_GRAPH_UNWIND;
	options.path = argv[3];
	error = perfring_profiler_start(&profiler, &options, NULL, 0);
	for (uint32_t number = 0; !error && number < RECORDS; number++) {
		const struct test_step step = { .earlier = earlier, .number = number };

		earlier = time_on(CLOCK_MONOTONIC);
		test_step_emit(&profiler.emitter, &step);
		work();
		if (options.on_callers_thread && number % 16 == 0)
			perfring_profiler_step(&profiler);
	}
	perfring_profiler_trigger(&profiler);
	if (error || perfring_profiler_finish(&profiler)) {
		(void)fprintf(stderr, "%s\n", profiler.diagnosis.text);
		return 1;
	}
	printf("%d %u %d\n", getpid(), RECORDS - 1,
	       !!(profiler.summary.notes & PERFRING_NOTE_WINDOW_CUT));
	return 0;
}
