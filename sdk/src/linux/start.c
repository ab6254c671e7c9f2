/* SPDX-License-Identifier: MIT */
/* Sets a recorder up, in an order that leaves nothing behind when a step of it fails. */
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "file/commit.h"
#include "linux/clock.h"
#include "linux/output_file.h"
#include "linux/pmu.h"
#include "linux/series.h"
#include "linux/stop.h"

#define DEFAULT_FLUSH_INTERVAL_MS 500U
#define DEFAULT_CHECKPOINT_INTERVAL_MS 1000U

/* Epoll, timer, wake-up, the output and its folder, io_uring's three, the command's two. */
#define OWN_FDS 10U

PERFRING_STATIC_ASSERT(sizeof(struct perfring_session) + PERFRING_RECORD_MAX +
			       PERFRING_CONFIG_BUFFER_KIB * 1024UL + 64 <=
		       PERFRING_RECORDER_MEMORY(0, 0, 0) - 1024);
/* A CPU has two rings, and a stand-in on each for every event. The macro allows for one more. */
#define BYTES_A_CPU_AND_EVENT (2 * sizeof(struct perfring_stand_in) + sizeof(uint16_t))
PERFRING_STATIC_ASSERT(2 * sizeof(struct perfring_cpu_ring) + BYTES_A_CPU_AND_EVENT <=
		       PERFRING_RECORDER_MEMORY(1, 0, 0) - PERFRING_RECORDER_MEMORY(0, 0, 0));
PERFRING_STATIC_ASSERT(BYTES_A_CPU_AND_EVENT + 1024 <=
		       PERFRING_RECORDER_MEMORY(1, 0, 1) - PERFRING_RECORDER_MEMORY(1, 0, 0));

/* What only the start needs. */
struct start {
	struct perfring_recorder *recorder;
	struct perfring_session *session;
	const struct perfring_recorder_options *options;
	struct perfring_arena arena;
	void *buffer;
	size_t buffer_size;
	struct perfring_output_file file;
};

static bool has_output(const struct perfring_recorder_options *options)
{
	return options->path || options->fd || options->sink;
}

static int create_session(struct start *start)
{
	const struct perfring_recorder_options *options = start->options;
	struct perfring_session *session = perfring_arena_take(&start->arena, 1, sizeof(*session));

	if (!session)
		return perfring_explain_memory(&start->recorder->diagnosis);
	memset(session, 0, offsetof(struct perfring_session, twins));
	session->summary = &start->recorder->summary;
	session->diagnosis = &start->recorder->diagnosis;
	session->owner = getpid();
	session->busy = true;
	session->target = perfring_target_of(options);
	session->runs_command = options->command;
	session->handlers = options->handlers;
	session->context = options->context;
	session->machine = options->machine;
	if (PERFRING_CONFIG_UNWINDER && options->call_graph == PERFRING_CALL_GRAPH_UNWIND)
		session->unwinder = options->machine->unwinder;
	session->command = (struct perfring_command){ .socket = -1, .exit_fd = -1, .status = -1 };
	session->sampler.keeps_spare_fds = !options->raise_fd_limit;
	session->sampler.epoll_fd = session->sampler.cgroup_fd = -1;
	session->timer_fd = session->file_fd = session->directory_fd = -1;
	session->tick_ms = DEFAULT_FLUSH_INTERVAL_MS;
	session->checkpoint_interval_ms = options->checkpoint_interval_ms
						  ? options->checkpoint_interval_ms
						  : DEFAULT_CHECKPOINT_INTERVAL_MS;
	if (PERFRING_CONFIG_SERIES && options->series)
		session->series = options->series->state;
	start->session = session;
	start->recorder->session = session;
	return 0;
}

static int lay_out_memory(struct start *start)
{
	struct perfring_session *session = start->session;
	int error = perfring_plan(session, start->options, &start->arena);

	if (PERFRING_HAS_TRACING && !error)
		error = perfring_plan_tracing(session, start->options->layouts, &start->arena);
	if (PERFRING_CONFIG_SERIES && !error && session->series)
		error = session->series->kind->plan(session->series, session, start->options);
	if (has_output(start->options))
		start->buffer_size = start->options->buffer_size
					     ? start->options->buffer_size
					     : PERFRING_CONFIG_BUFFER_KIB * 1024UL;
	session->sampler.scratch = perfring_arena_take(&start->arena, 1, PERFRING_RECORD_MAX);
	start->buffer = perfring_arena_take(&start->arena, 1, start->buffer_size);
	if (!error && (!session->sampler.scratch || !start->buffer ||
		       !perfring_sampler_take_memory(&session->sampler, &start->arena)))
		error = -ENOMEM;
	return error == -ENOMEM ? perfring_explain_memory(session->diagnosis) : error;
}

/* The command is forked first, so that it has neither our descriptors nor our raised limit. */
static int prepare_process(struct start *start)
{
	struct perfring_session *session = start->session;

	if (!start->options->raise_fd_limit && !perfring_can_spare_fds(OWN_FDS))
		return perfring_explain_fd_limit(session->diagnosis);
	if (PERFRING_CONFIG_COMMAND && session->runs_command) {
		const int error = perfring_command_fork(&session->command, start->options->command);

		if (error)
			return perfring_fail_errno(session->diagnosis, error, "cannot fork");
	}
	if (PERFRING_CONFIG_ATTACH && start->options->raise_fd_limit)
		perfring_raise_fd_limit();
	return 0;
}

/* A flight recorder has no file yet. */
static int open_file(struct start *start)
{
	struct perfring_session *session = start->session;
	const char *path = start->options->path;

	if (path && !session->file_is_closed) {
		session->file_fd =
			perfring_output_file_open(&start->file, path, session->diagnosis);
		if (session->file_fd < 0)
			return session->file_fd;
	}
	if (path)
		session->directory_fd = perfring_open_directory_of(path);
	perfring_storage_init(session, start->options);
	return PERFRING_CONFIG_SERIES && session->series
		       ? session->series->kind->check_path(session->series, path)
		       : 0;
}

/* This comes before the events, so that the sink's thread does not inherit them. */
static int open_sink(struct start *start)
{
	const struct perfring_recorder_options *options = start->options;
	struct perfring_session *session = start->session;
	const int fd = options->path ? session->file_fd : options->fd;
	const bool seekable = options->path && (fd < 0 || lseek(fd, 0, SEEK_CUR) == 0);

	session->sink = options->sink;
	if (!options->path && !options->fd)
		return 0;
	if (PERFRING_CONFIG_IO_URING && options->write_method != PERFRING_WRITE_PLAIN) {
		const int error = perfring_uring_sink_open(&session->uring, fd, seekable);

		session->summary->io_uring = !error;
		session->uring.directory_fd = session->directory_fd;
		if (!error) {
			session->sink = &session->uring.sink;
			return 0;
		}
		if (options->write_method == PERFRING_WRITE_URING)
			return perfring_fail_errno(session->diagnosis, error,
						   "io_uring is refused");
		session->summary->notes |= PERFRING_NOTE_IO_URING_REFUSED;
	}
	perfring_plain_sink_init(&session->plain, fd, seekable);
	session->plain.directory_fd = session->directory_fd;
	session->sink = &session->plain.sink;
	return 0;
}

/* Takes the result of the call that made the descriptor, and so its errno. */
static bool watch(const struct perfring_session *session, int fd, uint32_t events)
{
	struct epoll_event event = {
		.events = events,
		.data.fd = fd == session->timer_fd ? fd : PERFRING_JUST_WAKES,
	};

	return fd >= 0 && !epoll_ctl(session->sampler.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static int open_poll_set(struct start *start)
{
	struct perfring_session *session = start->session;
	const struct perfring_sink *sink = session->sink;

	session->sampler.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (session->sampler.epoll_fd < 0)
		goto failed;
	start->recorder->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* A forked child's stop rings it too, which must not keep it ready for good. */
	if (!watch(session, start->recorder->wake_fd, EPOLLIN | EPOLLET))
		goto failed;
	session->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (!watch(session, session->timer_fd, EPOLLIN))
		goto failed;
	/* The sink wakes us only while we are stalled. With no exit_fd, the next tick has to do. */
	if ((sink && sink->ended && !watch(session, sink->poll_fd, EPOLLONESHOT)) ||
	    (PERFRING_CONFIG_COMMAND && session->command.exit_fd >= 0 &&
	     !watch(session, session->command.exit_fd, EPOLLIN)))
		goto failed;
	return 0;
failed:
	return errno == EMFILE ? perfring_explain_fd_limit(session->diagnosis)
			       : perfring_fail_errno(session->diagnosis, -errno, "cannot poll");
}

static int open_events(struct start *start)
{
	struct perfring_session *session = start->session;
	int error = PERFRING_CONFIG_UNWINDER && session->unwinder
			    ? perfring_load_tables(session, start->options)
			    : 0;

	if (!error)
		error = perfring_attach(session, start->options);
	if (!error && perfring_has_emitter(session))
		perfring_own_start(session);
	return error;
}

static uint32_t branch_counter_cap(const struct start *start, const char *name)
{
	return PERFRING_CONFIG_EVENTS && start->options->branches & PERFRING_BRANCH_COUNTERS
		       ? perfring_pmu_cpu_cap(PERFRING_PMU_ROOT, name)
		       : 0;
}

static int write_preamble(struct start *start)
{
	struct perfring_session *session = start->session;
	struct utsname machine;
	struct perfring_recording recording = {
		.events = session->sampler.list.events,
		.event_count = perfring_event_count(session),
		.hostname = machine.nodename,
		.os_release = machine.release,
		.arch = machine.machine,
		.version = "perfring " PERFRING_VERSION,
		.cpus_available = session->cpus_available,
		.cpus_online = session->cpus_online,
		.command_line = start->options->command_line,
		.features = PERFRING_HAS_TRACING ? session->features : NULL,
		.branch_counter_width = branch_counter_cap(start, "branch_counter_width"),
		.branch_counter_count = branch_counter_cap(start, "branch_counter_nr"),
		.compressor = start->options->compressor,
		.max_size = start->options->max_size,
		.without_checkpoints = session->checkpoint_interval_ms == PERFRING_NO_CHECKPOINTS,
	};
	int error = 0;

	uname(&machine);
	if (PERFRING_CONFIG_EVENTS && start->options->clock)
		perfring_note_clock(&recording);
	if (start->options->path)
		session->sink->hides_old_blocks = perfring_hides_old_blocks(
			session->file_fd >= 0 ? session->file_fd : session->directory_fd);
	if (PERFRING_CONFIG_MACHINE && session->machine)
		session->machine->go_live(session->machine, &recording);
	if (PERFRING_CONFIG_SERIES && session->series)
		session->series->kind->describe(session->series, &recording);
	if (PERFRING_CONFIG_FLIGHT && session->file_is_closed)
		error = perfring_writer_init(&session->writer, session->sink, start->buffer,
					     start->buffer_size);
	else if (session->sink)
		error = perfring_writer_open(&session->writer, session->sink, &recording,
					     start->buffer, start->buffer_size);
	perfring_storage_measure(session);
	if (!error && session->sink && session->writer.offset >= session->storage.size_limit)
		perfring_storage_declare_full(session);
	if (session->error)
		return session->error;
	if (!PERFRING_CONFIG_PIPE_FORM && error == -ESPIPE)
		return perfring_fail_configured_out(session->diagnosis, "PIPE_FORM");
	if (PERFRING_CONFIG_PIPE_FORM && error == -E2BIG)
		return perfring_fail(session->diagnosis, error,
				     "with several events, a pipe allows 4087 threads times CPUs: "
				     "write to a file");
	if (!error)
		error = perfring_snapshot(session, start->options);
	/* A busy system has filled the rings by now, and would lose the start of the command. */
	if (PERFRING_CONFIG_ATTACH && !error && session->target == PERFRING_TARGET_CPUS &&
	    !session->series)
		error = perfring_drain(session, true);
	if (!error && session->sink)
		error = perfring_writer_flush(&session->writer);
	session->summary->bytes = perfring_writer_size(&session->writer);
	return error ? perfring_explain_output(session, error) : session->error;
}

static struct timespec timespec_of(uint32_t ms)
{
	return (struct timespec){ (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 };
}

/* The longest tick, up to `tick_ms`, that adds up to an interval. */
static uint32_t tick_for(uint32_t interval_ms, uint32_t tick_ms)
{
	return (interval_ms - 1) / ((interval_ms - 1) / tick_ms + 1) + 1;
}

/* The first tick comes early by as much as puts the last one at the duration's end. */
static void start_timer(struct perfring_session *session,
			const struct perfring_recorder_options *options)
{
	const uint32_t duration = options->duration_ms;
	uint32_t tick = options->flush_interval_ms ? options->flush_interval_ms : session->tick_ms;

	/* Only the drain is more frequent: storage gets no more writes than without. */
	if (perfring_has_emitter(session) && !options->flush_interval_ms) {
		tick = PERFRING_OWN_TICK_MS;
		session->own->ticks_a_flush = DEFAULT_FLUSH_INTERVAL_MS / PERFRING_OWN_TICK_MS;
	}
	if (session->writer.durable)
		tick = tick_for(session->checkpoint_interval_ms, tick);
	if (PERFRING_CONFIG_SERIES && session->series && session->series->options.interval_ms)
		tick = tick_for(session->series->options.interval_ms, tick);
	const struct itimerspec ticks = {
		.it_value = timespec_of(duration ? (duration - 1) % tick + 1 : tick),
		.it_interval = timespec_of(tick),
	};

	session->tick_ms = tick;
	session->ticks_left = duration ? (duration - 1) / tick + 1 : 0;
	timerfd_settime(session->timer_fd, 0, &ticks, NULL);
}

static int release_target(void *context)
{
	const struct start *start = context;
	const struct perfring_recorder_options *options = start->options;
	struct perfring_session *session = start->session;

	if (PERFRING_CONFIG_COMMAND && session->runs_command) {
		const int error = perfring_command_exec(&session->command);

		if (error)
			return perfring_fail_errno(session->diagnosis, error, "cannot run %s",
						   options->command[0]);
	}
	if (PERFRING_CONFIG_ATTACH && session->stand_ins)
		perfring_watch_cpus(session);
	start_timer(session, options);
	return 0;
}

static int begin(struct start *start)
{
	return perfring_output_file_commit(&start->file, release_target, start,
					   start->session->diagnosis);
}

static void undo(struct start *start)
{
	struct perfring_session *session = start->session;

	/* No write may be in flight once the file is emptied, or the memory is given back. */
	if (session && session->writer.in_flight)
		(void)!perfring_writer_close(&session->writer);
	if (session && session->file_fd >= 0)
		perfring_output_file_discard(&start->file, session->file_fd);
	perfring_release(start->recorder);
}

int perfring_recorder_start(struct perfring_recorder *recorder,
			    const struct perfring_recorder_options *options, void *memory,
			    size_t memory_size)
{
	static int (*const stages[])(struct start *) = {
		create_session, lay_out_memory, prepare_process, open_file, open_sink,
		open_poll_set,	open_events,	write_preamble,	 begin,
	};
	struct start start = {
		.recorder = recorder,
		.options = options,
		.arena = perfring_arena_over(memory, memory_size),
	};
	int error;

	if (!perfring_stop_prepare(recorder))
		return -EBUSY;
	memset(recorder, 0, offsetof(struct perfring_recorder, stop_state));
	recorder->wake_fd = -1;

	error = perfring_check_options(options, &recorder->diagnosis);
	for (size_t i = 0; !error && i < PERFRING_ARRAY_SIZE(stages); i++)
		error = stages[i](&start);
	if (error) {
		undo(&start);
		return error;
	}
	start.session->busy = false;
	perfring_stop_arm(recorder);
	return 0;
}
