/* SPDX-License-Identifier: MIT */
#include "support/record_builder.h"

#include <string.h>

#include "support/guarded.h"
#include "support/test.h"

#define BIT(word, number) ((word) >> (number)&1)

void build_bytes(struct builder *builder, const void *data, size_t size)
{
	const uint16_t total = (uint16_t)(builder->size + size);
	const uint16_t stored = builder->swapped ? __builtin_bswap16(total) : total;

	if (size >= sizeof(builder->bytes) - builder->size)
		ck_abort_msg("the record has outgrown its header's size");
	memcpy(builder->bytes + builder->size, data, size);
	memcpy(builder->bytes + 6, &stored, sizeof(stored));
	builder->size = total;
}

void build_u16(struct builder *builder, uint16_t value)
{
	value = builder->swapped ? __builtin_bswap16(value) : value;
	build_bytes(builder, &value, sizeof(value));
}

void build_u32(struct builder *builder, uint32_t value)
{
	value = builder->swapped ? __builtin_bswap32(value) : value;
	build_bytes(builder, &value, sizeof(value));
}

void build_u64(struct builder *builder, uint64_t value)
{
	value = builder->swapped ? __builtin_bswap64(value) : value;
	build_bytes(builder, &value, sizeof(value));
}

void build_numbers(struct builder *builder, const char *widths, const uint64_t *values)
{
	for (; *widths; widths++, values++)
		if (*widths == '8')
			build_u64(builder, *values);
		else if (*widths == '4')
			build_u32(builder, (uint32_t)*values);
		else if (*widths == '2')
			build_u16(builder, (uint16_t)*values);
		else
			build_bytes(builder, &(uint8_t){ (uint8_t)*values }, 1);
}

void build_bit_fields(struct builder *builder, uint64_t word, uint32_t bits, const uint8_t *widths)
{
	uint64_t other = 0;

	for (uint32_t before = 0, width; before < bits; before += width) {
		width = *widths ? *widths++ : 1;
		const uint32_t ours = PERFRING_BIG_ENDIAN ? bits - before - width : before;

		other |= (word >> ours) % (1ULL << width) << (bits - ours - width);
	}
	BUILD(builder, bits == 64 ? "8" : "4", builder->swapped ? other : word);
}

void build_start(struct builder *builder, uint32_t type, uint16_t misc)
{
	builder->size = 0;
	build_u32(builder, type);
	build_u16(builder, misc);
	build_u16(builder, 0);
}

void build_padding(struct builder *builder)
{
	build_bytes(builder, "#######", -builder->size % 8);
}

void build_string(struct builder *builder, const char *text)
{
	build_bytes(builder, text, strlen(text) + 1);
	build_padding(builder);
}

struct perfring_record built_prefix(const struct builder *builder, uint32_t size,
				    const struct perfring_event *event)
{
	struct perfring_header *header = guarded_copy(builder->bytes, size);

	header->size = (uint16_t)size;
	return perfring_record_at(header, event);
}

struct perfring_record built_record(const struct builder *builder,
				    const struct perfring_event *event)
{
	return built_prefix(builder, builder->size, event);
}

static uint32_t up_to(size_t most)
{
	return test_random_below(4) ? (uint32_t)test_random_below(most + 1) : 0;
}

void random_sample_spec(struct sample_spec *spec)
{
	test_random_fill(spec, sizeof(*spec));
	spec->read_count = up_to(SPEC_ITEMS);
	spec->frame_count = up_to(SPEC_ITEMS);
	spec->raw_size = up_to(sizeof(spec->raw));
	spec->branch_count = up_to(SPEC_ITEMS);
	spec->event_id_count = 4 * up_to(1);
	spec->no_hw_index = false;
	spec->no_counters = false;
	spec->user_regs.abi = up_to(2);
	spec->intr_regs.abi = up_to(2);
	spec->stack_room = 8 * up_to(sizeof(spec->stack) / 8);
	spec->stack_valid = up_to(spec->stack_room);
	spec->aux_size = 8 * up_to(sizeof(spec->aux) / 8);
}

void random_event(struct perfring_event *event)
{
	struct perfring_attr *attr = &event->attr;

	*event = (struct perfring_event){ .group_counts_branches = !test_random_below(4) };
	attr->sample_type = test_random_below(1 << 26);
	/* The two weights exclude each other. */
	attr->sample_type &= ~(BIT(attr->sample_type, 24) << 14);
	attr->read_format = test_random_below(1 << 5);
	attr->branch_sample_type = test_random_below(1 << 20);
	attr->sample_regs_user = test_random();
	attr->sample_regs_intr = test_random();
	attr->sample_period = test_random();
	attr->freq = test_random() & 1;
	attr->sample_id_all = 1;
}

static void word_if(struct builder *builder, uint64_t present, uint64_t value)
{
	if (present)
		build_u64(builder, value);
}

static void pair_if(struct builder *builder, uint64_t present, uint32_t first, uint32_t second)
{
	if (present) {
		build_u32(builder, first);
		build_u32(builder, second);
	}
}

static void counted_words(struct builder *builder, const uint64_t *words, uint32_t count)
{
	build_u64(builder, count);
	for (uint32_t i = 0; i < count; i++)
		build_u64(builder, words[i]);
}

void build_read(struct builder *builder, uint64_t format, const struct sample_spec *spec)
{
	const bool group = BIT(format, 3);

	build_u64(builder, group ? spec->read_count : spec->reads[0].value);
	word_if(builder, BIT(format, 0), spec->time_enabled);
	word_if(builder, BIT(format, 1), spec->time_running);
	for (uint32_t i = 0; i < (group ? spec->read_count : 1); i++) {
		word_if(builder, group, spec->reads[i].value);
		word_if(builder, BIT(format, 2), spec->reads[i].id);
		word_if(builder, BIT(format, 4), spec->reads[i].lost);
	}
}

static void build_branches(struct builder *builder, const struct perfring_event *event,
			   const struct sample_spec *spec)
{
	static const uint8_t flags[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 8, 23, 0 };
	const uint64_t wants = event->attr.branch_sample_type;

	build_u64(builder, spec->branch_count);
	word_if(builder, BIT(wants, 17) && !spec->no_hw_index, spec->hw_index);
	for (uint32_t i = 0; i < spec->branch_count; i++) {
		build_numbers(builder, "88", spec->branches[i]);
		build_bit_fields(builder, spec->branches[i][2], 64, flags);
	}
	if ((BIT(wants, 19) || event->group_counts_branches) && !BIT(event->attr.sample_type, 25) &&
	    !spec->no_counters)
		for (uint32_t i = 0; i < spec->branch_count; i++)
			build_u64(builder, spec->counters[i]);
}

static void build_registers(struct builder *builder, uint64_t mask,
			    const struct spec_registers *registers)
{
	build_u64(builder, registers->abi);
	for (int number = 0; number < 64; number++)
		word_if(builder, registers->abi && BIT(mask, number), registers->values[number]);
}

static void build_origin(struct builder *builder, uint64_t has, const struct sample_spec *spec)
{
	pair_if(builder, BIT(has, 1), spec->pid, spec->tid);
	word_if(builder, BIT(has, 2), spec->time);
	word_if(builder, BIT(has, 3), spec->addr);
	word_if(builder, BIT(has, 6), spec->id);
	word_if(builder, BIT(has, 9), spec->stream_id);
	pair_if(builder, BIT(has, 7), spec->cpu, 0x23232323);
}

void build_sample(struct builder *builder, const struct perfring_event *event,
		  const struct sample_spec *spec)
{
	const uint64_t has = event->attr.sample_type;

	build_start(builder, 9, 2);
	word_if(builder, BIT(has, 16), spec->id);
	word_if(builder, BIT(has, 0), spec->ip);
	build_origin(builder, has, spec);
	word_if(builder, BIT(has, 8), spec->period);
	if (BIT(has, 4))
		build_read(builder, event->attr.read_format, spec);
	if (BIT(has, 5))
		counted_words(builder, spec->frames, spec->frame_count);
	if (BIT(has, 10)) {
		build_u32(builder, (spec->raw_size + 11) / 8 * 8 - 4);
		build_bytes(builder, spec->raw, spec->raw_size);
		build_padding(builder);
	}
	if (BIT(has, 11))
		build_branches(builder, event, spec);
	if (BIT(has, 12))
		build_registers(builder, event->attr.sample_regs_user, &spec->user_regs);
	if (BIT(has, 13)) {
		build_u64(builder, spec->stack_room);
		build_bytes(builder, spec->stack, spec->stack_room);
		word_if(builder, spec->stack_room, spec->stack_valid);
	}
	word_if(builder, BIT(has, 14) || BIT(has, 24), spec->weight);
	word_if(builder, BIT(has, 15), spec->data_src);
	word_if(builder, BIT(has, 17), spec->transaction);
	if (BIT(has, 18))
		build_registers(builder, event->attr.sample_regs_intr, &spec->intr_regs);
	word_if(builder, BIT(has, 19), spec->phys_addr);
	word_if(builder, BIT(has, 21), spec->cgroup);
	word_if(builder, BIT(has, 22), spec->data_page_size);
	word_if(builder, BIT(has, 23), spec->code_page_size);
	if (BIT(has, 20)) {
		build_u64(builder, spec->aux_size);
		build_bytes(builder, spec->aux, spec->aux_size);
	}
	if (BIT(has, 25))
		counted_words(builder, spec->event_ids, spec->event_id_count);
}

void build_trailer(struct builder *builder, const struct perfring_event *event,
		   const struct sample_spec *spec)
{
	const uint64_t has = event->attr.sample_id_all ? event->attr.sample_type : 0;

	build_origin(builder, has & ~(1ULL << 3), spec);
	word_if(builder, BIT(has, 16), spec->id);
}
