/* SPDX-License-Identifier: MIT */
/* A child that waits between fork and exec until its events are open. */
#ifndef PERFRING_LINUX_TARGETS_COMMAND_H
#define PERFRING_LINUX_TARGETS_COMMAND_H

#include <perfring/compiler.h>

struct perfring_command {
	int pid;      /* 0 if there is none, or no longer */
	int socket;   /* until the exec */
	int exit_fd;  /* readable once it has ended; -1 before Linux 5.3 */
	int status;   /* as from waitpid(), or -1 */
	bool is_used; /* unless it is, the rest means nothing */

	/* The fork sets these, so that only a program that runs a command links them. */
	int (*exec)(struct perfring_command *command);
	bool (*ended)(struct perfring_command *command);
	bool (*end)(struct perfring_command *command);
};

/* These return 0 or a negative errno. */
int perfring_command_fork(struct perfring_command *command, char *const *argv);
int perfring_command_exec(struct perfring_command *command);

/* Reaps it if it has ended. */
bool perfring_command_ended(struct perfring_command *command);

/* Ends it, gently at first, and reaps it. Returns whether it was still running. */
bool perfring_command_end(struct perfring_command *command);

void perfring_command_close(struct perfring_command *command);

#endif
