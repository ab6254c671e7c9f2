/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_PROFILE_STATE_H
#define PERFRING_PROFILE_STATE_H

#include <perfring/profile.h>

#include "profile/index.h"

/* A sample's frames, the innermost first. No record holds more. */
#define PERFRING_FRAMES_MAX (PERFRING_RECORD_MAX / 4)

#define PERFRING_RECENT_BITS 14

struct perfring_profile_state {
	struct perfring_index strings, images_by_serial, images_by_build, frame_keys, stacks,
		entry_keys;
	struct perfring_profile_image **images;
	struct perfring_frame *frames;
	struct perfring_profile_entry *entries;

	uint32_t chain[PERFRING_FRAMES_MAX];

	/* Most addresses recur, and need no search of their image's symbols then. */
	struct perfring_recent_frame {
		uint64_t serial, offset;
		uint32_t frame;
	} recent[1 << PERFRING_RECENT_BITS];

	/* The next sample's are mostly the same. */
	const char *last_command;
	uint64_t last_serial;
	uint32_t last_image; /* its number plus one */

	struct perfring_index waiting; /* see deferred.c */
};

/* profile.c. Makes the state, unless it is there. Returns false if there is no memory. */
bool perfring_profile_start(struct perfring_profile *profile);

/* These return 0 or -ENOMEM. */

/* Gives a frame that is a name alone, and is known by the address of that. */
int perfring_profile_label(struct perfring_profile *profile, const char *name, uint32_t *frame);
/* Starts an entry of one sample, with what the profile keeps of its task. */
int perfring_profile_describe(struct perfring_profile *profile,
			      const struct perfring_sample *sample, const char *command,
			      struct perfring_profile_entry *entry);
/* Appends the callers of `ip` to state->chain, which has `*depth` frames already. */
int perfring_profile_walk(struct perfring_profile *profile, const struct perfring_sample *sample,
			  uint64_t ip, struct perfring_callchain *chain, uint32_t *depth);
/* Counts a sample with the first `depth` frames of state->chain. */
int perfring_profile_count(struct perfring_profile *profile,
			   const struct perfring_profile_entry *sample, uint32_t depth);

/* deferred.c: the same, for a sample whose user frames come later, in a record with this cookie. */
int perfring_profile_defer(struct perfring_profile *profile, struct perfring_profile_entry sample,
			   uint32_t depth, const struct perfring_sample *origin, uint64_t cookie);
int perfring_profile_resume(struct perfring_profile *profile, const struct perfring_record *record,
			    const struct perfring_sample *trailer);
void perfring_profile_drop_deferred(struct perfring_profile_state *state);

#endif
