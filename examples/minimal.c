/* SPDX-License-Identifier: MIT */
/* Profiles itself for about a second. Usage: minimal FILE */
#include <perfring/recorder.h>
#include <stdio.h>
#include <time.h>

static char memory[PERFRING_RECORDER_DEFAULT_MEMORY];
static volatile unsigned int sum;

__attribute__((noinline)) static void work(void)
{
	for (unsigned int i = 0; i < 1000000; i++)
		sum = sum + i;
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "perf.data";
	const struct perfring_recorder_options options = { .path = path };
	static struct perfring_recorder recorder;

	if (perfring_recorder_start(&recorder, &options, memory, sizeof(memory)) < 0)
		goto failed;

	for (const clock_t end = clock() + CLOCKS_PER_SEC;
	     clock() < end && perfring_recorder_step(&recorder) > 0;)
		work();

	if (perfring_recorder_finish(&recorder) < 0)
		goto failed;
	printf("%llu samples in %s\n", (unsigned long long)recorder.summary.samples, path);
	return 0;

failed:
	(void)fprintf(stderr, "minimal: %s\n", recorder.diagnosis.text);
	return 1;
}
