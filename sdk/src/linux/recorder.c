/* SPDX-License-Identifier: MIT */
/* A recorder that runs: its steps and its end. */
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "linux/series.h"
#include "linux/stop.h"

/* Less than this waits for the next tick, so that frequent steps do not mean tiny writes. */
#define EAGER_FLUSH_SIZE (32U * 1024)

#define READY_BATCH 32

/* /proc tells a map's file and a container's pid only while the process lives, maybe briefly. */
#define FIRST_LOOK_MS 10
#define LAST_LOOK_MS 160

int perfring_recorder_fd(const struct perfring_recorder *recorder)
{
	return recorder->session ? recorder->session->sampler.epoll_fd : -EBADF;
}

/*
 * Readiness says nothing about which rings hold data: polling consumes it, and data below the
 * watermark gives none. So this only deals with what would stay ready. Returns the ticks passed.
 */
static uint64_t take_wakeups(struct perfring_session *session)
{
	struct epoll_event ready[READY_BATCH];
	uint64_t ticks = 0;
	int count = READY_BATCH;

	/* An edge-triggered caller is not told again, so look at all: the events, and our four. */
	for (uint32_t seen = 0, all = session->sampler.polled + 4;
	     count == READY_BATCH && seen < all; seen += READY_BATCH) {
		count = epoll_wait(session->sampler.epoll_fd, ready, READY_BATCH, 0);
		for (int i = 0; i < count; i++) {
			const int fd = ready[i].data.fd;

			if (fd == session->timer_fd)
				(void)!read(fd, &ticks, sizeof(ticks));
			else if (ready[i].events & (EPOLLHUP | EPOLLERR) &&
				 fd != PERFRING_JUST_WAKES)
				perfring_sampler_hang_up(&session->sampler, fd);
		}
	}
	return ticks;
}

static bool targets_ended(struct perfring_session *session)
{
	if (PERFRING_CONFIG_COMMAND && session->runs_command &&
	    perfring_command_ended(&session->command))
		return true;
	/* A command's events hang up before it can be reaped, and when it runs a setuid program. */
	return PERFRING_CONFIG_ATTACH && session->target == PERFRING_TARGET_TASKS &&
	       !session->sampler.polled;
}

int perfring_move_records(struct perfring_session *session, bool ticked)
{
	const int error = perfring_drain(session, false);

	if (error || !session->sink || session->file_is_closed)
		return error;
	if (ticked && perfring_has_emitter(session) && session->own->ticks_a_flush)
		ticked = ++session->own->ticks % session->own->ticks_a_flush == 0;
	return ticked || session->writer.filled >= EAGER_FLUSH_SIZE
		       ? perfring_writer_flush(&session->writer)
		       : 0;
}

static int work(struct perfring_session *session, uint64_t ticks)
{
	struct epoll_event once = { EPOLLIN | EPOLLONESHOT, { .fd = PERFRING_JUST_WAKES } };
	const uint64_t elapsed_ms = ticks * session->tick_ms;
	int error;

	session->ms_since_checkpoint += elapsed_ms;
	if (ticks && session->has_unsafe_records)
		perfring_storage_measure(session);
	error = PERFRING_CONFIG_SERIES && session->series
			? session->series->kind->step(session->series, elapsed_ms)
			: perfring_move_records(session, ticks);
	if (error != -EAGAIN)
		return error;
	return epoll_ctl(session->sampler.epoll_fd, EPOLL_CTL_MOD, session->sink->poll_fd, &once)
		       ? -errno
		       : 0;
}

static void account(struct perfring_session *session, int error)
{
	if (error && !session->error)
		session->error = perfring_explain_output(session, error);
	session->summary->bytes =
		session->storage.earlier +
		(session->file_is_closed ? 0 : perfring_writer_size(&session->writer));
	session->summary->safe_bytes = session->writer.synced;
}

static int follow_cpus(struct perfring_recorder *recorder)
{
	struct perfring_session *session = recorder->session;
	int error;

	if (!PERFRING_CONFIG_ATTACH || !session->stand_ins || session->stalled || session->error ||
	    perfring_stop_requested(recorder))
		return 0;
	error = perfring_revive_cpus(session);
	/* A stop that came meanwhile may have missed the new descriptors. */
	if (perfring_stop_requested(recorder))
		perfring_sampler_disable(&session->sampler);
	return error;
}

int perfring_recorder_step(struct perfring_recorder *recorder)
{
	struct perfring_session *session = recorder->session;
	uint64_t ticks;

	if (!session)
		return 0;
	if (session->owner != getpid())
		return perfring_fail(
			&recorder->diagnosis, -ECHILD,
			"the recording is the parent's: start after fork() or daemon()");
	if (session->busy)
		return -EBUSY;

	ticks = take_wakeups(session);
	if (session->ticks_left && ticks >= session->ticks_left)
		perfring_recorder_stop(recorder);
	else if (session->ticks_left)
		session->ticks_left -= (uint32_t)ticks;

	session->busy = true;
	account(session, work(session, ticks));
	if (ticks)
		account(session, follow_cpus(recorder));
	session->busy = false;
	if (session->error)
		return session->error;
	return !perfring_stop_requested(recorder) && !session->storage.is_full &&
	       !targets_ended(session);
}

int perfring_recorder_run(struct perfring_recorder *recorder)
{
	struct pollfd due = { .fd = perfring_recorder_fd(recorder), .events = POLLIN };
	const struct perfring_session *session = recorder->session;
	const bool looks_early =
		PERFRING_CONFIG_COMMAND && session && session->runs_command && !session->series;
	int look_ms = looks_early ? FIRST_LOOK_MS : -1, stepped, finished;

	while ((stepped = perfring_recorder_step(recorder)) > 0)
		if (!poll(&due, 1, look_ms))
			look_ms = look_ms < LAST_LOOK_MS ? 2 * look_ms : -1;
	finished = perfring_recorder_finish(recorder);
	return finished ? finished : stepped;
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

void perfring_release(struct perfring_recorder *recorder)
{
	struct perfring_session *session = recorder->session;
	const bool forked = session && session->owner != getpid();

	perfring_stop_disarm(recorder, forked);
	if (!session)
		return;
	recorder->session = NULL;

	close_if_open(session->sampler.epoll_fd);
	close_if_open(session->timer_fd);
	close_if_open(recorder->wake_fd);
	if (PERFRING_CONFIG_ATTACH)
		close_if_open(session->sampler.cgroup_fd);
	perfring_sampler_close(&session->sampler, !forked);
	if (PERFRING_CONFIG_IO_URING && session->sink == &session->uring.sink)
		perfring_uring_sink_close(&session->uring);
	close_if_open(session->directory_fd);
	if (PERFRING_CONFIG_SERIES && session->series)
		close_if_open(session->series->ended_fd);
	/* Some file systems report a failed write only now. */
	if (session->file_fd >= 0 && close(session->file_fd) && errno != EINTR && !forked)
		account(session, -errno);

	if (PERFRING_CONFIG_COMMAND && session->runs_command) {
		recorder->summary.command_stopped =
			!forked && perfring_command_end(&session->command);
		recorder->summary.command_status = session->command.status;
		perfring_command_close(&session->command);
	}
}

int perfring_recorder_finish(struct perfring_recorder *recorder)
{
	struct perfring_session *session = recorder->session;

	if (!session)
		return 0;
	if (session->owner == getpid()) {
		if (session->busy)
			return -EBUSY;
		session->busy = true;
		if (PERFRING_CONFIG_SERIES && session->series) {
			account(session, session->series->kind->finish(session->series));
		} else {
			account(session, perfring_drain_last(session));
			if (PERFRING_CONFIG_SWITCH_EVENTS)
				account(session,
					perfring_mark_time(
						session, perfring_sampler_time(&session->sampler)));
			if (session->sink)
				account(session, perfring_writer_close(&session->writer));
		}
		if (PERFRING_CONFIG_EVENTS && !session->error)
			session->error = perfring_judge_silence(session);
	}
	perfring_release(recorder);
	return session->error;
}
