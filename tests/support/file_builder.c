/* SPDX-License-Identifier: MIT */
#include "support/file_builder.h"

#include <stdlib.h>
#include <string.h>

#define HEADER_SIZE 104U

struct built_file file;

static const uint8_t zeros[4096];

void blob_add(struct blob *blob, const void *data, size_t size)
{
	if (blob->size + size >= blob->capacity) {
		blob->capacity = 2 * (blob->size + size) + 8;
		blob->data = realloc(blob->data, blob->capacity);
	}
	if (!blob->data)
		abort();
	if (size)
		memcpy(blob->data + blob->size, data, size);
	blob->size += size;
}

static void add_word(struct blob *blob, uint64_t word)
{
	word = file.style.swapped ? __builtin_bswap64(word) : word;
	blob_add(blob, &word, sizeof(word));
}

static void add_body(struct blob *blob)
{
	blob_add(blob, file.record.bytes + 8, file.record.size - 8);
}

void file_start(struct file_style style)
{
	style.attr_size = style.attr_size ? style.attr_size : 136;
	style.slot_size = style.slot_size ? style.slot_size : style.attr_size;
	file.style = style;
	file.record.swapped = style.swapped;
	file.data.size = file.event_types.size = file.ids.size = file.attrs.size = 0;
	file.data_size = 0;
	for (int i = 0; i < 256; i++)
		file.features[i].size = file.has_feature[i] = false;
}

void build_attr(const struct perfring_attr *attr, uint32_t size)
{
	static const uint8_t flag_widths[] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0 };
	struct builder *record = &file.record;
	const uint32_t end = record->size + size;
	uint64_t flags;
	uint32_t action;

	memcpy(&flags, (const char *)attr + 40, sizeof(flags));
	memcpy(&action, (const char *)attr + 116, sizeof(action));
	BUILD(record, "448888", attr->type, size, attr->config, attr->sample_period,
	      attr->sample_type, attr->read_format);
	build_bit_fields(record, flags, 64, flag_widths);
	BUILD(record, "4488884484224", attr->wakeup_events, attr->bp_type, attr->config1,
	      attr->config2, attr->branch_sample_type, attr->sample_regs_user,
	      attr->sample_stack_user, (uint32_t)attr->clockid, attr->sample_regs_intr,
	      attr->aux_watermark, attr->sample_max_stack, attr->reserved, attr->aux_sample_size);
	build_bit_fields(record, action, 32, zeros);
	BUILD(record, "888", attr->sig_data, attr->config3, attr->config4);
	build_bytes(record, zeros, size);
	record->size = end;
	build_bytes(record, zeros, 0);
}

void build_counted_string(const char *text)
{
	const size_t length = strlen(text), size = length / 64 * 64 + 64;

	build_u32(&file.record, (uint32_t)size);
	build_bytes(&file.record, text, length);
	build_bytes(&file.record, zeros, size - length);
}

void file_add_record(void)
{
	blob_add(&file.data, file.record.bytes, file.record.size);
}

void file_add_event(const struct perfring_attr *attr, uint64_t first_id, uint32_t id_count)
{
	build_start(&file.record, 64, 0);
	build_attr(attr, file.style.attr_size);
	if (file.style.pipe) {
		for (uint32_t i = 0; i < id_count; i++)
			build_u64(&file.record, first_id + i);
		file_add_record();
		return;
	}
	build_bytes(&file.record, zeros, file.style.slot_size - file.style.attr_size);
	BUILD(&file.record, "88", HEADER_SIZE + file.ids.size, 8ULL * id_count);
	add_body(&file.attrs);
	for (uint32_t i = 0; i < id_count; i++)
		add_word(&file.ids, first_id + i);
}

void file_add_feature(uint32_t feature)
{
	static struct builder wrapper;

	if (!file.style.pipe) {
		file.has_feature[feature] = true;
		add_body(&file.features[feature]);
		return;
	}
	wrapper.swapped = file.style.swapped;
	build_start(&wrapper, 80, 0);
	build_u64(&wrapper, feature);
	build_bytes(&wrapper, file.record.bytes + 8, file.record.size - 8);
	blob_add(&file.data, wrapper.bytes, wrapper.size);
}

/* Appends the table to file.record, for payloads that start at `offset`. */
static void build_table(size_t offset)
{
	for (int i = 0; i < 256; offset += file.features[i++].size)
		if (file.has_feature[i])
			BUILD(&file.record, "88", offset, file.features[i].size);
}

static size_t end_of_attrs(void)
{
	return HEADER_SIZE + file.ids.size + file.attrs.size;
}

void build_early_table(void)
{
	build_table(end_of_attrs() + file.event_types.size);
}

static void add_bitmap(void)
{
	const int width = file.style.narrow_bitmap ? 32 : 64;

	build_start(&file.record, 0, 0);
	for (int first = 0; first < 256; first += width) {
		uint64_t word = 0;

		for (int bit = 0; bit < width; bit++)
			word |= (uint64_t)file.has_feature[first + bit] << bit;
		BUILD(&file.record, width == 32 ? "4" : "8", word);
	}
	add_body(&file.whole);
}

static void add_payloads(void)
{
	for (int i = 0; i < 256; i++)
		blob_add(&file.whole, file.features[i].data, file.features[i].size);
}

static void add_header(void)
{
	const size_t data_size = file.data_size ? file.data_size : file.data.size;

	file.data_offset = end_of_attrs() + file.event_types.size;
	for (int i = 0; file.data_size && i < 256; i++)
		file.data_offset += file.features[i].size;
	build_start(&file.record, 0, 0);
	BUILD(&file.record, "88888888", HEADER_SIZE, file.style.slot_size + 16,
	      HEADER_SIZE + file.ids.size, file.attrs.size, file.data_offset,
	      file.style.unfinished ? 0 : data_size, end_of_attrs(), file.event_types.size);
	add_body(&file.whole);
	add_bitmap();
}

void file_finish(void)
{
	struct blob *whole = &file.whole;

	whole->size = 0;
	if (file.style.old_magic)
		blob_add(whole, "PERFFILE", 8);
	else
		add_word(whole, 0x32454c4946524550);
	if (file.style.pipe) {
		add_word(whole, 16);
		file.data_offset = 16;
		blob_add(whole, file.data.data, file.data.size);
		return;
	}
	add_header();
	blob_add(whole, file.ids.data, file.ids.size);
	blob_add(whole, file.attrs.data, file.attrs.size);
	blob_add(whole, file.event_types.data, file.event_types.size);
	if (file.data_size)
		add_payloads();
	blob_add(whole, file.data.data, file.data.size);
	if (file.data_size || file.style.unfinished)
		return;

	build_start(&file.record, 0, 0);
	build_table(0);
	const size_t table_size = file.record.size - 8;

	build_start(&file.record, 0, 0);
	build_table(whole->size + table_size);
	add_body(whole);
	add_payloads();
}
