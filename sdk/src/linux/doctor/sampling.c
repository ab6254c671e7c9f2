/* SPDX-License-Identifier: MIT */
/* The checks that need no more than cpu-clock: rings, samples, their rate and their callchains. */
#include <perfring/arch.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "linux/doctor/doctor.h"
#include "linux/rings/sampler.h"

/* The quota grows with the CPUs, so that this many stand for more. */
#define RINGS_MAX 128U

/* A kernel with no high-resolution timers samples on its tick, at least 100 times a second. */
#define CLOCK_PATIENCE (200 * PERFRING_MS)
#define CLOCK_OVERDUE (100 * PERFRING_MS)

#define CHAIN_SAMPLES 6
#define CHAIN_FRAMES 3
#define CAN_UNWIND                                                  \
	(PERFRING_CONFIG_UNWINDER && PERFRING_CONFIG_STACK_DUMPS && \
	 PERFRING_TARGET_DUMP_REGISTERS != 0)

/*
 * Maps the rings of that many CPUs at once, and gives them back. The one for maps and names has a
 * quarter of the other's room. Returns 0 or a negative errno.
 */
static int try_rings(uint32_t count, size_t size, size_t page)
{
	const struct perfring_event event = perfring_trial_clock();
	const size_t sizes[] = { page + size, page + (size / 4 > page ? size / 4 : page) };
	void *mappings[2 * RINGS_MAX];
	uint32_t mapped = 0;
	int error = 0;

	while (!error && mapped < 2 * count) {
		const int fd = perfring_trial_open(&event, -1);

		error = fd;
		if (fd < 0)
			break;
		mappings[mapped] =
			mmap(NULL, sizes[mapped % 2], PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		error = mappings[mapped] == MAP_FAILED ? -errno : 0;
		mapped += !error;
		close(fd);
	}
	while (mapped--)
		munmap(mappings[mapped], sizes[mapped % 2]);
	return error;
}

bool perfring_check_locked_memory(struct perfring_exam *exam)
{
	static const char fix[] = "raise kernel.perf_event_mlock_kb (516 by default) or ulimit -l, "
				  "or end this user's other recordings";
	struct perfring_check *check = &exam->checks[PERFRING_CHECK_LOCKED_MEMORY];
	const uint32_t count = exam->online.count < RINGS_MAX ? exam->online.count : RINGS_MAX;
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	const size_t wanted = perfring_ring_mapping_size(PERFRING_DEFAULT_RING_SIZE, page) - page;
	size_t size = wanted;
	int error;

	while ((error = try_rings(count, size, page)) && size > page)
		size /= 2;
	if (error == -EPERM)
		perfring_check_fail(check, fix, "no locked memory is left for the rings");
	else if (error)
		perfring_check_skip(check, "a ring cannot be mapped", error);
	else if (size < wanted)
		perfring_check_fail(check, fix, "rings must shrink from %zu to %zu KiB a CPU",
				    wanted / 1024, size / 1024);
	else
		perfring_check_pass(check, "rings of %zu KiB fit, tried for %u CPU%s", size / 1024,
				    count, count == 1 ? "" : "s");
	return error != -EPERM;
}

bool perfring_check_sampling(struct perfring_exam *exam)
{
	struct perfring_check *check = &exam->checks[PERFRING_CHECK_SAMPLING];
	struct perfring_trial trial = { .event = perfring_trial_clock() };
	const int error = perfring_trial_start(&trial, -1, 1);
	struct perfring_sample sample;
	bool sampled;

	if (error) {
		perfring_check_fail(check,
				    error == -EMFILE ? "raise RLIMIT_NOFILE (ulimit -n)"
				    : error == -ENOMEM
					    ? "free some memory, or raise ulimit -v"
					    : "use a Linux kernel with CONFIG_PERF_EVENTS, and let "
					      "the sandbox pass on its events' mmap and ioctl",
				    "cpu-clock does not start: %s", strerror(-error));
		return false;
	}
	sampled = perfring_trial_sample(&trial, &sample, perfring_exam_allow(exam, CLOCK_PATIENCE));
	perfring_trial_end(&trial);
	if (sampled)
		perfring_check_pass(check, "cpu-clock delivers samples");
	else if (trial.time_running < CLOCK_OVERDUE)
		perfring_check_skip(check, "this thread got too little CPU time", 0);
	else
		perfring_check_fail(check,
				    "give the kernel CONFIG_HIGH_RES_TIMERS and a timer with an "
				    "interrupt",
				    "cpu-clock ran for %u ms, and gave no sample",
				    (unsigned int)(trial.time_running / PERFRING_MS));
	return check->ok;
}

/* The events are never enabled. Asking for them works where /proc is missing, too. */
void perfring_check_sample_rate(struct perfring_exam *exam)
{
	struct perfring_check *check = &exam->checks[PERFRING_CHECK_SAMPLE_RATE];
	struct perfring_event event = perfring_trial_clock();
	const uint32_t tick = perfring_timer_tick();
	uint32_t highest = 0;

	if (tick) {
		perfring_check_fail(
			check,
			"give the kernel CONFIG_HIGH_RES_TIMERS and a one-shot timer, and "
			"boot it without highres=off",
			"there are no high-resolution timers: CPU time is sampled only on "
			"the kernel's tick, at %u Hz",
			(1000000000U + tick / 2) / tick);
		return;
	}
	event.attr.freq = true;
	for (uint32_t bit = 1U << 30; bit; bit >>= 1) {
		int error;

		event.attr.sample_freq = highest | bit;
		error = perfring_trial_opens(&event, -1);
		if (error && error != -EINVAL) {
			perfring_check_skip(check, "cpu-clock does not open", error);
			return;
		}
		highest |= error ? 0 : bit;
	}
	if (highest < PERFRING_DEFAULT_FREQUENCY)
		perfring_check_fail(check, "sudo sysctl kernel.perf_event_max_sample_rate=10000",
				    "the highest rate is %u Hz, below the default of %u", highest,
				    PERFRING_DEFAULT_FREQUENCY);
	else
		perfring_check_pass(check, "the highest rate is %u Hz", highest);
}

/* Three calls, compiled like the rest of the build, which note where they return to. */
struct descent {
	struct perfring_trial trial;
	struct perfring_sample sample;
	uint64_t end;
	bool sampled;
	uintptr_t returns[CHAIN_FRAMES];
};

#define RETURN_ADDRESS() ((uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0)))

__attribute__((noinline)) static void inner(struct descent *descent)
{
	descent->sampled = perfring_trial_sample(&descent->trial, &descent->sample, descent->end);
	descent->returns[0] = RETURN_ADDRESS();
}

__attribute__((noinline)) static void middle(struct descent *descent)
{
	inner(descent);
	*(volatile uintptr_t *)&descent->returns[1] = RETURN_ADDRESS();
}

__attribute__((noinline)) static void outer(struct descent *descent)
{
	middle(descent);
	*(volatile uintptr_t *)&descent->returns[2] = RETURN_ADDRESS();
}

/* The lowest bit of an address may name the instruction set. */
static uint32_t callers_found(const struct descent *descent)
{
	struct perfring_callchain chain = descent->sample.callchain;
	uint32_t found = 0;
	uint64_t address;

	while (found < CHAIN_FRAMES && perfring_callchain_next(&chain, &address))
		found += (address | 1) == (descent->returns[found] | 1);
	return found;
}

static void explain_broken_chains(struct perfring_check *check, bool has_frames)
{
	const long depth = perfring_sysctl("perf_event_max_stack", CHAIN_FRAMES + 2);

	if (depth < CHAIN_FRAMES + 2)
		perfring_check_fail(check, "sudo sysctl kernel.perf_event_max_stack=127",
				    "callchains are cut at %ld frames", depth);
	else if (!has_frames)
		perfring_check_fail(check, "use a newer kernel, whose perf events walk user stacks",
				    "this kernel gives no user callchains");
	else if (CAN_UNWIND && PERFRING_TARGET_ARCH == PERFRING_ARCH_ARM)
		perfring_check_pass(check,
				    "the kernel finds no callers here, so -g unwinds stacks");
	else
		perfring_check_fail(
			check,
			CAN_UNWIND ? "record with --call-graph unwind, or compile what you profile "
				     "with -fno-omit-frame-pointer"
			: PERFRING_TARGET_ARCH == PERFRING_ARCH_ARM
				? "build perfring with CONFIG_PERFRING_UNWINDER, or compile what you "
				  "profile with -marm -mapcs-frame -fno-omit-frame-pointer"
				: "compile what you profile with -fno-omit-frame-pointer",
			"the kernel finds no callers in code that is compiled like this build");
}

void perfring_check_callchains(struct perfring_exam *exam)
{
	struct perfring_check *check = &exam->checks[PERFRING_CHECK_CALLCHAINS];
	struct descent descent = { .trial.event = perfring_trial_clock() };
	bool whole = false, has_frames = false;
	int error, samples = 0;

	descent.trial.event.attr.sample_type |= PERFRING_SAMPLE_CALLCHAIN;
	error = perfring_trial_start(&descent.trial, -1, CHAIN_SAMPLES);
	if (error) {
		perfring_check_skip(check, "cpu-clock does not start", error);
		return;
	}
	/* A sample may fall into a prologue or the C library, so one whole chain is the proof. */
	descent.end = perfring_exam_allow(exam, CLOCK_PATIENCE);
	for (; !whole && samples < CHAIN_SAMPLES; samples++) {
		outer(&descent);
		if (!descent.sampled)
			break;
		whole = callers_found(&descent) == CHAIN_FRAMES;
		has_frames |= descent.sample.callchain.count > 1;
	}
	perfring_trial_end(&descent.trial);
	if (whole)
		perfring_check_pass(check,
				    "they are whole in code that is compiled like this build");
	else if (samples < CHAIN_SAMPLES / 2)
		perfring_check_skip(check, "too few samples came in time", 0);
	else
		explain_broken_chains(check, has_frames);
}
