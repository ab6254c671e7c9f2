/* SPDX-License-Identifier: MIT */
/*
 * Usage: unwind_hard_frames work|wait. Spends its time under frames that code with no tables makes
 * hard to find. Each function calls only the one above it, and main() or a thread the last.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define TIMES_8(code) code code code code code code code code

static volatile unsigned int sink;
static jmp_buf landing;

FRAME static void leaf(void)
{
	for (int i = 0; i < 20; i++)
		sink = (unsigned int)((long long)sink * 1000003 / (long long)(sink % 7 + 3));
}

FRAME __attribute__((noreturn)) static void never_returns(int count, ...)
{
	va_list arguments;

	va_start(arguments, count);
	sink = va_arg(arguments, unsigned int);
	va_end(arguments);
	leaf();
	longjmp(landing, 1);
}

FRAME static void catches(void)
{
	if (!setjmp(landing))
		never_returns(1, 2U);
}

/* Its handlers lie far behind its prologue, and only computed gotos lead to them. */
FRAME static void interprets(const unsigned char *code)
{
	static const void *const handlers[] = { __extension__ && padding, __extension__ && call,
						__extension__ && end };

#define NEXT __extension__({ goto *handlers[*code++]; })
	NEXT;
padding:
	TIMES_8(TIMES_8(TIMES_8(sink = sink * 3 + 70001; sink += 1;)))
	NEXT;
call:
	catches();
	NEXT;
end:
	sink++;
}

FRAME static void sizes_its_frame(size_t size)
{
	unsigned char *code = __builtin_alloca(size);

	memset(code, 1, size);
	code[size - 1] = 2;
	interprets(code);
	sink++;
}

FRAME __attribute__((noreturn)) static void exits(void)
{
	for (int i = 0; i < 600; i++)
		sizes_its_frame(4 + sink % 4);
	exit(0);
}

FRAME static void contends(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	usleep(1000);
	pthread_mutex_unlock(&mutex);
	usleep(1);
	sink++;
}

FRAME static void *in_thread(void *unused)
{
	for (int i = 0; i < 20; i++)
		contends();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2 || !strcmp(argv[1], "work"))
		exits();
	if (pthread_create(&thread, NULL, in_thread, NULL))
		return 1;
	in_thread(NULL);
	return pthread_join(thread, NULL);
}
