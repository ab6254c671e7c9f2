/* SPDX-License-Identifier: MIT */
/* Finds its own hottest functions while it runs, with no file and no heap. */
#include <perfring/machine.h>
#include <perfring/recorder.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define SYMBOLS_SIZE (4UL << 20)
#define FUNCTIONS_MAX 64

static char recorder_memory[PERFRING_RECORDER_DEFAULT_MEMORY];
static char machine_memory[PERFRING_MACHINE_MEMORY(16, 64, 32) + SYMBOLS_SIZE];

static struct function {
	char name[64];
	unsigned int samples;
} functions[FUNCTIONS_MAX];

static volatile unsigned int sum;

__attribute__((noinline)) static void heavy(void)
{
	for (unsigned int i = 0; i < 3000000; i++)
		sum = sum + i;
}

__attribute__((noinline)) static void light(void)
{
	for (unsigned int i = 0; i < 1000000; i++)
		sum = sum + i;
}

/* Keeps the list sorted, the hottest first. */
static void count(const char *name)
{
	struct function *known = functions;

	while (known->samples && strncmp(known->name, name, sizeof(known->name) - 1) != 0)
		if (++known == functions + FUNCTIONS_MAX)
			return;
	(void)snprintf(known->name, sizeof(known->name), "%s", name);
	for (known->samples++; known > functions && known->samples > known[-1].samples; known--) {
		const struct function overtaken = known[-1];

		known[-1] = *known;
		*known = overtaken;
	}
}

static int on_sample(const struct perfring_record *record, const struct perfring_sample *sample,
		     void *context)
{
	struct perfring_location place;

	(void)context;
	perfring_machine_locate(sample->machine, sample, perfring_record_mode(record), sample->ip,
				&place);
	count(place.function ? place.function : place.image ? place.image->name : "[unknown]");
	return 0;
}

int main(void)
{
	static const struct perfring_handlers handlers = { .on[PERFRING_RECORD_SAMPLE] =
								   on_sample };
	static struct perfring_machine machine;
	static struct perfring_recorder recorder;
	const struct perfring_machine_options symbols = { .symbols_size = SYMBOLS_SIZE };
	const struct perfring_recorder_options options = {
		.events = "cpu-clock:u", /* the kernel's symbols would take some 8 MiB more */
		.handlers = &handlers,
		.machine = &machine,
	};

	if (perfring_machine_init(&machine, &symbols, machine_memory, sizeof(machine_memory)) < 0 ||
	    perfring_recorder_start(&recorder, &options, recorder_memory, sizeof(recorder_memory)) <
		    0)
		goto failed;
	for (const clock_t end = clock() + CLOCKS_PER_SEC;
	     clock() < end && perfring_recorder_step(&recorder) > 0;) {
		heavy();
		light();
	}
	if (perfring_recorder_finish(&recorder) < 0)
		goto failed;

	for (const struct function *hot = functions; hot < functions + 5 && hot->samples; hot++)
		printf("%5.1f%%  %s\n", 100.0 * hot->samples / (double)recorder.summary.samples,
		       hot->name);
	return 0;

failed:
	(void)fprintf(stderr, "hot_functions: %s\n", recorder.diagnosis.text);
	return 1;
}
