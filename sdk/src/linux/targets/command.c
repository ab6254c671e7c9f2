/* SPDX-License-Identifier: MIT */
#include "linux/targets/command.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compat.h"
#include "base/procfs.h"

#define GRACE_MS 3000
#define GRACE_STEP_MS 10

/* All signals are blocked here, so that none of the program's handlers runs in the child. */
static _Noreturn void run_child(int socket, char *const *argv, const sigset_t *mask)
{
	char go;

	if (read(socket, &go, 1) == 1) {
		struct sigaction action;
		int error;

		for (int number = 1; number < NSIG; number++)
			if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN)
				(void)signal(number, SIG_DFL);
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(argv[0], argv);
		error = -errno;
		send(socket, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(127);
}

int perfring_command_fork(struct perfring_command *command, char *const *argv)
{
	sigset_t all, mask;
	int ends[2], pid, error;

	*command = (struct perfring_command){ .socket = -1,
					      .exit_fd = -1,
					      .status = -1,
					      .is_used = true,
					      .exec = perfring_command_exec,
					      .ended = perfring_command_ended,
					      .end = perfring_command_end };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	pid = fork();
	error = -errno;
	if (!pid) {
		close(ends[0]);
		run_child(ends[1], argv, &mask);
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	close(ends[1]);
	command->socket = ends[0];
	if (pid < 0)
		return error;
	command->pid = pid;
	command->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	return 0;
}

int perfring_command_exec(struct perfring_command *command)
{
	int error = 0;

	/* An exec that works closes the child's end, and sends nothing. */
	if (send(command->socket, "", 1, MSG_NOSIGNAL) < 0)
		return -errno;
	while (read(command->socket, &error, sizeof(error)) < 0 && errno == EINTR)
		;
	close(command->socket);
	command->socket = -1;
	return error;
}

static bool reap(struct perfring_command *command, int flags)
{
	while (command->pid) {
		const int reaped = waitpid(command->pid, &command->status, flags);

		if (!reaped)
			return false;
		if (reaped > 0 || errno != EINTR)
			command->pid = 0;
	}
	return true;
}

bool perfring_command_ended(struct perfring_command *command)
{
	return reap(command, WNOHANG);
}

bool perfring_command_end(struct perfring_command *command)
{
	if (perfring_command_ended(command))
		return false;
	kill(command->pid, command->socket < 0 ? SIGTERM : SIGKILL);
	for (int waited = 0; waited < GRACE_MS; waited += GRACE_STEP_MS) {
		poll(&(struct pollfd){ .fd = command->exit_fd, .events = POLLIN }, 1,
		     GRACE_STEP_MS);
		if (perfring_command_ended(command))
			return true;
	}
	kill(command->pid, SIGKILL);
	return reap(command, 0);
}

void perfring_command_close(struct perfring_command *command)
{
	perfring_close(command->socket);
	perfring_close(command->exit_fd);
}
