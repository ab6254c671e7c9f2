/* SPDX-License-Identifier: MIT */
/* The name of each thread. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "script.h"
#include "text.h"

/* Linux's names have 15 bytes, and simpleperf's those of an app. */
#define NAME_SIZE_MAX 255U
/* A thread still runs for a moment after its EXIT, so this many of the last keep their names. */
#define EXITED_MAX 4096U

struct thread {
	uint32_t tid;	      /* first, so that a tid is a key */
	uint64_t exit_number; /* 0 while it lives */
	char name[];
};

static void *threads;
static uint32_t exited[EXITED_MAX];
static uint64_t exit_count;

static int by_tid(const void *one, const void *other)
{
	const uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;

	return (a > b) - (a < b);
}

static struct thread *find(uint32_t tid)
{
	struct thread **node = tfind(&tid, &threads, by_tid);

	return node ? *node : NULL;
}

static void forget(struct thread *thread)
{
	if (thread)
		tdelete(thread, &threads, by_tid);
	free(thread);
}

/* `name` may be the thread's own. */
static void set_name(uint32_t tid, const char *name)
{
	const size_t length = strnlen(name, NAME_SIZE_MAX);
	struct thread *thread = calloc(1, sizeof(*thread) + length + 1);

	if (thread) {
		thread->tid = tid;
		memcpy(thread->name, name, length);
		forget(find(tid));
	}
	if (!thread || !tsearch(thread, &threads, by_tid)) {
		text_flush();
		die("out of memory");
	}
}

static void note_exit(struct thread *thread)
{
	uint32_t *slot = &exited[++exit_count % EXITED_MAX];
	struct thread *oldest = exit_count > EXITED_MAX ? find(*slot) : NULL;

	thread->exit_number = exit_count;
	*slot = thread->tid;
	if (oldest && oldest->exit_number == exit_count - EXITED_MAX)
		forget(oldest);
}

void script_follow_threads(const struct perfring_record *record)
{
	struct thread *thread;

	if (record->type == PERFRING_RECORD_COMM) {
		set_name(record->comm->tid, record->comm->comm);
	} else if (record->type == PERFRING_RECORD_FORK) {
		thread = find(record->task->ptid);
		if (thread)
			set_name(record->task->tid, thread->name);
		else
			forget(find(record->task->tid));
	} else if (record->type == PERFRING_RECORD_EXIT) {
		thread = find(record->task->tid);
		if (thread)
			note_exit(thread);
	}
}

const char *script_thread_name(uint32_t tid)
{
	static char number[16];
	const struct thread *thread = find(tid);

	if (thread)
		return thread->name;
	if (!tid)
		return "swapper";
	snprintf(number, sizeof(number), ":%d", (int32_t)tid);
	return number;
}
