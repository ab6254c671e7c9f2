// SPDX-License-Identifier: MIT
// Usage: unwind_jumps throw|longjmp|swapcontext|setcontext|cancel MILLISECONDS
// Does nothing but leave its frames that way, for that much CPU time. All its functions are named
// on_*, and tests/support/unwind_jumps.sh lists the stacks that they can make.
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define KEPT extern "C" __attribute__((noinline, noclone))

static volatile int sink;
static void (*volatile leave)(void);
static jmp_buf *target;
static ucontext_t outside, inside;
static char inside_stack[16384];

// It gives the unwinder a frame to stop in on its way.
struct guard {
	__attribute__((always_inline)) ~guard()
	{
		sink = sink + 1;
	}
};

KEPT void on_throw(void)
{
	throw 1;
}

KEPT void on_longjmp(void)
{
	_longjmp(*target, 1);
}

KEPT void on_swapcontext(void)
{
	swapcontext(&inside, &outside);
	sink = sink + 1;
}

KEPT void on_setcontext(void)
{
	setcontext(&outside);
	sink = sink + 1;
}

KEPT void on_cancel(void)
{
	pthread_cancel(pthread_self());
	pthread_testcancel();
	sink = sink + 1;
}

// alloca() makes a frame that only its frame pointer leads out of.
KEPT void on_inner(void)
{
	volatile char *room = (char *)alloca((size_t)sink % 2 + 40);

	leave();
	*room = 0;
}

KEPT void on_middle(void)
{
	guard guard;

	on_inner();
}

KEPT void on_outer(void)
{
	volatile char *room = (char *)alloca((size_t)sink % 2 + 24);

	on_middle();
	*room = 0;
}

KEPT void on_catch(void)
{
	try {
		on_outer();
	} catch (int) {
	}
}

KEPT void on_setjmp(void)
{
	volatile char *room = (char *)alloca((size_t)sink % 2 + 24);
	jmp_buf here;

	target = &here;
	if (!_setjmp(here))
		on_outer();
	*room = 0;
}

KEPT void on_coroutine(void)
{
	for (;;)
		on_outer();
}

KEPT void on_resume(void)
{
	if (!inside.uc_stack.ss_sp || leave == on_setcontext) {
		getcontext(&inside);
		inside.uc_stack.ss_sp = inside_stack;
		inside.uc_stack.ss_size = sizeof(inside_stack);
		makecontext(&inside, on_coroutine, 0);
	}
	swapcontext(&outside, &inside);
	sink = sink + 1;
}

// A thread lives for less than a period, so many frames make its end long enough to be sampled.
KEPT void on_deep(int depth)
{
	try {
		depth ? on_deep(depth - 1) : on_outer();
	} catch (...) {
		throw;
	}
}

KEPT void *on_thread(void *)
{
	on_deep(100);
	return NULL;
}

KEPT void on_join(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, on_thread, NULL) || pthread_join(thread, NULL))
		abort();
}

KEPT void on_repeat(void (*once)(void), clock_t milliseconds)
{
	const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	for (int rounds = 1; clock() < end; rounds += rounds < 500)
		for (int i = 0; i < rounds; i++)
			once();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*once)(void), (*leave)(void);
	} ways[] = {
		{ "throw", on_catch, on_throw },
		{ "longjmp", on_setjmp, on_longjmp },
		{ "swapcontext", on_resume, on_swapcontext },
		{ "setcontext", on_resume, on_setcontext },
		{ "cancel", on_join, on_cancel },
	};

	for (const auto &way : ways) {
		if (argc == 3 && !strcmp(argv[1], way.name)) {
			leave = way.leave;
			on_repeat(way.once, atoi(argv[2]));
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
