/* SPDX-License-Identifier: MIT */
#include "common/signals.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/tool.h"

static const int changed[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD, SIGUSR2 };
static struct sigaction on_entry[PERFRING_ARRAY_SIZE(changed)];

static struct perfring_profiler *running;
static void (*before_giving_up)(void);
static volatile sig_atomic_t received[NSIG];

/* One Ctrl-C can arrive twice, through a parent. A later one means that the finish is stuck. */
static void give_up_if_repeated(void)
{
	static const char message[] = "perfring: interrupted again: the output is unfinished\n";
	static uint64_t first;
	const uint64_t now = now_ms();

	if (!first)
		first = now;
	if (now / 1000 - first / 1000 >= 2) {
		if (before_giving_up)
			before_giving_up();
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
		_exit(EXIT_FAILURE);
	}
}

static void stop(int number)
{
	give_up_if_repeated();
	received[number] = true;
	if (running)
		perfring_profiler_stop(running);
}

static void trigger(int number)
{
	(void)number;
	if (running)
		perfring_profiler_trigger(running);
}

static void restore_dispositions(void)
{
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(changed); i++)
		sigaction(changed[i], &on_entry[i], NULL);
}

void stop_on_signals(struct perfring_profiler *profiler, void (*last_act)(void))
{
	before_giving_up = last_act;
	running = profiler;
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(changed); i++) {
		/* With no SA_RESTART, a signal also ends the wait for a FIFO's reader. */
		struct sigaction action = { .sa_handler = stop };
		const int number = changed[i];

		sigaction(number, NULL, &on_entry[i]);
		/* nohup means it, but a script's shell ignores SIGINT in every background job. */
		if (number == SIGPIPE || (on_entry[i].sa_handler == SIG_IGN && number != SIGINT))
			action.sa_handler = SIG_IGN;
		/* While it is ignored, the kernel throws a child's status away. */
		if (number == SIGCHLD)
			action.sa_handler = SIG_DFL;
		if (number == SIGUSR2)
			action =
				(struct sigaction){ .sa_handler = trigger, .sa_flags = SA_RESTART };
		sigaction(number, &action, NULL);
	}
	if (pthread_atfork(NULL, NULL, restore_dispositions))
		die("out of memory");
}

bool stopped_by(int number)
{
	return number > 0 && number < NSIG && received[number];
}
