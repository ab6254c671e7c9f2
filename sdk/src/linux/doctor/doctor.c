/* SPDX-License-Identifier: MIT */
/* The order of the checks, and those about permissions. One that depends on a failure is left. */
#include "linux/doctor/doctor.h"

#include <perfring/config.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/procfs.h"
#include "linux/events/denial.h"

#define TIME_LIMIT (750 * PERFRING_MS)

static const char *const names[PERFRING_CHECK_COUNT] = {
	[PERFRING_CHECK_PERF_EVENTS] = "perf_events",
	[PERFRING_CHECK_PERMISSION] = "permission",
	[PERFRING_CHECK_LOCKED_MEMORY] = "locked_memory",
	[PERFRING_CHECK_SAMPLING] = "sampling",
	[PERFRING_CHECK_SAMPLE_RATE] = "sample_rate",
	[PERFRING_CHECK_KERNEL_TIME] = "kernel_time",
	[PERFRING_CHECK_KERNEL_ADDRESSES] = "kernel_addresses",
	[PERFRING_CHECK_CALLCHAINS] = "callchains",
	[PERFRING_CHECK_CYCLES] = "cycles",
	[PERFRING_CHECK_INSTRUCTIONS] = "instructions",
	[PERFRING_CHECK_IO_URING] = "io_uring",
	[PERFRING_CHECK_PROC] = "proc",
	[PERFRING_CHECK_SYS] = "sys",
};

int perfring_doctor_try_filter(struct perfring_diagnosis *diagnosis)
{
	if (!perfring_call_is_fatal(SYS_perf_event_open))
		return 0;
	perfring_explain_filter(diagnosis);
	return -EPERM;
}

static void check_mounts(struct perfring_check *checks)
{
	if (access("/proc/self/maps", F_OK))
		perfring_check_fail(&checks[PERFRING_CHECK_PROC], "mount -t proc proc /proc",
				    "/proc is not mounted: running programs and the kernel have no "
				    "names, and their threads are not found");
	else
		perfring_check_pass(&checks[PERFRING_CHECK_PROC], "/proc is mounted");

	if (access("/sys/devices/system/cpu/online", F_OK))
		perfring_check_fail(&checks[PERFRING_CHECK_SYS], "mount -t sysfs sysfs /sys",
				    "/sys is not mounted: PMUs have no names, and only the CPUs "
				    "that the recorder may run on are sampled");
	else
		perfring_check_pass(&checks[PERFRING_CHECK_SYS], "/sys is mounted");
}

/* Returns false if nothing can be tried. Errors that are no denial are the sampling check's. */
static bool check_access(struct perfring_check *checks)
{
	const struct perfring_event event = perfring_trial_clock();
	enum perfring_denial denial = PERFRING_DENIAL_FILTER;
	struct perfring_diagnosis diagnosis = { 0 };
	int error = perfring_doctor_try_filter(&diagnosis);

	if (!error) {
		error = perfring_trial_opens(&event, -1);
		denial = error ? perfring_explain_denial(&diagnosis, &event, 0, error)
			       : PERFRING_DENIAL_NONE;
	}
	if (denial != PERFRING_DENIAL_NONE && denial != PERFRING_DENIAL_UNTOLD)
		perfring_suggest_timer(&diagnosis);
	if (denial == PERFRING_DENIAL_NO_PERF_EVENTS) {
		perfring_check_fail_as(&checks[PERFRING_CHECK_PERF_EVENTS], diagnosis.text);
		return false;
	}
	if (!error || denial == PERFRING_DENIAL_POLICY)
		perfring_check_pass(&checks[PERFRING_CHECK_PERF_EVENTS], "the kernel has them");
	if (!error)
		perfring_check_pass(&checks[PERFRING_CHECK_PERMISSION],
				    "this user may sample their own programs");
	else if (denial != PERFRING_DENIAL_NONE)
		perfring_check_fail_as(&checks[PERFRING_CHECK_PERMISSION], diagnosis.text);
	return denial == PERFRING_DENIAL_NONE;
}

static void check_kernel_time(struct perfring_exam *exam)
{
	struct perfring_check *check = &exam->checks[PERFRING_CHECK_KERNEL_TIME];
	struct perfring_event event = perfring_trial_clock();
	struct perfring_diagnosis diagnosis = { 0 };
	int error;

	event.name = "the kernel";
	event.attr.exclude_kernel = false;
	error = perfring_trial_opens(&event, -1);
	exam->user_only = error;
	if (!error)
		perfring_check_pass(check, "time in the kernel is sampled too");
	else if (perfring_explain_denial(&diagnosis, &event, 0, error))
		perfring_check_fail_as(check, diagnosis.text);
	else
		perfring_check_skip(check, "cpu-clock does not open", error);
}

/* Returns 0 with the address of the first function, which is 0 if it is hidden; or an errno. */
static int read_kernel_address(uint64_t *address)
{
	uint64_t buffer[128];
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path("/proc/kallsyms"), buffer, sizeof(buffer));
	char *line;

	*address = 0;
	while ((line = perfring_scan_line(&scan))) {
		*address = strtoull(line, &line, 16);
		if (!strncmp(line, " T ", 3))
			break;
	}
	return perfring_scan_close(&scan);
}

static void check_kernel_addresses(struct perfring_check *checks)
{
	struct perfring_check *check = &checks[PERFRING_CHECK_KERNEL_ADDRESSES];
	const long restriction = perfring_sysctl("kptr_restrict", 0);
	const long paranoid = perfring_sysctl("perf_event_paranoid", 0);
	uint64_t address;
	const int error = read_kernel_address(&address);

	if (!checks[PERFRING_CHECK_PROC].ok)
		perfring_check_skip(check, "it needs /proc", 0);
	else if (error == -ENOENT)
		perfring_check_fail(check, "build the kernel with CONFIG_KALLSYMS",
				    "there is no /proc/kallsyms");
	else if (error)
		perfring_check_skip(check, "/proc/kallsyms cannot be read", error);
	else if (address)
		perfring_check_pass(check, "/proc/kallsyms shows them");
	else if (restriction)
		perfring_check_fail(
			check,
			paranoid > 1
				? "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"
				: "sudo sysctl kernel.kptr_restrict=0",
			"/proc/kallsyms hides them: kernel.kptr_restrict is %ld", restriction);
	else if (paranoid > 1)
		perfring_check_fail(
			check, "sudo sysctl kernel.perf_event_paranoid=1, or grant CAP_SYSLOG",
			"/proc/kallsyms hides them: kernel.perf_event_paranoid is %ld", paranoid);
	else
		perfring_check_fail(check, "let the container see the kernel's own /proc/kallsyms",
				    "/proc/kallsyms is masked");
}

void perfring_doctor_run(struct perfring_doctor *doctor)
{
	struct perfring_exam exam = {
		.checks = doctor->checks,
		.deadline = perfring_now() + TIME_LIMIT,
	};

	memset(doctor, 0, sizeof(*doctor));
	for (int i = 0; i < PERFRING_CHECK_COUNT; i++) {
		doctor->checks[i].name = names[i];
		perfring_check_skip(&doctor->checks[i], "nothing can be sampled", 0);
	}
	check_mounts(doctor->checks);
	perfring_cpus_online(&exam.online);
	doctor->can_record = check_access(doctor->checks) && exam.online.count &&
			     perfring_check_locked_memory(&exam) && perfring_check_sampling(&exam);
	if (!doctor->can_record)
		return;

	perfring_check_sample_rate(&exam);
	check_kernel_time(&exam);
	check_kernel_addresses(doctor->checks);
	perfring_check_callchains(&exam);
	if (PERFRING_CONFIG_IO_URING)
		perfring_check_io_uring(&doctor->checks[PERFRING_CHECK_IO_URING]);
	else
		perfring_check_skip(&doctor->checks[PERFRING_CHECK_IO_URING],
				    "this build has no CONFIG_PERFRING_IO_URING", 0);
	perfring_check_pmu(&exam);
}
