/* SPDX-License-Identifier: MIT */
/* It calls the kernel through syscall(), in which a thread cannot be cancelled. */
#include "linux/timer/handler.h"

#include <perfring/sample.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diagnose.h"
#include PERFRING_TARGET_CONTEXT_H

/* gate->state is this plus the handlers that are inside. Anything else means closed. */
#define OPEN 0x7a3d0000U
#define INSIDE_MASK 0xffffU

/*
 * The kernel looks at timers only on its tick and outside system calls, so a signal may stand for
 * several periods. One that is later than this was blocked, and tells nothing of where they went.
 */
#define OVERRUN_MAX_NS (50ULL * PERFRING_NS_PER_MS)

#define REGISTER_COUNT ((uint32_t)__builtin_popcountll(PERFRING_TARGET_DUMP_REGISTERS))

/*
 * Nothing tells where a coroutine's stack ends, and its neighbour may be unmapped at any moment. So
 * the kernel copies, and stops where it has to. Returns the bytes, or -1.
 */
static long copy_memory(const struct perfring_timer_handler *handler, uint32_t tid, void *to,
			uintptr_t from, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec ours = { to, size }, theirs = { (void *)from, size };

	return handler->memory_fd >= 0
		       ? syscall(SYS_preadv, handler->memory_fd, &ours, 1UL, from, 0UL)
		       : syscall(SYS_process_vm_readv, tid, &ours, 1UL, &theirs, 1UL, 0UL);
}

static void put_stack(const struct perfring_timer_handler *handler, uint32_t tid,
		      perfring_word *word, const unsigned long *context)
{
	long size;

	*word++ = 0; /* the callchain, which unwinding fills in */
	*word++ = sizeof(long) == 8 ? PERFRING_ABI_64 : PERFRING_ABI_32;
	for (uint64_t left = PERFRING_TARGET_DUMP_REGISTERS; left; left &= left - 1)
		*word++ = perfring_context_register(context, (unsigned int)__builtin_ctzll(left));
	*word++ = handler->stack_size;
	size = copy_memory(handler, tid, word,
			   perfring_context_register(context, PERFRING_TARGET_SP),
			   handler->stack_size);
	word[handler->stack_size / 8] = size > 0 ? (uint32_t)size : 0U;
}

/* Two 32-bit fields that share a word. */
static uint64_t pair(uint32_t first, uint32_t second)
{
	return PERFRING_BIG_ENDIAN ? (uint64_t)first << 32 | second
				   : (uint64_t)second << 32 | first;
}

static void put_sample(const struct perfring_timer_handler *handler, const unsigned long *context,
		       uint64_t period)
{
	const struct perfring_attr *attr = &handler->event->attr;
	const uint32_t tid = (uint32_t)syscall(SYS_gettid);
	const uint64_t time = perfring_clock_ns(attr->clockid);
	perfring_word *record = perfring_emitter_reserve(&handler->ring, PERFRING_RECORD_SAMPLE,
							 handler->sample_size);
	perfring_word *word;
	unsigned int cpu = 0;

	if (!record)
		return;
	word = record + 1;
	if (attr->sample_type & PERFRING_SAMPLE_IDENTIFIER)
		*word++ = *handler->event->ids;
	*word++ = perfring_context_register(context, PERFRING_TARGET_PC);
	*word++ = pair(handler->pid, tid);
	*word++ = time;
	if (attr->sample_type & PERFRING_SAMPLE_CPU) {
		syscall(SYS_getcpu, &cpu, NULL, NULL);
		*word++ = pair(cpu, 0);
	}
	*word++ = period;
	if (PERFRING_CONFIG_STACK_DUMPS && handler->stack_size)
		put_stack(handler, tid, word, context);
	perfring_emitter_commit(&handler->ring, record, handler->sample_size);
}

static bool is_filling(const struct perfring_emitter *ring)
{
	const uint32_t *tail = perfring_low_half(&ring->control->ring.data_tail);

	return __atomic_load_n(&ring->control->counts.reserved, __ATOMIC_RELAXED) -
		       __atomic_load_n(tail, __ATOMIC_RELAXED) >
	       ring->size / 2;
}

static void take_sample(struct perfring_timer_handler *handler, const unsigned long *context,
			uint32_t overruns)
{
	const uint64_t overrun = overruns * handler->period;

	if (__atomic_load_n(handler->is_disabled, __ATOMIC_RELAXED)) {
		__atomic_add_fetch(&handler->disabled_periods, 1 + overruns, __ATOMIC_RELAXED);
		return;
	}
	put_sample(handler, context, handler->period + (overrun > OVERRUN_MAX_NS ? 0 : overrun));
	if ((is_filling(&handler->ring) ||
	     perfring_own_maps_doubt(handler->maps,
				     perfring_context_register(context, PERFRING_TARGET_PC))) &&
	    !__atomic_exchange_n(&handler->wants_look, true, __ATOMIC_SEQ_CST))
		syscall(SYS_write, handler->wake_fd, &(uint64_t){ 1 }, sizeof(uint64_t));
}

/* This sees all that was written before the gate opened, and never writes to a closed one. */
static bool enter(struct perfring_timer_gate *gate)
{
	uint32_t state = __atomic_load_n(&gate->state, __ATOMIC_RELAXED);

	while ((state & ~INSIDE_MASK) == OPEN)
		if (__atomic_compare_exchange_n(&gate->state, &state, state + 1, true,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return true;
	return false;
}

static void handle_signal(int signal, siginfo_t *info, void *interrupted)
{
	struct perfring_timer_gate *gate = info->si_value.sival_ptr;
	const void *context = &((const ucontext_t *)interrupted)->uc_mcontext;
	const int saved_errno = errno;

	(void)signal;
	if (info->si_code != SI_TIMER || !gate || !enter(gate))
		return;
	take_sample(gate->handler, context, (uint32_t)info->si_overrun);
	__atomic_sub_fetch(&gate->state, 1, __ATOMIC_RELEASE);
	errno = saved_errno;
}

/* No other handler may interrupt ours and then jump away, nor may a cancellation. */
static int take_signal(int signal)
{
	struct sigaction action = { .sa_sigaction = handle_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

	memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
	return sigaction(signal, &action, NULL);
}

/* Small kernels leave process_vm_readv() out, and containers filter it. */
static int find_way_to_copy(struct perfring_timer_handler *handler)
{
	const uint32_t tid = (uint32_t)syscall(SYS_gettid);
	uint32_t copy;

	if (copy_memory(handler, tid, &copy, (uintptr_t)&tid, sizeof(copy)) > 0)
		return 0;
	handler->memory_fd = perfring_open_path("/proc/self/mem");
	return handler->memory_fd < 0 ? handler->memory_fd : 0;
}

static uint32_t sample_size_of(const struct perfring_timer_handler *handler)
{
	const uint64_t fields = handler->event->attr.sample_type;
	const uint32_t words = 5U + !!(fields & PERFRING_SAMPLE_IDENTIFIER) +
			       !!(fields & PERFRING_SAMPLE_CPU) +
			       (handler->stack_size ? 4 + REGISTER_COUNT : 0);

	return 8 * words + handler->stack_size;
}

int perfring_timer_handler_open(struct perfring_timer_handler *handler,
				struct perfring_timer_gate *gate,
				struct perfring_diagnosis *diagnosis)
{
	struct sigaction old;
	int error;

	/* As the kernel does, shorten a copy that would not fit into a record. */
	handler->sample_size = sample_size_of(handler);
	if (handler->sample_size > handler->ring.record_max) {
		handler->stack_size -= handler->sample_size - handler->ring.record_max;
		handler->sample_size = handler->ring.record_max;
	}
	error = handler->stack_size ? find_way_to_copy(handler) : 0;
	if (error)
		return perfring_fail_errno(diagnosis, error,
					   "stack copies need process_vm_readv or /proc/self/mem");
	if (!sigaction(handler->signal, NULL, &old) && old.sa_handler != SIG_DFL &&
	    old.sa_handler != SIG_IGN && old.sa_sigaction != handle_signal)
		return perfring_fail(diagnosis, -EBUSY,
				     "the program handles signal %d: choose another timer_signal",
				     handler->signal);
	if (take_signal(handler->signal))
		return perfring_reject(diagnosis, "signal %d cannot be handled", handler->signal);
	gate->handler = handler;
	__atomic_store_n(&gate->state, OPEN, __ATOMIC_RELEASE);
	return 0;
}

void perfring_timer_handler_close(const struct perfring_timer_handler *handler,
				  struct perfring_timer_gate *gate)
{
	struct sigaction action;

	/* Ignoring a signal for a moment drops it where it is pending. */
	if (!sigaction(handler->signal, &(struct sigaction){ .sa_handler = SIG_IGN }, &action))
		sigaction(handler->signal, &action, NULL);
	__atomic_and_fetch(&gate->state, INSIDE_MASK, __ATOMIC_RELAXED);
	while (__atomic_load_n(&gate->state, __ATOMIC_ACQUIRE))
		poll(NULL, 0, 1);
}
