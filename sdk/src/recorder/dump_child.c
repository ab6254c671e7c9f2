/* SPDX-License-Identifier: MIT */
/* Parts a copy of the recorder from all that it shares with the parent, and runs it to its end. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "file/commit.h"
#include "recorder/dump.h"
#include "recorder/store/handlers.h"
#include "symbol/unwind/state.h"

static void give_up(int signal)
{
	(void)signal;
	_exit(EFAULT);
}

/* The program's handlers and its core file are for the program's own crash. */
static void catch_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(faults); i++)
		sigaction(faults[i], &(struct sigaction){ .sa_handler = give_up }, NULL);
	perfring_allow_fault_signals();
}

/* A child has the descriptors, but not the mappings. Its own tails leave the parent each record. */
static int map_rings(struct perfring_sampler *sampler, perfring_ring_position *tails)
{
	perfring_for_each_ring(cpu, sampler) {
		if (!cpu->mapping)
			continue;
		if (mmap(cpu->mapping,
			 (size_t)(cpu->ring.data - (uint8_t *)cpu->mapping) + cpu->ring.size,
			 PROT_READ, MAP_SHARED | MAP_FIXED, cpu->fd, 0) == MAP_FAILED)
			return -errno;
		*tails = cpu->ring.position;
		cpu->ring.tail = tails++;
	}
	return 0;
}

/* The sink's thread has not come along, and neither have the writes that are under way. */
static void use_plain_writes(struct perfring_file_store *file)
{
	struct perfring_writer *writer = &file->writer;
	const struct perfring_writer old = *writer;
	const bool hides_old_blocks = old.sink->hides_old_blocks;

	perfring_plain_sink_init(&file->plain, -1, true);
	file->plain.directory_fd = file->folder.fd;
	file->plain.sink.hides_old_blocks = hides_old_blocks;
	file->store.sink = &file->plain.sink;
	file->store.uring = NULL;
	perfring_writer_init(writer, file->store.sink, old.buffer, old.buffer_size);
	writer->trim = old.trim;
	writer->put_other_feature = old.put_other_feature;
	writer->put_first_records = old.put_first_records;
}

/*
 * A dump may have come just before, or been cut off. Its samples come again, as far as the process
 * table is true for them, or this dump would be a short one that pushes that one out.
 */
static void rewind_rings(struct perfring_past *past)
{
	for (uint32_t i = 0; i < past->sampler->cpu_count; i++)
		past->sampler->rings[i].ring.position = 0;
	past->forgotten_time = past->table_time;
}

static void take_over_store(struct perfring_flight *flight, uint32_t late_ms)
{
	struct perfring_series_state *series = &flight->series;

	/* An open file stays the parent's, and the compressor may be in the middle of a frame. */
	if (series->file->is_open)
		series->recording.compressor = NULL;
	series->file->is_open = false;
	if (flight->past.sampler->overwrites)
		rewind_rings(&flight->past);
	use_plain_writes(series->file);
	series->file->store.tick = NULL;
	series->is_in_child = true;
	series->ended_fd = -1;
	if (series->options.window_ms && !flight->past.sampler->overwrites)
		series->options.window_ms += late_ms;
	perfring_dated_files_find(&series->dated);
	perfring_series_adopt_childs_file(series);
}

/* The program's code may need a lock whose holder has not come along. */
static void drop_callbacks(struct perfring_observer *observer, struct perfring_series_state *series)
{
	struct perfring_unwinder *unwinder =
		observer && observer->machine ? observer->machine->unwinder : series->unwinder;

	series->must_tell = false;
	series->options.on_file = NULL;
	if (observer)
		observer->handlers = NULL;
	if (PERFRING_CONFIG_UNWINDER && unwinder) {
		unwinder->state->options.on_tables = NULL;
		unwinder->state->options.on_cut = NULL;
	}
}

int perfring_dump_in_child(void *argument)
{
	const struct perfring_dump_job *job = argument;
	struct perfring_sampler *sampler = &job->recorder->state->sampler;
	struct perfring_loop *loop = &job->recorder->state->loop;
	struct perfring_status *status = &loop->status;
	struct perfring_flight *flight = perfring_flight_of(loop->store);
	int error;

	prctl(PR_SET_NAME, "perfring-dump");
	catch_faults();
	if (status->error || status->is_over)
		return status->error ? -status->error : ENOSPC;
	error = map_rings(sampler, job->tails);
	if (error)
		return -error;
	take_over_store(flight, job->late_ms);
	drop_callbacks((struct perfring_observer *)loop->observer, &flight->series);
	job->recorder->timer_gate.state = 0; /* no handler that was inside will leave */

	/* The events go on for the parent, but this copy's recording ends here. */
	sampler->disabled_ms = (uint32_t)(perfring_sampler_time(sampler) / PERFRING_NS_PER_MS);
	status->chore = NULL;
	status->elapsed_ms = 0;
	status->is_triggered = true;
	loop->has_ended |= job->skips_stages;
	perfring_loop_finish(loop);
	return -status->error;
}
