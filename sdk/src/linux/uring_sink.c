/* SPDX-License-Identifier: MIT */
/*
 * The writer's thread queues writes and rings `kick_fd`. Our thread, the only one that touches the
 * io_uring, issues them, marks each as it ends and rings `poll_fd`. Neither takes a lock.
 */
#include <liburing.h>
#include <perfring/fd_sink.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "linux/sync.h"

/* The thread needs a page or two, but the C library puts the program's thread-locals there too. */
#define THREAD_STACK_SIZE (256UL * 1024)

#define QUEUE_SIZE 16U
PERFRING_STATIC_ASSERT(QUEUE_SIZE > PERFRING_SINK_DEPTH + PERFRING_CHECKPOINT_DEPTH);

/* write->progress */
enum {
	QUEUED,
	WRITING,
	AWAITING_ROOM,
	ENDED
};

struct state {
	int kick_fd;
	pid_t owner;
	pthread_t thread;

	/* Written by the writer's thread. */
	struct perfring_write *queue[QUEUE_SIZE];
	uint32_t queued;
	bool closing;

	/* Written by ours. */
	int ring_fd; /* or why there is none */
	uint32_t taken;
	struct perfring_write *unended[QUEUE_SIZE]; /* the oldest first */
	uint32_t unended_count;
	int first_error;
} PERFRING_WIRE;
PERFRING_STATIC_ASSERT(sizeof(struct state) <= sizeof(((struct perfring_uring_sink *)0)->state));

static struct state *state_of(struct perfring_sink *sink)
{
	return (struct state *)((struct perfring_uring_sink *)sink)->state;
}

static void wait_until_readable(int fd)
{
	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
}

static void clear(int event_fd)
{
	eventfd_t count;

	eventfd_read(event_fd, &count);
}

/* The ring has an entry for each write and for the kick, so there always is one. */
static void issue_poll(struct io_uring *ring, int fd, unsigned int events, void *tag)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	io_uring_prep_poll_add(sqe, fd, events);
	io_uring_sqe_set_data(sqe, tag);
}

static void set_progress(struct perfring_write *write, uint32_t progress)
{
	__atomic_store_n(&write->progress, progress, __ATOMIC_RELAXED);
}

static uint32_t progress_of(const struct perfring_write *write)
{
	return __atomic_load_n(&write->progress, __ATOMIC_RELAXED);
}

static void issue_write(struct perfring_sink *sink, struct io_uring *ring,
			struct perfring_write *write)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	if (write->kind >= PERFRING_SYNC_DATA)
		io_uring_prep_fsync(sqe, write->fd,
				    write->kind == PERFRING_SYNC_DATA ? IORING_FSYNC_DATASYNC : 0);
	else
		io_uring_prep_write(sqe, write->fd, (const uint8_t *)write->data + write->written,
				    write->size - write->written,
				    sink->seekable ? write->offset + write->written : UINT64_MAX);
	io_uring_sqe_set_data(sqe, write);
	set_progress(write, WRITING);
}

static void end_write(struct perfring_sink *sink, struct perfring_write *write, int error)
{
	struct state *state = state_of(sink);
	uint32_t kept = 0;

	for (uint32_t i = 0; i < state->unended_count; i++)
		if (state->unended[i] != write)
			state->unended[kept++] = state->unended[i];
	state->unended_count = kept;
	if (!state->first_error)
		state->first_error = error;
	write->error = error;
	/* Publishes the outcome, and hands the write back. */
	__atomic_store_n(&write->progress, ENDED, __ATOMIC_RELEASE);
	eventfd_write(sink->poll_fd, 1);
}

static void continue_write(struct perfring_sink *sink, struct io_uring *ring,
			   struct perfring_write *write, int result)
{
	if (result > 0 && progress_of(write) == WRITING)
		write->written += (uint32_t)result;

	if (result == -EAGAIN) {
		set_progress(write, AWAITING_ROOM);
		issue_poll(ring, write->fd, POLLOUT, write);
	} else if (result == -EINTR || (result > 0 && write->written < write->size)) {
		issue_write(sink, ring, write);
	} else if (write->kind >= PERFRING_SYNC_DATA) {
		end_write(sink, write, perfring_sync_outcome(write->kind, result > 0 ? 0 : result));
	} else {
		end_write(sink, write, result > 0 ? 0 : result ? result : -EIO);
	}
}

/* Returns whether it is under way. After a failure, a stream would have a gap. */
static bool start_write(struct perfring_sink *sink, struct io_uring *ring,
			struct perfring_write *write)
{
	const int failure = state_of(sink)->first_error;

	if (failure && (!sink->seekable || write->kind == PERFRING_PUT_ORDERED)) {
		end_write(sink, write, sink->seekable ? -ECANCELED : failure);
	} else if (write->kind < PERFRING_SYNC_DATA
			   ? !write->size
			   : write->kind == PERFRING_SYNC_NAME && write->fd < 0) {
		end_write(sink, write, 0);
	} else {
		issue_write(sink, ring, write);
		return true;
	}
	return false;
}

/*
 * Only a file's data may overtake. IOSQE_IO_DRAIN would also hold back all that follows, and would
 * wait for our poll of the kick.
 */
static void take_queued(struct perfring_sink *sink, struct io_uring *ring)
{
	struct state *state = state_of(sink);

	while (state->taken != __atomic_load_n(&state->queued, __ATOMIC_ACQUIRE))
		state->unended[state->unended_count++] = state->queue[state->taken++ % QUEUE_SIZE];
	for (uint32_t i = 0; i < state->unended_count;) {
		struct perfring_write *write = state->unended[i];
		const bool waits = i && (!sink->seekable || write->kind != PERFRING_PUT_DATA);

		i += waits || progress_of(write) != QUEUED || start_write(sink, ring, write);
	}
}

static void serve(struct perfring_sink *sink, struct io_uring *ring)
{
	struct state *state = state_of(sink);

	for (;;) {
		/* Before the queue is read, so that no write queued ahead of the close is missed.
		 */
		const bool closing = __atomic_load_n(&state->closing, __ATOMIC_ACQUIRE);
		struct io_uring_cqe *cqe;

		take_queued(sink, ring);
		if (closing && !state->unended_count)
			return;
		/* It fails only for a stop signal or a passing lack of memory; entries stay queued.
		 */
		io_uring_submit_and_wait(ring, 1);
		while (io_uring_peek_cqe(ring, &cqe) == 0) {
			struct perfring_write *write = io_uring_cqe_get_data(cqe);
			const int result = cqe->res;

			io_uring_cqe_seen(ring, cqe);
			if (write) {
				continue_write(sink, ring, write, result);
			} else {
				clear(state->kick_fd);
				issue_poll(ring, state->kick_fd, POLLIN, NULL);
			}
		}
	}
}

static int open_ring(struct state *state, struct io_uring *ring)
{
	int result = io_uring_queue_init(QUEUE_SIZE, ring, 0);

	if (result < 0)
		return result;
	/* This first submission also finds a filter that allows rings but not their use. */
	issue_poll(ring, state->kick_fd, POLLIN, NULL);
	result = ring->features & IORING_FEAT_RW_CUR_POS ? io_uring_submit(ring) : -ENOSYS;
	if (result >= 0)
		result = io_uring_ring_dontfork(ring);
	if (result >= 0)
		return ring->ring_fd;
	io_uring_queue_exit(ring);
	return result;
}

static void *run_thread(void *argument)
{
	struct perfring_uring_sink *uring = argument;
	struct state *state = state_of(&uring->sink);
	struct io_uring ring;
	const int ring_fd = open_ring(state, &ring);

	prctl(PR_SET_NAME, "perfring-io");
	state->ring_fd = ring_fd;
	/* Publishes ring_fd. */
	__atomic_store_n(&uring->thread_id, (int)syscall(SYS_gettid), __ATOMIC_RELEASE);
	eventfd_write(uring->sink.poll_fd, 1);
	if (ring_fd >= 0) {
		serve(&uring->sink, &ring);
		io_uring_queue_exit(&ring);
	}
	return NULL;
}

static int start_thread(struct perfring_uring_sink *uring)
{
	pthread_attr_t attributes;
	sigset_t all, mask;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	error = pthread_create(&state_of(&uring->sink)->thread, &attributes, run_thread, uring);
	if (error == EINVAL) /* they do not fit */
		error = pthread_create(&state_of(&uring->sink)->thread, NULL, run_thread, uring);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	pthread_attr_destroy(&attributes);
	return -error;
}

static void submit(struct perfring_sink *sink, struct perfring_write *write)
{
	const struct perfring_uring_sink *uring = (struct perfring_uring_sink *)sink;
	struct state *state = state_of(sink);

	write->fd = write->kind == PERFRING_SYNC_NAME ? uring->directory_fd : uring->fd;
	state->queue[state->queued % QUEUE_SIZE] = write;
	/* Publishes the write and its data. */
	__atomic_store_n(&state->queued, state->queued + 1, __ATOMIC_RELEASE);
	eventfd_write(state->kick_fd, 1);
}

static bool ended(struct perfring_sink *sink, struct perfring_write *write, bool wait)
{
	while (__atomic_load_n(&write->progress, __ATOMIC_ACQUIRE) != ENDED) {
		/* Clear, then look again: an end in between would otherwise wake nobody. */
		clear(sink->poll_fd);
		if (__atomic_load_n(&write->progress, __ATOMIC_ACQUIRE) == ENDED)
			break;
		if (!wait)
			return false;
		wait_until_readable(sink->poll_fd);
	}
	return true;
}

static void close_event_fds(struct perfring_sink *sink)
{
	if (state_of(sink)->kick_fd >= 0)
		close(state_of(sink)->kick_fd);
	if (sink->poll_fd >= 0)
		close(sink->poll_fd);
}

int perfring_uring_sink_open(struct perfring_uring_sink *uring, int fd, bool seekable)
{
	struct perfring_sink *sink = &uring->sink;
	struct state *state = state_of(sink);
	int error;

	*uring = (struct perfring_uring_sink){
		.sink = { .submit = submit,
			  .ended = ended,
			  .seekable = seekable,
			  .syncs = seekable },
		.fd = fd,
		.directory_fd = -1,
	};
	*state = (struct state){ .owner = getpid() };
	state->kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sink->poll_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	error = state->kick_fd < 0 || sink->poll_fd < 0 ? -errno : start_thread(uring);
	if (!error) {
		while (!__atomic_load_n(&uring->thread_id, __ATOMIC_ACQUIRE))
			wait_until_readable(sink->poll_fd);
		if (state->ring_fd >= 0)
			return 0;
		error = state->ring_fd;
		pthread_join(state->thread, NULL);
	}
	close_event_fds(sink);
	return error;
}

void perfring_uring_sink_close(struct perfring_uring_sink *uring)
{
	struct state *state = state_of(&uring->sink);

	if (getpid() == state->owner) {
		__atomic_store_n(&state->closing, true, __ATOMIC_RELEASE);
		eventfd_write(state->kick_fd, 1);
		pthread_join(state->thread, NULL);
	} else {
		close(state->ring_fd);
	}
	close_event_fds(&uring->sink);
}
