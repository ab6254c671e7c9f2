/* SPDX-License-Identifier: MIT */
/*
 * What a Linux thread keeps from one emit to the next. perfring_linux_stamp() fills it in, and so
 * leads the freestanding <perfring/layout.h> to the thread rings.
 */
#ifndef PERFRING_INTERNAL_THIS_THREAD_H
#define PERFRING_INTERNAL_THIS_THREAD_H

#include <perfring/emitter.h>

PERFRING_BEGIN_DECLS

struct perfring_this_thread {
	/* That function has another address in each file, so this is how an emit knows it. */
	void (*stamp)(struct perfring_stamp *stamp);
	bool (*emit)(const struct perfring_emitter *emitter, uint32_t number, const void *fields,
		     uint32_t size, uintptr_t ip);
	uintptr_t self; /* its pthread_t */
	uint32_t pid, tid;
	uint32_t ring; /* where it last wrote */
	uint64_t anchor_time;
};

/* This model never allocates, even in a library that was loaded late. Nor does any of musl's. */
#ifdef __GLIBC__
#define PERFRING_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define PERFRING_THREAD_LOCAL __thread
#endif

/* The program's files share one. The archive has no writable data, and never emits. */
extern PERFRING_THREAD_LOCAL volatile struct perfring_this_thread perfring_this_thread
	__attribute__((visibility("default")));
#ifndef PERFRING_BUILDING_ARCHIVE
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
__attribute__((weak))
PERFRING_THREAD_LOCAL volatile struct perfring_this_thread perfring_this_thread;
#endif

PERFRING_END_DECLS

#endif
