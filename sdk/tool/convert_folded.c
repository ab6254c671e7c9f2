/* SPDX-License-Identifier: MIT */
/* Each name is escaped and ranked once. After that, stacks are sorted and merged as numbers. */
#include <stdlib.h>

#include "convert_profile.h"

static void add_frame(struct texts *texts, const struct perfring_frame *frame,
		      const struct perfring_syntax *syntax, const char *ending)
{
	const char *image = frame->image ? frame->image->image.name : "unknown";
	const char bracketed[] = { ']', ending[0], '\0' };

	if (frame->function)
		texts_add(texts, "", frame->function, syntax, ending);
	else if (image[0] == '[')
		texts_add(texts, "", image, syntax, ending);
	else
		texts_add(texts, "[", image, syntax, bracketed);
}

static bool starts_command(const struct event_profile *profile, uint32_t entry)
{
	return !entry || profile->entries[entry].command != profile->entries[entry - 1].command;
}

/* Frame N is text 2N as a caller, and 2N + 1 where it was sampled. The commands follow. */
static void list_texts(const struct event_profile *profile, const struct perfring_syntax *syntax,
		       const struct word_endings *endings, struct texts *texts)
{
	texts_start(texts);
	for (uint32_t i = 0; i < profile->all.frame_count; i++) {
		const struct perfring_frame *frame = &profile->all.frames[i];

		add_frame(texts, frame, syntax, endings->caller[frame->in_kernel]);
		add_frame(texts, frame, syntax, endings->sampled[frame->in_kernel]);
	}
	for (uint32_t i = 0; i < profile->entry_count; i++) {
		const char *command = profile->entries[i].command;

		if (starts_command(profile, i))
			texts_add(texts, "", command[0] ? command : "[unknown]", syntax,
				  endings->command);
	}
	texts_finish(texts);
}

static int compare_texts(const void *one, const void *other)
{
	return strcmp(**(char **const *)one, **(char **const *)other);
}

/* Fills the dictionary, and returns each text's number in it. */
static uint32_t *rank_texts(struct folded *folded)
{
	const struct texts *texts = &folded->texts;
	char ***sorted = allocated(calloc(texts->count + 1, sizeof(*sorted)));
	uint32_t *ranks = allocated(calloc(texts->count + 1, sizeof(*ranks)));
	uint32_t count = 0;

	folded->dictionary = allocated(calloc(texts->count + 1, sizeof(char *)));
	for (uint32_t i = 0; i < texts->count; i++)
		sorted[i] = &texts->list[i];
	qsort(sorted, texts->count, sizeof(*sorted), compare_texts);
	for (uint32_t i = 0; i < texts->count; i++) {
		if (!i || compare_texts(&sorted[i], &sorted[i - 1]))
			folded->dictionary[count++] = *sorted[i];
		ranks[sorted[i] - texts->list] = count - 1;
	}
	free(sorted);
	return ranks;
}

static void spell_stacks(const struct event_profile *profile, const uint32_t *ranks,
			 struct folded *folded)
{
	const struct perfring_stack *tree = profile->all.stacks;
	uint32_t command = 2 * profile->all.frame_count - 1, *words;
	size_t total = 1;

	folded->stacks = allocated(calloc(profile->entry_count + 1, sizeof(*folded->stacks)));
	for (uint32_t i = 0; i < profile->entry_count; i++) {
		uint32_t depth = 1;

		for (uint32_t at = profile->entries[i].stack; at != PERFRING_NO_CALLER;
		     at = tree[at].caller)
			depth++;
		folded->stacks[i].depth = depth;
		if (__builtin_add_overflow(total, depth, &total))
			die("out of memory");
	}
	words = folded->all_words = allocated(calloc(total, sizeof(*words)));
	for (uint32_t i = 0; i < profile->entry_count; i++) {
		const uint32_t sampled = profile->entries[i].stack;
		struct folded_stack *stack = &folded->stacks[i];

		for (uint32_t at = sampled, level = stack->depth; --level; at = tree[at].caller)
			words[level] = ranks[2 * tree[at].frame + (at == sampled)];
		command += starts_command(profile, i);
		words[0] = ranks[command];
		stack->words = words;
		stack->samples = profile->entries[i].samples;
		words += stack->depth;
	}
}

uint32_t shared_depth(const struct folded_stack *one, const struct folded_stack *other)
{
	uint32_t depth = 0;

	while (depth < one->depth && depth < other->depth &&
	       one->words[depth] == other->words[depth])
		depth++;
	return depth;
}

static int compare_stacks(const void *one, const void *other)
{
	const struct folded_stack *a = one, *b = other;
	const uint32_t level = shared_depth(a, b);

	if (level == a->depth || level == b->depth)
		return (a->depth > b->depth) - (a->depth < b->depth);
	return a->words[level] < b->words[level] ? -1 : 1;
}

void fold(const struct event_profile *profile, const struct perfring_syntax *syntax,
	  const struct word_endings *endings, struct folded *folded)
{
	struct folded_stack *stacks;
	uint32_t *ranks;

	list_texts(profile, syntax, endings, &folded->texts);
	ranks = rank_texts(folded);
	spell_stacks(profile, ranks, folded);
	free(ranks);

	stacks = folded->stacks;
	qsort(stacks, profile->entry_count, sizeof(*stacks), compare_stacks);
	folded->count = 0;
	for (uint32_t i = 0; i < profile->entry_count; i++) {
		if (i && !compare_stacks(&stacks[i], &stacks[folded->count - 1]))
			stacks[folded->count - 1].samples += stacks[i].samples;
		else
			stacks[folded->count++] = stacks[i];
	}
}

void folded_free(struct folded *folded)
{
	free(folded->stacks);
	free(folded->dictionary);
	free(folded->all_words);
	texts_free(&folded->texts);
}

int convert_to_folded(struct conversion *conversion)
{
	static const struct perfring_syntax syntax = { .instead[';'] = "\\x3b" };
	static const struct word_endings endings = { ";", { ";", ";" }, { " ", " " } };
	struct event_profile profile;
	struct folded folded;

	read_profile(conversion, 0, &profile);
	fold(&profile, &syntax, &endings, &folded);
	open_text_output(conversion);
	for (uint32_t i = 0; i < folded.count; i++) {
		const struct folded_stack *stack = &folded.stacks[i];

		for (uint32_t level = 0; level < stack->depth; level++)
			text_put(folded.dictionary[stack->words[level]]);
		text_unsigned(stack->samples, 0);
		text_char('\n');
	}
	folded_free(&folded);
	return close_profile(conversion, &profile);
}
