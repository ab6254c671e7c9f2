/* SPDX-License-Identifier: MIT */
/* A kernel may walk the user's stack only on its way back there, once for all samples meanwhile. */
#include <stdlib.h>

#include "profile/state.h"

struct waiting_sample {
	struct waiting_sample *next;
	struct perfring_profile_entry sample;
	uint64_t ip;
	uint32_t depth;
	uint32_t frames[];
};

struct waiting_thread {
	uint64_t tid;
	uint64_t cookie;
	struct waiting_sample *samples;
};

static struct waiting_thread *thread_of(struct perfring_profile_state *state, uint64_t tid)
{
	return perfring_index_get(&state->waiting, &tid, sizeof(tid),
				  sizeof(struct waiting_thread));
}

/* Counts the thread's samples, with the user's frames if those came. */
static int release(struct perfring_profile *profile, struct waiting_thread *thread,
		   const struct perfring_sample *trailer, struct perfring_callchain user)
{
	int error = 0;

	for (struct waiting_sample *waiting; !error && (waiting = thread->samples); free(waiting)) {
		struct perfring_callchain chain = user;

		thread->samples = waiting->next;
		memcpy(profile->state->chain, waiting->frames,
		       waiting->depth * sizeof(*waiting->frames));
		error = perfring_profile_walk(profile, trailer, waiting->ip, &chain,
					      &waiting->depth);
		if (!error && !user.count)
			error = perfring_profile_truncate(profile, &waiting->depth);
		if (!error)
			error = perfring_profile_count(profile, &waiting->sample, waiting->depth);
	}
	return error;
}

int perfring_profile_defer(struct perfring_profile *profile, struct perfring_profile_entry sample,
			   uint32_t depth, const struct perfring_sample *origin, uint64_t cookie)
{
	struct waiting_thread *thread = thread_of(profile->state, origin->tid);
	struct waiting_sample *waiting =
		thread ? malloc(sizeof(*waiting) + depth * sizeof(uint32_t)) : NULL;
	int error;

	if (!waiting)
		return -ENOMEM;
	*waiting = (struct waiting_sample){ .sample = sample, .ip = origin->ip, .depth = depth };
	memcpy(waiting->frames, profile->state->chain, depth * sizeof(*waiting->frames));
	/* A new cookie means that the record for the last one was lost. */
	error = thread->cookie == cookie
			? 0
			: release(profile, thread, NULL, (struct perfring_callchain){ 0 });
	waiting->next = thread->samples;
	thread->samples = waiting;
	thread->cookie = cookie;
	return error;
}

int perfring_profile_resume(struct perfring_profile *profile, const struct perfring_record *record,
			    const struct perfring_sample *trailer)
{
	const struct perfring_record_callchain_deferred *deferred = record->callchain_deferred;
	struct waiting_thread *thread = thread_of(profile->state, trailer->tid);

	if (!thread)
		return -ENOMEM;
	return release(
		profile, thread, trailer,
		(struct perfring_callchain){
			.words = deferred->addresses,
			.count = deferred->cookie == thread->cookie ? (uint32_t)deferred->count : 0,
			.mode = PERFRING_MODE_USER,
		});
}

int perfring_profile_release_deferred(struct perfring_profile *profile)
{
	const struct perfring_index *waiting = &profile->state->waiting;
	int error = 0;

	for (uint32_t i = 0; !error && i < waiting->count; i++)
		error = release(profile, (struct waiting_thread *)waiting->items + i, NULL,
				(struct perfring_callchain){ 0 });
	return error;
}

void perfring_profile_drop_deferred(struct perfring_profile_state *state)
{
	struct waiting_thread *threads = state->waiting.items;

	for (uint32_t i = 0; i < state->waiting.count; i++)
		for (struct waiting_sample *waiting; (waiting = threads[i].samples); free(waiting))
			threads[i].samples = waiting->next;
	perfring_index_free(&state->waiting);
}
