/* SPDX-License-Identifier: MIT */
/*
 * Usage: signal_cost perfring|gperftools DEPTH FILE. It works under that many frames, and prints
 * its samples and the CPU ns of each: inside the profiler's handler, and on all other threads.
 */
#include <gperftools/profiler.h>
#include <perfring/profiler.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WARM_UP_NS 300000000
#define WORK_NS 1500000000

static struct perfring_profiler profiler;
static struct sigaction inner;
static volatile int64_t samples, handler_ns;
static volatile unsigned int sum;

static int64_t ns_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The first interval holds nothing, and gives what reading the clock adds to the second. */
static void time_handler(int signal, siginfo_t *info, void *context)
{
	int64_t times[3];

	ns_of(CLOCK_THREAD_CPUTIME_ID);
	times[0] = ns_of(CLOCK_THREAD_CPUTIME_ID);
	times[1] = ns_of(CLOCK_THREAD_CPUTIME_ID);
	inner.sa_sigaction(signal, info, context);
	times[2] = ns_of(CLOCK_THREAD_CPUTIME_ID);
	handler_ns = handler_ns + (times[2] - times[1]) - (times[1] - times[0]);
	samples = samples + 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void work(long depth, int64_t ns)
{
	volatile char frame[128] = { 0 };

	if (depth)
		work(depth - 1, ns);
	else
		for (ns += ns_of(CLOCK_THREAD_CPUTIME_ID); ns_of(CLOCK_THREAD_CPUTIME_ID) < ns;)
			for (unsigned int i = 0; i < 1000000; i++)
				sum = sum * 31 + i;
	sum = sum + (unsigned int)frame[0];
}

static int64_t other_threads_ns(void)
{
	return ns_of(CLOCK_PROCESS_CPUTIME_ID) - ns_of(CLOCK_THREAD_CPUTIME_ID);
}

static bool start(bool is_ours, const char *path)
{
	const struct perfring_profiler_options options = { .path = path,
							   .stacks = true,
							   .recorder = { .timer_signal = SIGPROF,
									 .frequency = 199 } };

	if (!is_ours)
		return ProfilerStart(path);
	/* gperftools takes the signal as soon as it is loaded. */
	return signal(SIGPROF, SIG_DFL) != SIG_ERR &&
	       !perfring_profiler_start(&profiler, &options, NULL, 0);
}

int main(int argc, char **argv)
{
	const bool is_ours = argc == 4 && !strcmp(argv[1], "perfring");
	struct sigaction timed;
	int64_t others_ns;

	if (argc != 4 || !start(is_ours, argv[3]))
		return 1;
	work(strtol(argv[2], NULL, 10), WARM_UP_NS);
	sigaction(SIGPROF, NULL, &inner);
	timed = inner;
	timed.sa_sigaction = time_handler;
	sigaction(SIGPROF, &timed, NULL);
	others_ns = other_threads_ns();
	work(strtol(argv[2], NULL, 10), WORK_NS);
	others_ns = other_threads_ns() - others_ns;
	sigaction(SIGPROF, &inner, NULL);
	if (!is_ours)
		ProfilerStop();
	if (!samples || perfring_profiler_finish(&profiler))
		return 1;
	printf("%lld %lld %lld\n", (long long)samples, (long long)(handler_ns / samples),
	       (long long)(others_ns / samples));
	return 0;
}
