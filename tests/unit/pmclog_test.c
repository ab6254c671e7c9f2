/* SPDX-License-Identifier: MIT */
#include <perfring/find_event.h>
#include <perfring/map_anchor.h>
#include <perfring/reader.h>
#include <stdio.h>
#include <string.h>

#include "support/pmclog_builder.h"
#include "support/test.h"

#define SECOND UINT64_C(1000000000)
#define ORDERED .order_size = 1 << 20

enum {
	V10 = 0,
	V9 = 4,
	OLD = 8,
	NARROW = 1,
	BIG = 2
};

static struct pmclog_builder built;
static struct perfring_reader reader;
static uint8_t memory[PERFRING_READER_DEFAULT_MEMORY];

/* What the last reading gave. */
static struct {
	char text[1 << 20];
	uint64_t samples, period, times[8];
} got;

#define assert_has(haystack, part) \
	ck_assert_msg(strstr(haystack, part), "no \"%s\" in:\n%.2000s", part, haystack)

/* Addresses are cut to 32 bits, so that both widths read alike. */
static void print_record(FILE *out, const struct perfring_record *record)
{
	struct perfring_sample sample;

	ck_assert(perfring_record_is_whole(record) && (uintptr_t)record->data % 8 == 0 &&
		  !perfring_sample_decode(record, &sample) && sample.size == record->size &&
		  perfring_find_event_by_id(&reader.recording, sample.id) == record->event);
	fprintf(out, "%s %d/%d", perfring_record_name(record->type), (int)sample.pid,
		(int)sample.tid);
	if (record->type == PERFRING_RECORD_MMAP2)
		fprintf(out, " %x+%x %c %s", (uint32_t)record->mmap2->addr,
			(uint32_t)record->mmap2->len,
			"TBEU"[perfring_map_anchor_of(record) - PERFRING_ANCHOR_TEXT],
			record -> mmap2 -> filename);
	if (record->type == PERFRING_RECORD_COMM)
		fprintf(out, " %s%s", record->comm->comm, record->misc ? " exec" : "");
	if (record->type == PERFRING_RECORD_FORK)
		fprintf(out, " of %u", record->task->ppid);
	if (record->type == PERFRING_RECORD_SAMPLE) {
		fprintf(out, " %s cpu%d %x:", record->event->name, (int)sample.cpu,
			(uint32_t)sample.ip);
		for (uint32_t i = 0; i < sample.callchain.count; i++) {
			const uint64_t word = sample.callchain.words[i];

			if (word >= PERFRING_CONTEXT_FIRST)
				fputs(word == PERFRING_CONTEXT_USER ? " user" : " kernel", out);
			else
				fprintf(out, " %x", (uint32_t)word);
		}
		got.times[got.samples++ % 8] = sample.time - PMCLOG_START_SECOND * SECOND;
		got.period += sample.period;
	}
	fputc('\n', out);
}

static int read_all(int opened)
{
	FILE *out = fmemopen(got.text, sizeof(got.text), "w");
	struct perfring_record record;
	int result = opened;

	got.samples = got.period = 0;
	*got.text = '\0';
	while (!opened && (result = perfring_reader_next(&reader, &record)) > 0)
		print_record(out, &record);
	fclose(out);
	perfring_reader_close(&reader);
	return result;
}

static int read_from(bool seekable, struct perfring_reader_options options)
{
	struct perfring_memory_source source;

	perfring_memory_source_init(&source, built.bytes, built.size);
	source.source.seekable = seekable;
	return read_all(
		perfring_reader_open(&reader, &source.source, &options, memory, sizeof(memory)));
}

#define READ(...) read_from(false, (struct perfring_reader_options){ __VA_ARGS__ })
#define assert_reads(...) ck_assert_msg(!READ(__VA_ARGS__), "%s", reader.diagnosis.text)

static void start(unsigned int dialect)
{
	pmclog_reset(&built, dialect);
	pmclog_initialize(&built);
	pmclog_allocate(&built, 1, 0x6a, 1000, NULL);
}

static void sample_at(uint64_t now, uint32_t pmcid, uint64_t ip)
{
	built.now = now;
	pmclog_sample(&built, (struct pmclog_sample){ 7, 100007, pmcid, 0, true, { ip } });
}

static uint64_t stored(const char *name)
{
	for (uint32_t i = 0; i < PERFRING_STORED_TYPES; i++)
		if (reader.stored[i].name && !strcmp(reader.stored[i].name, name))
			return reader.stored[i].count;
	return 0;
}

static void assert_example(unsigned int dialect)
{
	const bool old = dialect >= OLD;
	const char *const arches[] = { "x86_64", "i386", "ppc64", "ppc" };
	char expected[2048];

	snprintf(
		expected, sizeof(expected),
		"%sMMAP2 -1/-1 c0200000+1e00000 T /boot/kernel/kernel\n"
		"MMAP2 -1/-1 c2000000+3dffffff T /boot/modules/nic.ko\n"
		"MMAP2 7/7 28400000+40000000 T /lib/libc.so.7\n"
		"MMAP2 7/7 8048000+203b8000 T /bin/sh\n"
		"SAMPLE 7/%d pmc-0x6a cpu0 c2000008: kernel c2000008 c0200010 user 28400010 8048020\n"
		"FORK 8/8 of 7\n"
		"%sSAMPLE 8/%d CLOCK.HARD cpu1 28400030: user 28400030 8048040\n"
		"COMM 8/8 make exec\n"
		"%sMMAP2 8/8 28000000+40000000 %c /libexec/ld-elf.so.1\n"
		"MMAP2 8/8 0+28000000 B /usr/bin/make\n"
		"MMAP2 8/8 28500000+40000000 T /lib/libm.so.5\n"
		"%sSAMPLE 8/%d pmc-0x6a cpu0 8048050: user 8048050\n"
		"MMAP2 8/8 28500000+10000 U [unknown]\n"
		"LOST -1/-1\n"
		"SAMPLE 8/%d pmc-0x6a cpu1 c0200020: kernel c0200020\n"
		"EXIT 8/8\n",
		old ? "" : "COMM 7/7 sh\nFORK 7/100007 of 7\nCOMM 7/100007 worker\n",
		old ? 7 : 100007, old ? "" : "FORK 8/100008 of 8\nCOMM 8/100008 sh\n",
		old ? 8 : 100008, old ? "" : "COMM 8/100008 make\n", dialect < V9 ? 'B' : 'E',
		old ? "" : "COMM 8/100008 make\n", old ? 8 : 100008, old ? 8 : 100008);
	assert_has(got.text, expected);
	ck_assert_uint_eq(strlen(got.text), strlen(expected));
	ck_assert_uint_eq(got.period, old ? 4 : 6000);
	ck_assert_uint_eq(got.times[2], 3 * SECOND);
	ck_assert_str_eq(reader.recording.arch, arches[dialect % 4]);
	ck_assert(reader.complete && !reader.warning_count &&
		  reader.format == PERFRING_FILE_PMCLOG);
	ck_assert(reader.big_endian == !!(dialect & BIG));
	ck_assert(stored("INITIALIZE") == 1 && stored("CLOSELOG") == 1 && stored("CALLCHAIN") == 4);
}

START_TEST(every_dialect_gives_the_same_records)
{
	for (unsigned int dialect = 0; dialect < PMCLOG_DIALECTS; dialect++) {
		pmclog_example(&built, dialect);
		assert_reads(0);
		assert_example(dialect);
		ck_assert_int_eq(read_from(true, (struct perfring_reader_options){ ORDERED }), 0);
		assert_example(dialect);
	}
}
END_TEST

START_TEST(pmcs_are_events)
{
	const struct perfring_recording *recording = &reader.recording;

	start(V10);
	sample_at(1, 2, 0x1000); /* before its allocation */
	pmclog_allocate(&built, 2, 0x6a, 20, NULL);
	sample_at(2, 0, 0x2000); /* never allocated */
	pmclog_allocate(&built, 1, 0x77, 300, NULL);
	sample_at(3, 1, 0x3000);
	assert_reads(0);
	assert_has(got.text, "pmc-0x6a cpu0 1000");
	assert_has(got.text, "pmc-unknown cpu0 2000");
	assert_has(got.text, "pmc-0x77 cpu0 3000");
	ck_assert_uint_eq(got.period, 321);
	ck_assert_ptr_eq(perfring_find_event_by_id(recording, 2), &recording->events[1]);
	ck_assert_ptr_null(perfring_find_event_by_id(recording, 3));
	ck_assert_ptr_eq(perfring_find_event_by_name(recording, "pmc-0x6a", NULL),
			 recording->events);
	ck_assert_ptr_eq(perfring_find_event_by_name(recording, "pmc-0x6a", recording->events),
			 &recording->events[1]);
	ck_assert_ptr_null(
		perfring_find_event_by_name(recording, "pmc-0x6a", &recording->events[1]));
	ck_assert_int_eq(READ(.max_events = 2), -E2BIG);
	ck_assert_uint_eq(got.samples, 1);
}
END_TEST

START_TEST(only_true_times_are_sorted_by)
{
	const char *const in_file_order = "user 1000\nSAMPLE";

	start(V10);
	sample_at(900000001, 1, 0x1000);
	sample_at(300000000, 1, 0x2000);
	assert_reads(ORDERED);
	ck_assert(got.times[0] == 300000000 && got.times[1] == 900000001);

	start(OLD);
	sample_at(SECOND + 0x0fffffff, 1, 0x1000);
	sample_at(SECOND + 0x10000001, 1, 0x2000);
	sample_at(0, 1, 0x3000);
	assert_reads(ORDERED);
	assert_has(got.text, in_file_order);
	ck_assert(got.times[0] == SECOND && got.times[1] == SECOND && got.times[2] == SECOND);

	pmclog_reset(&built, V10 | BIG);
	built.tsc_frequency = 0;
	pmclog_initialize(&built);
	sample_at(9, 1, 0x1000);
	sample_at(3, 1, 0x2000);
	assert_reads(ORDERED);
	assert_has(got.text, in_file_order);
	ck_assert(!(reader.recording.events->attr.sample_type & PERFRING_SAMPLE_TIME));
}
END_TEST

START_TEST(maps_are_right_whichever_buffer_came_first)
{
	start(V10);
	built.now = 50;
	pmclog_map_in(&built, 7, 0x1000, "/first");
	sample_at(10, 1, 0x1000);
	built.now = 80;
	pmclog_map_in(&built, 7, 0x5000, "/lower");
	built.now = 70;
	pmclog_map_in(&built, 7, 0x9000, "/higher");
	assert_reads(ORDERED);
	ck_assert(!strncmp(got.text, "MMAP2 7/7 1000+", 15));
	assert_has(got.text, "/lower\nMMAP2 7/7 9000+40000000 T /higher\n");

	start(V10);
	built.now = 50;
	pmclog_map_in(&built, 7, 0x5000, "/lib");
	built.now = 40;
	pmclog_exec(&built, 7, 0x1000, 0x1000, "/static-pie");
	assert_reads(ORDERED);
	assert_has(got.text, "exec\nMMAP2 7/7 1000+4000 B /static-pie\nMMAP2 7/7 5000+");
}
END_TEST

START_TEST(the_address_size_is_found_or_asked_for)
{
	for (unsigned int narrow = 0; narrow < 2; narrow++) {
		start(OLD | narrow);
		pmclog_begin(&built, 4);
		pmclog_u32(&built, 7);
		pmclog_address(&built, 0x1234);
		pmclog_u32(&built, 1);
		pmclog_u32(&built, 1);
		pmclog_end(&built);
		assert_reads(0);
		ck_assert_str_eq(got.text, "SAMPLE 7/7 pmc-0x6a cpu-1 1234: user 1234\n");

		start(OLD | narrow);
		pmclog_sample(&built,
			      (struct pmclog_sample){ 7, 7, 1, 0, true, { 0x8048010, 0x8048020 } });
		assert_reads(0);
		assert_has(got.text, ": user 8048010 8048020\n");
	}
	start(OLD | NARROW);
	pmclog_exec(&built, 7, 0x8048000, 0, "/bin/ls");
	ck_assert_int_eq(READ(0), -EBADMSG);
	assert_has(reader.diagnosis.text, "address size");
	assert_reads(.pmclog_address_size = 4);
	ck_assert_str_eq(got.text, "COMM 7/7 ls exec\nMMAP2 7/7 0+40000000 B /bin/ls\n");
	ck_assert_int_eq(READ(.pmclog_address_size = 5), -EINVAL);
}
END_TEST

START_TEST(odd_records_cost_no_sample)
{
	pmclog_reset(&built, V10);
	sample_at(5, 1, 0x1000); /* before INITIALIZE */
	pmclog_initialize(&built);
	pmclog_begin(&built, 21);
	pmclog_end(&built);
	pmclog_begin(&built, 16);
	for (size_t i = 0; i < 4; i++)
		pmclog_u32(&built, (const uint32_t[]){ 7, 100007, 1, 3 }[i]);
	pmclog_bytes(&built, "\2\1\1\2\0\0\0", 8); /* a word from IBS, then the frames */
	for (size_t i = 0; i < 3; i++)
		pmclog_address(&built,
			       (const uint64_t[]){ 0xbad, 0x2000, PERFRING_CONTEXT_KERNEL }[i]);
	pmclog_end(&built);
	pmclog_begin(&built, 19);
	pmclog_u32(&built, 100007);
	pmclog_end(&built);
	assert_reads(0);
	assert_has(got.text, "cpu0 2000: user 2000\nEXIT 7/100007\n");
	assert_has(reader.warnings[0].text, "type 21");
	ck_assert(got.samples == 2 && reader.stored[21].count == 1);
}
END_TEST

START_TEST(a_cut_leaves_every_whole_sample)
{
	for (unsigned int dialect = 0; dialect < PMCLOG_DIALECTS; dialect++) {
		size_t boundary = 0, size;
		uint64_t samples = 0;
		bool initialized = false;

		pmclog_example(&built, dialect);
		size = built.size;
		for (built.size = 1; built.size <= size; built.size++) {
			const uint8_t *header = built.bytes + boundary;
			const int result = READ(0);

			if (built.size == boundary + header[dialect & BIG ? 3 : 0]) {
				samples += header[dialect & BIG ? 1 : 2] == 16;
				boundary = built.size;
				initialized = true;
			}
			ck_assert_int_eq(result, initialized ? 0 : -EBADMSG);
			ck_assert(got.samples == samples &&
				  reader.complete == (built.size == boundary));
		}
	}
}
END_TEST

START_TEST(damage_is_named_after_the_records_before_it)
{
	const struct {
		size_t byte;
		uint8_t value;
	} faults[] = { { 3, 0xed }, { 0, 0 }, { 0, 41 }, { 0, 20 }, { 0, 36 } };
	char offset[32];

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(faults); i++) {
		start(V10);
		sample_at(1, 1, 0x1000);
		sample_at(2, 1, 0x2000);
		built.bytes[built.record_start + faults[i].byte] = faults[i].value;
		snprintf(offset, sizeof(offset), "offset %zu ", built.record_start);
		ck_assert_int_eq(READ(ORDERED), -EBADMSG);
		ck_assert_uint_eq(got.samples, 1);
		assert_has(reader.diagnosis.text, offset);
	}
	pmclog_reset(&built, V10);
	built.major = 11;
	pmclog_initialize(&built);
	ck_assert_int_eq(READ(0), -EBADMSG);
	assert_has(reader.diagnosis.text, "version 11");
}
END_TEST

START_TEST(random_damage_gives_only_whole_records)
{
	for (unsigned int round = 0; round < 3000; round++) {
		pmclog_example(&built, round % PMCLOG_DIALECTS);
		for (int i = 0; i < 3; i++)
			built.bytes[test_random_below(built.size)] = (uint8_t)test_random();
		ck_assert(!READ(0) || *reader.diagnosis.text);
	}
}
END_TEST

START_TEST(a_long_stream_may_bring_a_new_pmc)
{
	start(V10);
	for (uint64_t i = 0; i < 5000; i++)
		sample_at(i, 1, 0x1000);
	pmclog_allocate(&built, 2, 0x2000, 7, "LATE");
	sample_at(5000, 2, 0x1000);
	for (int seekable = 0; seekable < 2; seekable++) {
		ck_assert_int_eq(read_from(seekable, (struct perfring_reader_options){ 0 }), 0);
		ck_assert_uint_eq(got.period, 5000007);
		ck_assert_str_eq(reader.recording.events[1].name, "LATE");
	}
}
END_TEST

START_TEST(real_logs_give_pmcstats_figures)
{
	const struct {
		const char *name;
		uint64_t samples, period, maps;
	} logs[] = { { "4096", 5164, 10328015492, 189 },
		     { "ipfw-stateful.inet6", 4055, 8110012165, 190 } };
	const struct perfring_reader_options options = { ORDERED };
	char path[4096];

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(logs); i++) {
		snprintf(path, sizeof(path), "%s/netbenches/bench.%s.pmc.out", test_corpus(),
			 logs[i].name);
		ck_assert_int_eq(read_all(perfring_reader_open_path(&reader, path, &options, memory,
								    sizeof(memory))),
				 0);
		ck_assert_uint_eq(got.samples, logs[i].samples);
		ck_assert_uint_eq(got.period, logs[i].period);
		ck_assert(stored("MAP_IN") == logs[i].maps && stored("THR_CREATE") == 157);
		ck_assert(reader.complete && !reader.warning_count &&
			  reader.recording.event_count == 8);
		ck_assert_str_eq(reader.recording.cpu_id, "GenuineIntel-6-4D-8");
		assert_has(got.text, "T /boot/kernel/kernel\n");
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("pmclog", every_dialect_gives_the_same_records, pmcs_are_events,
			only_true_times_are_sorted_by, maps_are_right_whichever_buffer_came_first,
			the_address_size_is_found_or_asked_for, odd_records_cost_no_sample,
			a_cut_leaves_every_whole_sample,
			damage_is_named_after_the_records_before_it,
			random_damage_gives_only_whole_records, a_long_stream_may_bring_a_new_pmc,
			real_logs_give_pmcstats_figures);
}
