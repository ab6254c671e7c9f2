/* SPDX-License-Identifier: MIT */
/* What the formats that name functions share: one event's samples, added up by command and stack.
 */
#ifndef PERFRING_TOOL_CONVERT_PROFILE_H
#define PERFRING_TOOL_CONVERT_PROFILE_H

#include <perfring/profile.h>

#include "convert.h"
#include "text.h"

struct event_profile {
	struct perfring_profile all;
	const struct perfring_event *event; /* NULL if there are no samples, and with --off-cpu */
	/* The event's, with those of one command together. */
	struct perfring_profile_entry *entries;
	uint32_t entry_count;
	uint64_t samples,
		period; /* with --off-cpu, a sample here and in the entries is a microsecond */
	uint64_t duration_ns; /* from the recording's first sample to its last */
};

/* Reads all of the input. `keep` is what tells samples apart beside their command and stack. */
void read_profile(struct conversion *conversion, uint32_t keep, struct event_profile *profile);
/* Frees it, says what had no name or was wrong, and returns the exit status. */
int close_profile(struct conversion *conversion, struct event_profile *profile);

/* Names as text.h writes them, in memory. No other text may be written from start to finish. */
struct texts {
	int fd;
	uint32_t count;
	char **list; /* after the finish */
	char *bytes;
};

void texts_start(struct texts *texts);
/* Adds the name with our own words around it, and returns its number. */
uint32_t texts_add(struct texts *texts, const char *before, const char *name,
		   const struct perfring_syntax *syntax, const char *after);
void texts_finish(struct texts *texts);
void texts_free(struct texts *texts);

/* convert_folded.c: the distinct stacks as words, the command first, in the order of their bytes.
 */
struct folded {
	struct folded_stack {
		const uint32_t *words; /* in `dictionary`; equal words are one number */
		uint32_t depth;
		uint64_t samples;
	} * stacks;
	uint32_t count;
	char **dictionary;

	uint32_t *all_words;
	struct texts texts;
};

/* A word is a name and one of these, each a single character. */
struct word_endings {
	const char *command;
	const char *caller[2], *sampled[2]; /* in a program, and in the kernel */
};

void fold(const struct event_profile *profile, const struct perfring_syntax *syntax,
	  const struct word_endings *endings, struct folded *folded);
void folded_free(struct folded *folded);
/* How many words two stacks start with alike. */
uint32_t shared_depth(const struct folded_stack *one, const struct folded_stack *other);

/* Sends the text that follows to the conversion's output. */
void open_text_output(const struct conversion *conversion);

/* convert_svg_script.c: a flame graph's lines of JavaScript. The list ends in NULL. */
extern const char *const flame_script[];

#endif
