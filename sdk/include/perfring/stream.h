/* SPDX-License-Identifier: MIT */
/*
 * Sends an emitter's records as perf.data in pipe form, over any byte output. Freestanding, for
 * firmware with no operating system under it.
 *
 *	perfring_stream_start(&stream, &emitter, &options);
 *	for (;;) { ...work...; perfring_stream_step(&stream); }
 *
 * The firmware is described as a kernel. Only a kernel's map goes by addresses as linked: any
 * other needs offsets in the ELF file, which a running image does not know.
 */
#ifndef PERFRING_STREAM_H
#define PERFRING_STREAM_H

#include <perfring/internal/line_test.h>
#include <perfring/internal/stream_records.h>

PERFRING_BEGIN_DECLS

/* The pid of a stamp, and the tid of the thread that has the firmware's name. */
#define PERFRING_FIRMWARE_PID PERFRING_STREAM_PID

#define PERFRING_TIMER_ID 1U

struct perfring_timer_sample {
	struct perfring_header header;
	uint64_t id, ip;
	struct perfring_stamp stamp;
} PERFRING_WIRE;
PERFRING_ASSERT_SIZE(perfring_timer_sample, 40);

/* For a timer's interrupt. Even a dropped sample takes a stamp, so that a clock can tick. */
static inline void perfring_emit_sample(const struct perfring_emitter *emitter, uintptr_t pc)
{
	struct perfring_stamp stamp = { PERFRING_FIRMWARE_PID, PERFRING_FIRMWARE_PID, 0 };
	struct perfring_timer_sample *sample;

	if (emitter->stamp)
		emitter->stamp(&stamp);
	sample = (struct perfring_timer_sample *)perfring_emitter_reserve(
		emitter, PERFRING_RECORD_SAMPLE, sizeof(*sample));
	if (!sample)
		return;
	sample->id = PERFRING_TIMER_ID;
	sample->ip = pc;
	sample->stamp = stamp;
	perfring_emitter_commit(emitter, sample, sizeof(*sample));
}

struct perfring_stream_options {
	/* Takes every byte unchanged, waiting if it must. They last only until it returns. */
	void (*write)(const void *bytes, size_t size, void *context);
	void *context;
	uint32_t period_ns;	   /* between samples */
	const char *name;	   /* shown as the command, up to 15 bytes */
	const void *build_id_note; /* the image's .note.gnu.build-id, or NULL */
};

/* Yours to allocate. One thread of execution uses it, and is its ring's one reader. */
struct perfring_stream;

/*
 * Sends what describes the recording. From here on nothing else may use the output. The emitter
 * must outlast the stream, and may hold records already.
 */
static inline void perfring_stream_start(struct perfring_stream *stream,
					 const struct perfring_emitter *emitter,
					 const struct perfring_stream_options *options)
{
	static const uint64_t pipe_header[] = { 0x32454c4946524550 /* PERFILE2 */, 16 };
	static const struct {
		struct perfring_header header;
		uint64_t feature;
		uint32_t available, online;
	} cpus = { { PERFRING_RECORD_FEATURE, 0, sizeof(cpus) }, 7 /* NRCPUS */, 1, 1 };
	struct perfring_attr attr;

	stream->out.write = options->write;
	stream->out.context = options->context;
	stream->out.size = 0;
	stream->emitter = emitter;
	stream->dropped = 0;
	perfring_output_put(&stream->out, pipe_header, sizeof(pipe_header));
	perfring_output_put(&stream->out, perfring_line_test_record(),
			    sizeof(struct perfring_line_test));
	perfring_output_put(&stream->out, &cpus, sizeof(cpus));

	__builtin_memset(&attr, 0, sizeof(attr));
	attr.type = PERFRING_TYPE_SOFTWARE; /* config 0 is cpu-clock */
	attr.sample_period = options->period_ns;
	attr.sample_type = PERFRING_LAYOUT_SAMPLE_TYPE & ~PERFRING_SAMPLE_RAW;
	attr.sample_id_all = true;
	perfring_stream_put_attr(stream, &attr, PERFRING_TIMER_ID);
	perfring_stream_put_map(stream, options->build_id_note);
	perfring_stream_put_name(stream, options->name ? options->name : "firmware");
}

/*
 * Firmware with records of its own calls this once, before the first step, with all their layouts,
 * which end in NULL. It is apart from the start so that other firmware does not link it.
 */
static inline void perfring_stream_describe(struct perfring_stream *stream,
					    const struct perfring_layout *const *layouts)
{
	struct perfring_output measure = { NULL, NULL, 0 };
	struct perfring_record_tracing_data record = { { PERFRING_RECORD_TRACING_DATA, 0, 16 }, 0 };
	struct perfring_attr attr;
	uint32_t count;

	for (count = 0; layouts[count]; count++) {
		perfring_layout_attr(layouts[count], &attr);
		perfring_stream_put_attr(stream, &attr,
					 PERFRING_LAYOUT_FIRST_ID + layouts[count]->number);
		perfring_stream_put_event_name(stream, layouts[count]);
	}
	perfring_stream_put_formats(&measure, layouts, count);
	record.size = (measure.size + 7) & ~7U;
	perfring_stream_put(stream, &record, sizeof(record), record.header.size);
	perfring_stream_put_formats(&stream->out, layouts, count);
	for (; measure.size < record.size; measure.size++)
		perfring_output_put(&stream->out, "", 1);
}

/*
 * Sends the records that the ring holds now, and the count of those dropped. The output is a whole
 * recording after each step. If the ring was overwritten, its records go and count as one lost.
 */
static inline void perfring_stream_step(struct perfring_stream *stream)
{
	static const struct perfring_header round = { PERFRING_RECORD_FINISHED_ROUND, 0, 8 };
	struct perfring_ring_control *const ring = &stream->emitter->control->ring;
	uint32_t *const tail = perfring_low_half(&ring->data_tail);
	const uint32_t end =
		PERFRING_ATOMIC_LOAD(perfring_low_half(&ring->data_head), __ATOMIC_ACQUIRE);
	const uint32_t sent = stream->out.size;
	uint32_t lost = perfring_emitter_dropped(stream->emitter) - stream->dropped;

	stream->dropped += lost;
	for (uint32_t position = *tail; position != end;) {
		const uint32_t size = perfring_stream_put_record(stream, position, end - position);

		lost += !size;
		position = size ? position + size : end;
		PERFRING_ATOMIC_STORE(tail, position, __ATOMIC_RELEASE);
	}
	if (lost) {
		const struct perfring_record_lost record = {
			{ PERFRING_RECORD_LOST, 0, sizeof(record) + PERFRING_STREAM_TRAILER },
			PERFRING_TIMER_ID,
			lost
		};

		perfring_stream_put(stream, &record, sizeof(record), record.header.size);
	}
	if (stream->out.size != sent)
		perfring_output_put(&stream->out, &round, sizeof(round));
}

PERFRING_END_DECLS

#endif
