/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support/read_back.h"

static char symbols[1024];

static void list_symbol(const struct perfring_stored_symbol *symbol, void *context)
{
	const size_t length = strlen(symbols);

	(void)context;
	snprintf(symbols + length, sizeof(symbols) - length,
		 "%s %d %" PRIx64 " %" PRId64 " %s %" PRIx64 " %" PRIu64 "\n", symbol->image,
		 symbol->kind, symbol->image_address, (int64_t)symbol->image_offset, symbol->name,
		 symbol->address, symbol->size);
}

START_TEST(all_four_kinds_of_table_give_their_symbols)
{
	got.options.on_symbol = list_symbol;
	build_simpleperf_example();
	read_built();
	expect_clean(3);
	ck_assert_str_eq(symbols, "/a.so 2 10 8 one 30 3\n"
				  "/b.so 2 20 16 two 40 4\n"
				  "[kernel.kallsyms] 0 0 -1 start 1000 0\n"
				  "[kernel.kallsyms] 0 0 -1 probe 3000 0\n"
				  "/c.so 2 50 -1 three 60 5\n");
}
END_TEST

START_TEST(event_ids_meta_info_and_the_init_map_apply)
{
	build_simpleperf_example();
	read_built();
	expect_clean(3);
	ck_assert_uint_eq(got.by_event[1], 1);
	ck_assert_str_eq(got.reader.recording.events[0].name, "mine");
	ck_assert_str_eq(got.reader.recording.events[1].name, "other");
	ck_assert_str_eq(got.reader.recording.os_release, "5.10");
	ck_assert_str_eq(got_record(3).comm->comm, "app");
	ck_assert(got_record(3).comm < (const struct perfring_record_comm *)got_record(9).data);
}
END_TEST

START_TEST(no_damage_to_a_feature_costs_a_sample)
{
	static const uint32_t features[] = { 128, 129, 132, 134 };

	got.options.on_symbol = list_symbol;
	for (size_t i = 0; i < 4; i++) {
		build_simpleperf_example();
		memset(file.features[features[i]].data, 0x77, file.features[features[i]].size);
		ck_assert_int_eq(read_built(), 0);
		ck_assert(got.numbered == 3 && got.reader.complete);
		expect_told("was left out: it is damaged");
	}
}
END_TEST

/* A KERNEL_SYMBOL of 4 MiB, whose one symbol comes last. */
static void build_large_kallsyms(bool split)
{
	static char large[4 << 20];
	const uint32_t text_size = sizeof(large) - 12;

	start_example(0);
	build_start(&file.record, 0, 0);
	BUILD(&file.record, "4224", 32769, sizeof(large) >> 16, 0, text_size);
	memset(large, '\n', sizeof(large));
	memcpy(large, file.record.bytes + 8, 12);
	snprintf(large + sizeof(large) - 16, 16, "1000 T last\n");
	for (size_t done = 0; split && done < sizeof(large); done += 32768) {
		build_start(&file.record, 32772, 0);
		build_bytes(&file.record, large + done, 32768);
		file_add_record();
	}
	build_start(&file.record, 32773, 0);
	if (split)
		file_add_record();
	else
		blob_add(&file.data, large, sizeof(large));
	add_samples(1, 2);
}

START_TEST(a_large_record_takes_its_own_size_of_memory_and_only_if_it_is_wanted)
{
	static char memory[5 << 20];

	got.memory = memory;
	for (int i = 0; i < 4; i++) {
		got.options.on_symbol = i & 1 ? list_symbol : NULL;
		got.memory_size = i & 1 ? sizeof(memory) : PERFRING_READER_MEMORY(2, 4, 0);
		symbols[0] = '\0';
		build_large_kallsyms(i & 2);
		read_built();
		expect_clean(2);
		ck_assert_int_eq(!!strstr(symbols, " last "), i & 1);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("reader_simpleperf", all_four_kinds_of_table_give_their_symbols,
			event_ids_meta_info_and_the_init_map_apply,
			no_damage_to_a_feature_costs_a_sample,
			a_large_record_takes_its_own_size_of_memory_and_only_if_it_is_wanted);
}
