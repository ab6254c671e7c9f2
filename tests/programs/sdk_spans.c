/* SPDX-License-Identifier: MIT */
/* Usage: sdk_spans kinds|late FILE. Records each kind of record, or has a late span dumped. */
#include <perfring/profiler.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

static struct perfring_profiler profiler;
static const struct perfring_emitter *const emitter = &profiler.emitter;

__attribute__((noinline)) static void emit_each_kind(const char *name)
{
	perfring_span_begin(emitter, "cycle", INT64_MIN, 60000000000);
	perfring_span_begin(emitter, name, 7, 0);
	perfring_emit_counter(emitter, "a name of more than thirty-two bytes", -3);
	perfring_span_end(emitter, name);
	perfring_span_end(emitter, "cycle");
}

static void tell_of_dump(const struct perfring_series_file *file, void *context)
{
	(void)file;
	sem_post(context);
}

static void miss_a_deadline(sem_t *dumped)
{
	for (int cycle = 0; cycle < 3; cycle++) {
		perfring_span_begin(emitter, "cycle", cycle, cycle == 2 ? 1000 : 60000000000);
		for (const clock_t end = clock() + CLOCKS_PER_SEC / 1000; clock() < end;)
			;
		perfring_span_end(emitter, "cycle");
	}
	while (sem_wait(dumped))
		;
}

int main(int argc, char **argv)
{
	struct perfring_profiler_options options = { .path = argv[argc - 1], .spans = true };
	sem_t dumped;

	if (argc == 3 && !strcmp(argv[1], "late")) {
		sem_init(&dumped, 0, 0);
		options.window_ms = 60000;
		options.series.on_file = tell_of_dump;
		options.series.context = &dumped;
	}
	if (argc != 3 || perfring_profiler_start(&profiler, &options, NULL, 0))
		goto failed;
	if (options.window_ms)
		miss_a_deadline(&dumped);
	else
		emit_each_kind(argv[1]);
	if (!perfring_profiler_finish(&profiler))
		return 0;
failed:
	(void)fprintf(stderr, "%s\n", profiler.diagnosis.text);
	return 1;
}
