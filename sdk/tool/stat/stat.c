/* SPDX-License-Identifier: MIT */
#include "stat/stat.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/signals.h"
#include "common/text.h"
#include "record/record.h"

#define DEFAULT_EVENTS \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

/* More than the slots of a million descriptors. */
#define MEMORY_SIZE (128UL << 20)
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL
#define NEVER UINT64_MAX

/* How often to look for an end that no descriptor tells of. */
#define END_CHECK_TIME (50 * MILLISECOND)

static const char help[] =
	"Usage: perfring stat [FLAG...] [--] COMMAND [ARGUMENT...]\n"
	"       perfring stat [FLAG...] -p PID | -t TID | -C CPUS | -a\n"
	"\n"
	"Counts events until the target ends, time is up, or you press Ctrl-C.\n"
	"A count with a percentage ran for that share of the time, and was scaled up.\n"
	"\n"
	"Examples:\n"
	"  perfring stat -- ./program                      the usual events\n"
	"  perfring stat -e '{cycles,instructions}' ls     a group, counted together\n"
	"  perfring stat -p 1234 -I 1000 --json            a running process, each second\n"
	"\n"
	"Whom to count:\n" TARGET_HELP "\n"
	"What:\n"
	"  -e, --event EVENT,...       'perfring list' names them (default: task-clock,\n"
	"                              context-switches, cpu-migrations, page-faults, cycles,\n"
	"                              instructions, branches, branch-misses)\n" FILTER_HELP "\n"
	"Output:\n"
	"  -I, --interval-print MS     also what each interval of this length counted\n"
	"  -j, --json                  an object a line: each interval, then the total\n"
	"  -o, --output FILE           default: standard output\n"
	"  -h, --help\n";

static const char short_flags[] = COMMON_SHORT_FLAGS "aC:e:I:jo:p:t:";

static const struct option long_flags[] = {
	COMMON_LONG_FLAGS,
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "duration", required_argument, NULL, RECORD_DURATION },
	{ "event", required_argument, NULL, 'e' },
	{ "filter", required_argument, NULL, RECORD_FILTER },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "json", no_argument, NULL, 'j' },
	{ "json-output", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ 0 },
};

struct stat_request {
	struct record_request shared; /* the flags that `record` has too */
	uint64_t interval;	      /* ns, or 0 */
	void (*print)(const struct perfring_counters *counters, bool interval, uint64_t elapsed);
};

static struct perfring_counters counters;

static void parse_flags(struct arguments *arguments, struct stat_request *request)
{
	int flag;

	request->print = stat_print_text;
	while ((flag = next_flag(arguments, short_flags, long_flags)) != -1) {
		if (flag == 'I')
			request->interval = number_value(arguments, INT32_MAX) * MILLISECOND;
		else if (flag == 'j')
			request->print = stat_print_json;
		else
			record_take_flag(arguments, flag, &request->shared);
	}
	if (!record_end_flags(arguments, &request->shared))
		usage_error(arguments, "nothing to count: give a command, -p, -t, -C or -a");
}

/* So that no way out of the program leaves the command behind. */
static void close_counters(void)
{
	perfring_counters_close(&counters);
}

static void open_counters(const struct arguments *arguments,
			  const struct perfring_recorder_options *shared)
{
	const struct perfring_counters_options options = {
		.events = shared->events ? shared->events : DEFAULT_EVENTS,
		.allow_unsupported = true,
		.raise_fd_limit = true,
		.pids = shared->pids,
		.pid_count = shared->pid_count,
		.tids = shared->tids,
		.tid_count = shared->tid_count,
		.system_wide = shared->system_wide,
		.cpus = shared->cpus,
		.command = shared->command,
		.filters = shared->filters,
		.filter_count = shared->filter_count,
	};
	size_t size = MEMORY_SIZE;
	void *memory = reserve_up_to(&size);

	die_if_filtered();
	if (atexit(close_counters))
		die("out of memory");
	if (perfring_counters_open_with(&counters, &options, memory, size) < 0) {
		if (counters.diagnosis.bad_request)
			usage_error(arguments, "%s", counters.diagnosis.text);
		die("%s", counters.diagnosis.text);
	}
	if (counters.kernel_excluded)
		say("only user mode is counted, as no more is permitted; "
		    "kernel.perf_event_paranoid=1 or CAP_PERFMON includes the kernel");
	if (counters.threads_raced)
		say("threads kept starting while the events were opened, and some may be uncounted");
}

/* An earlier file is emptied only once there will be something to put in its place. */
static void start_with_output(const struct arguments *arguments,
			      const struct perfring_recorder_options *shared)
{
	struct stat status;
	const int fd = open(shared->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);

	if (fd < 0)
		die("cannot write %s: %s", shared->path, strerror(errno));
	open_counters(arguments, shared);
	if (fstat(fd, &status) || (S_ISREG(status.st_mode) && ftruncate(fd, 0)))
		die("cannot write %s: %s", shared->path, strerror(errno));
	text_redirect(fd, shared->path);
}

static uint64_t elapsed_time(void)
{
	return now_ns() - counters.start_time;
}

/* Returns the elapsed time. */
static uint64_t read_counters(void)
{
	if (perfring_counters_read(&counters) < 0)
		die("%s", counters.diagnosis.text);
	return elapsed_time();
}

/* Returns false once counting is over. Signals come only inside ppoll(), so that none is missed. */
static bool sleep_until(uint64_t time, bool must_look)
{
	struct pollfd end = { .fd = perfring_counters_fd(&counters), .events = POLLIN };
	const uint64_t longest = must_look ? END_CHECK_TIME : 3600 * SECOND;
	sigset_t all, usual;
	bool over;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	for (;;) {
		const uint64_t now = elapsed_time(), wait = MIN(time - now, longest);

		over = stopped_by(SIGINT) || stopped_by(SIGTERM) || stopped_by(SIGHUP) ||
		       perfring_counters_ended(&counters);
		if (over || now >= time)
			break;
		perfring_counters_follow_cpus(&counters);
		ppoll(&end, 1, &(struct timespec){ (time_t)(wait / SECOND), (long)(wait % SECOND) },
		      &usual);
	}
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return !over;
}

static void count(const struct stat_request *request)
{
	const struct perfring_recorder_options *shared = &request->shared.options.recorder;
	const uint64_t end = shared->duration_ms ? shared->duration_ms * MILLISECOND : NEVER;
	const uint64_t interval = request->interval;
	/* Nothing tells of a CPU that returns, or of the end of a target but a command. */
	const bool must_look =
		perfring_counters_fd(&counters) < 0 || shared->system_wide || shared->cpus;
	uint64_t elapsed = 0;
	bool goes_on;

	do {
		/* On the beat, however late the last one was. */
		const uint64_t next = interval ? (elapsed / interval + 1) * interval : NEVER;

		goes_on = sleep_until(MIN(next, end), must_look);
		elapsed = read_counters();
		if (interval)
			request->print(&counters, true, elapsed);
		text_flush();
	} while (goes_on && elapsed < end);
	if (interval && request->print == stat_print_text)
		text_char('\n');
	request->print(&counters, false, elapsed);
	text_flush();
	for (uint32_t i = 0; i < counters.count; i++)
		if (counters.counter[i].silent)
			say("%s ran and counted nothing: its PMU is silent; see 'perfring doctor'",
			    counters.counter[i].name);
	if (counters.cpu_stopped)
		say("a CPU went offline or came online; up to 50 ms after its return may be uncounted");
}

static int run(struct arguments *arguments)
{
	static struct stat_request request;
	const struct perfring_recorder_options *shared = &request.shared.options.recorder;

	parse_flags(arguments, &request);
	stop_on_signals(NULL, NULL);
	if (shared->path)
		start_with_output(arguments, shared);
	else
		open_counters(arguments, shared);
	count(&request);
	close_counters();
	return record_exit_status(shared, &(struct perfring_summary){
						  .command_status = counters.command_status,
						  .command_stopped = counters.command_stopped,
					  });
}

const struct verb stat_verb = {
	.name = "stat",
	.purpose = "count events in a command, running processes or the system",
	.help = help,
	.run = run,
};
