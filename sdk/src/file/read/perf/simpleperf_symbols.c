/* SPDX-License-Identifier: MIT */
/* The four ways in which simpleperf has stored symbols. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "file/read/perf/simpleperf.h"

static struct perfring_stored_symbol image_of(const char *path, uint64_t kind, uint64_t address)
{
	return (struct perfring_stored_symbol){
		.image = path,
		.kind = kind < PERFRING_IMAGE_UNKNOWN ? (enum perfring_image_kind)kind
						      : PERFRING_IMAGE_UNKNOWN,
		.image_address = address,
		.image_offset = UINT64_MAX,
	};
}

static void announce(const struct perfring_reading *reading,
		     const struct perfring_stored_symbol *symbol)
{
	if (reading->options.on_symbol)
		reading->options.on_symbol(symbol, reading->options.context);
}

bool perfring_simpleperf_file(const struct perfring_reading *reading, struct perfring_fields *entry)
{
	const char *path = perfring_take_text(entry);
	const uint32_t kind = perfring_take_u32(entry);
	struct perfring_stored_symbol symbol = image_of(path, kind, perfring_take_u64(entry));
	const uint32_t count = perfring_take_u32(entry);
	struct perfring_fields symbols = *entry;

	/* The image's offset comes behind its symbols. This pass also turns their byte order. */
	for (uint32_t i = 0; i < count && !entry->overrun; i++) {
		perfring_take_layout(entry, "84", 0);
		perfring_take_text(entry);
	}
	if (entry->overrun)
		return false;
	if ((kind == PERFRING_IMAGE_ELF || kind == PERFRING_IMAGE_MODULE) && entry->left >= 8)
		symbol.image_offset = perfring_take_u64(entry);

	symbols.swap = false;
	for (uint32_t i = 0; i < count; i++) {
		symbol.address = perfring_take_u64(&symbols);
		symbol.size = perfring_take_u32(&symbols);
		symbol.name = perfring_take_text(&symbols);
		announce(reading, &symbol);
	}
	return true;
}

/* A field of a protobuf message: a number, or else bytes. */
struct field {
	uint64_t tag, number;
	struct perfring_fields bytes;
};

static uint64_t take_varint(struct perfring_fields *message)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		const uint8_t *byte = perfring_take_bytes(message, 1);

		if (!byte)
			break;
		number |= (uint64_t)(*byte & 0x7f) << shift;
		if (*byte < 0x80)
			return number;
	}
	message->overrun = true;
	return 0;
}

static bool take_field(struct perfring_fields *message, struct field *field)
{
	enum {
		VARINT = 0,
		FIXED64 = 1,
		BYTES = 2,
		FIXED32 = 5
	};
	uint64_t key, size = 0;

	if (!message->left)
		return false;
	key = take_varint(message);
	*field = (struct field){ .tag = key >> 3 };
	if (key % 8 == VARINT)
		field->number = take_varint(message);
	else if (key % 8 == BYTES)
		size = take_varint(message);
	else if (key % 8 == FIXED64 || key % 8 == FIXED32)
		size = key % 8 == FIXED64 ? 8 : 4;
	else
		message->overrun = true;
	field->bytes.next = perfring_take_bytes(message, size);
	field->bytes.left = (size_t)size;
	return !message->overrun;
}

static bool take_file2_symbol(struct perfring_fields *message,
			      struct perfring_stored_symbol *symbol)
{
	struct field field;

	symbol->address = symbol->size = 0;
	symbol->name = "";
	while (take_field(message, &field)) {
		if (field.tag == 1)
			symbol->address = field.number;
		if (field.tag == 2)
			symbol->size = field.number;
		if (field.tag == 3) {
			/* The byte before it has been read, and makes room for a NUL. */
			char *name =
				memmove(field.bytes.next - 1, field.bytes.next, field.bytes.left);

			name[field.bytes.left] = '\0';
			symbol->name = name;
		}
	}
	return !message->overrun;
}

bool perfring_simpleperf_file2(const struct perfring_reading *reading,
			       struct perfring_fields *entry)
{
	enum {
		PATH = 1,
		KIND,
		ADDRESS,
		SYMBOL,
		DEX,
		ELF,
		MODULE
	};
	struct perfring_fields symbols = *entry;
	char path[PATH_MAX] = "";
	struct perfring_stored_symbol symbol = image_of(path, 0, 0);
	struct field field, inner;

	while (take_field(entry, &field)) {
		if (field.tag == PATH && field.bytes.left < sizeof(path))
			*(char *)mempcpy(path, field.bytes.next, field.bytes.left) = '\0';
		if (field.tag == KIND)
			symbol.kind = image_of(path, field.number, 0).kind;
		if (field.tag == ADDRESS)
			symbol.image_address = field.number;
		/* A field that is 0 is left out. */
		if (field.tag == ELF || field.tag == MODULE)
			symbol.image_offset = take_field(&field.bytes, &inner) ? inner.number : 0;
	}
	while (!entry->overrun && take_field(&symbols, &field)) {
		if (field.tag != SYMBOL)
			continue;
		if (!take_file2_symbol(&field.bytes, &symbol))
			return false;
		announce(reading, &symbol);
	}
	return !entry->overrun;
}

/* The text of /proc/kallsyms: "address type name", and for a module a tab and "[module]". */
bool perfring_simpleperf_kallsyms(const struct perfring_reading *reading,
				  struct perfring_fields *body)
{
	const uint32_t size = perfring_take_u32(body);
	const char *text = (const char *)perfring_take_bytes(body, size);
	struct perfring_stored_symbol symbol =
		image_of("[kernel.kallsyms]", PERFRING_IMAGE_KERNEL, 0);

	for (size_t left = size, length; text && left && reading->options.on_symbol;
	     text += length, left -= length) {
		const char *newline = memchr(text, '\n', left);
		char line[640], *rest;

		length = newline ? (size_t)(newline - text) + 1 : left;
		*(char *)mempcpy(line, text, length < sizeof(line) ? length : sizeof(line) - 1) =
			'\0';
		line[strcspn(line, "\t\r\n")] = '\0';
		symbol.address = strtoull(line, &rest, 16);
		if (symbol.address && strlen(rest) > 3 && strchr("TtWw", rest[1])) {
			symbol.name = rest + 3;
			announce(reading, &symbol);
		}
	}
	return text;
}

static const struct perfring_simpleperf_image **slot_of(const struct perfring_reading *reading,
							uint64_t id)
{
	return &reading->simpleperf->images[id % PERFRING_ARRAY_SIZE(reading->simpleperf->images)];
}

bool perfring_simpleperf_image(struct perfring_reading *reading, struct perfring_fields *body)
{
	const uint64_t kind = perfring_take_u64(body), id = perfring_take_u64(body);
	/* At first the path came next. An address is even, and '/' and '[' are not. */
	const uint64_t address =
		body->left && body->next[0] % 2 && !reading->swap ? 0 : perfring_take_u64(body);
	const char *path = perfring_take_text(body);
	struct perfring_simpleperf_image *image;

	if (body->overrun || !reading->options.on_symbol)
		return !body->overrun;
	path = perfring_arena_string(&reading->arena, path, strlen(path));
	image = path ? perfring_arena_take(&reading->arena, 1, sizeof(*image)) : NULL;
	if (image)
		*image = (struct perfring_simpleperf_image){ id, image_of(path, kind, address) };
	else
		perfring_warn(reading, "symbols were left out: the reader's memory is too small");
	*slot_of(reading, id) = image;
	return true;
}

bool perfring_simpleperf_symbol(const struct perfring_reading *reading,
				struct perfring_fields *body)
{
	const uint64_t address = perfring_take_u64(body), size = perfring_take_u64(body);
	const uint64_t id = perfring_take_u64(body);
	const struct perfring_simpleperf_image *image = *slot_of(reading, id);
	const char *name = perfring_take_text(body);

	if (!body->overrun && image && image->id == id) {
		struct perfring_stored_symbol symbol = image->symbol;

		symbol.address = address;
		symbol.size = size;
		symbol.name = name;
		announce(reading, &symbol);
	}
	return !body->overrun;
}
