/* SPDX-License-Identifier: MIT */
#include "file/read/input.h"

#include <string.h>

/* After a jump, a field or two may be all that is wanted there. */
#define FIRST_READ_SIZE 4096U

bool perfring_input_init(struct perfring_input *input, struct perfring_source *source,
			 uint64_t offset, struct perfring_arena *arena)
{
	*input = (struct perfring_input){
		.source = source,
		.offset = offset,
		.buffer = perfring_arena_take(arena, 1, PERFRING_INPUT_SIZE),
	};
	return input->buffer;
}

uint32_t perfring_input_refill(struct perfring_input *input, uint32_t size)
{
	struct perfring_source *source = input->source;

	if (input->start) {
		input->end -= input->start;
		memmove(input->buffer, input->buffer + input->start, input->end);
		input->start = 0;
	}
	while (input->end < size && !input->error) {
		const uint64_t offset = input->offset + input->end;
		const uint32_t most =
			input->jumped ? FIRST_READ_SIZE : PERFRING_INPUT_SIZE - input->end;
		const int got =
			source->seekable && offset >= source->size
				? 0
				: source->read(source, input->buffer + input->end, most, offset);

		if (got <= 0) {
			input->error = got;
			break;
		}
		input->end += (uint32_t)got;
		input->jumped = false;
	}
	return input->end;
}

void perfring_input_seek(struct perfring_input *input, uint64_t offset)
{
	const uint64_t first = input->offset - input->start;

	if (offset >= first && offset - first <= input->end) {
		input->start = (uint32_t)(offset - first);
	} else {
		input->start = input->end = 0;
		input->jumped = true;
	}
	input->offset = offset;
}

bool perfring_input_take(struct perfring_input *input, void *copy, uint64_t size)
{
	const struct perfring_source *source = input->source;

	if (!copy && source->seekable) {
		const bool there =
			input->offset <= source->size && size <= source->size - input->offset;

		perfring_input_seek(input, there ? input->offset + size : source->size);
		return there;
	}
	while (size) {
		const uint32_t at_hand = perfring_input_need(input, 1);
		const uint32_t part = size < at_hand ? (uint32_t)size : at_hand;

		if (!part)
			return false;
		if (copy)
			copy = mempcpy(copy, perfring_input_data(input), part);
		perfring_input_advance(input, part);
		size -= part;
	}
	return true;
}

static int read_memory(struct perfring_source *source, void *buffer, uint32_t size, uint64_t offset)
{
	if (offset >= source->size)
		return 0;
	if (size > source->size - offset)
		size = (uint32_t)(source->size - offset);
	memcpy(buffer, ((struct perfring_memory_source *)source)->data + offset, size);
	return (int)size;
}

void perfring_memory_source_init(struct perfring_memory_source *memory, const void *data,
				 size_t size)
{
	*memory = (struct perfring_memory_source){
		.source = { .read = read_memory, .seekable = true, .size = size },
		.data = data,
	};
}
