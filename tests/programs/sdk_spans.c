/* SPDX-License-Identifier: MIT */
/* Usage: sdk_spans MODE FILE. Records its own spans in one of the ways below. */
#include <perfring/profiler.h>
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

int main(int argc, char **argv)
{
	const struct perfring_profiler_options options = { .path = argv[argc - 1], .spans = true };

	if (argc != 3 || perfring_profiler_start(&profiler, &options, NULL, 0))
		goto failed;
	emit_each_kind(argv[1]);
	if (!perfring_profiler_finish(&profiler))
		return 0;
failed:
	(void)fprintf(stderr, "%s\n", profiler.diagnosis.text);
	return 1;
}
