/* SPDX-License-Identifier: MIT */
/* Processes, threads and maps, and the memory that they come and go in. */
#include <stdio.h>
#include <stdlib.h>

#include "base/pool.h"
#include "support/guarded.h"
#include "support/machine_feed.h"
#include "support/rounds.h"
#include "support/test.h"

#define KERNEL PERFRING_KERNEL_PID
#define MAP(start, end) ((struct perfring_map){ start, end, 0, 0, 0 })

/* ck_assert() makes a system call each time that it passes. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

static struct perfring_machine the_machine, *const machine = &the_machine;

static void start(size_t size, size_t symbols_size)
{
	const struct perfring_machine_options options = { .symbols_size = symbols_size };

	size += symbols_size;
	ck_assert_int_eq(perfring_machine_init(machine, &options,
					       memset(guarded_memory(size), 0xa5, size), size),
			 0);
}

static const char *image_at(uint32_t pid, uint32_t tid, uint64_t address)
{
	const struct perfring_image *image = feed_sample(machine, pid, tid, address).image;

	return image ? image->name : "";
}

static void start_shell(void)
{
	start(PERFRING_MACHINE_MEMORY(8, 32, 16), 4096);
	feed_name(machine, 1, 1, "sh", true);
	feed_map(machine, 1, MAP(0x1000, 0x2000), "/bin/sh");
}

START_TEST(a_process_forks_execs_and_exits)
{
	start_shell();
	feed_fork(machine, 1, 2, 2);
	feed_map(machine, 1, MAP(0x3000, 0x4000), "/lib/later");
	ck_assert_str_eq(perfring_machine_thread(machine, 2, 2)->name, "sh");
	ck_assert_str_eq(image_at(2, 2, 0x1000), "sh");
	ck_assert_str_eq(image_at(2, 2, 0x3000), "");

	feed_name(machine, 2, 2, "ls", true);
	feed_map(machine, 2, MAP(0x5000, 0x6000), "/bin/ls");
	feed_exit(machine, 2, 2);
	ck_assert_str_eq(image_at(2, 2, 0x1000), "");
	ck_assert_str_eq(image_at(2, 2, 0x5fff), "ls");
	ck_assert_str_eq(image_at(1, 1, 0x1000), "sh");
	ck_assert_str_eq(perfring_machine_thread(machine, 2, 2)->name, "ls");

	feed_fork(machine, 1, 2, 2);
	ck_assert_str_eq(image_at(2, 2, 0x5000), "");
	ck_assert_str_eq(image_at(2, 2, 0x3000), "later");
	ck_assert_str_eq(perfring_machine_thread(machine, 9, 9)->name, ":9");
	ck_assert_str_eq(perfring_machine_thread(machine, 0, 0)->name, "swapper");
}
END_TEST

START_TEST(threads_share_maps_and_outlive_their_leader)
{
	start_shell();
	feed_fork(machine, 1, 1, 5);
	feed_name(machine, 1, 5, "worker", false);
	feed_map(machine, 1, MAP(0x3000, 0x4000), "/lib/later");
	ck_assert_str_eq(perfring_machine_thread(machine, 1, 1)->name, "sh");
	ck_assert_str_eq(image_at(1, 6, 0x3000), "later");
	feed_exit(machine, 1, 1);
	for (uint32_t pid = 100; pid < 1000; pid++)
		image_at(pid, pid, 0);
	ck_assert_str_eq(image_at(1, 5, 0x3000), "later");

	/* perf lists running threads by name, and "1000" comes before "999". */
	feed_fork(machine, 999, 999, 1000);
	feed_fork(machine, 0, 999, 999);
	feed_map(machine, 999, MAP(0x1000, 0x2000), "/bin/server");
	ck_assert_str_eq(image_at(999, 1000, 0x1000), "server");
}
END_TEST

START_TEST(the_kernel_has_modules_and_generated_code)
{
	start_shell();
	feed_map(machine, KERNEL, MAP(0x10000, 0x90000), "[kernel.kallsyms]_text");
	feed_map(machine, KERNEL, MAP(0x20000, 0x30000), "/lib/modules/snd-hda.ko.xz");
	feed_ksymbol(machine, 0x40000, 0x80, "bpf_prog_1", false);
	ck_assert_str_eq(image_at(KERNEL, 1, 0x10000), "[kernel.kallsyms]");
	ck_assert_str_eq(image_at(KERNEL, 1, 0x20000), "[snd_hda]");
	ck_assert_str_eq(image_at(KERNEL, 1, 0x1000), "");
	ck_assert_str_eq(image_at(1, 1, 0x10000), "");
	ck_assert_pstr_eq(feed_sample(machine, KERNEL, 1, 0x4007f).function, "bpf_prog_1");
	feed_ksymbol(machine, 0x40000, 0x80, "bpf_prog_1", true);
	ck_assert_pstr_eq(feed_sample(machine, KERNEL, 1, 0x4007f).function, NULL);
}
END_TEST

static void store(const char *image, enum perfring_image_kind kind, const char *name, uint64_t at)
{
	perfring_machine_add_symbol(
		&(struct perfring_stored_symbol){ image, kind, 0, UINT64_MAX, name, at, 0 },
		machine);
}

START_TEST(stored_symbols_may_come_late_and_name_modules)
{
	start_shell();
	ck_assert_pstr_eq(feed_sample(machine, 1, 1, 0x1010).function, NULL);
	store("/bin/sh", PERFRING_IMAGE_ELF, "main", 0x10);
	ck_assert_pstr_eq(feed_sample(machine, 1, 1, 0x1010).function, "main");

	feed_map(machine, KERNEL, MAP(0x20000, 0x30000), "/lib/modules/a.ko");
	store("[kernel.kallsyms]", PERFRING_IMAGE_KERNEL, "schedule", 0x10000);
	store("[kernel.kallsyms]", PERFRING_IMAGE_KERNEL, "in_a", 0x20040);
	ck_assert_pstr_eq(feed_sample(machine, KERNEL, 1, 0x20050).function, "in_a");
	ck_assert_pstr_eq(feed_sample(machine, KERNEL, 1, 0x20030).function, NULL);
}
END_TEST

#define PIDS 24U
#define PAGES 48U

/* What each page of each process holds. */
static struct page {
	uint32_t image, offset;
} model[PIDS][PAGES];

static void change_something(uint32_t pid)
{
	const uint32_t kind = (uint32_t)test_random_below(24),
		       other = 1 + (uint32_t)test_random_below(PIDS - 1);
	const uint32_t first = (uint32_t)test_random_below(PAGES),
		       image = 1 + (uint32_t)test_random_below(90);
	const uint32_t end =
		first + 1 + (uint32_t)test_random_below(PAGES - first) / (kind % 8 + 1);
	char path[16];

	if (kind == 0) {
		feed_name(machine, pid, pid, "new", true);
		memset(model[pid], 0, sizeof(model[pid]));
	} else if (kind == 1 && other != pid) {
		feed_exit(machine, pid, pid);
		feed_fork(machine, other, pid, pid);
		memcpy(model[pid], model[other], sizeof(model[pid]));
	} else if (kind == 2) {
		feed_fork(machine, pid, pid, 100 + pid);
	} else {
		sprintf(path, "/%u", image);
		feed_map(machine, pid, (struct perfring_map){ first, end, other, 0, 0 }, path);
		for (uint32_t page = first; page < end; page++)
			model[pid][page] = (struct page){ image, other + page - first };
	}
}

static void compare_with_the_model(uint32_t steps)
{
	memset(model, 0, sizeof(model));
	while (steps--) {
		const uint32_t pid = 1 + (uint32_t)test_random_below(PIDS - 1);

		change_something(pid);
		for (uint32_t page = 0; page < PAGES; page++) {
			const struct perfring_location place = feed_sample(machine, pid, pid, page);
			const struct page *wanted = &model[pid][page];

			if (place.image)
				REQUIRE(strtoul(place.image->name, NULL, 10) == wanted->image &&
					place.offset == wanted->offset);
			else
				REQUIRE(!wanted->image || machine->dropped);
		}
	}
}

START_TEST(overlapping_maps_agree_with_a_model)
{
	start(PERFRING_MACHINE_MEMORY(2 * PIDS, PIDS * PAGES, 90), 0);
	compare_with_the_model((uint32_t)test_rounds(20000));
	ck_assert_uint_eq(machine->dropped, 0);
}
END_TEST

START_TEST(too_little_memory_is_counted_and_never_wrong)
{
	uint8_t *const end = (uint8_t *)guarded_memory(65536) + 65536;
	uint32_t refused = 0, short_of_room = 0;

	for (size_t size = 0; size < 65536; size += 331) {
		if (perfring_machine_init(machine, NULL, end - size, size)) {
			refused++;
			continue;
		}
		compare_with_the_model(400);
		short_of_room += !!machine->dropped;
	}
	ck_assert(refused && short_of_room && !machine->dropped);
}
END_TEST

START_TEST(a_million_short_processes_give_their_room_back)
{
	start_shell();
	for (uint32_t pid = 2; pid < 2000002; pid += 2) {
		char path[32];

		feed_fork(machine, 1, pid, pid);
		/* A thread that execs takes its leader's number, and its own has no EXIT. */
		if (pid % 8 == 0) {
			feed_fork(machine, pid, pid, pid + 1);
			feed_exit(machine, pid, pid);
		}
		feed_name(machine, pid, pid, "job", true);
		sprintf(path, "/job%u", pid % 1000);
		feed_map(machine, pid, MAP(0x1000, 0x2000), path);
		feed_exit(machine, pid, pid);
		REQUIRE(pid % 64 || !strcmp(image_at(pid, pid, 0x1000), path + 1));
	}
	ck_assert_uint_eq(machine->dropped, 0);
}
END_TEST

/* Exited threads go first, with maps enough to fill all the memory. */
START_TEST(a_crowd_of_living_processes_is_found_again)
{
	const uint32_t count = 70000;

	start(PERFRING_MACHINE_MEMORY(8 * count, count, 16), 0);
	for (uint32_t pid = 2; pid < count; pid++)
		feed_map(machine, 3 * pid, MAP(pid, pid + 1), "/bin/server");
	/* A new thread finds its process, too. */
	for (uint32_t pid = 2; pid < count; pid++)
		REQUIRE(*image_at(3 * pid, 3 * pid, pid) && *image_at(3 * pid, 3 * pid + 1, pid));
	ck_assert_uint_eq(machine->dropped, 0);
}
END_TEST

START_TEST(the_stated_memory_is_enough)
{
	static const uint32_t limits[][3] = {
		{ 2, 400, 200 }, { 5000, 8, 1 }, { 2, 30000, 1 }, { 300, 3000, 1500 }
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(limits); i++) {
		const uint32_t threads = limits[i][0], maps = limits[i][1], images = limits[i][2];
		char path[128];

		start(PERFRING_MACHINE_MEMORY(threads, maps, images), 0);
		for (uint32_t pid = 10000; pid < 10020; pid++) {
			for (uint32_t map = 0; map < maps; map++)
				feed_map(machine, pid, MAP(map, map + 1), "/gone");
			feed_exit(machine, pid, pid);
		}
		for (uint32_t pid = 1; pid <= threads; pid++)
			feed_name(machine, pid, pid, "alive", true);
		for (uint32_t map = 0; map < maps; map++) {
			sprintf(path, "/%080u/%040u", 0, map % images);
			feed_map(machine, 1, MAP(map, map + 1), path);
		}
		ck_assert_uint_eq(machine->dropped, 0);
	}
}
END_TEST

START_TEST(a_pool_keeps_its_rooms_apart_and_joins_them_again)
{
	struct perfring_pool pool = perfring_pool_over(guarded_memory(16384), 16384);
	uint8_t *rooms[64] = { NULL };
	size_t sizes[64];

	for (int step = 0; step < test_rounds(20000); step++) {
		const uint8_t i = (uint8_t)test_random_below(64);

		for (size_t at = 0; rooms[i] && at < sizes[i]; at++)
			REQUIRE(rooms[i][at] == i);
		perfring_pool_give(&pool, rooms[i]);
		sizes[i] = (size_t)test_random_below(600);
		rooms[i] = perfring_pool_take(&pool, sizes[i]);
		REQUIRE((uintptr_t)rooms[i] % 8 == 0);
		if (rooms[i])
			memset(rooms[i], i, sizes[i]);
	}
	for (int i = 0; i < 64; i++)
		perfring_pool_give(&pool, rooms[i]);
	ck_assert_ptr_null(perfring_pool_take(&pool, SIZE_MAX));
	ck_assert_ptr_nonnull(perfring_pool_take(&pool, 16384 - PERFRING_POOL_OVERHEAD));
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("machine", a_process_forks_execs_and_exits,
			threads_share_maps_and_outlive_their_leader,
			the_kernel_has_modules_and_generated_code,
			stored_symbols_may_come_late_and_name_modules,
			overlapping_maps_agree_with_a_model,
			too_little_memory_is_counted_and_never_wrong,
			a_million_short_processes_give_their_room_back,
			a_crowd_of_living_processes_is_found_again, the_stated_memory_is_enough,
			a_pool_keeps_its_rooms_apart_and_joins_them_again);
}
