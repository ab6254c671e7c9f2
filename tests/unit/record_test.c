/* SPDX-License-Identifier: MIT */
#include <perfring/dispatch.h>
#include <stdlib.h>
#include <string.h>

#include "support/record_builder.h"
#include "support/test.h"

static const struct perfring_event event = {
	.attr = { .sample_type = PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME, .sample_id_all = 1 },
};
static const struct sample_spec origin = { .pid = 5, .tid = 6, .time = 7 };
static struct builder builder;

/* A body is a list of: qN, lN or wN, a number of 8, 4 or 2 bytes; xN, N letters; zN, N NULs. */
static void build_body(uint32_t type, uint16_t misc, const char *body)
{
	build_start(&builder, type, misc);
	while (*body) {
		char *end;
		uint64_t number = strtoull(body + 1, &end, 0);

		if (*body == 'q')
			build_u64(&builder, number);
		else if (*body == 'l')
			build_u32(&builder, (uint32_t)number);
		else if (*body == 'w')
			build_u16(&builder, (uint16_t)number);
		for (; (*body == 'x' || *body == 'z') && number; number--)
			build_bytes(&builder, *body == 'x' ? "x" : "", 1);
		body = end + (*end == ' ');
	}
}

struct shape {
	uint32_t type;
	uint16_t misc;
	const char *name, *body;
};

/* Not one byte of these can be spared. */
static const struct shape shortest[] = {
	{ 1, 0, "MMAP", "x32 x9 z1" },
	{ 2, 0, "LOST", "x16" },
	{ 3, 0, "COMM", "x8 z1" },
	{ 4, 0, "EXIT", "x24" },
	{ 5, 0, "THROTTLE", "x24" },
	{ 6, 0, "UNTHROTTLE", "x24" },
	{ 7, 0, "FORK", "x24" },
	{ 8, 0, "READ", "x8" },
	{ 9, 0, "SAMPLE", "" },
	{ 10, 0, "MMAP2", "x56 l5 l2 x7 z1" },
	{ 10, 1 << 14, "MMAP2", "x32 w0x1414 x22 l5 l2 x7 z1" },
	{ 11, 0, "AUX", "x24" },
	{ 12, 0, "ITRACE_START", "x8" },
	{ 13, 0, "LOST_SAMPLES", "x8" },
	{ 14, 0, "SWITCH", "" },
	{ 15, 0, "SWITCH_CPU_WIDE", "x8" },
	{ 16, 0, "NAMESPACES", "x8 q7 x112" },
	{ 17, 0, "KSYMBOL", "x16 x3 z1" },
	{ 18, 0, "BPF_EVENT", "x16" },
	{ 19, 0, "CGROUP", "q0 x1 z1" },
	{ 20, 0, "TEXT_POKE", "x8 w2 w5 x7" },
	{ 21, 0, "AUX_OUTPUT_HW_ID", "x8" },
	{ 22, 0, "CALLCHAIN_DEFERRED", "x8 q3 x24" },
	{ 64, 0, "ATTR", "l1 l0 x56" },
	{ 64, 0, "ATTR", "l1 l160 x152" },
	{ 65, 0, "EVENT_TYPE", "x8" },
	{ 66, 0, "TRACING_DATA", "x4" },
	{ 67, 0, "BUILD_ID", "x28 x5 z1" },
	{ 67, 1 << 15, "BUILD_ID", "x24 w0x1414 w0 x5 z1" },
	{ 68, 0, "FINISHED_ROUND", "" },
	{ 69, 0, "ID_INDEX", "q2 x64" },
	{ 70, 0, "AUXTRACE_INFO", "x8" },
	{ 71, 0, "AUXTRACE", "x40" },
	{ 72, 0, "AUXTRACE_ERROR", "x20 l0 q0 x3 z1" },
	{ 72, 0, "AUXTRACE_ERROR", "x20 l1 q0 q0 x3 z1" },
	{ 72, 0, "AUXTRACE_ERROR", "x20 l2 q0 q0 q0 x56 x8" },
	{ 73, 0, "THREAD_MAP", "q2 x48" },
	{ 74, 0, "CPU_MAP", "w0 w3 x6" },
	{ 74, 0, "CPU_MAP", "w1 w3 w4 x12" },
	{ 74, 0, "CPU_MAP", "w1 w2 w8 x4 x16" },
	{ 74, 0, "CPU_MAP", "w2 x6" },
	{ 75, 0, "STAT_CONFIG", "q3 x48" },
	{ 76, 0, "STAT", "x40" },
	{ 77, 0, "STAT_ROUND", "x16" },
	{ 78, 0, "EVENT_UPDATE", "q0 q1 x6 z1" },
	{ 78, 0, "EVENT_UPDATE", "q1 q1 x8" },
	{ 78, 0, "EVENT_UPDATE", "q2 q1 x6 z1" },
	{ 78, 0, "EVENT_UPDATE", "q3 q1 w0 w1 w7" },
	{ 78, 0, "EVENT_UPDATE", "q4 q1" },
	{ 79, 0, "TIME_CONV", "x24" },
	{ 80, 0, "FEATURE", "x8" },
	{ 81, 0, "COMPRESSED", "" },
	{ 82, 0, "FINISHED_INIT", "" },
	{ 83, 0, "COMPRESSED2", "q13 x13" },
	{ 84, 0, "BPF_METADATA", "q0 x504 q1 q0 x56 q0 x248" },
	{ 85, 0, "SCHEDSTAT_CPU", "x64" },
	{ 86, 0, "SCHEDSTAT_DOMAIN", "x12 w15 w0 x144" },
	{ 86, 0, "SCHEDSTAT_DOMAIN", "x12 w17 w0 x180" },
};

static bool is_whole(uint32_t size, const struct perfring_event *with_event)
{
	const struct perfring_record record = built_prefix(&builder, size, with_event);

	return perfring_record_is_whole(&record);
}

START_TEST(each_type_is_whole_until_a_byte_is_missing)
{
	bool seen[PERFRING_RECORD_TYPES + 100] = { false };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(shortest); i++) {
		const struct shape *shape = &shortest[i];
		const bool has_trailer = shape->type < 64 && shape->type != PERFRING_RECORD_SAMPLE;

		seen[shape->type] = true;
		ck_assert_pstr_eq(perfring_record_name(shape->type), shape->name);
		build_body(shape->type, shape->misc, shape->body);
		for (uint32_t size = 8; size <= builder.size; size++)
			ck_assert_msg(is_whole(size, NULL) == (size == builder.size),
				      "%s of %u bytes", shape->name, size);
		/* The trailer's zeros must not pass for a string's end. */
		if (has_trailer)
			build_trailer(&builder, &event, &origin);
		for (uint32_t size = 8; size <= builder.size; size++)
			ck_assert_msg(is_whole(size, &event) == (size == builder.size),
				      "%s of %u bytes", shape->name, size);
	}
	for (uint32_t type = 0; type < PERFRING_ARRAY_SIZE(seen); type++) {
		build_start(&builder, type, 0);
		ck_assert(seen[type] || (!perfring_record_name(type) && is_whole(8, NULL)));
	}
	ck_assert_ptr_null(perfring_record_name(UINT32_MAX));
}
END_TEST

START_TEST(impossible_contents_are_not_whole)
{
	static const struct shape impossible[] = {
		{ 10, 1 << 14, "a long build id", "x32 w0x1515 x22 l5 l2 q0" },
		{ 67, 1 << 15, "a long build id", "x24 w0x1515 w0 l0" },
		{ 16, 0, "a size that overflows", "x8 q0x1000000000000000 x16" },
		{ 22, 0, "a count that a cast would cut", "x8 q0x100000001 x8" },
		{ 20, 0, "a sum that a cast would cut", "x8 w65535 w2 x4" },
		{ 64, 0, "an attr below the first size", "l1 l60 x120" },
		{ 64, 0, "a huge attr", "l1 l0xfffffff8 x120" },
		{ 72, 0, "an endless message", "x20 l2 q0 q0 x64 q0" },
		{ 74, 0, "an unknown encoding", "w3 w0 q0" },
		{ 74, 0, "an unknown word size", "w1 w1 w2 q0" },
		{ 84, 0, "an endless name", "x512 q0" },
		{ 84, 0, "an endless key", "q0 x504 q1 x64 q0 x248" },
		{ 84, 0, "an endless value", "q0 x504 q1 q0 x56 x256" },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(impossible); i++) {
		build_body(impossible[i].type, impossible[i].misc, impossible[i].body);
		ck_assert_msg(!is_whole(builder.size, NULL), "%s", impossible[i].name);
	}
}
END_TEST

START_TEST(a_short_mmap2_is_told_from_a_long_one)
{
	static const char *const paths[] = { "/",	 "//anon", "/bin/sh",
					     "/bin/cat", "[vdso]", "/usr/lib/libc.so.6" };

	for (size_t i = 0; i < 4 * PERFRING_ARRAY_SIZE(paths); i++) {
		const bool is_short = i & 1, has_trailer = i & 2;
		struct perfring_record record;

		build_body(PERFRING_RECORD_MMAP2, 0, is_short ? "x56" : "x56 l7 l2");
		build_string(&builder, paths[i / 4]);
		if (has_trailer)
			build_trailer(&builder, &event, &origin);
		record = built_record(&builder, has_trailer ? &event : NULL);
		ck_assert_int_eq(perfring_mmap2_is_short(&record), is_short);
		ck_assert_int_eq(perfring_record_is_whole(&record), !is_short);
		ck_assert_str_eq(is_short ? record.mmap2_short->filename : record.mmap2->filename,
				 paths[i / 4]);
	}
}
END_TEST

struct calls {
	uint64_t samples, lost, others;
};

static int on_sample(const struct perfring_record *record, const struct perfring_sample *sample,
		     void *calls)
{
	ck_assert_int_eq(perfring_record_mode(record), PERFRING_MODE_USER);
	ck_assert(sample->pid == origin.pid && sample->tid == origin.tid);
	((struct calls *)calls)->samples++;
	return 0;
}

static int on_lost(const struct perfring_record *record, const struct perfring_sample *sample,
		   void *calls)
{
	ck_assert_uint_eq(sample->time, origin.time);
	((struct calls *)calls)->lost += record->type == PERFRING_RECORD_LOST
						 ? record->lost->lost
						 : record->lost_samples->lost;
	return 0;
}

static int on_other(const struct perfring_record *record, const struct perfring_sample *sample,
		    void *calls)
{
	(void)sample;
	((struct calls *)calls)->others += record->type;
	return -ECANCELED;
}

START_TEST(dispatch_calls_one_handler_with_a_whole_record)
{
	static const struct {
		uint32_t type;
		int result;
		const char *body;
		struct calls calls;
	} cases[] = {
		{ 9, 0, "l5 l6 q7", { .samples = 1 } },
		{ 9, -EBADMSG, "l5 l6", { 0 } },
		{ 2, 0, "q999999 q3 l5 l6 q7", { .lost = 3 } },
		{ 2, -EBADMSG, "q999999 l5 l6 q7", { 0 } },
		{ 13, 0, "q4 l5 l6 q7", { .lost = 4 } },
		{ 3, -ECANCELED, "q1 x7 z1 l5 l6 q7", { .others = 3 } },
		{ 3, -EBADMSG, "q1 x8 l5 l6 q7", { 0 } },
		{ 68, -ECANCELED, "", { .others = 68 } },
		{ PERFRING_RECORD_TYPES, -ECANCELED, "", { .others = PERFRING_RECORD_TYPES } },
		{ UINT32_MAX, -ECANCELED, "", { .others = UINT32_MAX } },
	};
	static const struct perfring_handlers none, handlers = {
		.on[PERFRING_RECORD_SAMPLE] = on_sample,
		.on[PERFRING_RECORD_LOST] = on_lost,
		.on[PERFRING_RECORD_LOST_SAMPLES] = on_lost,
		.other = on_other,
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		struct perfring_record record;
		struct calls calls = { 0 };

		build_body(cases[i].type, PERFRING_MODE_USER | PERFRING_MISC_EXACT_IP,
			   cases[i].body);
		record = built_record(&builder, &event);
		ck_assert_int_eq(perfring_dispatch(&none, &record, &calls), 0);
		ck_assert_int_eq(perfring_dispatch(&handlers, &record, &calls), cases[i].result);
		ck_assert(memcmp(&calls, &cases[i].calls, sizeof(calls)) == 0);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("record", each_type_is_whole_until_a_byte_is_missing,
			impossible_contents_are_not_whole, a_short_mmap2_is_told_from_a_long_one,
			dispatch_calls_one_handler_with_a_whole_record);
}
