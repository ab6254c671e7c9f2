/* SPDX-License-Identifier: MIT */
/* Each string, image and frame is stored once, and stands for itself by its address or number. */
#include <perfring/lines.h>
#include <stdlib.h>

#include "profile/state.h"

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

const char *perfring_profile_intern(struct perfring_profile_state *state, const char *text)
{
	void **copy = perfring_set_get_text(&state->strings, text);

	return copy ? *copy : NULL;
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
	copy->image.path = perfring_profile_intern(state, image->path);
	copy->image.name = perfring_profile_intern(state, image->name);
	copy->image.file = image->file ? perfring_profile_intern(state, image->file) : NULL;
	return copy->image.path && copy->image.name && !copy->image.file == !image->file;
}

/* Returns its number plus one; 0 if there is no memory. */
static uint32_t image_number(struct perfring_profile *profile,
			     const struct perfring_location *location)
{
	struct perfring_profile_state *state = profile->state;
	const struct perfring_image *image = location->image;
	struct image_by_serial *seen =
		PERFRING_INDEX_GET(&state->images_by_serial, image->serial, struct image_by_serial);
	const struct image_by_build *same;
	struct image_key key;

	if (!seen || seen->number)
		return seen ? seen->number : 0;
	/* With no build id, nothing says that two files at one path are the same. */
	key = (struct image_key){ (uintptr_t)perfring_profile_intern(state, image->path),
				  image->build_id.size ? image->state : image->serial << 8,
				  image->build_id };
	same = key.path ? PERFRING_INDEX_GET(&state->images_by_build, key, struct image_by_build)
			: NULL;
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

	frame->linkage_name = perfring_profile_intern(state, name);
	frame->function =
		demangled ? perfring_profile_intern(state, demangled) : frame->linkage_name;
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
	/* A JIT puts several functions in one place. malloc() leaves the low bits to the kind. */
	if (location->may_change && location->function)
		key.kind |= (uint32_t)(uintptr_t)perfring_profile_intern(state, location->function);
	/* Generated code was never linked. */
	if (location->image && location->function)
		key.place =
			(location->image->kind == PERFRING_IMAGE_GENERATED || location->may_change
				 ? location->offset
				 : location->link_address) -
			(exact ? 0 : location->function_offset);
	else if (location->function)
		key.place = (uintptr_t)location->function;
	else if (exact)
		key.place = location->offset;
	known = PERFRING_INDEX_GET(&state->frame_keys, key, struct frame_key);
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
		.is_label = !location->image && location->function,
	};
	return !location->function || name_frame(state, &frames[*number], location->function)
		       ? 0
		       : -ENOMEM;
}

int perfring_profile_label(struct perfring_profile *profile, const char *name, uint32_t *frame)
{
	return frame_at(profile, &(struct perfring_location){ .function = name }, false, frame);
}

/* After frame_at(). The frame itself would tell, but is seldom in the cache. */
static enum perfring_lack lack_of(const struct perfring_profile_state *state,
				  const struct perfring_location *location)
{
	enum perfring_image_state known;

	if (!location->image)
		return PERFRING_LACKS_MAP;
	known = state->images[state->last_image - 1]->image.state;
	if (known >= PERFRING_IMAGE_NOT_FOUND && !location->function)
		return PERFRING_LACKS_IMAGE;
	return location->function || known == PERFRING_IMAGE_UNREAD ? PERFRING_LACKS_NOTHING
								    : PERFRING_LACKS_FUNCTION;
}

static int name_place(struct perfring_profile *profile, const struct perfring_location *location,
		      enum perfring_mode mode, struct perfring_place *place)
{
	const enum perfring_image_kind kind =
		location->image ? location->image->kind : PERFRING_IMAGE_UNKNOWN;
	uint32_t frame;

	if (frame_at(profile, location,
		     mode == PERFRING_MODE_KERNEL || kind == PERFRING_IMAGE_KERNEL ||
			     kind == PERFRING_IMAGE_MODULE,
		     &frame))
		return -ENOMEM;
	*place = (struct perfring_place){ .offset = location->offset,
					  .frame = frame & ((1U << 30) - 1),
					  .lack = lack_of(profile->state, location) & 3 };
	return 0;
}

int perfring_profile_locate(struct perfring_profile *profile, const struct perfring_sample *sample,
			    enum perfring_mode mode, uint64_t address,
			    struct perfring_location *location, struct perfring_place *place)
{
	struct perfring_place *recent;
	uint64_t serial;

	perfring_machine_locate_image(sample->machine, sample, mode, address, location);
	if (!location->image)
		return name_place(profile, location, mode, place);

	serial = location->image->serial;
	recent = &profile->state->recent[(location->offset + (serial << 24)) * 0x9e3779b97f4a7c15 >>
					 (64 - PERFRING_RECENT_BITS)];
	if (recent->serial != serial || recent->offset != location->offset) {
		perfring_machine_locate(sample->machine, sample, mode, address, location);
		if (name_place(profile, location, mode, recent))
			return -ENOMEM;
		if (!location->may_change && serial <= UINT32_MAX)
			recent->serial = (uint32_t)serial;
	}
	*place = *recent;
	return 0;
}

int perfring_profile_frame(struct perfring_profile *profile, const struct perfring_sample *sample,
			   enum perfring_mode mode, uint64_t address, uint32_t *frame)
{
	struct perfring_location location;
	struct perfring_place place;

	if (!perfring_profile_start(profile) ||
	    perfring_profile_locate(profile, sample, mode, address, &location, &place))
		return -ENOMEM;
	*frame = place.frame;
	return 0;
}

void perfring_profile_drop_frames(struct perfring_profile *profile)
{
	struct perfring_profile_state *state = profile->state;

	for (uint32_t i = 0; i < profile->image_count; i++)
		free(state->images[i]);
	perfring_set_free(&state->strings);
	perfring_index_free(&state->images_by_serial);
	perfring_index_free(&state->images_by_build);
	perfring_index_free(&state->frame_keys);
	free(state->images);
	free(state->frames);
}
