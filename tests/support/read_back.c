/* SPDX-License-Identifier: MIT */
#include "support/read_back.h"

#include <string.h>

#include "support/guarded.h"

#define PLENTY (256U << 20)

struct read_back got;

static void start_afresh(void)
{
	static void *plenty;

	if (!plenty)
		plenty = guarded_memory(PLENTY);
	if (!got.memory) {
		got.memory = plenty;
		got.memory_size = PLENTY;
	}
	got.tally = (struct perfring_tally){ 0 };
	got.numbered = got.records.size = got.payloads.size = 0;
	memset(got.by_event, 0, sizeof(got.by_event));
}

static int keep(const struct perfring_record *record, const struct perfring_sample *sample,
		void *context)
{
	(void)context;
	if ((uintptr_t)record->data % 8 || record->size % 8)
		ck_abort_msg("a record of type %u is not aligned", record->type);
	perfring_tally_add(&got.tally, record, sample);
	if (record->type == PERFRING_RECORD_SAMPLE) {
		const ptrdiff_t event = record->event - got.reader.recording.events;

		got.numbered += sample->ip == got.tally.samples;
		if (event < 4)
			got.by_event[event]++;
	}
	if (record->type != PERFRING_RECORD_ATTR && record->type != PERFRING_RECORD_FEATURE)
		blob_add(&got.records, record->data, record->size);
	for (struct perfring_bytes piece; perfring_reader_payload(&got.reader, &piece) > 0;)
		blob_add(&got.payloads, piece.data, piece.size);
	return 0;
}

static int read_opened(int error)
{
	static const struct perfring_handlers handlers = { .other = keep };

	got.result = error ? error : perfring_reader_dispatch(&got.reader, &handlers, NULL);
	perfring_reader_close(&got.reader);
	return got.result;
}

int read_source(struct perfring_source *source)
{
	start_afresh();
	return read_opened(perfring_reader_open(&got.reader, source, &got.options, got.memory,
						got.memory_size));
}

int read_path(const char *path)
{
	start_afresh();
	return read_opened(perfring_reader_open_path(&got.reader, path, &got.options, got.memory,
						     got.memory_size));
}

int read_bytes(const void *data, size_t size)
{
	struct perfring_memory_source memory;

	perfring_memory_source_init(&memory, data, size);
	return read_source(&memory.source);
}

int read_built(void)
{
	file_finish();
	return read_bytes(file.whole.data, file.whole.size);
}

struct perfring_record got_record(uint32_t type)
{
	struct perfring_record record = { 0 };

	for (size_t at = 0; at < got.records.size && record.type != type; at += record.size)
		record = perfring_record_at(got.records.data + at, got.reader.recording.events);
	ck_assert_uint_eq(record.type, type);
	return record;
}

bool was_told(const char *text)
{
	for (uint32_t i = 0; i < got.reader.warning_count; i++)
		if (strstr(got.reader.warnings[i].text, text))
			return true;
	return strstr(got.reader.diagnosis.text, text);
}

Suite *suite_for_each_form(const char *name, const TTest *const tests[])
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	for (; *tests; tests++)
		tcase_add_loop_test(cases, *tests, 0, FORMS);
	suite_add_tcase(suite, cases);
	return suite;
}
