/* SPDX-License-Identifier: MIT */
/* Parts of the recorder whose corners no call of the public API can be made to reach. */
#include <stdio.h>
#include <string.h>

#include "linux/events/syntax.h"
#include "linux/targets/cpus.h"
#include "recorder/store/history.h"
#include "support/live.h"
#include "support/rounds.h"

static const struct perfring_event events[3];
static uint64_t room[PERFRING_HISTORY_SIZE_MIN / 8];
static struct perfring_history history = { .bytes = (uint8_t *)room,
					   .size = sizeof(room),
					   .events = events };
static uint64_t pushed, popped, bytes_held;

static void pop(void)
{
	struct perfring_record record;
	const perfring_word *words;

	ck_assert(perfring_history_peek(&history, &record));
	words = record.data;
	ck_assert(words[1] == popped && words[record.size / 8 - 1] == popped &&
		  record.event == &events[popped % 3] &&
		  perfring_history_tag_of(&record) == popped);
	perfring_history_pop(&history, &record);
	popped++;
	bytes_held -= 8 + record.size;
}

START_TEST(the_history_is_a_queue_that_wastes_less_than_two_records)
{
	static uint64_t words[PERFRING_RECORD_MAX / 8];
	struct perfring_record record;

	for (int round = 0; round < test_rounds(20000); round++) {
		const uint32_t most = round % 4000 < 3800 ? 32 : 8190;
		const uint32_t count = 2 + (uint32_t)test_random_below(most);
		const struct perfring_header header = { 1, 0, (uint16_t)(8 * count) };

		memcpy(words, &header, 8);
		words[1] = words[count - 1] = pushed;
		record = perfring_record_at(words, &events[pushed % 3]);
		while (!perfring_history_push(&history, &record, (uint32_t)pushed)) {
			ck_assert_uint_gt(bytes_held + 8 + record.size + PERFRING_RECORD_MAX,
					  sizeof(room));
			pop();
		}
		pushed++;
		bytes_held += 8 + record.size;
		if (!test_random_below(5))
			pop();
	}
	while (popped < pushed)
		pop();
	ck_assert(!perfring_history_peek(&history, &record));
}
END_TEST

/* Each event as "name type:config@first CPU", with a leader's group size in braces before it. */
static const char *parsed(const char *text, const char *cpu_list)
{
	static uint64_t memory[8192];
	static struct perfring_diagnosis diagnosis;
	static char line[1024];
	struct perfring_arena arena = perfring_arena_over(memory, sizeof(memory));
	struct perfring_event_list list;
	struct perfring_cpus cpus;
	FILE *out;

	ck_assert(!cpu_list || perfring_cpus_parse(&cpus, cpu_list));
	if (perfring_events_parse_for(&list, text, test_dir(), cpu_list ? &cpus : NULL, &arena,
				      &diagnosis))
		return diagnosis.text;
	out = fmemopen(line, sizeof(line), "w");
	for (const struct perfring_event *e = list.events; e < list.events + list.count; e++) {
		if (e->group_size)
			fprintf(out, "{%u} ", e->group_size);
		fprintf(out, "%s %u:%llx@%d; ", e->name, e->attr.type,
			(unsigned long long)e->attr.config, e->cpu_count ? e->cpus[0] : -1);
	}
	fclose(out);
	return line;
}

START_TEST(an_event_that_names_no_core_gets_a_copy_on_each)
{
	static const char *const cases[][2] = {
		{ "instructions:u",
		  "big/instructions/u 0:2800000001@4; little/instructions/u 0:2900000001@2; " },
		{ "LLC/period=9/",
		  "big/LLC,period=9/ 3:2800000002@4; little/LLC,period=9/ 3:2900000002@2; " },
		{ "retired,cs", "big/retired/ 40:8@4; little/retired/ 41:8@2; cs 1:3@-1; " },
		{ "r11/name=x/", "x 40:11@4; x 41:11@2; " },
		{ "wide", "wide 40:9@4; " },
		{ "{cs,cycles}", "{2} cs 1:3@4; big/cycles/ 0:2800000000@4; "
				 "{2} cs 1:3@2; little/cycles/ 0:2900000000@2; " },
		{ "{little/event=1/,cycles}",
		  "{2} little/event=1/ 41:1@2; little/cycles/ 0:2900000000@2; " },
		{ "{cycles,wide}", "{2} big/cycles/ 0:2800000000@4; wide 40:9@4; " },
	};
	char many[33 * 3] = "r1";

	live_build_core_pmus(4, 2);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++)
		ck_assert_str_eq(parsed(cases[i][0], NULL), cases[i][1]);
	ck_assert_str_eq(parsed("cycles", "2-3"), "little/cycles/ 0:2900000000@2; ");
	for (size_t i = 0; i < 32; i++)
		memcpy(many + 2 + 3 * i, ",r1", 4);
	ck_assert_ptr_nonnull(strstr(parsed(many, "0-7"), "each kind of core counts"));
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("recorder_private",
			the_history_is_a_queue_that_wastes_less_than_two_records,
			an_event_that_names_no_core_gets_a_copy_on_each);
}
