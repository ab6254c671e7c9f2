/* SPDX-License-Identifier: MIT */
/*
 * Waits for other processes, in place of a sleep. It starts none, so that it hardly shows in a
 * recording of the whole system.
 *
 *	await ticks N PID...    until each has woken N more times, as an idle recorder does on a
 *tick await work N TID...     until each has spent N more milliseconds in user mode
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TASKS_MAX 64

/* What follows the last `key` in one of the task's files. */
static const char *read_after(const char *id, const char *name, const char *key)
{
	static char text[8192];
	const char *found = NULL;
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%s/task/%s/%s", id, id, name);
	file = fopen(text, "r");
	if (!file)
		err(1, "%s", text);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	for (const char *next = text; (next = strstr(next, key)); next++)
		found = next + strlen(key);
	if (!found || strstr(text, ") Z ") || strstr(text, "State:\tZ"))
		errx(1, "%s has ended", id);
	return found;
}

static long wake_ups(const char *pid)
{
	return strtol(read_after(pid, "status", "\nvoluntary_ctxt_switches:"), NULL, 10);
}

/* It is the twelfth field after the name. */
static long user_ms(const char *tid)
{
	const char *field = read_after(tid, "stat", ") ");

	for (int i = 1; i < 12; i++)
		field += strcspn(field, " ") + 1;
	return strtol(field, NULL, 10) * 1000 / sysconf(_SC_CLK_TCK);
}

int main(int argc, char **argv)
{
	long (*measure)(const char *id), goals[TASKS_MAX];
	const int count = argc - 3;

	if (count < 1 || count > TASKS_MAX)
		errx(2, "usage: await ticks|work N ID...");
	measure = strcmp(argv[1], "ticks") ? user_ms : wake_ups;
	for (int i = 0; i < count; i++)
		goals[i] = measure(argv[3 + i]) + strtol(argv[2], NULL, 10);
	for (int i = 0; i < count; i++)
		while (measure(argv[3 + i]) < goals[i])
			usleep(20000);
	return 0;
}
