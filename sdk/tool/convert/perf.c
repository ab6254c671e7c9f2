/* SPDX-License-Identifier: MIT */
/*
 * perf wants all of a recording's description first, and an input may give it anywhere. So one
 * pass reads the description, and a second copies the records.
 */
#include "convert/perf.h"

#include <inttypes.h>
#include <perfring/cpu_map.h>
#include <perfring/fd_sink.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE (1U << 20)

struct loss {
	char what[120];
	uint64_t count;
};

void leave_out(struct rewriting *rewriting, uint64_t count, const char *format, ...)
{
	struct loss loss = { .count = count };
	va_list values;

	if (!count)
		return;
	va_start(values, format);
	vsnprintf(loss.what, sizeof(loss.what), format, values);
	va_end(values);
	for (size_t i = 0; i < rewriting->loss_count; i++) {
		if (!strcmp(rewriting->losses[i].what, loss.what)) {
			rewriting->losses[i].count += count;
			return;
		}
	}
	rewriting->losses = resized(rewriting->losses, rewriting->loss_count + 1, sizeof(loss));
	rewriting->losses[rewriting->loss_count++] = loss;
}

static void leave_out_record(struct rewriting *rewriting, uint32_t type, const char *why)
{
	const char *name = perfring_reader_type_name(type);

	if (name)
		leave_out(rewriting, 1, "%s records%s", name, why);
	else
		leave_out(rewriting, 1, "records of type %u%s", type, why);
}

static bool is_named(const char *name, const char *expected)
{
	return name && !strcmp(name, expected);
}

static void leave_out_features(struct rewriting *rewriting, bool seekable)
{
	const struct perfring_recording *recording = &rewriting->recording;

	for (uint32_t feature = 0; feature < PERFRING_FEATURE_COUNT; feature++) {
		const char *name = perfring_feature_name(feature);

		/* These only wrap, index or sum up what the output has. */
		if (feature == PERFRING_FEATURE_COMPRESSED ||
		    feature == PERFRING_FEATURE_DIR_FORMAT ||
		    feature == PERFRING_FEATURE_AUXTRACE ||
		    feature == PERFRING_FEATURE_BRANCH_STACK ||
		    is_named(name, "SIMPLEPERF_INIT_MAP"))
			continue;
		if (recording->features[feature].data &&
		    !perfring_writer_keeps_feature(recording, feature, seekable))
			leave_out(rewriting, 1, "feature %u, %s", feature, name ? name : "unknown");
	}
	leave_out(rewriting, recording->property_count, "properties of the recording");
}

static void count_symbol(const struct perfring_stored_symbol *symbol, void *count)
{
	(void)symbol;
	++*(uint64_t *)count;
}

static bool is_kernel_map(const struct perfring_record *record, uint32_t type)
{
	return record->type == type && perfring_record_mode(record) == PERFRING_MODE_KERNEL;
}

static void survey(struct rewriting *rewriting, struct input *input)
{
	struct perfring_record record;
	struct perfring_sample sample;
	uint64_t symbols = 0;

	input->read_twice = true;
	input->options.on_symbol = count_symbol;
	input->options.context = &symbols;
	input_open(input);
	while (perfring_reader_next(&input->reader, &record) > 0) {
		if (record.type == PERFRING_RECORD_CALLCHAIN_DEFERRED)
			keep_deferred_chain(rewriting, &record);
		rewriting->has_kernel_mmap |= is_kernel_map(&record, PERFRING_RECORD_MMAP);
		if (perfring_sample_decode(&record, &sample))
			continue;
		if (sample.branches.counters || sample.branches.event_id_count)
			rewriting
				->has_branch_counts[record.event - input->reader.recording.events] =
				true;
		if (sample.fields & PERFRING_SAMPLE_CPU && sample.cpu < PERFRING_ANY_CPU &&
		    sample.cpu >= rewriting->cpus_seen)
			rewriting->cpus_seen = sample.cpu + 1;
	}
	input->options.on_symbol = NULL;
	input->options.context = NULL;
	leave_out(rewriting, symbols, "symbols that simpleperf stored");
}

/* The reader says that the input ends early, if a trace does. */
static int copy_trace(struct rewriting *rewriting, struct perfring_reader *reader,
		      struct perfring_record_auxtrace record)
{
	struct perfring_bytes piece;
	char *trace = NULL;
	size_t size = 0;
	FILE *stream = allocated(open_memstream(&trace, &size));
	int error = 0;

	while (perfring_reader_payload(reader, &piece) > 0)
		if (fwrite(piece.data, 1, piece.size, stream) != piece.size)
			die("out of memory");
	if (fclose(stream))
		die("out of memory");
	if (size == record.size)
		error = perfring_writer_add_trace(&rewriting->writer, &record, trace, size);
	else
		leave_out_record(rewriting, PERFRING_RECORD_AUXTRACE, " that are cut short");
	free(trace);
	return error;
}

static int add_record(struct rewriting *rewriting, const struct perfring_record *record)
{
	const int error = perfring_writer_add(&rewriting->writer, record);

	if (error != -EMSGSIZE)
		return error;
	leave_out_record(rewriting, record->type, " that outgrow 64 KiB");
	return 0;
}

static int copy_kernel_record(struct rewriting *rewriting, const struct perfring_reader *reader,
			      const struct perfring_record *record)
{
	const size_t index = record->event ? (size_t)(record->event - reader->recording.events) : 0;
	struct perfring_record copy;
	int error;

	if (index >= rewriting->recording.event_count) {
		leave_out_record(rewriting, record->type, " that came during the conversion");
		return 0;
	}
	copy = rewrite_record(rewriting, record, &rewriting->events[index]);
	error = add_record(rewriting, &copy);
	/* Only MMAP2 has the build id, but samply and perf 5.10 take these maps only from MMAP. */
	if (error || rewriting->has_kernel_mmap || !is_kernel_map(&copy, PERFRING_RECORD_MMAP2))
		return error;
	shorten_to_mmap(rewriting, &copy);
	return add_record(rewriting, &copy);
}

static bool knows_ids(const struct rewriting *rewriting,
		      const struct perfring_record_id_index *index)
{
	for (uint64_t i = 0; i < index->count; i++)
		if (!event_with_id(rewriting, index->entries[i].id))
			return false;
	return true;
}

static int copy_record(struct rewriting *rewriting, struct perfring_reader *reader,
		       const struct perfring_record *record)
{
	const char *name = perfring_reader_type_name(record->type);

	switch (record->type) {
	/* What these said is in the description, or in the samples. */
	case PERFRING_RECORD_ATTR:
	case PERFRING_RECORD_EVENT_TYPE:
	case PERFRING_RECORD_TRACING_DATA:
	case PERFRING_RECORD_BUILD_ID:
	case PERFRING_RECORD_FEATURE:
	case PERFRING_RECORD_CALLCHAIN_DEFERRED:
	case PERFRING_RECORD_FINISHED_INIT: /* a bare marker, at which perf 5.10 gives up */
		return 0;
	case PERFRING_RECORD_EVENT_UPDATE:
		if (record->event_update->kind > PERFRING_UPDATE_CPUS)
			leave_out_record(rewriting, record->type, " of an unknown kind");
		return 0;
	case PERFRING_RECORD_FINISHED_ROUND:
		/* One file's round says nothing of the others'. With none, perf sorts it all. */
		return reader->form == PERFRING_FORM_DIRECTORY ? 0 : add_record(rewriting, record);
	case PERFRING_RECORD_ID_INDEX:
		if (knows_ids(rewriting, record->id_index))
			return add_record(rewriting, record);
		leave_out_record(rewriting, record->type, " with the id of no event");
		return 0;
	case PERFRING_RECORD_AUXTRACE:
		return copy_trace(rewriting, reader, *record->auxtrace);
	default:
		break;
	}
	if (record->type <= PERFRING_RECORD_AUX_OUTPUT_HW_ID)
		return is_in_cut(rewriting, record) ? copy_kernel_record(rewriting, reader, record)
						    : 0;
	if (name && record->type < PERFRING_RECORD_FINISHED_INIT)
		return add_record(rewriting, record);
	if (!is_named(name, "SIMPLEPERF_EVENT_ID") && !is_named(name, "SIMPLEPERF_TRACING_DATA"))
		leave_out_record(rewriting, record->type, "");
	return 0;
}

static int write_output(struct rewriting *rewriting, struct conversion *conversion)
{
	struct perfring_reader *reader = &conversion->input.reader;
	const int fd = open_output(conversion);
	const size_t buffer_size = BUFFER_SIZE + perfring_writer_memory(&rewriting->recording);
	struct perfring_plain_sink plain;
	struct perfring_record record;
	int error, close_error;

	perfring_plain_sink_init(&plain, fd, conversion->output_path && !lseek(fd, 0, SEEK_CUR));
	plain.sink.syncs = false; /* a conversion can be made again */
	leave_out_features(rewriting, plain.sink.seekable);
	rewriting->buffer = allocated(malloc(buffer_size));
	error = perfring_writer_open(&rewriting->writer, &plain.sink, &rewriting->recording,
				     rewriting->buffer, buffer_size);
	if (error == -E2BIG)
		die("an event has more ids than perf's pipe form holds: give -o FILE");
	if (error)
		return error;

	input_open(&conversion->input);
	while (!error && next_record(rewriting, reader, &record) > 0)
		error = copy_record(rewriting, reader, &record);
	close_error = perfring_writer_close(&rewriting->writer);
	if (conversion->output_path && close(fd) && !close_error)
		close_error = -errno;
	return error ? error : close_error;
}

static void describe_machine(struct rewriting *rewriting, const struct perfring_reader *reader)
{
	struct perfring_recording *recording = &rewriting->recording;

	*recording = reader->recording;
	/* Newer perfs leave the word size to a feature that the output lacks. */
	if (recording->features[PERFRING_FEATURE_E_MACHINE].data &&
	    is_named(recording->arch, "x86"))
		recording->arch = reader->arch == PERFRING_ARCH_X86_32 ? "i686" : "x86_64";
	/* Told of no CPUs, they move the samples of those that this machine lacks to CPU 0. */
	if (!recording->cpus_available && !recording->features[PERFRING_FEATURE_CPU_TOPOLOGY].data)
		recording->cpus_available = recording->cpus_online = rewriting->cpus_seen;
}

static void free_rewriting(struct rewriting *rewriting)
{
	for (uint32_t i = 0; i < rewriting->recording.event_count; i++)
		free((void *)rewriting->events[i].ids);
	free_deferred_chains(rewriting);
	free_cut(rewriting);
	free(rewriting->buffer);
	free(rewriting->events);
	free(rewriting->owners);
	free(rewriting->losses);
	free(rewriting);
}

int convert_to_perf(struct conversion *conversion)
{
	struct rewriting *rewriting = allocated(calloc(1, sizeof(*rewriting)));
	const struct perfring_reader *reader = &conversion->input.reader;
	int error;

	survey(rewriting, &conversion->input);
	if (!reader->recording.event_count) {
		free_rewriting(rewriting);
		if (!input_close(&conversion->input))
			say("the recording has no events, and perf opens no file without one");
		return EXIT_FAILURE;
	}
	rewriting->filters = &conversion->filters;
	filters_check_events(rewriting->filters, &reader->recording);
	describe_machine(rewriting, reader);
	plan_events(rewriting, &reader->recording);
	plan_stacks(rewriting, conversion);

	error = write_output(rewriting, conversion);
	if (!error) {
		say_stacks(rewriting, reader);
		say_cut(rewriting, reader);
	}
	for (size_t i = 0; !error && i < rewriting->loss_count; i++)
		say("left out: %s (%" PRIu64 ")", rewriting->losses[i].what,
		    rewriting->losses[i].count);
	free_rewriting(rewriting);
	if (error)
		output_failed(conversion, -error);
	return input_close(&conversion->input);
}
