/* SPDX-License-Identifier: MIT */
/* Visits each CPU, and waits there for one sample of cycles and one of instructions. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/procfs.h"
#include "linux/doctor/doctor.h"
#include "linux/events/syntax.h"

#define PERIOD 100000U

/* A PMU that works takes microseconds. These bound the wait for one that does not. */
#define PATIENCE_IN_ALL (400 * PERFRING_MS)
#define PATIENCE_MIN (2 * PERFRING_MS)

#define CORE_PMUS_MAX 8U
#define EXTENDED_TYPE_SHIFT 32

/* The worst comes first. */
enum outcome {
	NO_INTERRUPT,
	NO_COUNT,
	NO_SAMPLING,
	NO_USER_MODE,
	MISSING,
	LEFT_OUT, /* missing from a PMU that has cycles */
	SAMPLES,
	UNDECIDED,
	OUTCOMES
};

static const struct {
	const char *finding, *fix;
} failures[] = {
	[NO_INTERRUPT] = { "is silent: it counts, and no interrupt comes",
			   "correct interrupts and interrupt-affinity in the device tree's pmu node" },
	[NO_COUNT] = { "is silent: it opens, and never counts",
		       "check compatible and interrupts in the device tree's pmu node, and that "
		       "the firmware or hypervisor lets the PMU count (QEMU needs -icount)" },
	[NO_SAMPLING] = { "can be counted, but its PMU has no interrupt to sample with",
			  "add interrupts to the device tree's pmu node; RISC-V needs Sscofpmf" },
	[NO_USER_MODE] = { "cannot leave the kernel out, as this user must",
			   "sudo sysctl kernel.perf_event_paranoid=1" },
	[MISSING] = { "is in no PMU that the kernel drives",
		      "add a pmu node to the device tree and its driver to the kernel "
		      "(CONFIG_HW_PERF_EVENTS), or give the virtual machine a PMU; "
		      "cpu-clock works without" },
	[LEFT_OUT] = { "is not among the PMU's events",
		       "sample cycles instead, or let the hypervisor offer it (QEMU needs -icount)" },
};

/* The CPUs with one outcome, as "0,2-3". */
struct cpu_list {
	uint32_t count, first, last; /* the range that is not in the text yet */
	char text[64];
};

struct tour {
	const struct perfring_exam *exam;
	uint32_t core_pmus[CORE_PMUS_MAX], core_pmu_count;
	uint64_t patience;
	bool moved;
};

static void write_range(struct cpu_list *list)
{
	const size_t length = strlen(list->text), room = sizeof(list->text) - length;

	if (room < sizeof(",8190-8191,..."))
		(void)snprintf(list->text + length, room, "%s",
			       list->text[length - 1] == '.' ? "" : ",...");
	else if (list->first == list->last)
		(void)snprintf(list->text + length, room, "%s%u", length ? "," : "", list->first);
	else
		(void)snprintf(list->text + length, room, "%s%u-%u", length ? "," : "", list->first,
			       list->last);
}

static void add_cpu(struct cpu_list *list, uint32_t cpu)
{
	const bool adjoins = list->count && cpu == list->last + 1;

	if (list->count && !adjoins)
		write_range(list);
	if (!adjoins)
		list->first = cpu;
	list->last = cpu;
	list->count++;
}

/* Only a core PMU has a file that is named "cpus". */
static void find_core_pmus(struct tour *tour)
{
	uint64_t buffer[128];
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path(PERFRING_PMU_ROOT), buffer, sizeof(buffer));
	const char *name;
	char text[16];

	while (tour->core_pmu_count < CORE_PMUS_MAX && (name = perfring_scan_name(&scan)))
		if (perfring_read_all(perfring_open_path(PERFRING_PMU_ROOT "/%s/cpus", name), text,
				      sizeof(text)) > 0 &&
		    perfring_read_all(perfring_open_path(PERFRING_PMU_ROOT "/%s/type", name), text,
				      sizeof(text)) > 0)
			tour->core_pmus[tour->core_pmu_count++] = (uint32_t)strtoul(text, NULL, 10);
	perfring_scan_close(&scan);
}

/* With two kinds of core, the kernel may need to be told which PMU is meant. */
static int find_event(const struct tour *tour, struct perfring_event *event, int cpu)
{
	const uint64_t config = event->attr.config;
	int error = perfring_trial_opens(event, cpu);

	for (uint32_t i = 0; error == -ENOENT && i < tour->core_pmu_count; i++) {
		event->attr.config = config | (uint64_t)tour->core_pmus[i] << EXTENDED_TYPE_SHIFT;
		if (!perfring_trial_opens(event, cpu))
			return 0;
	}
	return error;
}

static enum outcome outcome_of_refusal(struct perfring_event *event, int cpu, int error)
{
	if (error == -ENOENT || error == -ENODEV)
		return MISSING;
	if (error != -EOPNOTSUPP && error != -EINVAL)
		return UNDECIDED;
	event->attr.sample_period = 0;
	if (!perfring_trial_opens(event, cpu))
		return NO_SAMPLING;
	return event->attr.exclude_kernel ? NO_USER_MODE : MISSING;
}

static bool move_to(struct tour *tour, uint32_t cpu)
{
	cpu_set_t set[PERFRING_CPUS_MAX / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, sizeof(set), set);
	tour->moved = true;
	return !sched_setaffinity(0, sizeof(set), set);
}

static enum outcome try_cpu(struct tour *tour, uint64_t config, uint32_t cpu)
{
	struct perfring_trial trial = {
		.event.attr = { .type = PERFRING_TYPE_HARDWARE,
				.config = config,
				.sample_period = PERIOD,
				.sample_type = PERFRING_SAMPLE_IP,
				.exclude_kernel = tour->exam->user_only },
	};
	struct perfring_sample sample;
	bool sampled;
	int error;

	if (perfring_now() >= tour->exam->deadline)
		return UNDECIDED;
	error = find_event(tour, &trial.event, (int)cpu);
	if (error)
		return outcome_of_refusal(&trial.event, (int)cpu, error);
	if (!move_to(tour, cpu) || perfring_trial_start(&trial, (int)cpu, 1))
		return UNDECIDED;
	sampled = perfring_trial_sample(&trial, &sample,
					perfring_exam_allow(tour->exam, tour->patience));
	perfring_trial_end(&trial);
	if (sampled)
		return SAMPLES;
	/* Others may have had the CPU, or its counters. */
	if (trial.time_running < tour->patience / 4)
		return UNDECIDED;
	if (!trial.count)
		return NO_COUNT;
	return trial.count > 2 * PERIOD ? NO_INTERRUPT : UNDECIDED;
}

static void conclude(struct perfring_check *check, struct cpu_list lists[OUTCOMES])
{
	enum outcome worst = UNDECIDED;
	size_t length;

	for (int i = OUTCOMES; i--;) {
		if (lists[i].count) {
			write_range(&lists[i]);
			worst = (enum outcome)i;
		}
	}
	if (worst == UNDECIDED) {
		perfring_check_skip(check, "no CPU gave this thread its time and a counter", 0);
		return;
	}
	if (worst == SAMPLES)
		perfring_check_pass(check, "samples come on CPU %s", lists[worst].text);
	else
		perfring_check_fail(check, failures[worst].fix, "on CPU %s, %s %s",
				    lists[worst].text, check->name, failures[worst].finding);
	for (int i = (int)worst + 1; i < OUTCOMES; i++) {
		length = strlen(check->detail);
		if (lists[i].count)
			(void)snprintf(check->detail + length, sizeof(check->detail) - length,
				       "; on CPU %s it %s", lists[i].text,
				       i == UNDECIDED ? "was not tried"
				       : i == SAMPLES ? "gives samples"
						      : failures[i].finding);
	}
}

void perfring_check_pmu(struct perfring_exam *exam)
{
	struct tour tour = { .exam = exam, .patience = PATIENCE_IN_ALL / 2 / exam->online.count };
	struct cpu_list cycles[OUTCOMES] = { 0 }, instructions[OUTCOMES] = { 0 };
	cpu_set_t home[PERFRING_CPUS_MAX / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(home), home)) {
		perfring_check_skip(&exam->checks[PERFRING_CHECK_CYCLES], "no affinity", -errno);
		perfring_check_skip(&exam->checks[PERFRING_CHECK_INSTRUCTIONS], "no affinity", 0);
		return;
	}
	/* The kernel leaves offline CPUs out. A thread that may run anywhere must keep those. */
	if (CPU_COUNT_S(sizeof(home), home) == (int)exam->online.count &&
	    exam->checks[PERFRING_CHECK_SYS].ok)
		memset(home, 0xff, sizeof(home));
	if (tour.patience < PATIENCE_MIN)
		tour.patience = PATIENCE_MIN;
	find_core_pmus(&tour);

	for (uint32_t cpu = 0; cpu < exam->online.end; cpu++) {
		enum outcome first, second;

		if (!perfring_cpus_has(&exam->online, cpu))
			continue;
		first = try_cpu(&tour, PERFRING_HW_CPU_CYCLES, cpu);
		second = try_cpu(&tour, PERFRING_HW_INSTRUCTIONS, cpu);
		add_cpu(&cycles[first], cpu);
		add_cpu(&instructions[second == MISSING && first != MISSING ? LEFT_OUT : second],
			cpu);
	}
	if (tour.moved)
		sched_setaffinity(0, sizeof(home), home);
	conclude(&exam->checks[PERFRING_CHECK_CYCLES], cycles);
	conclude(&exam->checks[PERFRING_CHECK_INSTRUCTIONS], instructions);
}
