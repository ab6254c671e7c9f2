/* SPDX-License-Identifier: MIT */
/*
 * A daemon that profiles itself from its own epoll loop. It handles a frame every 10 ms, and ends
 * after two seconds, or on SIGINT or SIGTERM. Usage: event_loop FILE
 */
#include <perfring/recorder.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

static char memory[PERFRING_RECORDER_DEFAULT_MEMORY];
static struct perfring_recorder recorder;
static volatile unsigned int checksum;

__attribute__((noinline)) static void handle_frame(int timer)
{
	uint64_t frames;

	if (read(timer, &frames, sizeof(frames)) > 0)
		for (unsigned int i = 0; i < 2000000; i++)
			checksum = checksum * 31 + i;
}

static void on_signal(int number)
{
	(void)number;
	perfring_recorder_stop(&recorder);
}

static int watch(int loop, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(loop, EPOLL_CTL_ADD, fd, &event);
}

static void serve(void)
{
	const struct itimerspec every_10_ms = { { 0, 10000000 }, { 0, 10000000 } };
	const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	const int loop = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event ready;

	if (timerfd_settime(timer, 0, &every_10_ms, NULL) || watch(loop, timer) ||
	    watch(loop, perfring_recorder_fd(&recorder))) {
		perror("event_loop");
		return;
	}
	for (;;) {
		if (epoll_wait(loop, &ready, 1, -1) < 1)
			continue;
		if (ready.data.fd == timer)
			handle_frame(timer);
		else if (perfring_recorder_step(&recorder) <= 0)
			return;
	}
}

int main(int argc, char **argv)
{
	const struct perfring_recorder_options options = {
		.path = argc > 1 ? argv[1] : "perf.data",
		.call_graph = PERFRING_CALL_GRAPH_FP, /* on 32-bit Arm, see whole_stacks.c */
		.duration_ms = 2000,
	};
	const struct sigaction stop = { .sa_handler = on_signal };

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	if (perfring_recorder_start(&recorder, &options, memory, sizeof(memory)) < 0)
		goto failed;
	serve();
	if (perfring_recorder_finish(&recorder) < 0)
		goto failed;

	printf("%llu samples in %s, %llu lost\n", (unsigned long long)recorder.summary.samples,
	       options.path, (unsigned long long)recorder.summary.lost);
	for (unsigned int note = 1; note < PERFRING_NOTES_END; note <<= 1)
		if (recorder.summary.notes & note)
			printf("note: %s\n", perfring_note_text(note));
	return 0;

failed:
	(void)fprintf(stderr, "event_loop: %s\n", recorder.diagnosis.text);
	return 1;
}
