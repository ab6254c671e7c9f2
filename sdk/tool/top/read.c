/* SPDX-License-Identifier: MIT */
/* `top` over a file or a pipe. */
#include <perfring/tally.h>
#include <stdlib.h>

#include "top/screen.h"
#include "top/top.h"

#define RECORDS_BETWEEN_TURNS 4096U

/* Bytes in which records wait for their turn. A stream may never end, and never mark a round. */
#define ORDER_SIZE (16UL << 20)

static int (*read_pipe)(struct perfring_source *source, void *buffer, uint32_t size,
			uint64_t offset);

/* A writer may be silent for hours, so the reader's wait is where keys are served. */
static int serve_then_read(struct perfring_source *source, void *buffer, uint32_t size,
			   uint64_t offset)
{
	struct top *top =
		(struct top *)(void *)((char *)source - offsetof(struct top, input.file.source));

	while (!top->quit)
		if (top_serve(top, top->input.file.fd, true))
			return read_pipe(source, buffer, size, offset);
	return -ECANCELED;
}

static int count_records(struct top *top)
{
	struct perfring_tally tally = { 0 };
	struct perfring_record record;
	struct perfring_sample sample;

	for (uint32_t count = 0; !top->quit; count++) {
		const int result = perfring_machine_next(&top->symbols.machine, &top->input.reader,
							 &record, &sample);

		if (result <= 0)
			return result;
		top_table_add(&top->table, &record, &sample);
		perfring_tally_add(&tally, &record, &sample);
		top->lost = perfring_tally_lost(&tally);
		top->throttles = tally.throttles;
		if (count % RECORDS_BETWEEN_TURNS == 0)
			top_serve(top, -1, false);
	}
	return 0;
}

int top_read(struct top *top)
{
	struct input *input = &top->input;
	int error;

	symbols_start(&top->symbols, input);
	input->options.order_size = ORDER_SIZE;
	input_open(input);
	if (input->is_directory || input->file.source.seekable) {
		top->view.accumulate = true;
		top->only_at_end = !top->on_screen;
	} else {
		read_pipe = input->file.source.read;
		input->file.source.read = serve_then_read;
	}
	top_begin(top);
	error = count_records(top);
	if (top->quit)
		return EXIT_SUCCESS;

	top_show_whole(top);
	while (!error && screen_has_keyboard() && !top->quit)
		top_serve(top, -1, true);
	screen_restore();
	symbols_say_unnamed(&top->symbols);
	symbols_say_cut_stacks(&top->symbols, &input->reader.recording);
	if (top->view.wanted && !top_shown_event(top)) {
		say("no sample is of an event named '%s'", top->view.wanted);
		error = -ENOENT;
	}
	return input_close(input) || error ? EXIT_FAILURE : EXIT_SUCCESS;
}
