/* SPDX-License-Identifier: MIT */
/* Each string, image, frame and stack is stored once, and stands for itself by its number. */
#include <perfring/lines.h>
#include <stdlib.h>

#include "profile/state.h"

#define GET(index, key, type) ((type *)perfring_index_get(index, &(key), sizeof(key), sizeof(type)))

struct string {
	struct string_key {
		uint64_t hash, attempt; /* for strings with equal hashes */
	} key;
	char *text;
};

/* A machine may make several images of one file, and reuse none of their serials. */
struct image_by_serial {
	uint64_t serial;
	uint32_t number; /* plus one */
};

struct image_by_build {
	struct image_key {
		uint64_t path, state;
		struct perfring_build_id build_id;
	} key;
};

struct frame_key {
	uint32_t image; /* its number plus one, or 0 */
	uint32_t kind;
	uint64_t place;
};

/* A 128-bit digest of an entry with its frames. Walking the tree misses the cache at each. */
struct entry_key {
	uint64_t halves[2];
};

static const char *intern(struct perfring_profile_state *state, const char *text)
{
	struct string_key key = { 0xcbf29ce484222325, 0 }; /* FNV-1a */
	struct string *string;

	for (const char *c = text; *c; c++)
		key.hash = (key.hash ^ (uint8_t)*c) * 0x100000001b3;
	while ((string = GET(&state->strings, key, struct string)) && string->text &&
	       strcmp(string->text, text) != 0)
		key.attempt++;
	if (string && !string->text)
		string->text = strdup(text);
	return string ? string->text : NULL;
}

static bool copy_image(struct perfring_profile *profile, const struct perfring_location *location)
{
	struct perfring_profile_state *state = profile->state;
	void *images = perfring_with_room(state->images, profile->image_count, sizeof(void *));
	const struct perfring_image *image = location->image;
	struct perfring_profile_image *copy;

	if (!images)
		return false;
	profile->images = images;
	state->images = images;
	copy = malloc(sizeof(*copy));
	if (!copy)
		return false;
	state->images[profile->image_count++] = copy;
	*copy = (struct perfring_profile_image){ *image, *location->map };
	copy->image.path = intern(state, image->path);
	copy->image.name = intern(state, image->name);
	copy->image.file = image->file ? intern(state, image->file) : NULL;
	return copy->image.path && copy->image.name && !copy->image.file == !image->file;
}

/* Returns its number plus one; 0 if there is no memory. */
static uint32_t image_number(struct perfring_profile *profile,
			     const struct perfring_location *location)
{
	struct perfring_profile_state *state = profile->state;
	const struct perfring_image *image = location->image;
	struct image_by_serial *seen =
		GET(&state->images_by_serial, image->serial, struct image_by_serial);
	const struct image_by_build *same;
	struct image_key key;

	if (!seen || seen->number)
		return seen ? seen->number : 0;
	/* With no build id, nothing says that two files at one path are the same. */
	key = (struct image_key){ (uintptr_t)intern(state, image->path),
				  image->build_id.size ? image->state : image->serial << 8,
				  image->build_id };
	same = key.path ? GET(&state->images_by_build, key, struct image_by_build) : NULL;
	if (!same ||
	    (state->images_by_build.count > profile->image_count && !copy_image(profile, location)))
		return 0;
	seen->number =
		(uint32_t)(same - (const struct image_by_build *)state->images_by_build.items) + 1;
	return seen->number;
}

static bool name_frame(struct perfring_profile_state *state, struct perfring_frame *frame,
		       const char *name)
{
	char *demangled = PERFRING_CONFIG_DEMANGLE ? perfring_demangle(name) : NULL;

	frame->linkage_name = intern(state, name);
	frame->function = demangled ? intern(state, demangled) : frame->linkage_name;
	free(demangled);
	return frame->linkage_name && frame->function;
}

static int frame_at(struct perfring_profile *profile, const struct perfring_location *location,
		    bool in_kernel, uint32_t *number)
{
	struct perfring_profile_state *state = profile->state;
	const bool exact = profile->keep & PERFRING_KEEP_ADDRESSES ||
			   (profile->keep & PERFRING_KEEP_UNNAMED_ADDRESSES && !location->function);
	struct frame_key key = { .kind = in_kernel + 2U * !location->function };
	const struct frame_key *known;
	struct perfring_frame *frames;

	if (location->image) {
		if (!state->last_image || state->last_serial != location->image->serial)
			state->last_image = image_number(profile, location);
		state->last_serial = location->image->serial;
		key.image = state->last_image;
		if (!key.image)
			return -ENOMEM;
	}
	/* Generated code was never linked. */
	if (location->image && location->function)
		key.place = (location->image->kind == PERFRING_IMAGE_GENERATED
				     ? location->offset
				     : location->link_address) -
			    (exact ? 0 : location->function_offset);
	else if (location->function)
		key.place = (uintptr_t)location->function;
	else if (exact)
		key.place = location->offset;
	known = GET(&state->frame_keys, key, struct frame_key);
	if (!known)
		return -ENOMEM;
	*number = (uint32_t)(known - (const struct frame_key *)state->frame_keys.items);
	if (*number < profile->frame_count)
		return 0;

	frames = perfring_with_room(state->frames, *number, sizeof(*frames));
	if (!frames)
		return -ENOMEM;
	profile->frames = state->frames = frames;
	frames[profile->frame_count++] = (struct perfring_frame){
		.image = key.image ? state->images[key.image - 1] : NULL,
		.offset = exact ? location->offset : 0,
		.link_address = exact ? location->link_address : 0,
		.function_address = location->image && location->function
					    ? key.place - (exact ? location->function_offset : 0)
					    : 0,
		.in_kernel = in_kernel,
	};
	return !location->function || name_frame(state, &frames[*number], location->function)
		       ? 0
		       : -ENOMEM;
}

int perfring_profile_label(struct perfring_profile *profile, const char *name, uint32_t *frame)
{
	return frame_at(profile, &(struct perfring_location){ .function = name }, false, frame);
}

bool perfring_profile_start(struct perfring_profile *profile)
{
	if (!profile->state)
		profile->state = calloc(1, sizeof(*profile->state));
	return profile->state;
}

/* Leaves the thread and the image in `location`. */
static int find_frame(struct perfring_profile *profile, const struct perfring_sample *sample,
		      enum perfring_mode mode, uint64_t address, struct perfring_location *location,
		      uint32_t *frame)
{
	struct perfring_recent_frame *recent;
	uint64_t serial;

	perfring_machine_locate_image(sample->machine, sample, mode, address, location);
	if (!location->image)
		return frame_at(profile, location, mode == PERFRING_MODE_KERNEL, frame);

	serial = location->image->serial;
	recent = &profile->state->recent[(location->offset + (serial << 24)) * 0x9e3779b97f4a7c15 >>
					 (64 - PERFRING_RECENT_BITS)];
	if (recent->serial != serial || recent->offset != location->offset) {
		const enum perfring_image_kind kind = location->image->kind;

		perfring_machine_locate(sample->machine, sample, mode, address, location);
		if (frame_at(profile, location,
			     mode == PERFRING_MODE_KERNEL || kind == PERFRING_IMAGE_KERNEL ||
				     kind == PERFRING_IMAGE_MODULE,
			     &recent->frame))
			return -ENOMEM;
		/* A running JIT may list the function later. */
		recent->serial = kind == PERFRING_IMAGE_SYMBOL_MAP ? 0 : serial;
		recent->offset = location->offset;
	}
	*frame = recent->frame;
	return 0;
}

int perfring_profile_frame(struct perfring_profile *profile, const struct perfring_sample *sample,
			   enum perfring_mode mode, uint64_t address, uint32_t *frame)
{
	struct perfring_location location;

	return perfring_profile_start(profile)
		       ? find_frame(profile, sample, mode, address, &location, frame)
		       : -ENOMEM;
}

static bool in_one_function(const struct perfring_frame *one, const struct perfring_frame *other)
{
	return one->function && one->linkage_name == other->linkage_name &&
	       one->image == other->image;
}

/* The first address of each mode is where that code stopped. The others lie behind their calls. */
int perfring_profile_walk(struct perfring_profile *profile, const struct perfring_sample *sample,
			  uint64_t ip, struct perfring_callchain *chain, uint32_t *depth)
{
	enum perfring_mode last_mode = chain->mode;
	bool first = true;
	uint64_t address;

	while (*depth < PERFRING_FRAMES_MAX && perfring_callchain_next(chain, &address)) {
		const bool returns = !first && chain->mode == last_mode;
		const bool is_sampled = first && *depth == 1 && address == ip;
		const bool may_be_skid = first && *depth == 1;
		uint32_t *frame = &profile->state->chain[*depth];

		first = false;
		last_mode = chain->mode;
		/* A walk may end in a zero. */
		if (is_sampled || !address)
			continue;
		if (perfring_profile_frame(profile, sample, chain->mode,
					   returns ? address - PERFRING_INTO_CALL : address, frame))
			return -ENOMEM;
		/* With precise sampling, the chain starts a few instructions behind the sample. */
		if (may_be_skid && in_one_function(&profile->frames[*frame],
						   &profile->frames[profile->state->chain[0]]))
			continue;
		profile->counts.dubious_frames += !profile->frames[*frame].image;
		++*depth;
	}
	return 0;
}

/* Leaves the stack of the first `depth` frames of state->chain in `*number`. */
static int find_stack(struct perfring_profile *profile, uint32_t depth, uint32_t *number)
{
	struct perfring_profile_state *state = profile->state;

	for (*number = PERFRING_NO_CALLER; depth--;) {
		const struct perfring_stack key = { state->chain[depth], *number };
		const struct perfring_stack *stack =
			GET(&state->stacks, key, struct perfring_stack);

		profile->stacks = state->stacks.items;
		profile->stack_count = state->stacks.count;
		if (!stack)
			return -ENOMEM;
		*number = (uint32_t)(stack - profile->stacks);
	}
	return 0;
}

static void digest(struct entry_key *key, uint64_t word)
{
	key->halves[0] = (key->halves[0] ^ key->halves[0] >> 32 ^ word) * 0x9e3779b97f4a7c15 + 1;
	key->halves[1] = ((key->halves[1] ^ key->halves[1] >> 29) + word) * 0xbf58476d1ce4e5b9 + 1;
}

int perfring_profile_count(struct perfring_profile *profile,
			   const struct perfring_profile_entry *sample, uint32_t depth)
{
	struct perfring_profile_state *state = profile->state;
	struct entry_key key = { { 0 } };
	struct perfring_profile_entry *entries = state->entries;
	const struct entry_key *known;
	uint32_t number;

	digest(&key, (uintptr_t)sample->event);
	digest(&key, (uintptr_t)sample->command);
	digest(&key, (uint64_t)sample->pid << 32 | sample->tid);
	digest(&key, (uint64_t)sample->cpu << 32 | depth);
	for (uint32_t i = 0; i < depth; i++)
		digest(&key, state->chain[i]);
	known = GET(&state->entry_keys, key, struct entry_key);
	if (!known)
		return -ENOMEM;
	number = (uint32_t)(known - (const struct entry_key *)state->entry_keys.items);
	if (number < profile->entry_count) {
		entries[number].samples += sample->samples;
		entries[number].period += sample->period;
		return 0;
	}

	entries = perfring_with_room(entries, number, sizeof(*entries));
	if (!entries)
		return -ENOMEM;
	profile->entries = state->entries = entries;
	entries[profile->entry_count++] = *sample;
	return find_stack(profile, depth, &entries[number].stack);
}

static void count_unknowns(struct perfring_profile_counts *counts,
			   const struct perfring_frame *frame)
{
	counts->samples++;
	if (!frame->image)
		counts->in_no_map++;
	else if (frame->image->image.state >= PERFRING_IMAGE_NOT_FOUND)
		counts->in_unknown_image++;
	else if (!frame->function && frame->image->image.state != PERFRING_IMAGE_UNREAD)
		counts->in_no_function++;
}

int perfring_profile_describe(struct perfring_profile *profile,
			      const struct perfring_sample *sample, const char *command,
			      struct perfring_profile_entry *entry)
{
	struct perfring_profile_state *state = profile->state;

	*entry = (struct perfring_profile_entry){
		.pid = profile->keep & PERFRING_KEEP_PID ? sample->pid : 0,
		.tid = profile->keep & PERFRING_KEEP_TID ? sample->tid : 0,
		.cpu = profile->keep & PERFRING_KEEP_CPU ? sample->cpu : 0,
		.samples = 1,
		.period = sample->period,
	};
	if (!(profile->keep & PERFRING_KEEP_COMMAND))
		return 0;
	if (!state->last_command || strcmp(state->last_command, command) != 0)
		state->last_command = intern(state, command);
	entry->command = state->last_command;
	return entry->command ? 0 : -ENOMEM;
}

static int add_sample(struct perfring_profile *profile, const struct perfring_record *record,
		      const struct perfring_sample *sample)
{
	struct perfring_profile_state *state = profile->state;
	const enum perfring_mode mode = perfring_record_mode(record);
	struct perfring_callchain chain = sample->callchain;
	struct perfring_profile_entry entry;
	struct perfring_location location;
	uint32_t depth = 1;

	if (find_frame(profile, sample, mode, sample->ip, &location, &state->chain[0]))
		return -ENOMEM;
	count_unknowns(&profile->counts, &profile->frames[state->chain[0]]);
	if (perfring_profile_describe(profile, sample, location.thread->name, &entry))
		return -ENOMEM;
	entry.event = record->event;
	if (profile->keep & PERFRING_KEEP_CALLERS &&
	    perfring_profile_walk(profile, sample, sample->ip, &chain, &depth))
		return -ENOMEM;
	return chain.cookie ? perfring_profile_defer(profile, entry, depth, sample, chain.cookie)
			    : perfring_profile_count(profile, &entry, depth);
}

int perfring_profile_add(struct perfring_profile *profile, const struct perfring_record *record,
			 const struct perfring_sample *sample)
{
	if (record->type != PERFRING_RECORD_SAMPLE &&
	    record->type != PERFRING_RECORD_CALLCHAIN_DEFERRED)
		return 0;
	if (!perfring_profile_start(profile))
		return -ENOMEM;
	return record->type == PERFRING_RECORD_SAMPLE
		       ? add_sample(profile, record, sample)
		       : perfring_profile_resume(profile, record, sample);
}

void perfring_profile_free(struct perfring_profile *profile)
{
	struct perfring_profile_state *state = profile->state;

	if (state) {
		struct perfring_index *const indexes[] = {
			&state->strings,    &state->images_by_serial, &state->images_by_build,
			&state->frame_keys, &state->stacks,	      &state->entry_keys,
		};

		for (uint32_t i = 0; i < state->strings.count; i++)
			free(((struct string *)state->strings.items)[i].text);
		for (uint32_t i = 0; i < profile->image_count; i++)
			free(state->images[i]);
		for (size_t i = 0; i < PERFRING_ARRAY_SIZE(indexes); i++)
			perfring_index_free(indexes[i]);
		perfring_profile_drop_deferred(state);
		free(state->images);
		free(state->frames);
		free(state->entries);
		free(state);
	}
	*profile = (struct perfring_profile){ 0 };
}
