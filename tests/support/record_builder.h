/* SPDX-License-Identifier: MIT */
/*
 * Encodes records field by field, in either byte order. It shares no layout and no constant
 * with the decoder, so that each checks the other. Padding is never zero.
 */
#ifndef TESTS_SUPPORT_RECORD_BUILDER_H
#define TESTS_SUPPORT_RECORD_BUILDER_H

#include <perfring/record.h>

struct builder {
	_Alignas(8) uint8_t bytes[65536];
	uint32_t size; /* the header's follows it */
	bool swapped;  /* numbers get the other byte order; built_record() is not for those */
};

void build_start(struct builder *builder, uint32_t type, uint16_t misc);
void build_bytes(struct builder *builder, const void *data, size_t size);
void build_u16(struct builder *builder, uint16_t value);
void build_u32(struct builder *builder, uint32_t value);
void build_u64(struct builder *builder, uint64_t value);
void build_padding(struct builder *builder);		      /* to 8 bytes */
void build_string(struct builder *builder, const char *text); /* with its NUL and padding */

/* Numbers, of as many bytes each as `widths` has digits: BUILD(&builder, "448", pid, tid, time). */
#define BUILD(builder, widths, ...) \
	build_numbers(builder, widths, (const uint64_t[]){ __VA_ARGS__ })
void build_numbers(struct builder *builder, const char *widths, const uint64_t *values);

/* A word of this CPU's bit fields. `widths` lists them up to a 0; the rest are single bits. */
void build_bit_fields(struct builder *builder, uint64_t word, uint32_t bits, const uint8_t *widths);

/* The first `size` bytes as a record, in a guarded_copy(). */
struct perfring_record built_prefix(const struct builder *builder, uint32_t size,
				    const struct perfring_event *event);
struct perfring_record built_record(const struct builder *builder,
				    const struct perfring_event *event);

#define SPEC_ITEMS 8

/* A value for each field that a sample can have. The event says which are encoded. */
struct sample_spec {
	uint64_t id, ip, time, addr, stream_id, period;
	uint32_t pid, tid, cpu;

	uint64_t time_enabled, time_running;
	uint32_t read_count;
	struct {
		uint64_t value, id, lost;
	} reads[SPEC_ITEMS];

	uint32_t frame_count;
	uint64_t frames[SPEC_ITEMS];
	uint32_t raw_size; /* without padding */
	uint8_t raw[256];

	uint32_t branch_count, event_id_count;
	uint64_t hw_index, branches[SPEC_ITEMS][3], counters[SPEC_ITEMS], event_ids[4];
	bool no_hw_index, no_counters; /* although the event announces them */

	struct spec_registers {
		uint64_t abi, values[64];
	} user_regs, intr_regs;
	uint32_t stack_room, stack_valid;
	uint8_t stack[256];

	uint64_t weight, data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	uint32_t aux_size;
	uint8_t aux[64];
};

/* Noise in every value, and any length that fits, often 0. */
void random_sample_spec(struct sample_spec *spec);

/* Any mix of fields and formats that a kernel could write. */
void random_event(struct perfring_event *event);

/* A whole SAMPLE from user mode. */
void build_sample(struct builder *builder, const struct perfring_event *event,
		  const struct sample_spec *spec);

/* These append to the record being built. */
void build_read(struct builder *builder, uint64_t format, const struct sample_spec *spec);
void build_trailer(struct builder *builder, const struct perfring_event *event,
		   const struct sample_spec *spec);

#endif
