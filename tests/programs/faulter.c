/* SPDX-License-Identifier: MIT */
/*
 * Makes page faults in known places, step by step. Usage: faulter STEP...
 *
 *	touch N         N faults in touch(). After the first such step, it makes no others.
 *	leave N         N faults in leave()
 *	deep N          N faults in touch(), each below 64 KiB of fresh noise on the stack
 *	jit N           N faults in a copy of touch() in anonymous memory, which children inherit
 *	thread N        N faults in touch(), on a thread named "worker"
 *	maps N          maps code N times
 *	load PATH       maps that copy of this program, in place of the one loaded before
 *	call N          N faults in that copy's touch()
 *	wait            prints a line, and reads a byte
 *	exec PATH       runs that copy of this program, with the steps that are left
 *	fork STEP... end    a child takes those steps
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/plugin.h"

#define AREA_PAGES 256U

typedef void toucher(char *page);

static size_t page_size;

static void touch(char *page)
{
	*page = 1;
}

static void leave(char *page)
{
	*page = 2;
}

static void touch_below_noise(char *page)
{
	volatile uint16_t noise[32768];

	for (size_t i = 0; i < sizeof(noise) / sizeof(*noise); i++)
		noise[i] = (uint16_t)random();
	touch(page);
}

static void *map(size_t pages, int prot)
{
	void *area = mmap(NULL, pages * page_size, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		err(1, "mmap");
	return area;
}

static void fault(toucher *function, const char *count)
{
	char *area = map(AREA_PAGES, PROT_READ | PROT_WRITE);

	madvise(area, AREA_PAGES * page_size, MADV_NOHUGEPAGE);
	for (size_t i = 0, all = strtoul(count, NULL, 10); i < all; i++) {
		if (i % AREA_PAGES == 0)
			madvise(area, AREA_PAGES * page_size, MADV_DONTNEED);
		function(area + i % AREA_PAGES * page_size);
	}
	munmap(area, AREA_PAGES * page_size);
}

/* A Thumb function's address is odd. */
static toucher *copy_of_touch(void)
{
	const uintptr_t address = (uintptr_t)touch, thumb = address & 1;
	static char *code;

	if (!code) {
		code = map(1, PROT_READ | PROT_WRITE | PROT_EXEC);
		memcpy(code, (const void *)(address - thumb), 128); /* NOLINT: code as data */
		__builtin___clear_cache(code, code + 128);
	}
	return (toucher *)((uintptr_t)code + thumb); /* NOLINT: and back */
}

static void *work(void *count)
{
	prctl(PR_SET_NAME, "worker");
	fault(touch, count);
	return NULL;
}

static void run_thread(char *count)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, count) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void map_code(const char *count)
{
	for (size_t left = strtoul(count, NULL, 10); left; left--)
		munmap(map(1, PROT_READ | PROT_EXEC), page_size);
}

static void wait_for_a_byte(void)
{
	char byte;

	if (write(STDOUT_FILENO, "waiting\n", 8) != 8 || read(STDIN_FILENO, &byte, 1) != 1)
		_exit(1);
}

/* Returns the last step that this process need not take. */
static char **fork_at(char **step)
{
	const pid_t child = fork();
	int status;

	if (!child)
		return step;
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "a child failed");
	while (step[1] && strcmp(*step, "end") != 0)
		step++;
	return step;
}

int main(int argc, char **argv)
{
	toucher *plugin = touch;

	(void)argc;
	page_size = (size_t)sysconf(_SC_PAGESIZE);
	for (char **step = argv + 1; *step && strcmp(*step, "end") != 0; step++) {
		if (!strcmp(*step, "wait"))
			wait_for_a_byte();
		else if (!strcmp(*step, "fork"))
			step = fork_at(step);
		else if (!step[1])
			errx(2, "%s needs a value", *step);
		else if (!strcmp(*step, "touch"))
			fault(touch, *++step);
		else if (!strcmp(*step, "leave"))
			fault(leave, *++step);
		else if (!strcmp(*step, "deep"))
			fault(touch_below_noise, *++step);
		else if (!strcmp(*step, "jit"))
			fault(copy_of_touch(), *++step);
		else if (!strcmp(*step, "thread"))
			run_thread(*++step);
		else if (!strcmp(*step, "maps"))
			map_code(*++step);
		else if (!strcmp(*step, "load"))
			plugin = (toucher *)load_plugin(*++step, (uintptr_t)touch); /* NOLINT */
		else if (!strcmp(*step, "call"))
			fault(plugin, *++step);
		else if (strcmp(*step, "exec") != 0 || execv(step[1], step + 1))
			errx(2, "cannot %s %s", step[0], step[1]);
	}
	return 0;
}
