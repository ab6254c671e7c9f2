/* SPDX-License-Identifier: MIT */
/*
 * Usage: span THREADS. Prints the ns of thread CPU time that a whole span, or with TRACY_ENABLE a
 * zone, takes while that many threads emit at once, and the number of spans.
 */
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <perfring/profiler.h>
#include <thread>
#include <vector>

#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#endif

static constexpr unsigned int batch = 5000, batches = 200;

static pthread_barrier_t barrier;
static std::atomic<unsigned int> arrived;
static std::atomic<uint64_t> spent_ns, spans;

#ifdef TRACY_ENABLE

/* With no server connected, its zones queue up in memory. */
static bool emit_span(unsigned int)
{
	ZoneScopedN("cycle");
	return true;
}

static bool start()
{
	return true;
}

static void drain()
{
}

static bool finish()
{
	return true;
}

#else

static struct perfring_profiler profiler;

static bool emit_span(unsigned int number)
{
	return perfring_span_begin(&profiler.emitter, "cycle", number, 0) &&
	       perfring_span_end(&profiler.emitter, "cycle");
}

static bool start()
{
	struct perfring_profiler_options options = {};

	options.path = "span.data";
	options.spans = options.on_callers_thread = true;
	options.window_ms = 1000;
	options.records_per_second = 50000; /* a ring of 4 MiB */
	options.recorder.frequency = 1;
	options.recorder.write_method = PERFRING_WRITE_PLAIN; /* so a step leaves nothing over */
	return !perfring_profiler_start(&profiler, &options, nullptr, 0);
}

static void drain()
{
	perfring_profiler_step(&profiler);
}

static bool finish()
{
	return !perfring_profiler_finish(&profiler) && !profiler.summary.lost;
}

#endif

static uint64_t thread_time()
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void emit_batches(unsigned int threads)
{
	for (unsigned int i = 1; i <= batches; i++) {
		unsigned int count = 0;

		/* A wake-up takes about as long as a batch, so they meet running. */
		for (arrived++; arrived < i * threads;)
			;
		const uint64_t begun = thread_time();

		for (unsigned int number = 0; number < batch; number++)
			count += emit_span(number);
		spent_ns += thread_time() - begun;
		spans += count;
		if (pthread_barrier_wait(&barrier))
			drain();
		pthread_barrier_wait(&barrier);
	}
}

int main(int argc, char **argv)
{
	const unsigned int count = argc > 1 ? atoi(argv[1]) : 1;
	std::vector<std::thread> threads;

	if (pthread_barrier_init(&barrier, nullptr, count) || !start())
		return 1;
	for (unsigned int i = 0; i < count; i++)
		threads.emplace_back(emit_batches, count);
	for (std::thread &thread : threads)
		thread.join();
	printf("%.2f %llu\n", (double)spent_ns / spans, (unsigned long long)spans / count);
	return !finish();
}
