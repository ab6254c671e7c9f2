/* SPDX-License-Identifier: MIT */
/* Records its own call stacks with no frame pointers and no heap. Usage: whole_stacks FILE */
#include <inttypes.h>
#include <perfring/recorder.h>
#include <perfring/unwinder.h>
#include <stdio.h>
#include <time.h>

#define TABLES_SIZE (1UL << 20) /* enough for some 7 MiB of code */

static char unwinder_memory[PERFRING_UNWINDER_MEMORY(TABLES_SIZE)];
static char machine_memory[PERFRING_MACHINE_MEMORY(16, 64, 32)];
static char recorder_memory[PERFRING_RECORDER_DEFAULT_MEMORY];

static struct perfring_unwinder unwinder;
static struct perfring_machine machine; /* the unwinder finds each address's file through it */
static struct perfring_recorder recorder;

static volatile unsigned int sum;

__attribute__((noinline)) static void work(void)
{
	for (unsigned int i = 0; i < 1000000; i++)
		sum = sum + i;
}

static int start(const char *path)
{
	const struct perfring_machine_options maps = { .unwinder = &unwinder };
	const struct perfring_recorder_options options = {
		.path = path,
		.call_graph = PERFRING_CALL_GRAPH_UNWIND,
		.machine = &machine,
	};
	int error =
		perfring_unwinder_init(&unwinder, NULL, unwinder_memory, sizeof(unwinder_memory));

	if (!error)
		error = perfring_machine_init(&machine, &maps, machine_memory,
					      sizeof(machine_memory));
	if (!error)
		error = perfring_recorder_start(&recorder, &options, recorder_memory,
						sizeof(recorder_memory));
	return error;
}

int main(int argc, char **argv)
{
	if (start(argc > 1 ? argv[1] : "perf.data") < 0)
		goto failed;
	while (clock() < CLOCKS_PER_SEC / 2 && perfring_recorder_step(&recorder) > 0)
		work();
	if (perfring_recorder_finish(&recorder) < 0)
		goto failed;

	printf("%" PRIu64 " samples\n", recorder.summary.samples);
	for (enum perfring_stack_end end = PERFRING_STACK_WHOLE; end < PERFRING_STACK_END_COUNT;
	     end++)
		if (unwinder.stacks[end])
			printf("%" PRIu64 " stacks: %s\n", unwinder.stacks[end],
			       perfring_stack_end_text(end));
	return 0;

failed:
	(void)fprintf(stderr, "whole_stacks: %s\n", recorder.diagnosis.text);
	return 1;
}
