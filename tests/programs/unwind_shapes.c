/* SPDX-License-Identifier: MIT */
/*
 * main() calls outer(), which calls heavy() and light(), once for each shape of stack that is
 * named. While it runs a shape, the thread has that name. It is C and C++, and keeps its calls at
 * any -O. Usage: unwind_shapes CPU_MILLISECONDS SHAPE...
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* A guest's clock leaps while a busy host keeps it waiting, and no samples come of that. */
#define ROUND_MS_MAX 5

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

#ifdef __cplusplus
extern "C" {
#endif

static volatile unsigned int sum;
static long duration_ms;

/* It sets up a frame and never takes it down, which the next function must not be judged by. */
static KEPT void give_up(void)
{
	exit(1);
}

static KEPT void spin(void)
{
	for (unsigned int i = 0; i < 100000; i++)
		sum = sum * 31 + i;
}

static KEPT int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static KEPT void on_signal(int number)
{
	spin();
	sum += (unsigned int)number;
}

static KEPT void on_siginfo(int number, siginfo_t *info, void *context)
{
	spin();
	sum += number == info->si_signo && context;
}

__attribute__((always_inline)) static inline void work(const char *shape)
{
	int numbers[200];
	struct timespec now;

	if (!strcmp(shape, "qsort")) {
		for (int i = 0; i < 200; i++)
			numbers[i] = i * 7919 % 200;
		for (int i = 0; i < 3; i++)
			qsort(numbers, 200, sizeof(*numbers), compare);
	} else if (!strcmp(shape, "plt")) {
		for (int i = 0; i < 10000; i++)
			sum += (unsigned int)pthread_attr_destroy(
				(pthread_attr_t *)memset(numbers, 0, sizeof(pthread_attr_t)));
	} else if (!strcmp(shape, "vdso")) {
		for (int i = 0; i < 500; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	} else if (!strcmp(shape, "syscall")) {
		for (int i = 0; i < 1000; i++)
			sum += (unsigned int)getppid();
	} else if (!strncmp(shape, "sig", 3)) {
		raise(strcmp(shape, "signal") ? SIGUSR2 : SIGUSR1);
	} else {
		spin();
	}
}

static KEPT void heavy(const char *shape)
{
	for (int i = 0; i < 6; i++)
		work(shape);
}

/* A frame whose size varies needs a frame pointer, whatever the flags. */
static KEPT void light(const char *shape)
{
	char *copy = (char *)__builtin_alloca(strlen(shape) + 1);

	memcpy(copy, shape, strlen(shape) + 1);
	for (int i = 0; i < 2; i++)
		work(copy);
}

/* What runs in here belongs to no shape. */
static KEPT long aside(const char *name)
{
	if (name)
		prctl(PR_SET_NAME, name);
	return (long)clock() / (CLOCKS_PER_SEC / 1000);
}

static KEPT void outer(const char *shape)
{
	light(shape); /* binds the symbols and touches the pages */
	for (long done = 0, last = aside(shape), now; done < duration_ms; last = now) {
		heavy(shape);
		light(shape);
		now = aside(NULL);
		done += now - last < ROUND_MS_MAX ? now - last : ROUND_MS_MAX;
	}
	sum += (unsigned int)aside("between");
}

static KEPT void *in_thread(void *shape)
{
	outer((const char *)shape);
	return NULL;
}

#ifdef __cplusplus
}
#endif

int main(int argc, char **argv)
{
	static struct sigaction plain, with_info;
	pthread_t thread;

	plain.sa_handler = on_signal;
	with_info.sa_sigaction = on_siginfo;
	with_info.sa_flags = SA_SIGINFO;
	if (argc < 2 || sigaction(SIGUSR1, &plain, NULL) || sigaction(SIGUSR2, &with_info, NULL))
		give_up();
	duration_ms = strtol(argv[1], NULL, 10);
	for (int i = 2; i < argc; i++)
		if (strcmp(argv[i], "thread") != 0)
			outer(argv[i]);
		else if (pthread_create(&thread, NULL, in_thread, argv[i]) ||
			 pthread_join(thread, NULL))
			return 1;
	return 0;
}
