/* SPDX-License-Identifier: MIT */
#include "file/read/fields.h"

#include <perfring/kernel_record.h>
#include <string.h>

#define NESTING_MAX 2

uint64_t perfring_load(const void *data, size_t size, bool swap)
{
	uint64_t value = 0;

	memcpy(&value, data, size);
	if (swap)
		value = __builtin_bswap64(value);
	return swap != PERFRING_BIG_ENDIAN ? value >> (64 - 8 * size) : value;
}

uint8_t *perfring_take_bytes(struct perfring_fields *fields, uint64_t size)
{
	uint8_t *bytes = fields->next;

	if (size > fields->left || fields->overrun) {
		fields->overrun = true;
		return NULL;
	}
	fields->next += size;
	fields->left -= (size_t)size;
	return bytes;
}

uint64_t perfring_take_number(struct perfring_fields *fields, size_t size)
{
	uint8_t *bytes = perfring_take_bytes(fields, size);

	if (!bytes)
		return 0;
	for (size_t i = 0; fields->swap && i < size / 2; i++) {
		const uint8_t byte = bytes[i];

		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = byte;
	}
	return perfring_load(bytes, size, false);
}

const char *perfring_take_string(struct perfring_fields *fields)
{
	const uint32_t size = perfring_take_u32(fields);
	const char *text = (const char *)perfring_take_bytes(fields, size);

	if (text && memchr(text, '\0', size))
		return text;
	fields->overrun |= size != 0;
	return "";
}

const char *perfring_take_text(struct perfring_fields *fields)
{
	const size_t length = strnlen((const char *)fields->next, fields->left);
	const char *text = (const char *)perfring_take_bytes(fields, length + 1);

	return text ? text : "";
}

/* From an opening bracket to its closing one. */
static const char *skip_group(const char *layout)
{
	for (int depth = 1; depth;) {
		layout++;
		depth += (*layout == '(') - (*layout == ')');
	}
	return layout;
}

bool perfring_take_layout(struct perfring_fields *fields, const char *layout, uint32_t cpus)
{
	struct {
		const char *start;
		uint64_t left;
	} groups[NESTING_MAX] = { 0 }, *group = groups;
	uint64_t last = 0;

	/* Each turn of a group takes bytes, so a wild count ends with them. */
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the layouts' brackets match. */
	for (; *layout && !fields->overrun; layout++) {
		switch (*layout) {
		case '(':
			if (!last) {
				layout = skip_group(layout);
				break;
			}
			group->start = layout;
			group++->left = last;
			break;
		case ')':
			if (--group[-1].left)
				layout = group[-1].start;
			else
				group--;
			break;
		case 'b':
			perfring_take_bytes(fields, sizeof(struct perfring_build_id));
			break;
		case 'B':
			perfring_take_bytes(fields, last);
			break;
		case 'S':
			perfring_take_string(fields);
			break;
		case 'C':
			last = cpus;
			break;
		case 'W':
			last = last / 64 + (last % 64 != 0);
			break;
		case '?':
			if (fields->left < 8)
				return true;
			break;
		case '*':
			while (fields->left >= 8)
				perfring_take_u64(fields);
			break;
		default:
			last = perfring_take_number(fields, (size_t)(*layout - '0'));
		}
	}
	return !fields->overrun;
}
