/* SPDX-License-Identifier: MIT */
/*
 * An emitter's thread rings under a recorder. A writer stops in the middle of an emit when its
 * fields lie in a page that it may not read.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <perfring/linux_stamp.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "linux/rings/thread_rings.h"
#include "support/guarded.h"
#include "support/live.h"
#include "support/rounds.h"

#define MARK_FIELDS(FIELD, ARRAY) FIELD(uint64_t, value)
PERFRING_LAYOUT(test, mark, 1, MARK_FIELDS)

#define RECORD_SIZE 64U
#define RING_SIZE (256U * 1024)
#define CAPACITY (RING_SIZE / RECORD_SIZE)
#define MEMORY_SIZE PERFRING_EMITTER_MEMORY(RING_SIZE, RECORD_SIZE)

static const struct perfring_layout *layouts[2];
static struct perfring_emitter emitter;
static struct test_mark *unreadable;
static sem_t has_stopped, may_go_on;

static struct arrival {
	struct perfring_stamp stamp;
	uint64_t value;
} arrivals[2 * CAPACITY];
static uint32_t arrived;
static bool may_come_late;

static int on_sample(const struct perfring_record *record, const struct perfring_sample *sample,
		     void *context)
{
	const struct perfring_layout_sample *start = record->data;

	(void)context;
	if (arrived == PERFRING_ARRAY_SIZE(arrivals) ||
	    (arrived && !may_come_late && sample->time < arrivals[arrived - 1].stamp.time))
		return -ERANGE;
	arrivals[arrived++] = (struct arrival){ start->stamp, *(const perfring_word *)(start + 1) };
	return 0;
}

static void *map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void start(void)
{
	static const struct perfring_handlers handlers = { .on[PERFRING_RECORD_SAMPLE] =
								   on_sample };

	test_need_perf_events();
	if (!emitter.control)
		ck_assert_int_eq(perfring_emitter_init(&emitter, RING_SIZE,
						       map(MEMORY_SIZE, PROT_READ | PROT_WRITE),
						       MEMORY_SIZE),
				 0);
	emitter.stamp = perfring_linux_stamp;
	layouts[0] = test_mark_layout();
	unreadable = map(sizeof(*unreadable), PROT_NONE);
	live_start(&(struct perfring_recorder_options){ .handlers = &handlers,
							.events = "dummy:u",
							.emitter = &emitter,
							.layouts = layouts,
							.flush_interval_ms = 5 });
}

static bool emit(uint64_t value)
{
	return test_mark_emit(&emitter, &(struct test_mark){ value });
}

static void step(void)
{
	live_is_due(100);
	ck_assert_int_eq(perfring_recorder_step(&live), 1);
}

static void finish(uint32_t records, uint32_t lost)
{
	live_finish();
	ck_assert_uint_eq(arrived, records);
	ck_assert_uint_eq(live.summary.lost, lost);
	ck_assert(!(live.summary.notes & PERFRING_NOTE_EMITTER_DAMAGED));
}

static uint32_t rings_held(void)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < PERFRING_THREAD_RINGS_MAX; i++)
		count += perfring_thread_ring_at(&emitter, i)->owner & PERFRING_RING_HELD;
	return count;
}

static void await_the_counter(void)
{
	while (perfring_ticks_are_usable() && !emitter.control->reader.tick_limit)
		step();
}

START_TEST(one_thread_can_fill_them_all)
{
	uint32_t accepted = 0;

	start();
	await_the_counter();
	for (uint32_t i = 0; i < CAPACITY + 10; i++)
		accepted += emit(i);
	ck_assert_uint_eq(accepted, CAPACITY);
	finish(CAPACITY, 10);
	for (uint32_t i = 0; i < CAPACITY; i++)
		accepted -= arrivals[i].value == i;
	ck_assert_uint_eq(accepted, 0);
}
END_TEST

START_TEST(between_recordings_records_go_to_the_shared_ring)
{
	struct perfring_ring ring;

	start();
	emit(1);
	finish(1, 0);
	emit(2);
	ck_assert_int_eq(perfring_ring_init(&ring, emitter.control, MEMORY_SIZE, NULL, NULL, 0), 0);
	ck_assert_uint_eq(perfring_ring_acquire(&ring), RECORD_SIZE);
	start();
	emit(3);
	finish(2, 0);
	ck_assert_uint_eq(arrivals[1].value, 3);
}
END_TEST

/* Each record has the clock from just before it, so the next one has that from just after. */
static void assert_times_are_true(void)
{
	uint32_t wrong = 0;

	for (uint32_t i = 0; i + 1 < arrived; i++)
		wrong += arrivals[i].stamp.time + 1000 < arrivals[i].value ||
			 arrivals[i].stamp.time >
				 arrivals[i + 1].value + CAPACITY * !!perfring_timer_tick();
	ck_assert_uint_eq(wrong, 0);
}

static void emit_times(uint32_t count)
{
	while (count--) {
		for (uint64_t i = test_random_below(1000); i; i--)
			__asm__ volatile("");
		emit(perfring_now());
	}
}

/* Under emulation it is too slow to give an anchor. */
static bool clock_is_quick(void)
{
	for (int i = 0; i < 1000; i++) {
		const uint64_t before = perfring_now();

		if (perfring_now() - before < 50)
			return true;
	}
	return false;
}

START_TEST(times_are_within_a_microsecond_of_the_clock)
{
	uint32_t counted = 0;

	start();
	emit_times(100);
	await_the_counter();
	emit_times(3000);
	for (uint32_t i = 0; i < CAPACITY; i++)
		counted += ((struct perfring_layout_sample *)(void *)(perfring_thread_ring_data(
									      &emitter, 0, 0) +
								      (size_t)i * RECORD_SIZE))
				   ->padding > 0;
	finish(3100, 0);
	assert_times_are_true();
	ck_assert(counted || !perfring_ticks_are_usable() || !clock_is_quick());
}
END_TEST

/* To a writer, a counter that has run on or been reset is an anchor that has moved the other way.
 */
START_TEST(times_stay_true_when_the_counter_jumps)
{
	const int64_t jumps[] = { 1LL << 50,	-(1LL << 50), 1LL << 32,
				  -(1LL << 32), 1 << 26,      -(1 << 26) };

	start();
	await_the_counter();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(jumps); i++) {
		emit_times(10);
		perfring_thread_ring_at(&emitter, perfring_this_thread.ring)->anchor_ticks +=
			(uint64_t)jumps[i];
	}
	emit_times(10);
	finish(70, 0);
	assert_times_are_true();
}
END_TEST

START_TEST(the_counter_is_used_only_while_its_rate_holds)
{
	/* At 24 MHz: it runs on through a suspend, is reset by one, and the clock is slewed by 5%.
	 */
	static const struct {
		int64_t ticks;
		uint32_t limit;
	} steps[] = {
		{ 1200000, 0 },	   { 1200000, 0 },    { 1200001, 2400 }, { 1300000, 0 },
		{ 1200000, 0 },	   { 1200000, 2400 }, { -5000000, 0 },	 { 1200000, 0 },
		{ 1200000, 2400 }, { 1260000, 0 },    { 1260000, 2520 }, { 0, 0 },
		{ 0, 0 },	   { 1638, 0 },	      { 1638, 0 },
	};
	struct perfring_tick_rate rate = { 0 };

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(steps); i++) {
		perfring_tick_rate_add(&rate, rate.time + 50000000,
				       rate.ticks + (uint64_t)steps[i].ticks);
		ck_assert_msg(rate.limit == steps[i].limit, "the limit at %zu is %u", i,
			      rate.limit);
	}
	ck_assert_uint_eq(perfring_ticks_to_ns(&rate, 2520), 99902);
}
END_TEST

START_TEST(a_forked_child_has_its_own_ids)
{
	int child;

	start();
	await_the_counter();
	emit(0);
	child = live_fork();
	if (!child)
		_exit(!emit(1) || !emit(2));
	live_assert_exits_well(child);
	emit(3);
	finish(4, 0);
	for (uint32_t i = 0; i < arrived; i++) {
		ck_assert_uint_eq(arrivals[i].stamp.pid, (uint32_t)(i % 3 ? child : getpid()));
		ck_assert_uint_eq(arrivals[i].stamp.tid, arrivals[i].stamp.pid);
	}
}
END_TEST

START_TEST(an_emit_makes_no_system_call)
{
	struct sock_filter only_exit[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
	};
	const struct sock_fprog filter = { PERFRING_ARRAY_SIZE(only_exit), only_exit };
	int child;

	if (!perfring_ticks_are_usable())
		test_skip_optional("the vDSO may not be able to read the clock");
	start();
	await_the_counter();
	child = live_fork();
	if (!child) {
		emit(0);
		if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
		    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
			_exit(1);
		for (uint32_t i = 0; i < CAPACITY; i++)
			emit(i);
		syscall(SYS_exit, 0);
	}
	live_assert_exits_well(child);
	finish(CAPACITY, 1);
}
END_TEST

static void die(int signal)
{
	(void)signal;
	kill(getpid(), SIGKILL);
}

/* Every other one stays a zombie. */
START_TEST(killed_writers_lose_nothing_and_their_rings_are_used_again)
{
	const uint32_t kills = 2 * PERFRING_THREAD_RINGS_MAX;

	start();
	for (uint32_t i = 0; i < kills; i++) {
		const uint32_t held = rings_held();
		const int child = live_fork();
		siginfo_t end;

		if (!child) {
			sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = die }, NULL);
			_exit(emit(i) && test_mark_emit(&emitter, unreadable));
		}
		ck_assert_int_eq(waitid(P_PID, (id_t)child, &end, WEXITED | (i % 2 ? WNOWAIT : 0)),
				 0);
		ck_assert_int_eq(end.si_code, CLD_KILLED);
		ck_assert_uint_eq(rings_held(), held + 1);
		if (held + 1 == PERFRING_THREAD_RINGS_MAX / 2)
			while (rings_held())
				step();
	}
	for (uint32_t i = 0; i < CAPACITY; i++)
		emit(i);
	finish(kills + CAPACITY, 0);
}
END_TEST

static void stop_in_the_emit(int signal)
{
	(void)signal;
	emit(1);
	sem_post(&has_stopped);
	while (sem_wait(&may_go_on))
		;
}

static void *emit_unreadable(void *unused)
{
	test_mark_emit(&emitter, unreadable);
	return unused;
}

/* Each stops in an emit, and a signal handler emits in there. */
static void stop_writers(pthread_t *threads, uint32_t count)
{
	sem_init(&has_stopped, 0, 0);
	sem_init(&may_go_on, 0, 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = stop_in_the_emit }, NULL);
	for (uint32_t i = 0; i < count; i++) {
		ck_assert_int_eq(pthread_create(&threads[i], NULL, emit_unreadable, NULL), 0);
		sem_wait(&has_stopped);
	}
}

static void let_writers_go(const pthread_t *threads, uint32_t count)
{
	mprotect(unreadable, sizeof(*unreadable), PROT_READ);
	for (uint32_t i = 0; i < count; i++)
		sem_post(&may_go_on);
	for (uint32_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

START_TEST(stopped_writers_hold_up_nobody_and_keep_their_rings)
{
	pthread_t threads[PERFRING_THREAD_RINGS_MAX / 2];
	const uint32_t count = PERFRING_ARRAY_SIZE(threads);

	start();
	stop_writers(threads, count);
	for (uint32_t i = 1; i <= 10; i++)
		for (emit(2); arrived < count + i;)
			step();
	ck_assert_uint_eq(rings_held(), count);
	let_writers_go(threads, count);
	finish(2 * count + 10, 0);
}
END_TEST

/* The last of them stop in the shared ring, until the recorder has given up waiting for it. */
START_TEST(more_writers_than_rings_may_stop_for_over_a_second)
{
	pthread_t threads[PERFRING_THREAD_RINGS_MAX + 8];
	const uint32_t count = PERFRING_ARRAY_SIZE(threads);

	may_come_late = true;
	start();
	stop_writers(threads, count);
	for (const uint64_t end = perfring_now() + 1100ULL * PERFRING_NS_PER_MS;
	     perfring_now() < end;)
		step();
	step();
	ck_assert_uint_eq(rings_held(), PERFRING_THREAD_RINGS_MAX);
	let_writers_go(threads, count);
	finish(2 * count, 0);
}
END_TEST

static uint32_t drain(struct perfring_thread_rings *rings)
{
	uint64_t record[RECORD_SIZE / 8];
	uint32_t count = 0;

	perfring_thread_rings_look(rings);
	while (perfring_thread_rings_peek(rings) != UINT64_MAX)
		count += !perfring_thread_rings_take(rings, 0, (void *)record);
	perfring_thread_rings_reclaim(rings);
	return count;
}

/* An owner that is overwritten only looks like a writer that has stopped, so those are spared. */
START_TEST(both_sides_stay_inside_and_recover_whatever_is_overwritten)
{
	const size_t size = PERFRING_EMITTER_MEMORY(4096, RECORD_SIZE);
	static struct perfring_thread_rings rings;
	struct perfring_own_ring shared = { .layouts = layouts, .layout_count = 1 };

	ck_assert_int_eq(perfring_emitter_init(&emitter, 4096, guarded_memory(size), size), 0);
	emitter.stamp = perfring_linux_stamp;
	layouts[0] = test_mark_layout();
	shared.emitter = emitter;
	perfring_thread_rings_init(&rings, &shared, RECORD_SIZE);
	perfring_thread_rings_open(&rings);
	for (int round = 0; round < test_rounds(5000); round++) {
		uint32_t *ring =
			&perfring_thread_ring_at(&emitter, (uint32_t)test_random_below(4))->head;
		uint32_t *const words[] = { ring,
					    ring + 1,
					    ring + 3,
					    ring + 4,
					    ring + 5,
					    &emitter.control->reader.open_shift,
					    &emitter.control->reader.tick_limit,
					    (uint32_t *)(void *)perfring_thread_ring_data(&emitter,
											  0, 0) +
						    test_random_below(1024) };

		for (uint64_t i = test_random_below(40); i; i--)
			emit(i);
		*words[test_random_below(PERFRING_ARRAY_SIZE(words))] +=
			(uint32_t)test_random() >> test_random_below(32);
		for (uint64_t i = test_random_below(40); i; i--)
			emit(i);
		if (drain(&rings) > 4096 / RECORD_SIZE)
			ck_abort_msg("a batch is larger than the rings");
	}
	for (uint32_t i = 0; i < 4096 / RECORD_SIZE; i++)
		emit(i);
	drain(&rings);
	for (uint32_t i = 0; i < 4096 / RECORD_SIZE; i++)
		emit(i);
	ck_assert_uint_eq(drain(&rings), 4096 / RECORD_SIZE);
	ck_assert(shared.met_damage);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("thread rings", one_thread_can_fill_them_all,
			between_recordings_records_go_to_the_shared_ring,
			times_are_within_a_microsecond_of_the_clock,
			times_stay_true_when_the_counter_jumps,
			the_counter_is_used_only_while_its_rate_holds,
			a_forked_child_has_its_own_ids, an_emit_makes_no_system_call,
			killed_writers_lose_nothing_and_their_rings_are_used_again,
			stopped_writers_hold_up_nobody_and_keep_their_rings,
			more_writers_than_rings_may_stop_for_over_a_second,
			both_sides_stay_inside_and_recover_whatever_is_overwritten);
}
