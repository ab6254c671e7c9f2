/* SPDX-License-Identifier: MIT */
/* Four writers and a signal handler on one emitter: each record arrives once, or is counted. */
#include <perfring/layout.h>
#include <perfring/linux_stamp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "support/live.h"
#include "support/rounds.h"

#ifdef __SANITIZE_THREAD__
#define RECORDS 200000
#else
#define RECORDS 10000000
#endif

#define WRITERS 4U
#define HANDLER WRITERS
#define RING_SIZE_MAX (4UL * 1024 * 1024)

#define CHECKED_FIELDS(FIELD, ARRAY) \
	FIELD(uint32_t, writer) FIELD(uint32_t, number) FIELD(uint64_t, checksum)
PERFRING_LAYOUT(test, checked, 7, CHECKED_FIELDS)

enum fate {
	NOT_EMITTED,
	DROPPED,
	ACCEPTED
};

static struct {
	uint64_t ring[PERFRING_EMITTER_MEMORY(RING_SIZE_MAX, 256) / 8];
	uint32_t handled, writers_done;
	uint8_t fates[WRITERS + 1][RECORDS / WRITERS];
} * shared;

static struct perfring_emitter emitter;
static void (*emit)(uint32_t writer, uint32_t number);
static uint32_t records_each, faults;
static uint8_t arrivals[WRITERS + 1][RECORDS / WRITERS];
static uint64_t last_time;

static uint64_t checksum_of(uint32_t writer, uint32_t number)
{
	return ((uint64_t)writer << 32 | number) * 0x9e3779b97f4a7c15 + 1;
}

static void emit_by_layout(uint32_t writer, uint32_t number)
{
	const struct test_checked fields = { writer, number, checksum_of(writer, number) };

	shared->fates[writer][number] = test_checked_emit(&emitter, &fields) ? ACCEPTED : DROPPED;
}

/* Of many sizes, so that the ring's end falls anywhere in them. */
static void emit_by_hand(uint32_t writer, uint32_t number)
{
	const uint32_t words = 3 + number % 29;
	perfring_word *record = perfring_emitter_reserve(&emitter, writer, words * 8);

	shared->fates[writer][number] = record ? ACCEPTED : DROPPED;
	if (!record)
		return;
	record[1] = number;
	for (uint32_t i = 2; i < words; i++)
		record[i] = checksum_of(writer, number) + i;
	perfring_emitter_commit(&emitter, record, words * 8);
}

static void on_alarm(int signal)
{
	const uint32_t number = __atomic_fetch_add(&shared->handled, 1, __ATOMIC_RELAXED);

	(void)signal;
	if (number < records_each)
		emit(HANDLER, number);
}

static void mask_alarms(int how)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(how, &alarm, NULL);
}

static void set_alarms(long period_us)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, period_us }, { 0, period_us } }, NULL);
}

static void *write_all(void *fates)
{
	const uint32_t writer =
		(uint32_t)((uint8_t *)fates - (uint8_t *)shared->fates) / (RECORDS / WRITERS);

	set_alarms(500);
	mask_alarms(SIG_UNBLOCK);
	for (uint32_t number = 0; number < records_each; number++) {
		emit(writer, number);
		/* With few CPUs, nearly all would be dropped while the reader waits for one. */
		if (shared->fates[writer][number] == DROPPED && number % 8 == 0)
			sched_yield();
	}
	raise(SIGALRM);
	mask_alarms(SIG_BLOCK);
	__atomic_fetch_add(&shared->writers_done, 1, __ATOMIC_RELEASE);
	return NULL;
}

static bool writers_are_done(void)
{
	return __atomic_load_n(&shared->writers_done, __ATOMIC_ACQUIRE) == WRITERS;
}

static void prepare(void (*way)(uint32_t, uint32_t), int records, size_t ring_size)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	ck_assert_ptr_ne(shared, MAP_FAILED);
	ck_assert_int_eq(
		perfring_emitter_init(&emitter, ring_size, shared->ring, sizeof(shared->ring)), 0);
	emitter.stamp = perfring_linux_stamp;
	emit = way;
	records_each = (uint32_t)test_rounds(records) / WRITERS;
	mask_alarms(SIG_BLOCK);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
}

static void arrive(uint32_t writer, uint64_t number, bool is_intact)
{
	if (is_intact && writer <= HANDLER && number < records_each)
		arrivals[writer][number]++;
	else
		faults++;
}

static void assert_all_accounted_for(uint64_t counted_drops)
{
	uint64_t fates[ACCEPTED + 1] = { 0 };

	for (uint32_t writer = 0; writer <= HANDLER; writer++) {
		for (uint32_t number = 0; number < records_each; number++) {
			const uint8_t fate = shared->fates[writer][number];

			fates[fate]++;
			faults += arrivals[writer][number] != (fate == ACCEPTED);
		}
	}
	ck_assert_uint_eq(faults, 0);
	ck_assert_uint_eq(fates[DROPPED], counted_drops);
	ck_assert_uint_ge(fates[DROPPED] + fates[ACCEPTED], WRITERS * (records_each + 1ULL));
	ck_assert_uint_ge(fates[ACCEPTED], 100);
}

static void read_until_done(void)
{
	static uint64_t scratch[256 / 8];
	struct perfring_record record;
	struct perfring_ring ring;
	bool is_last;
	int result;

	ck_assert_int_eq(perfring_ring_init(&ring, shared->ring, sizeof(shared->ring), NULL,
					    scratch, sizeof(scratch)),
			 0);
	do {
		is_last = writers_are_done();
		if (!perfring_ring_acquire(&ring))
			sched_yield();
		while ((result = perfring_ring_next(&ring, &record)) > 0) {
			const perfring_word *words = record.data;
			bool is_intact = record.size == (3 + words[1] % 29) * 8;

			for (uint32_t i = 2; i < record.size / 8U; i++)
				is_intact &= words[i] ==
					     checksum_of(record.type, (uint32_t)words[1]) + i;
			arrive(record.type, words[1], is_intact);
		}
		faults += result < 0;
		perfring_ring_release(&ring);
	} while (!is_last);
	ck_assert_uint_eq(perfring_emitter_stranded(&emitter), 0);
}

static void read_from_threads(void (*read_all)(void))
{
	pthread_t threads[WRITERS];

	for (uint32_t i = 0; i < WRITERS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, write_all, shared->fates[i]), 0);
	read_all();
	for (uint32_t i = 0; i < WRITERS; i++)
		pthread_join(threads[i], NULL);
	set_alarms(0);
}

START_TEST(the_ring_reader_gets_each_record_of_threads_once)
{
	prepare(emit_by_hand, RECORDS / 10, 64UL * 1024);
	read_from_threads(read_until_done);
	assert_all_accounted_for(perfring_emitter_dropped(&emitter));
}
END_TEST

START_TEST(the_ring_reader_gets_each_record_of_processes_once)
{
	int children[WRITERS];

	prepare(emit_by_hand, RECORDS / 10, 64UL * 1024);
	for (uint32_t i = 0; i < WRITERS; i++) {
		children[i] = live_fork();
		if (children[i])
			continue;
		emitter = (struct perfring_emitter){ 0 };
		if (perfring_emitter_attach(&emitter, shared->ring, sizeof(shared->ring)))
			_exit(1);
		write_all(shared->fates[i]);
		_exit(0);
	}
	read_until_done();
	for (uint32_t i = 0; i < WRITERS; i++)
		live_assert_exits_well(children[i]);
	assert_all_accounted_for(perfring_emitter_dropped(&emitter));
}
END_TEST

static int on_sample(const struct perfring_record *record, const struct perfring_sample *sample,
		     void *context)
{
	const struct test_checked *fields =
		(const void *)((const struct perfring_layout_sample *)record->data + 1);

	(void)context;
	arrive(fields->writer, fields->number,
	       fields->checksum == checksum_of(fields->writer, fields->number) &&
		       sample->time >= last_time);
	last_time = sample->time;
	return 0;
}

static void step_until_done(void)
{
	while (!writers_are_done()) {
		live_is_due(1);
		faults += perfring_recorder_step(&live) != 1;
	}
}

START_TEST(the_recorder_gets_each_record_once_and_in_time_order)
{
	static const struct perfring_handlers handlers = { .on[PERFRING_RECORD_SAMPLE] =
								   on_sample };
	const struct perfring_layout *const layouts[] = { test_checked_layout(), NULL };

	test_need_perf_events();
	prepare(emit_by_layout, RECORDS, RING_SIZE_MAX);
	/* With no samples, all that is lost is the emitter's. */
	live_start(&(struct perfring_recorder_options){ .handlers = &handlers,
							.events = "dummy:u",
							.emitter = &emitter,
							.layouts = layouts });
	read_from_threads(step_until_done);
	live_finish();
	assert_all_accounted_for(live.summary.lost);
	ck_assert(!(live.summary.notes & PERFRING_NOTE_EMITTER_DAMAGED));
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("emitter threads", the_ring_reader_gets_each_record_of_threads_once,
			the_ring_reader_gets_each_record_of_processes_once,
			the_recorder_gets_each_record_once_and_in_time_order);
}
