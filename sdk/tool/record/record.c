/* SPDX-License-Identifier: MIT */
#include "record/record.h"

#include <fcntl.h>
#include <perfring/doctor.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/signals.h"

#define EVENTS_MAX 64U
#define DESCRIPTORS_MAX (1UL << 20)
#define BUFFER_PER_CPU (64UL << 10)
#define BUFFER_PER_CPU_WITH_DUMPS (1UL << 20)
#define BUFFER_PER_EVENT (4UL << 10) /* the writer keeps a copy of the tracepoints' formats */
#define BUFFER_MIN (PERFRING_CONFIG_BUFFER_KIB * 1024UL)
#define BUFFER_MAX (32UL << 20)

/* As in a shell. */
#define SIGNAL_STATUS_BASE 128

/* The stream gets a descriptor of its own, and what the command prints goes to stderr. */
static int take_standard_output(const struct arguments *arguments)
{
	int fd;

	if (isatty(STDOUT_FILENO))
		usage_error(arguments, "-o - would write binary data to a terminal: add a pipe");
	fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		die("cannot write to standard output: %s", strerror(errno));
	if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
	return fd;
}

/* Commas also part an event's terms, so there may be fewer. A pattern may match any number. */
static size_t most_events(const char *events)
{
	size_t count = 1;

	if (events && strpbrk(events, "*?["))
		return EVENTS_MAX;
	for (; events && *events; events++)
		count += *events == ',';
	return MIN(count, EVENTS_MAX);
}

/* Each thread that is there at the start takes a descriptor for every CPU. */
static size_t most_threads(const struct perfring_recorder_options *options, size_t cpus)
{
	struct rlimit limit = { .rlim_max = DESCRIPTORS_MAX };

	if (!options->pid_count)
		return (size_t)options->tid_count + 1;
	getrlimit(RLIMIT_NOFILE, &limit);
	return (size_t)MIN(limit.rlim_max, DESCRIPTORS_MAX) / cpus + 1;
}

static size_t buffer_size(const struct perfring_recorder_options *options, size_t cpus)
{
	const size_t each = options->call_graph == PERFRING_CALL_GRAPH_DWARF || options->keep_dumps
				    ? BUFFER_PER_CPU_WITH_DUMPS
				    : BUFFER_PER_CPU;

	return MAX(MIN(cpus, BUFFER_MAX / each) * each, BUFFER_MIN) +
	       (most_events(options->events) - 1) * BUFFER_PER_EVENT;
}

/* Huge pages would cost more than what is touched. */
void *record_reserve(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot reserve %s of memory: %s", size_text(size).text, strerror(errno));
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void record_start(const struct arguments *arguments, struct perfring_recorder *recorder,
		  struct perfring_recorder_options *options)
{
	const size_t cpus = MAX(perfring_cpu_count(), 1);
	size_t size;

	die_if_filtered();
#if PERFRING_CONFIG_DOCTOR && PERFRING_CONFIG_IO_URING
	if ((options->path || options->fd) && options->write_method != PERFRING_WRITE_PLAIN &&
	    perfring_doctor_io_uring_is_fatal()) {
		if (options->write_method == PERFRING_WRITE_URING)
			die("a seccomp filter kills a program that uses io_uring");
		say("a seccomp filter forbids io_uring, so plain writes are used");
		options->write_method = PERFRING_WRITE_PLAIN;
	}
#endif
	options->raise_fd_limit = true;
	options->command_line = arguments->command_line;
	options->buffer_size = options->path || options->fd ? buffer_size(options, cpus) : 0;
	size = options->buffer_size + PERFRING_RECORDER_MEMORY(cpus, most_threads(options, cpus),
							       most_events(options->events));
	if (options->events && strchr(options->events, ':'))
		size += PERFRING_TRACING_MEMORY(most_events(options->events), 0, 0) +
			options->filter_count * 4096UL;
	if (perfring_recorder_start(recorder, options, record_reserve(size), size) >= 0)
		return;
	if (recorder->diagnosis.bad_request)
		usage_error(arguments, "%s", recorder->diagnosis.text);
	die("%s", recorder->diagnosis.text);
}

/* A command that died of the recording's end has not failed. */
int record_exit_status(const struct perfring_recorder_options *options,
		       const struct perfring_summary *summary)
{
	const int wait_status = summary->command_status;
	const int status = WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status)
						    : WEXITSTATUS(wait_status);
	const int cause = status - SIGNAL_STATUS_BASE;

	if (!options->command || stopped_by(cause) ||
	    (summary->command_stopped && (cause == SIGTERM || cause == SIGKILL)))
		return EXIT_SUCCESS;
	return status;
}

static int record(struct arguments *arguments)
{
	/* A signal may come at any time until the exit. */
	static struct perfring_recorder recorder;
	static struct record_request request;
	static struct symbols symbols = { .no_functions = true, .fixed_memory = true };
	struct perfring_recorder_options *options = &request.options;

	record_parse_flags(arguments, &request, &symbols);
	if (!options->path)
		options->fd = take_standard_output(arguments);
	record_prepare_output(arguments, &request);
	if (PERFRING_CONFIG_UNWINDER && options->call_graph == PERFRING_CALL_GRAPH_UNWIND) {
		symbols.stacks.can_keep_dumps = !options->keep_dumps;
		if (!request.quiet)
			stacks_warn_at_once(&symbols.stacks);
		symbols_start(&symbols, NULL);
		options->machine = &symbols.machine;
	}
	stop_on_signals(&recorder, NULL);
	record_start(arguments, &recorder, options);
	if (perfring_recorder_run(&recorder) < 0)
		die("%s", recorder.diagnosis.text);
	if (!request.quiet)
		record_print_summary(&request, &recorder.summary);
	if (PERFRING_CONFIG_UNWINDER && !request.quiet)
		stacks_say(&symbols.stacks, false);
	return record_exit_status(options, &recorder.summary);
}

const struct verb record_verb = {
	.name = "record",
	.purpose = "sample a command, running processes or the system into perf.data",
	.help = record_help,
	.run = record,
};
