/* SPDX-License-Identifier: MIT */
/* What a series remembers: the history's queue, and the process table's replay. */
#include "recorder/store/history.h"

#include <stdio.h>

#include "support/machine_feed.h"
#include "support/rounds.h"
#include "support/test.h"
#include "symbol/replay.h"

static const struct perfring_event events[] = { { .attr = { .sample_type = PERFRING_SAMPLE_TID |
									   PERFRING_SAMPLE_TIME,
							    .sample_id_all = 1 } } };

#define PIDS 12U
#define PAGES 16U
#define PAGE 4096UL

static char memories[2][PERFRING_MACHINE_MEMORY(512, 4096, 64)];
static struct perfring_machine processes, copy;
static bool lives[PIDS];

/* Process N has the pid 100 + N, and a second thread with the tid 200 + N. The first is a JIT. */
static void change_a_process(void)
{
	const uint32_t index = (uint32_t)test_random_below(PIDS), pid = 100 + index;
	const uint32_t parent = (uint32_t)test_random_below(PIDS);
	const uint64_t start = PAGE * (1 + test_random_below(PAGES));
	const uint64_t choice = test_random_below(10);
	char name[16];

	(void)snprintf(name, sizeof(name), "/no/%d", (int)test_random_below(20));
	if (!lives[index] || choice == 0) {
		if (!lives[index] && lives[parent])
			feed_fork(&processes, 100 + parent, pid, pid);
		else
			feed_name(&processes, pid, pid, name, true);
		feed_name(&processes, pid, pid + 100, "second", false);
		lives[index] = true;
	} else if (choice == 1) {
		feed_exit(&processes, pid, pid + 100);
		feed_exit(&processes, pid, pid);
		lives[index] = false;
	} else if (choice == 2) {
		feed_name(&processes, pid, pid + 100, name, false);
	} else {
		feed_map(&processes, pid,
			 (struct perfring_map){ .start = start,
						.end = start + PAGE * (1 + test_random_below(4)),
						.offset = PAGE * test_random_below(9) },
			 choice == 3 && index == 0 ? "//anon" : name);
	}
}

static void expect_the_same(uint32_t pid, uint32_t tid, uint64_t address)
{
	const struct perfring_location ours = feed_sample(&processes, pid, tid, address);
	const struct perfring_location theirs = feed_sample(&copy, pid, tid, address);

	ck_assert(!strcmp(ours.thread->name, theirs.thread->name));
	/* The JIT's heirs may be given code of its that they do not have, and so never run. */
	ck_assert(!ours.map == !theirs.map ||
		  (theirs.map && theirs.image->kind == PERFRING_IMAGE_SYMBOL_MAP));
	ck_assert(!ours.map ||
		  (!strcmp(ours.image->path, theirs.image->path) &&
		   ours.map->start == theirs.map->start && ours.map->end == theirs.map->end &&
		   ours.map->offset == theirs.map->offset));
}

START_TEST(a_replay_gives_another_machine_all_that_lives)
{
	ck_assert_int_eq(perfring_machine_init(&processes, NULL, memories[0], sizeof(memories[0])),
			 0);
	for (int round = 0; round < test_rounds(50); round++) {
		struct perfring_replay replay = { 0 };
		struct perfring_record record;

		for (int i = 0; i < 60; i++)
			change_a_process();
		ck_assert_int_eq(
			perfring_machine_init(&copy, NULL, memories[1], sizeof(memories[1])), 0);
		while (perfring_replay_next(&replay, &processes, events, &record)) {
			ck_assert(record.type != PERFRING_RECORD_COMM ||
				  lives[record.comm->pid - 100]);
			perfring_machine_update(&copy, &record);
		}
		for (uint32_t i = 0; i < PIDS; i++)
			for (uint32_t page = 0; lives[i] && page < PAGES + 5; page++)
				expect_the_same(100 + i, 100 + i + page % 2 * 100, page * PAGE);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("history", a_replay_gives_another_machine_all_that_lives);
}
