/* SPDX-License-Identifier: MIT */
/*
 * Four threads, main among them, each spin in a function that they are named after.
 * Usage: four_threads [CPU_MILLISECONDS], for each. Each prints "TID FUNCTION" once it is running.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/spin.h"

static long duration = 10000;

static void announce(const char *function)
{
	pthread_setname_np(pthread_self(), function);
	printf("%d %s\n", (int)gettid(), function);
	fflush(stdout);
}

#define DEFINE_SPINNER(name)            \
	static void *name(void *unused) \
	{                               \
		announce(__func__);     \
		spin_until(duration);   \
		return unused;          \
	}

DEFINE_SPINNER(north)
DEFINE_SPINNER(east)
DEFINE_SPINNER(south)
DEFINE_SPINNER(west)

int main(int argc, char **argv)
{
	void *(*const others[3])(void *) = { east, south, west };
	pthread_t threads[3];

	if (argc > 1)
		duration = strtol(argv[1], NULL, 10);
	for (int i = 0; i < 3; i++)
		if (pthread_create(&threads[i], NULL, others[i], NULL))
			errx(1, "cannot start a thread");
	north(NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
