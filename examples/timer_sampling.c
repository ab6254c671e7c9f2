/* SPDX-License-Identifier: MIT */
/* Records its own call stacks where there are no perf events. Usage: timer_sampling FILE */
#include <inttypes.h>
#include <perfring/profiler.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

/* Each call spans several samples, so that a second's worth shows the split closely. */
#define ROUNDS 5000000U

static struct perfring_profiler profiler;
static volatile unsigned int sum;

__attribute__((noinline)) static void heavy(void)
{
	for (unsigned int i = 0; i < 3 * ROUNDS; i++)
		sum = sum * 31 + i;
}

__attribute__((noinline)) static void light(void)
{
	for (unsigned int i = 0; i < ROUNDS; i++)
		sum = sum * 31 + i;
}

/* Not clock(), which counts the profiler's threads too. */
static int64_t thread_cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	const struct perfring_profiler_options options = {
		.path = argc > 1 ? argv[1] : "perf.data",
		.stacks = true,
		.recorder.timer_signal = SIGPROF,
	};

	if (perfring_profiler_start(&profiler, &options, NULL, 0) < 0)
		goto failed;
	for (const int64_t end = thread_cpu_ms() + 1000; thread_cpu_ms() < end;) {
		heavy();
		light();
	}
	if (perfring_profiler_finish(&profiler) < 0)
		goto failed;
	printf("%" PRIu64 " samples at %" PRIu32 " Hz, %" PRIu64 " with whole stacks\n",
	       profiler.summary.samples, profiler.summary.frequency,
	       profiler.unwinder.stacks[PERFRING_STACK_WHOLE]);
	return 0;

failed:
	(void)fprintf(stderr, "timer_sampling: %s\n", profiler.diagnosis.text);
	return 1;
}
