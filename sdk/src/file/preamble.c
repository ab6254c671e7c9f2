/* SPDX-License-Identifier: MIT */
#include "file/preamble.h"

#include "base/arena.h"
#include "file/chunks.h"
#include "file/encoder.h"
#include "file/metadata.h"

/* Older perfs take a pipe's attr to be as large as their own, and none of those is larger. */
#define PIPE_ATTR_SIZE_MIN offsetof(struct perfring_attr, config3)

static void put_attr(struct perfring_encoder *out, const struct perfring_event *event)
{
	struct perfring_attr attr = perfring_stored_attr(&event->attr);

	attr.size = out->attr_size;
	put(out, &attr, attr.size);
}

static uint32_t attr_size(const struct perfring_recording *recording, bool pipe)
{
	uint32_t size = pipe ? PIPE_ATTR_SIZE_MIN : PERFRING_ATTR_SIZE_MIN;

	for (uint32_t i = 0; i < recording->event_count; i++) {
		const struct perfring_attr attr = perfring_stored_attr(&recording->events[i].attr);

		size = perfring_stored_attr_size(&attr, size);
	}
	return size;
}

static void put_command_line(struct perfring_encoder *out, const char *const *words)
{
	uint32_t count = 0;

	while (words[count])
		count++;
	put_u32(out, count);
	while (*words)
		put_string(out, *words++);
}

static void put_event_names(struct perfring_encoder *out)
{
	put_u32(out, out->recording->event_count);
	put_u32(out, out->attr_size);
	for (uint32_t i = 0; i < out->recording->event_count; i++) {
		const struct perfring_event *event = &out->recording->events[i];
		/* In a pipe this must fit one record, and the ATTR records have all the ids. */
		const uint32_t id_count = PERFRING_CONFIG_PIPE_FORM && out->pipe
						  ? event->id_count > 0
						  : event->id_count;

		put_attr(out, event);
		put_u32(out, id_count);
		put_string(out, event->name ? event->name : "unknown");
		put(out, event->ids, id_count * sizeof(*event->ids));
	}
}

static bool put_compression(struct perfring_encoder *out)
{
	const struct perfring_compressor *compressor = out->recording->compressor;

	if (!PERFRING_CONFIG_COMPRESSOR || !compressor)
		return false;
	put_u32(out, 0); /* version */
	put_u32(out, 1); /* zstd */
	put_u32(out, (uint32_t)compressor->level);
	put_u32(out, 0); /* the ratio, which is not known yet */
	put_u32(out, PERFRING_FRAME_CONTENT_MAX);
	return true;
}

/* Returns false, with nothing put, for a feature that the recording does not have. */
static bool put_feature(struct perfring_encoder *out, uint32_t feature)
{
	const struct perfring_recording *recording = out->recording;

	switch (feature) {
	case PERFRING_FEATURE_HOSTNAME:
		/* perf learns the word size of a big-endian bitmap from this one's bit. */
		return put_optional_string(out, recording->hostname ? recording->hostname : "");
	case PERFRING_FEATURE_OSRELEASE:
		return put_optional_string(out, recording->os_release);
	case PERFRING_FEATURE_VERSION:
		return put_optional_string(out, recording->version);
	case PERFRING_FEATURE_ARCH:
		return put_optional_string(out, recording->arch);
	case PERFRING_FEATURE_NRCPUS:
		if (recording->cpus_available) {
			put_u32(out, recording->cpus_available);
			put_u32(out, recording->cpus_online);
		}
		return recording->cpus_available;
	case PERFRING_FEATURE_CMDLINE:
		if (recording->command_line)
			put_command_line(out, recording->command_line);
		return recording->command_line;
	case PERFRING_FEATURE_EVENT_DESC:
		put_event_names(out);
		return true;
	case PERFRING_FEATURE_COMPRESSED:
		return put_compression(out);
	default:
		return PERFRING_CONFIG_METADATA && out->put_other_feature &&
		       out->put_other_feature(out, feature);
	}
}

uint64_t perfring_file_preamble(struct perfring_writer *writer,
				const struct perfring_recording *recording, bool only_measure)
{
	struct perfring_encoder out = { .writer = only_measure ? NULL : writer,
					.recording = recording,
					.attr_size = attr_size(recording, false),
					.size = sizeof(struct perfring_file_header),
					.put_other_feature = writer->put_other_feature };
	struct perfring_section ids = { .offset = out.size };
	uint64_t payload_size;

	writer->feature_mask = writer->table_size = 0;
	for (uint32_t i = 0; i < recording->event_count; i++)
		put(&out, recording->events[i].ids,
		    recording->events[i].id_count * sizeof(uint64_t));

	writer->attr_size = out.attr_size + sizeof(ids);
	writer->attrs.offset = out.size;
	for (uint32_t i = 0; i < recording->event_count; i++) {
		ids.offset += ids.size;
		ids.size = recording->events[i].id_count * sizeof(uint64_t);
		put_attr(&out, &recording->events[i]);
		put(&out, &ids, sizeof(ids));
	}
	writer->attrs.size = out.size - writer->attrs.offset;

	if (!only_measure && writer->payload_size)
		out.copy = writer->payloads;
	for (uint32_t feature = 0; feature < PERFRING_ARRAY_SIZE(writer->table); feature++) {
		const uint64_t start = out.size;

		if (!put_feature(&out, feature))
			continue;
		writer->feature_mask |= 1U << feature;
		writer->table[writer->table_size / sizeof(*writer->table)] =
			(struct perfring_section){ start, out.size - start };
		writer->table_size += (uint32_t)sizeof(*writer->table);
	}
	payload_size = out.size - writer->table->offset;
	out.copy = NULL;

	put(&out, NULL,
	    (size_t)(out.size < PERFRING_DATA_OFFSET_MIN ? PERFRING_DATA_OFFSET_MIN - out.size
							 : -out.size % 8));
	writer->data_offset = out.size;
	return payload_size;
}

/* Returns false for a feature that the recording does not have, or that outgrows a record. */
static bool fits_record(const struct perfring_encoder *out, uint32_t feature, size_t *size)
{
	struct perfring_encoder measure = *out;

	measure.writer = NULL;
	measure.size = 0;
	if (!put_feature(&measure, feature))
		return false;
	*size = (size_t)measure.size;
	return measure.size <= FEATURE_RECORD_ROOM;
}

static void put_feature_record(struct perfring_encoder *out, uint32_t feature)
{
	const uint64_t number = feature;
	size_t size, padding;

	if (!fits_record(out, feature, &size))
		return;
	/* perf would take the topology's padding for more of its fields. */
	padding = feature == PERFRING_FEATURE_CPU_TOPOLOGY ? 0 : perfring_align8(size) - size;
	put_header(out, PERFRING_RECORD_FEATURE, sizeof(number) + size + padding);
	put(out, &number, sizeof(number));
	put_feature(out, feature);
	put(out, NULL, padding);
}

int perfring_pipe_preamble(struct perfring_writer *writer,
			   const struct perfring_recording *recording)
{
	const struct perfring_file_header header = {
		.magic = PERFRING_FILE_MAGIC,
		.size = PERFRING_PIPE_HEADER_SIZE,
	};
	struct perfring_encoder out = { .writer = writer,
					.recording = recording,
					.attr_size = attr_size(recording, true),
					.pipe = true,
					.put_other_feature = writer->put_other_feature };
	const size_t ids_max =
		(PERFRING_RECORD_SIZE_LIMIT - sizeof(struct perfring_header) - out.attr_size) / 8;

	/* A lone event needs no ids to be told apart. */
	for (uint32_t i = 0; i < recording->event_count; i++)
		if (recording->events[i].id_count > ids_max && recording->event_count > 1)
			return -E2BIG;

	put(&out, &header, PERFRING_PIPE_HEADER_SIZE);
	for (uint32_t i = 0; i < recording->event_count; i++) {
		const struct perfring_event *event = &recording->events[i];
		const size_t ids_size = 8 * (event->id_count < ids_max ? event->id_count : ids_max);

		put_header(&out, PERFRING_RECORD_ATTR, out.attr_size + ids_size);
		put_attr(&out, event);
		put(&out, event->ids, ids_size);
	}
	/* No record marks the features' end: each version of perf wants another number in it. */
	for (uint32_t feature = 0; feature < PERFRING_ARRAY_SIZE(writer->table); feature++)
		put_feature_record(&out, feature);
	if (PERFRING_CONFIG_METADATA && writer->put_first_records)
		writer->put_first_records(&out);
	else if (PERFRING_CONFIG_METADATA)
		perfring_put_name_record(&out);
	return 0;
}

#if PERFRING_CONFIG_METADATA
size_t perfring_writer_memory(const struct perfring_recording *recording)
{
	struct perfring_writer plan = { .put_other_feature = perfring_put_other_feature };
	const size_t size = 2 * (size_t)perfring_file_preamble(&plan, recording, true);

	return size > PERFRING_WRITER_BUFFER_MIN ? size : PERFRING_WRITER_BUFFER_MIN;
}

bool perfring_writer_keeps_feature(const struct perfring_recording *recording, uint32_t feature,
				   bool seekable)
{
	struct perfring_encoder measure = { .recording = recording,
					    .attr_size = attr_size(recording, !seekable),
					    .pipe = !seekable,
					    .put_other_feature = perfring_put_other_feature };
	size_t size;

	/* A pipe has other records for these. */
	if (feature == PERFRING_FEATURE_TRACING_DATA || feature == PERFRING_FEATURE_BUILD_ID ||
	    feature == PERFRING_FEATURE_EVENT_DESC)
		measure.pipe = false;
	return measure.pipe ? fits_record(&measure, feature, &size)
			    : put_feature(&measure, feature);
}
#endif
